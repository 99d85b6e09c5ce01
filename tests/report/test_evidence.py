"""A pass needs evidence, and a plain case gets a plain verdict. The limit is 5% of metal."""

import json
import re
import shutil

import pytest
import torch
import torchvision  # noqa: F401, for the operators of the model
from support.lot import by_colour, metal_in

import velours as library


def black(pixels):
    return 0 * pixels


def test_a_clean_and_well_seen_lot_passes_and_is_not_mailed(lot):
    for minute in range(50, 130):
        lot.add(f"{minute}.png", minute=minute)
    shares = lot.run()
    assert (shares["verdict"], shares["seen"], shares["doubts"], lot.subject()) == ("pass", 1, [], None)


def test_a_dirty_morning_and_a_clean_afternoon_fail(lot):
    for minute in range(80):
        lot.add(f"{minute // 40}/{minute}.png", *((4, 8) if minute < 40 else (0, 12)), minute=minute)
    shares = lot.run()
    low, high = shares["classes"]["metal"]["area_interval"]
    assert 0.14 < low < 1 / 6 < high < 0.2
    assert (shares["verdict"], len(shares["cameras"])) == ("fail", 1)


FAULTS = {
    "black": {"paper": 0, "edit": black},
    "black with noise": {"paper": 0, "edit": lambda pixels: 0 * pixels + 4, "noise": 2},
    "white": {"paper": 0, "edit": lambda pixels: 0 * pixels + 255},
    "frozen": {"scene": 1},
    "frozen on an empty belt": {"scene": 1, "paper": 0},
    "staring at a wall": {"scene": 1, "noise": 2},
    "dim": {"paper": 0, "edit": lambda pixels: pixels / 4},
}


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_camera_that_saw_little_passes_nothing(lot, fault, dated):
    for minute in range(120):
        lot.add(f"{minute}.png", minute=minute if dated else None, **(FAULTS[fault] if minute >= 30 else {}))
    shares = lot.run()
    assert (shares["verdict"], shares["doubts"]) == ("inconclusive", ["unseen"])
    assert shares["seen"] == pytest.approx(0.25, abs=0.02)
    assert re.match(r"INCONCLUSIVE \(.*only 2\d% of the time seen", lot.subject())
    assert "saw the belt for only 2" in lot.page()


@pytest.mark.parametrize("fault", ["black", "frozen"])
def test_a_short_fault_does_not_hold_a_lot_up(lot, fault):
    for minute in range(120):
        lot.add(f"{minute}.png", minute=minute, **(FAULTS[fault] if 30 <= minute < 50 else {}))
    shares = lot.run()
    assert (shares["verdict"], shares["seen"]) == ("pass", pytest.approx(5 / 6, abs=0.02))
    assert lot.run(shares={"min_seen": "90%"})["verdict"] == "inconclusive"


def test_a_silent_camera_is_held_against_the_lots_own_hours(lot):
    for minute in range(40):
        lot.add(f"{minute}.png", minute=minute)
    for end, verdict, seen in (("06:45", "pass", 0.88), ("12:40", "inconclusive", 0.1)):
        (lot.folder / "lots.csv").write_text(f"id,start,end\nA,2026-06-01 06:00,2026-06-01 {end}\n")
        shares = lot.run(periods={"lots": lot.folder / "lots.csv"})
        assert (shares["verdict"], lot.verdicts()) == (verdict, [verdict])
        assert lot.read("periods")["slices"][0]["seen"] == pytest.approx(seen, abs=0.01)
        assert (lot.subject() is None) == (verdict == "pass")


def test_an_hour_that_went_unseen_is_mailed_though_the_day_passes(lot):
    for minute in [*range(80), *range(120, 180)]:
        lot.add(f"{minute}.png", 0, 20, minute=minute)
    assert (lot.run()["verdict"], lot.verdicts()) == ("pass", ["pass", "inconclusive", "pass"])
    assert lot.subject().startswith("PASS (1 period mostly unseen)")


def test_nights_are_no_part_of_a_lot_that_is_worked_in_shifts(lot):
    for minute in (24 * 60 * day + 20 * number for day in range(3) for number in range(24)):
        lot.add(f"{minute}.png", minute=minute)
    assert lot.run()["doubts"] == ["unseen"]
    assert (lot.run(periods={"shifts": {"early": "06:00-14:00"}})["verdict"], lot.subject()) == ("pass", None)


def test_a_belt_that_runs_empty_or_slowly_is_seen(lot):
    for minute in range(120):
        lot.add(f"{minute}.png", 0, 0 if minute > 40 else 20, minute=minute, scene=min(minute // 3, 14), noise=2)
    shares = lot.run()
    assert (shares["verdict"], shares["seen"]) == ("pass", 1)


def test_a_belt_that_fills_up_raises_no_alarm(lot):
    for minute in range(90):
        lot.add(f"{minute}.png", 0, 84 if 30 <= minute < 50 else 6, minute=minute)
    assert (lot.run()["photos"]["flagged"], lot.subject()) == ([], None)


def test_a_lot_of_assumed_material_passes_only_in_pictures_like_a_good_days(lot, tmp_path):
    for minute in range(60):
        lot.add(f"day/{minute}.png", minute % 10 == 0, 0, minute=minute)
        lot.add(f"dusk/{minute}.png", 0, 0, minute=minute, edit=lambda pixels: pixels / 3)
    shares = lot.run(lot.photos / "day", shares={"rest": "paper"})
    assert (shares["verdict"], shares["doubts"]) == ("inconclusive", ["assumed"])
    assert "hardly anything found" in lot.subject() and "good_day" in lot.page()

    # As format 1 wrote it, without cameras.
    (tmp_path / "good.json").write_text(json.dumps({"measures": shares["measures"]}))
    vouched = {"rest": "paper", "good_day": tmp_path / "good.json"}
    assert lot.run(lot.photos / "day", shares=vouched)["verdict"] == "pass"
    shutil.rmtree(lot.out)
    assert lot.run(lot.photos / "dusk", shares=vouched)["verdict"] == "inconclusive"


def test_a_models_card_vouches_for_the_pictures_that_it_names(lot, example, tmp_path):
    for minute in range(40):
        lot.add(f"{minute}.png", 0, 0, minute=minute)

    def run(model):
        found = {"type": "mask_detect", "model": model, "min_score": 1, "size": 64}
        pipeline = library.Pipeline(lot.steps(shares={"rest": "paper"}) | {"found": found})
        return library.Job(pipeline, lot.photos, lot.out).run(restart=True).summaries["shares"]

    files = {"velours.json": ""}
    network = torch.jit.load(example / "models/detector.pt", _extra_files=files)
    plain = run(example / "models/detector.pt")
    assert plain.json["doubts"] == ["assumed"]
    for gain, verdict in ((1.1, "pass"), (3, "inconclusive")):
        pictures = {
            key: min(gain * plain.json["measures"][key], 255) for key in ("brightness", "contrast", "sharpness")
        }
        card = json.loads(files["velours.json"]) | {"pictures": pictures}
        network.save(tmp_path / f"{gain}.pt", _extra_files={"velours.json": json.dumps(card)})
        assert run(tmp_path / f"{gain}.pt").verdict == verdict


@pytest.mark.parametrize(("capped", "verdict"), [(0, "pass"), (1, "pass"), (12, "inconclusive")])
@pytest.mark.parametrize("limits", [{"metal": {"max": "5%"}}, {"paper": {"min": "95%"}}])
def test_capped_photos_hold_a_lot_up_only_if_they_could_change_it(lot, capped, verdict, limits):
    for minute in range(60):
        lot.add(f"{minute}.png", 0, 70, minute=minute)

    @library.step(version=1)
    def cap(photo: library.Photo, instances: library.Instances) -> library.Instances:
        return library.Instances(photo.size, list(instances), capped=int(photo.name[:-4]) < capped)

    steps = lot.steps(shares={"limits": limits}) | {"cap": {"type": "cap", "in": {"instances": "found"}}}
    steps["unique"]["in"] = {"instances": "cap"}
    shares = library.Job(library.Pipeline(steps, steps=[cap]), lot.photos, lot.out).run().summaries["shares"]
    assert shares.verdict == verdict
    if verdict != "pass":
        assert shares.json["doubts"] == ["capped"]
        assert "12 photos capped" in lot.subject() and "Raise max_objects" in lot.page()


@pytest.mark.parametrize(("metal", "verdict"), [(0, "pass"), (5, "inconclusive")])
def test_photos_that_have_left_hold_a_lot_up_only_if_they_would_change_it(lot, tmp_path, metal, verdict):
    files = [lot.add(f"{minute}.png", metal * (minute % 3 == 0), minute=minute) for minute in range(60)]
    pipeline = by_colour(lot)
    library.Job(pipeline, lot.photos, lot.out).run()
    for file in files[::3]:
        file.unlink()
    shares = library.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].json
    assert (metal_in(shares), shares["photos"]["departed"]) == (0, 20)
    assert (shares["verdict"], lot.verdicts()) == (verdict, [verdict])
    assert library.merge(pipeline, [lot.out], tmp_path / "merged").summaries["shares"].json == shares
    if verdict != "pass":
        assert "20 finished photos left the folder" in lot.subject() and "Put them back" in lot.page()
        assert library.Job(pipeline, lot.photos, lot.out).run(restart=True).summaries["shares"].verdict == "pass"


def test_a_heavy_class_that_was_never_seen_may_weigh_more(lot):
    for minute in range(40):
        lot.add(f"{minute}.png", minute=minute)
    limits = {"metal": {"max": "5%", "by": "mass"}}
    for grammage, verdict in ((1, "pass"), (20, "inconclusive")):
        assert lot.run(shares={"grammage": {"metal": grammage, "paper": 1}, "limits": limits})["verdict"] == verdict


@pytest.mark.parametrize(("written", "spellings"), [(0.1, "0.1% or 10%"), (0.5, "0.5% or 50%"), ("1", "1% or 100%")])
def test_a_bare_maximum_that_may_be_a_percentage_is_refused(lot, written, spellings):
    lot.add("a.png")
    with pytest.raises(library.InvalidPipeline, match=f"may mean {spellings}"):
        library.Pipeline(lot.steps(shares={"limits": {"metal": {"max": written}}}))
    assert (
        lot.run(shares={"limits": {"metal": {"max": 0.099}, "paper": {"min": 0.9}}})["limits"]["metal"]["max"] == 0.099
    )


def dim(pixels):
    return pixels / 4


@pytest.mark.parametrize("blind", ["camera", "folder", "every second photo"])
def test_blind_photos_do_not_pass_for_clean_ones_beside_others(lot, blind):
    for number in range(160):
        is_blind = number >= 80 if blind == "folder" else number % 2
        name = f"{number}.png" if blind == "every second photo" else f"{int(is_blind)}/{number}.png"
        lot.add(
            name, 0 if is_blind else 10, 0, minute=None if blind == "folder" else number, edit=dim if is_blind else None
        )
    shares = lot.run(shares={"rest": "paper"})
    assert metal_in(shares) < 0.04
    assert shares["verdict"] == "inconclusive"


def test_a_dirty_camera_is_not_drowned_by_a_faster_one(lot):
    for number in range(240):
        lot.add(f"fast/{number}.png", minute=number / 4)
        if number % 20 == 10:
            lot.add(f"slow/{number}.png", 3, 7, minute=number / 4)
    shares = lot.run()
    assert (shares["verdict"], shares["doubts"]) == ("inconclusive", ["rates"])


@pytest.mark.parametrize(("paper", "stills"), [(0, "count_once"), (10, "count_all")])
def test_a_frozen_picture_is_no_less_so_for_a_clock_in_it(lot, paper, stills):
    def with_clock(pixels):
        pixels[:6, :30] = lot.noise.integers(256, size=(6, 30, 1))
        return pixels

    for minute in range(120):
        lot.add(
            f"{minute}.png", minute=minute, **({"scene": 1, "paper": paper, "edit": with_clock} if minute >= 30 else {})
        )
    assert lot.run(shares={"stills": stills})["doubts"] == ["unseen"]


def test_a_slow_camera_that_dies_is_missed_though_each_hour_has_its_folder(lot):
    for minute in range(0, 600, 15):
        for camera in "ab" if minute < 120 else "a":
            lot.add(f"{camera}/{minute // 60}/{minute}.png", minute=minute)
    shares = lot.run()
    assert ([camera["photos"] for camera in shares["cameras"].values()], shares["doubts"]) == ([40, 8], ["unseen"])


def test_regular_bursts_are_no_silence(lot):
    for burst in range(24):
        for shot in range(4):
            lot.add(f"{burst}_{shot}.png", 0, 30, minute=10 * burst + shot / 30)
    assert (lot.run()["verdict"], lot.subject()) == ("pass", None)


def test_a_bad_stretch_in_one_of_many_undated_folders_holds_nothing_up(lot):
    for number in range(150):
        lot.add(f"{number // 10}/{number % 10}.png", **(FAULTS["black"] if number >= 142 else {}))
    assert lot.run()["verdict"] == "pass"
