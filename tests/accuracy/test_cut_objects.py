"""Limits by count, where long paper reaches into more photos than short metal does."""

import numpy as np
import pytest
from support.mistaken import MistakenLot

import velours

WIDTH, HEIGHT = 192, 112
LIMITS = {"metal": {"max": "13%", "by": "count"}}
TRUE_SHARE = 2 / 14


def fill(lot, seed=0, slant=0):
    """Each of 14 lanes has an object every 200 pixels. Hoods hide `slant` pixels of either end of the lowest row."""
    random = np.random.default_rng(seed)
    for name, (size, _) in lot.fill(300, metal=0).labels.items():
        objects = []
        for lane in range(14):
            kind, length = ("metal", 6) if lane in (4, 9) else ("paper", 150)
            top = 5 + 7 * lane
            hood = slant * top / HEIGHT
            for start in np.arange(-400, 400, 200) + random.uniform(0, 200):
                left, right = round(max(start, hood)), round(min(start + length, WIDTH - hood))
                objects += [(kind, [left, top, right - left, 5])] * (right > left + 1)
        lot.labels[name] = (size, objects)
    return lot


def finds_metal_in_one_of(photos):
    return lambda number, objects: [one for one in objects if one[0] != "metal" or number % photos == 1]


def expect_no_pass(shares):
    low, high = shares["classes"]["metal"]["count_interval"]
    assert (shares["verdict"], low < TRUE_SHARE < high) == ("inconclusive", True)


@pytest.mark.parametrize(("one_of", "audited"), [(3, 150), (1, 150), (1, 300)], ids=["weak", "blind", "blind, all"])
def test_an_audit_allows_for_the_size_of_what_the_model_misses(lot, one_of, audited):
    fill(lot).model = finds_metal_in_one_of(one_of)
    lot.run(limits=LIMITS)
    expect_no_pass(lot.audit(audited, limits=LIMITS))


def test_measured_rates_do_too(lot):
    (lot.folder / "earlier").mkdir()
    earlier = fill(MistakenLot(lot.folder / "earlier"), seed=1)
    earlier.model = fill(lot).model = finds_metal_in_one_of(2)
    earlier.run()
    velours.evaluate(earlier.out, earlier.truth())
    expect_no_pass(lot.run(limits=LIMITS, accuracy=earlier.out / "evaluation.json"))


def test_a_region_cuts_objects_at_its_slanted_edges(lot):
    region = [[0, 0], [WIDTH, 0], [WIDTH - 60, HEIGHT], [60, HEIGHT]]
    expect_no_pass(fill(lot, slant=60).run(limits=LIMITS, region=region))


def test_whole_photos_that_are_counted_still_pass(lot):
    for name, (size, _) in lot.fill(100, metal=0).labels.items():
        lot.labels[name] = (size, [("paper", [0, 0, *size])])
    assert lot.run(limits=LIMITS)["verdict"] == "pass"
