"""A lot is what its cameras saw, whatever its files are called and however they come."""

import csv
import hashlib
import json
import random
import shutil
from datetime import timedelta

import numpy as np
import pytest
from PIL import Image
from support.lot import MORNING, by_colour, metal_in

import velours as library


def hashed(number):
    return hashlib.sha256(str(number).encode()).hexdigest()[:20] + ".png"


def draw_lot(lot, chance):
    """One or two cameras, with a trend and with stops. Gives the true share of metal."""
    level, cameras = chance.choice([0.01, 0.04, 0.3]), chance.choice(["a", "ab"])
    metal = objects = 0
    for index, camera in enumerate(cameras):
        minute = 0
        while minute < 60:
            count = chance.randrange(15, 30)
            bad = sum(chance.random() < level * (0.5 + minute / 60) for _ in range(count))
            scene = chance.getrandbits(30)
            for _ in range(chance.choice([1] * 9 + [5])):
                lot.add(f"{camera}/{minute}.png", bad, count - bad, minute=minute + index / 2, scene=scene, noise=1)
                minute += 1
            metal, objects = metal + bad, objects + count
    return metal / objects


def rename(files, chance):
    for file in files:
        file.rename(file.with_name(hashed(chance.random())))


def scatter(files, chance):
    """Over a folder for each quarter of an hour."""
    for file in files:
        (folder := file.parent / str(int(file.stem) // 15)).mkdir(exist_ok=True)
        file.rename(folder / file.name)


def copy(files, chance):
    (folder := files[0].parents[1] / "0 copies").mkdir()
    for number, file in enumerate(chance.choices(files, k=len(files) // 2)):
        shutil.copy(file, (folder if number % 2 else file.parent) / hashed(number))


def resize(files, chance):
    resize_each(chance.choice([files, files[: len(files) // 2], chance.sample(files, len(files) // 2)]))


def resize_each(files):
    for file in files:
        with Image.open(file) as image:
            image.resize((2 * image.width, 2 * image.height), Image.NEAREST).save(file, exif=image.info["exif"])


def set_aside(files, chance):
    (folder := files[0].parents[1] / "checked").mkdir()
    for file in files[10:28:3]:
        file.rename(folder / file.name)


def copy_at_another_size(files, chance):
    root = files[0].parents[1]
    shutil.copytree(root, root / "large")
    resize_each(root / "large" / file.relative_to(root) for file in files)


def figures_of(summaries):
    def of(shares):
        return shares["verdict"], pytest.approx(metal_in(shares), abs=1e-12)

    return of(summaries["shares"].json), [of(one) for one in summaries["periods"]["slices"]]


@pytest.mark.parametrize("seed", range(6))
def test_no_handling_of_a_dated_lot_changes_a_share_or_a_verdict(lot, tmp_path, seed):
    chance = random.Random(seed)
    truth = draw_lot(lot, chance)
    pipeline = by_colour(lot, periods={"every": "30min"})
    files = sorted(lot.photos.glob("*/*"), key=lambda file: (file.parent, int(file.stem)))
    plain = library.Job(pipeline, lot.photos, lot.out).run().summaries
    assert metal_in(plain["shares"].json) == pytest.approx(truth)
    expected = figures_of(plain)

    for change in (rename, scatter, set_aside, copy, resize, copy_at_another_size):
        folder = shutil.copytree(lot.photos, tmp_path / change.__name__)
        change([folder / file.relative_to(lot.photos) for file in files], chance)
        found = library.Job(pipeline, folder, tmp_path / f"{change.__name__}-out").run().summaries
        assert figures_of(found) == expected, change.__name__

    chance.shuffle(files)
    session = library.Session(pipeline)
    for file in files:
        session.process(file, str(file.relative_to(lot.photos)))
    assert figures_of(session.finish()) == expected, "shuffled"

    for some in (files[:20], files):
        resumed = library.Job(pipeline, some, tmp_path / "resumed").run().summaries
    assert figures_of(resumed) == expected, "resumed"

    for shard in range(3):
        library.Job(pipeline, files[shard::3], tmp_path / f"shard-{shard}").run()
    merged = library.merge(pipeline, sorted(tmp_path.glob("shard-*")), tmp_path / "merged").summaries
    assert figures_of(merged) == expected, "sharded"
    assert merged["shares"].classes == resumed["shares"].classes == plain["shares"].classes


def test_every_summary_gets_times_and_cameras_in_the_order_of_time(lot):
    for name, minute, model in [("x/a.png", 2, "Eye 1"), ("x/b.png", None, None), ("y/c.png", 1, None)]:
        lot.add(name, minute=minute, model=model)
    lots = []

    @library.step
    class Witness:
        def __init__(self):
            self.seen = []

        def add(self, photo: library.Photo) -> None:
            self.seen.append((photo.name, photo.time and photo.time.astimezone().strftime("%R"), photo.camera))

        def finish(self) -> None:
            lots.append(self.seen)

    pipeline = library.Pipeline({"witness": {"type": "witness"}}, steps=[Witness])
    for _ in ("from the photos", "from the record"):
        library.Job(pipeline, lot.photos, lot.out).run()
    size = "192\N{MULTIPLICATION SIGN}112"
    expected = [
        ("y/c.png", "06:01", f"y, {size}"),
        ("x/a.png", "06:02", f"x, Eye 1, {size}"),
        ("x/b.png", None, f"x, {size}"),
    ]
    assert lots == [expected] * 2


@pytest.mark.parametrize("told_by", ["folder", "model", "size", "pattern"])
def test_each_camera_is_held_against_itself(lot, told_by):
    for minute in range(40):
        for side in ("left", "right"):
            name = f"{side}/{minute}.png" if told_by == "folder" else f"line2_{side}_{minute}.png"
            dim = (lambda pixels: pixels / 2) if side == "left" else None
            zoom = 2 if (told_by, side) == ("size", "left") else 1
            lot.add(name, minute=minute, edit=dim, zoom=zoom, model=side if told_by == "model" else None)
    shares = lot.run(periods={"name_pattern": "line2_%c_"} if told_by == "pattern" else None)
    assert [camera["photos"] for camera in shares["cameras"].values()] == [40, 40]
    assert (shares["verdict"], shares["photos"]["flagged"]) == ("pass", [])
    if told_by == "pattern":
        assert list(shares["cameras"]) == ["left", "right"]
    good_day = shutil.copy(lot.out / "shares.json", lot.folder)
    again = lot.run(
        shares={"good_day": good_day}, periods={"name_pattern": "line2_%c_"} if told_by == "pattern" else None
    )
    assert again["photos"]["flagged"] == []


def test_a_good_day_knows_its_cameras_in_the_next_days_folders(lot):
    for day in (1, 2):
        for minute in range(30):
            lot.add(f"left/{day}/{minute}.png", minute=minute, edit=lambda pixels: pixels / 2)
            lot.add(f"right/{day}/{minute}.png", minute=minute)
    lot.run(list(lot.photos.glob("*/1")))
    good_day = shutil.move(lot.out / "shares.json", lot.folder)
    shares = lot.run(list(lot.photos.glob("*/2")), shares={"good_day": good_day})
    assert (shares["verdict"], shares["photos"]["flagged"]) == ("pass", [])


def test_a_host_names_its_cameras_and_dates_its_files(lot):
    files = [lot.add(f"{number}.png") for number in range(60)]
    session = library.Session(library.Pipeline(lot.steps()))
    for minute, file in enumerate(files):
        session.process(
            file, camera="old" if minute < 12 and minute % 2 else "new", time=MORNING + timedelta(minutes=minute)
        )
    shares = session.finish()["shares"]
    assert {name: camera["photos"] for name, camera in shares.json["cameras"].items()} == {"new": 54, "old": 6}
    assert shares.verdict == "inconclusive"
    assert any('The camera "old" saw the belt for only 20' in remark for remark in shares.remarks)


def two_cameras(lot):
    for minute in range(20):
        lot.add(f"wide/{minute}.png", 4, 6, minute=minute)
        lot.add(f"close/{minute}.png", 0, 10, minute=minute, zoom=3)


def test_a_photo_weighs_by_its_part_of_the_frame_or_by_the_belt_that_it_shows(lot):
    two_cameras(lot)
    assert metal_in(lot.run()) == pytest.approx(0.2)
    judged = library.evaluate(lot.out, lot.folder / "labels.json")["classes"]["metal"]
    assert (judged["true_share"], judged["measured_share"]) == pytest.approx((0.2, 0.2))
    assert metal_in(lot.run(shares={"field_of_view": {"wide": [2, 1.5], "close": [1, 1]}})) == pytest.approx(0.3)
    assert metal_in(lot.run(lot.photos / "wide", shares={"field_of_view": {"wide": [2, 1.5], "close": [1, 1]}})) == 0.4
    with pytest.raises(library.Error, match='field_of_view lacks the camera "close'):
        lot.run(shares={"field_of_view": {"wide": [2, 1.5]}})


def test_a_region_is_scaled_to_each_size_and_never_guessed(lot):
    two_cameras(lot)
    whole = lot.run(shares={"rest": "belt"})
    region = {"rest": "belt", "region": [0, 0, 192, 112]}
    assert lot.run(shares=region | {"region_size": [192, 112]})["classes"] == whole["classes"]
    with pytest.raises(library.Error, match="set region_size"):
        lot.run(shares=region)


@pytest.mark.parametrize("cameras", [2, 5])
def test_a_stop_counts_once_for_each_camera_that_nothing_tells_apart(lot, cameras):
    for number in range(20):
        lot.add(f"{number}.png", 2, 8, minute=number)
    for number in range(20, 60):
        lot.add(f"{number}.png", minute=number, scene=number % cameras, noise=2)
    shares = lot.run()
    assert metal_in(shares) == pytest.approx(4 / (20 + cameras))
    assert [still["repeats"] for still in shares["photos"]["stills"]] == [40 // cameras - 1] * cameras


@pytest.mark.parametrize("naming", ["hashed", "numbered at random"])
def test_stops_are_found_from_the_pictures_alone(lot, naming):
    for place, number in enumerate(random.Random(0).sample(range(200), 200)):
        name = hashed(number) if naming == "hashed" else f"{place}.png"
        lot.add(name, 3, 7) if number < 40 else lot.add(name, 0, 30, scene=number // 16, noise=2)
    shares = lot.run()
    assert metal_in(shares) == pytest.approx(120 / (400 + 11 * 30))
    assert shares["verdict"] != "pass"


def test_a_verdict_that_hangs_on_an_unknown_order_says_what_to_supply(lot):
    for number in range(120):
        lot.add(hashed(number), 2, 8) if number < 12 else lot.add(hashed(number), 0, 30, edit=lambda p: p * 0.6 + 60)
    for number in range(120, 130):
        lot.add(hashed(number), 2, 8)
    shares = lot.run()
    assert shares["classes"]["metal"]["area_interval"][1] < 0.05
    assert (shares["verdict"], shares["doubts"]) == ("inconclusive", ["order"])
    assert "Supply times" in lot.page() and "order of the photos unknown" in lot.subject()


def test_a_clean_lot_passes_in_any_order(lot):
    for number in range(40):
        lot.add(hashed(number))
    assert (lot.run()["verdict"], lot.subject()) == ("pass", None)


@pytest.mark.parametrize("dated", [True, False])
def test_copies_count_once_and_are_no_stop(lot, dated):
    for number in range(20):
        lot.add(f"0/{number}.png", 1, 9, minute=number if dated else None)
    pipeline = by_colour(lot)
    once = library.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].json
    for upload in range(1, 6):
        shutil.copytree(lot.photos / "0", lot.photos / str(upload))
    many = library.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].json
    assert (many["classes"], many["seen"]) == (once["classes"], 1)
    assert [many["photos"][key] for key in ("done", "copies", "counted", "stills")] == [120, 100, 20, []]
    with (lot.out / "shares.photos.csv").open() as file:
        assert sum(row["repeat"] == "0" for row in csv.DictReader(file)) == 20


def test_a_moved_or_renamed_photo_is_not_done_again(lot, tmp_path):
    for number in range(30):
        lot.add(f"{number}.png", minute=number)
    calls = []
    pipeline = by_colour(lot, calls)
    before = library.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].json
    moved = shutil.copytree(lot.photos, tmp_path / "archive")
    (moved / "3.png").rename(moved / "three.png")
    after = library.Job(pipeline, moved, lot.out).run()
    assert (len(calls), after.json["unlisted_photos"], after.summaries["shares"].json) == (30, 0, before)


def test_other_contents_at_another_time_are_another_photo(lot, tmp_path):
    pipeline = by_colour(lot)
    for part, metal, first in (("am", 5, 0), ("pm", 0, 30)):
        for number in range(30):
            lot.add(f"{number}.png", metal, minute=first + number)
        library.Job(pipeline, lot.photos, tmp_path / part).run()
        shares = library.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].json
    assert (shares["photos"]["departed"], shares["verdict"]) == (30, "inconclusive")
    merged = library.merge(pipeline, [tmp_path / "am", tmp_path / "pm"], tmp_path / "day").summaries["shares"]
    assert (merged.json["photos"]["counted"], merged.verdict) == (60, "fail")

    lot.add("0.png", minute=30)  # mended
    assert library.Job(pipeline, lot.photos, lot.out).run().json["unlisted_photos"] == 30


def test_a_failed_photo_whose_name_tells_nothing_keeps_every_slice_from_passing(lot):
    for minute in range(240):
        lot.add(hashed(minute), minute=minute)
    lot.run()
    assert lot.verdicts() == ["pass"] * 4
    (lot.photos / hashed("cut")).touch()
    lot.run()
    assert lot.verdicts() == ["inconclusive"] * 4


def test_real_cameras_that_take_turns_and_shake_are_found_standing(lot, data):
    """Frames of two real belts, brought to one size, in one folder and without times."""
    frames = sorted((data / "belt-hdpe/test").iterdir())[:10] + sorted((data / "belt-boxes/images").iterdir())[:50:5]
    pictures = [np.asarray(Image.open(frame).resize((960, 540)), np.float32) for frame in frames]
    chance = np.random.default_rng(0)
    for number, index in enumerate([*range(20), *[9, 19] * 15]):
        shaken = np.roll(pictures[index], chance.integers(0, 2, 2), (0, 1)) * chance.uniform(0.97, 1.03)
        noisy = shaken + 3 * chance.standard_normal((540, 960, 1), np.float32)
        Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(lot.photos / f"{number}.jpg", quality=85)
        lot.labels[f"{number}.jpg"] = ((960, 540), [("paper", [300, 200, 200, 150])])
    assert [still["repeats"] for still in lot.run()["photos"]["stills"]] == pytest.approx([15, 15], abs=1)


@pytest.mark.parametrize("run", ["1", "2", "3", "4", "5", "6", "*"])
def test_a_busy_real_belt_raises_no_alarm_and_has_no_stop(lot, data, run):
    frames = list(data.glob(f"belt-moving/*/images/labtrash{run}_*"))
    for frame in frames:
        rows = (frame.parents[1] / "labels" / f"{frame.stem}.txt").read_text().splitlines()
        boxes = [json.loads(f"[{row.replace(' ', ',')}]")[1:] for row in rows]
        corners = [[640 * (x - w / 2), 480 * (y - h / 2), 640 * w, 480 * h] for x, y, w, h in boxes]
        lot.labels[frame.name] = ((640, 480), [("paper", box) for box in corners])
    photos = lot.run(frames)["photos"]
    assert (photos["flagged"], photos["stills"], photos["copies"]) == ([], [], 0)
