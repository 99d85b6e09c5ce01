"""What `composition` makes of synthetic moving belts, whose truth is exact."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from support.moving_belt import (
    COLOURS,
    HEIGHT,
    START,
    WIDTH,
    Shot,
    SyntheticBelt,
    box_mask,
    changing_steps,
    composition_of,
    counts_in,
    true_counts,
)

import velours

BELTS = {
    "stops and changes of speed": ({}, changing_steps(25)),
    "touching objects": ({"objects_per_frame": 40, "frames": 12}, changing_steps(12, seed=1)),
    "a reversal": ({}, [70] * 30 + [-60] * 12 + [0] * 3 + [80] * 60),
    "fixed rails": ({"rails": 25}, changing_steps(25, seed=2)),
    "a camera aslant": ({"tilt": (0.1, 0.05)}, changing_steps(25, seed=3)),
    "a diagonal belt": ({"degrees": 30}, [75] * 100),
    "a belt that runs up": ({"degrees": 90}, [75] * 100),
    "a quarter of overlap": ({}, [240] * 30),
    "a slow belt": ({"frames": 4, "objects_per_frame": 30}, [4] * 150),
    "tiny objects": ({"texture": 0, "sizes": (1.5, 3), "objects_per_frame": 20}, [70] * 60),
    "a bare belt that is mostly empty": ({"texture": 0, "objects_per_frame": 1, "frames": 40}, [70] * 170),
}


def shares_in(composition):
    return {name: share.area_share for name, share in composition.classes.items()}


def fractions(areas):
    return {name: area / sum(areas.values()) for name, area in areas.items()}


@pytest.mark.parametrize("name", BELTS)
def test_counts_are_within_one_percent_and_shares_within_a_fifth_of_a_point(name):
    settings, steps = BELTS[name]
    belt = SyntheticBelt(**{"frames": 25} | settings)
    shots = belt.shoot(steps)
    truth, areas = true_counts(shots), belt.areas()

    lot = composition_of(shots)
    true_shares = fractions({kind: areas[kind] for kind in COLOURS})
    print(name, counts_in(lot), truth, max(abs(shares_in(lot)[kind] - true_shares[kind]) for kind in COLOURS))
    assert sum(abs(counts_in(lot)[kind] - count) for kind, count in truth.items()) <= 0.01 * truth.total()
    assert sum(share.sightings for share in lot.classes.values()) == sum(len(shot.objects) for shot in shots)
    assert shares_in(lot) == pytest.approx(true_shares, abs=0.002)
    assert lot.json["belt_seen"] > 0.97

    if not belt.texture:  # `rest` is for a covered belt
        return
    region = {"region": [0, belt.rails, WIDTH, HEIGHT - belt.rails]} if belt.rails else {}
    assert shares_in(composition_of(shots, rest="belt", **region)) == pytest.approx(fractions(areas), abs=0.002)


def test_photos_that_do_not_overlap_count_in_full():
    shots = SyntheticBelt(frames=60).shoot([400] * 45)
    lot = composition_of(shots, belt_width=1)
    assert (counts_in(lot), lot.json["photos"]["overlapping"]) == (true_counts(shots), 0)
    assert (lot.json["belt_seen"], lot.classes["metal"].pieces_per_minute, lot.classes["metal"].square_metres) == (
        None,
    ) * 3
    assert any("Set field_of_view instead" in remark for remark in lot.remarks)


@pytest.mark.parametrize("count", [1, 3, 30])
def test_objects_that_only_look_alike_are_not_joined(count):
    """Equal squares: a few anywhere on a bare belt, or many on a grid."""
    shots = []
    for number in range(60):
        belt = SyntheticBelt(frames=1, objects_per_frame=0, texture=0 if count < 10 else 12, seed=number)
        for cell in belt.random.permutation(12 * 7)[:count]:
            on_grid = (17 + 26 * (cell % 12), 13 + 25 * (cell // 12))
            belt.drop(*(belt.random.uniform(15, (305, 165)) if count < 10 else on_grid), "card", (19, 19))
        shots.append(belt.photograph(0, START + timedelta(minutes=number)))
    assert composition_of(shots).json["photos"]["overlapping"] == 0


def test_cleats_that_always_agree_join_nothing():
    belt = SyntheticBelt(frames=90, texture=0, objects_per_frame=3, sizes=(4, 8))
    for lane in range(0, belt.pixels.shape[0], 30):
        for cleat in range(0, belt.pixels.shape[1], 80):
            place = np.s_[lane : lane + 15, cleat + lane % 60 : cleat + lane % 60 + 12]
            belt.pixels[place][belt.owners[place] == 0] = 250
    shots = belt.shoot([670] * 40)
    lot = composition_of(shots)
    assert (counts_in(lot), lot.json["belt_seen"]) == (true_counts(shots), None)


def test_a_spoilt_photo_and_missed_detections_are_bridged():
    shots = SyntheticBelt(frames=15).shoot([60] * 70)
    random = np.random.default_rng(0)
    shots = [replace(shot, objects=[one for one in shot.objects if random.random() > 0.2]) for shot in shots]
    shots[30] = replace(shots[30], pixels=np.zeros_like(shots[30].pixels), objects=[])
    assert counts_in(composition_of(shots)) == pytest.approx(true_counts(shots), abs=1)


def test_what_is_fixed_to_the_machine_counts_once_or_narrows_the_belt():
    belt = SyntheticBelt(frames=15, rails=20)
    shots = belt.shoot([70] * 60)
    fixed = [("rail", (0, 0, WIDTH, 20)), ("rail", (0, HEIGHT - 20, WIDTH, HEIGHT))]
    with_rails = [
        replace(shot, objects=shot.objects + [(0, kind, box_mask((WIDTH, HEIGHT), box)) for kind, box in fixed])
        for shot in shots
    ]
    assert shares_in(composition_of(with_rails, rest="belt", ignore=["rail"])) == pytest.approx(
        fractions(belt.areas()), abs=0.002
    )

    bolt = (0, "metal", box_mask((WIDTH, HEIGHT), (95, 0, 115, 8)))
    with_bolt = [replace(shot, objects=[*shot.objects, bolt]) for shot in shots]
    assert counts_in(composition_of(with_bolt)) == true_counts(with_bolt)


def test_cameras_are_followed_apart_even_if_nothing_names_them():
    left, right = (SyntheticBelt(frames=10, seed=seed).shoot([step] * 35) for seed, step in ((1, 70), (2, 45)))
    right = [replace(shot, name=f"r{shot.name}") for shot in right]
    in_turns = [shot for pair in zip(left, right, strict=True) for shot in pair]
    truth = true_counts(left) + true_counts(right)
    assert counts_in(composition_of(in_turns)) == truth
    named = composition_of([replace(shot, camera=shot.name[0]) for shot in in_turns])
    assert counts_in(named) == truth
    assert [camera["belt_seen"] for camera in named.json["cameras"].values()] == pytest.approx([1, 1])


def test_count_all_counts_sightings():
    shots = SyntheticBelt(frames=5).shoot([70] * 15)
    assert sum(counts_in(composition_of(shots, stills="count_all")).values()) == sum(
        len(shot.objects) for shot in shots
    )


def belt_of_squares(kinds, frames):
    """Three in each frame's length."""
    belt = SyntheticBelt(frames=frames, objects_per_frame=0)
    for number, kind in enumerate(kinds):
        belt.drop((number + 0.5) * WIDTH / 3, 30 + 60 * (number * 2 % 3) + number % 7, kind, (30, 30))
    return belt


def test_a_slow_stretch_weighs_no_more_than_a_fast_one():
    shots = belt_of_squares(["card"] * 15 + ["metal"] * 15, 10).shoot([16] * 80 + [160] * 10)
    limits = {"metal": {"max": "25%"}}
    lot = composition_of(shots, limits=limits)
    assert (lot.classes["metal"].area_share, lot.verdict) == (pytest.approx(0.5, abs=0.002), "fail")
    assert composition_of(shots, limits=limits, stills="count_all").classes["metal"].area_share < 0.15


def test_pieces_a_minute_square_metres_and_kilograms_an_hour():
    # The belt is 0.9 m wide, so a square of 30 pixels has 0.15 m a side. Ten frames of it pass in 40 seconds.
    shots = belt_of_squares(["metal", "card", "card"] * 10, 10).shoot([80] * 36)
    grammage = {"metal": 1000, "card": 500, "plastic": 100}
    for size in ({"belt_width": 0.9}, {"field_of_view": {"line": [1.6, 0.9]}}):
        lot = composition_of(
            [replace(shot, camera="line") for shot in shots],
            grammage=grammage,
            groups={"all": ["metal", "card"]},
            **size,
        )
        metal = lot.classes["metal"]
        assert (metal.count, metal.pieces_per_minute) == (10, pytest.approx(15, rel=0.01))
        assert metal.square_metres == pytest.approx(10 * 0.15**2, rel=0.04)
        assert metal.estimated_kg_per_hour == pytest.approx(metal.square_metres * 3600 / 40, rel=0.01)
        assert lot.groups["all"].estimated_kg_per_hour == pytest.approx(2 * metal.estimated_kg_per_hour, rel=0.02)
    assert composition_of([replace(shot, time=None) for shot in shots]).classes["metal"].pieces_per_minute is None


def test_a_limit_by_count_goes_by_objects_however_small():
    belt = belt_of_squares(["card"] * 60, 20)
    for number in range(60):
        belt.drop(number * WIDTH / 3 + 8, 20 + number * 37 % 140, "metal", (6, 6))
    shots = belt.shoot([80] * 76)
    lots = {by: composition_of(shots, limits={"metal": {"max": "20%", "by": by}}) for by in ("area", "count")}
    assert {by: lot.verdict for by, lot in lots.items()} == {"area": "pass", "count": "fail"}
    assert lots["count"].classes["metal"].count_share == 0.5
    assert lots["count"].json["limits"]["metal"]["by"] == "count"
    assert lots["count"].remarks[0].startswith("metal is 50.00% of the objects")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rest": "paper", "limits": {"paper": {"min": "90%", "by": "count"}}}, "`rest` has no objects to count"),
        ({"belt_width": 1, "field_of_view": {"line": [1, 1]}}, "both give the belt's size"),
    ],
)
def test_the_check_refuses(settings, message):
    with pytest.raises(velours.InvalidPipeline, match=message):
        composition_of([], **settings)


def test_the_interval_narrows_as_more_is_seen_and_holds_the_whole_belts_share():
    belt = SyntheticBelt(frames=120, seed=4)
    shots = belt.shoot([128] * 297)
    areas = belt.areas()
    truth = fractions({kind: areas[kind] for kind in COLOURS})
    widths, hits = [], []
    for kept, starts in ((10, (0, 10, 20)), (20, (0, 15)), (30, (0,))):  # of each 30 photos
        for start in starts:
            lot = composition_of([shot for n, shot in enumerate(shots) if (n + start) % 30 < kept])
            assert lot.json["belt_seen"] == pytest.approx(min((kept + 1.5) / 30, 1), abs=0.04)
            hits += [low < truth[kind] < high for kind in COLOURS for low, high in [lot.classes[kind].area_interval]]
        widths.append(np.ptp(lot.classes["metal"].area_interval))
    assert np.mean(hits) >= 0.93
    assert widths[0] > 1.5 * widths[1] > 4 * widths[2]
    assert any("the model's errors remain" in remark for remark in lot.remarks)


@pytest.mark.parametrize("view", ["across", "upwards", "between hoods"])
def test_long_objects_that_reach_into_many_photos_gain_a_count_no_pass(view):
    """Half of the objects are metal. A strip of card shows in a photo more often than a can does."""
    random, shots = np.random.default_rng(0), []
    turn = -1 if view == "upwards" else 1
    hood = 40 * (view == "between hoods")
    for number in range(300):
        objects = []
        for lane, (kind, length) in enumerate([("card", 160), ("metal", 10)] * 4):
            start, top = random.uniform(-WIDTH, WIDTH), 10 + 20 * lane
            low, high = (max(start, hood), top), (min(start + length, WIDTH - hood), top + 12)
            if high[0] > low[0] + 1:
                objects.append((None, kind, box_mask((WIDTH, HEIGHT)[::turn], low[::turn] + high[::turn])))
        pixels = random.integers(50, 150, (*(HEIGHT, WIDTH)[::turn], 3), np.uint8)
        shots.append(Shot(pixels, objects, START + timedelta(minutes=number), f"{number}.png"))
    region = {"region": [hood, 0, WIDTH - hood, HEIGHT]} if hood else {}
    lot = composition_of(shots, limits={"metal": {"max": "47%", "by": "count"}}, **region)
    metal = lot.classes["metal"]
    assert metal.count_share < 0.43
    assert 0.5 < metal.count_interval[1] < 0.56
    assert lot.verdict == "inconclusive"


def test_a_few_overlapping_photos_are_still_a_sample():
    shots = belt_of_squares(["card"] * 6, 2).shoot([70] * 3)
    assert composition_of(shots, limits={"metal": {"max": "5%"}}).verdict == "inconclusive"


def test_belt_that_passed_a_silent_camera_is_unseen_but_a_stop_is_not():
    shots = SyntheticBelt(frames=16).shoot([80] * 60)
    assert composition_of(shots[:20] + shots[40:]).json["belt_seen"] == pytest.approx(0.73, abs=0.02)
    stopped = shots[:20] + [replace(shot, time=shot.time + timedelta(seconds=20)) for shot in shots[20:]]
    assert composition_of(stopped).json["belt_seen"] == 1
    assert composition_of([replace(shot, time=None) for shot in shots[:20] + shots[40:]]).json["belt_seen"] is None


def test_blind_photos_at_the_end_are_unseen_belt_too():
    shots = SyntheticBelt(frames=16).shoot([80] * 60)
    black = [replace(shot, pixels=np.zeros_like(shot.pixels), objects=[]) for shot in shots]
    for mixed in (black[:20] + shots[20:], shots[:41] + black[41:]):
        assert composition_of(mixed).json["belt_seen"] == pytest.approx(0.73, abs=0.02)


def test_undated_bursts_of_a_covered_belt_do_not_pass_for_all_of_it():
    shots = SyntheticBelt(frames=30, objects_per_frame=0, texture=14).shoot([80] * 110)
    bursts = [replace(shot, time=None) for n, shot in enumerate(shots) if n % 40 < 10]
    assert composition_of(bursts, rest="belt").json["belt_seen"] is None


def test_an_object_that_flutters_during_a_stop_counts_once():
    belt = SyntheticBelt(frames=8, objects_per_frame=5, seed=1)
    shots = belt.shoot([80] * 12 + [0] * 40 + [80] * 12)
    largest = max((mask for *_, mask in shots[12].objects), key=lambda mask: mask.area).to_array()
    for shot in shots[13:53]:
        shot.pixels[largest] = shot.pixels[largest] * belt.random.uniform(0.4, 1)
    assert counts_in(composition_of(shots)) == true_counts(shots)


def test_a_shadow_over_an_empty_belt_that_stands_adds_no_rest():
    belt = SyntheticBelt(frames=12, objects_per_frame=0, texture=14)
    for number in (0, 1, 2, 3, 8, 9, 10, 11):
        belt.drop(number * WIDTH + 160, 50 + number * 37 % 80, "metal", (90, 90))
    shots = belt.shoot([80] * 22 + [0] * 60 + [80] * 22)
    for number, shot in enumerate(shots[23:83]):
        shadow = shot.pixels[:, number * 37 % 260 :][:, :60]
        shadow[:] = shadow * 0.55
    share = composition_of(shots, rest="belt").classes["metal"].area_share
    assert share == pytest.approx(fractions(belt.areas())["metal"], abs=0.002)


@pytest.mark.parametrize("spoil", ["masks end short of the edge", "a hood at either end", "one view is a fragment"])
def test_a_long_sheet_has_its_whole_area_though_no_view_shows_it(spoil):
    belt = SyntheticBelt(frames=14, objects_per_frame=0, texture=12)
    for x, length in ((800, 640), (2000, 300), (3200, 450)):
        belt.kinds[x], place = "metal", np.s_[belt.margin + 60 :, belt.margin + x :]
        belt.owners[place][:60, :length] = x
        belt.pixels[place][:60, :length] *= 2
    shots = belt.shoot([70] * 59)
    hidden = {"masks end short of the edge": 5, "a hood at either end": 40}.get(spoil, 0)
    for number, shot in enumerate(shots):
        is_fragment = not hidden and number % 17 == 12
        window = box_mask((WIDTH, HEIGHT), (130, 70, 190, 100) if is_fragment else (hidden, 0, WIDTH - hidden, HEIGHT))
        shot.objects = [(n, kind, mask & window) for n, kind, mask in shot.objects if (mask & window).area]
    metal = composition_of(shots).classes["metal"]
    assert (metal.count, metal.area) == (3, pytest.approx(belt.areas()["metal"], rel=0.02))


def test_a_dirty_stretch_does_not_pass_because_it_alone_overlaps():
    dirty = belt_of_squares(["metal"] * 6, 2).shoot([15] * 20)
    clean = SyntheticBelt(frames=40, objects_per_frame=3)
    clean.kinds = dict.fromkeys(clean.kinds, "card")
    later = [clean.photograph(337 * n, dirty[-1].time + timedelta(seconds=n + 1)) for n in range(36)]
    lot = composition_of(dirty + later, limits={"metal": {"max": "27%"}})
    assert lot.classes["metal"].area_interval[1] < 0.27
    assert (lot.verdict, lot.json["doubts"]) == ("inconclusive", ["overlap"])
