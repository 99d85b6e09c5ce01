"""A Python step can do what a built-in one does: search tiles, use traits, state a memory need and slice time."""

import json
import threading
from typing import Annotated

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.clock import wait_until

import velours
from velours import Instance, Instances, Mask, Photo, Provides, Requires

COLOURS = {"can": (255, 0, 0), "film": (0, 0, 255)}
TILED = {
    "tiles": {"type": "tile", "size": 64, "whole_photo": False},
    "found": {"type": "by_colour", "in": {"tiles": "tiles"}},
    "glued": {"type": "glue", "in": {"instances": "found"}},
}


def objects_in(pixels):
    masks = {name: Mask.from_array((pixels == colour).all(axis=2)) for name, colour in COLOURS.items()}
    found = [Instance(1, name, 0.9, mask.bounds, mask) for name, mask in masks.items() if mask.area]
    return Instances(pixels.shape[1::-1], found)


@velours.step(classes=list(COLOURS))
def by_colour(photo: Photo, tiles: velours.Tiles) -> velours.Fragments:
    return velours.Fragments(tiles, [objects_in(pixels) for pixels in tiles.pixels(photo)])


@pytest.fixture
def scene():
    image = Image.new("RGB", (300, 200))
    ImageDraw.Draw(image).ellipse([20, 30, 170, 150], COLOURS["can"])
    ImageDraw.Draw(image).polygon([190, 10, 290, 60, 230, 190], COLOURS["film"])
    return np.asarray(image)


def test_a_detector_works_between_tile_and_glue(scene):
    pipeline = velours.Pipeline(TILED, steps=[by_colour])
    results = velours.Session(pipeline).process(scene)
    assert len(results["found"]) > 10
    whole = {(one.class_name, one.mask) for one in objects_in(scene)}
    assert len(results["glued"]) == 2 and {(one.class_name, one.mask) for one in results["glued"]} == whole

    unglued = TILED | {"unique": {"type": "priority_nms", "in": {"instances": "found"}}}
    with pytest.raises(velours.InvalidPipeline, match="put a glue step in between"):
        velours.Pipeline(unglued, steps=[by_colour])


def test_a_step_can_cut_its_own_tiles(scene):
    @velours.step
    def halves(photo: Photo) -> velours.Tiles:
        return velours.Tiles(photo.size, [(0, 0, 300, 120), (0, 80, 300, 200)])

    pipeline = velours.Pipeline(TILED | {"tiles": {"type": "halves"}}, steps=[by_colour, halves])
    results = velours.Session(pipeline).process(scene)
    assert (len(results["found"]), len(results["glued"])) == (4, 2)


@pytest.mark.parametrize(
    ("search", "expected"),
    [
        (lambda tiles, photo: velours.Fragments(tiles, []), "there are 24 tiles, but instances for 0"),
        (lambda tiles, photo: velours.Fragments(tiles, [Instances(photo.size)] * 24), "must be of that size"),
        (lambda tiles, photo: objects_in(photo.pixels)[:1], "did not say in which tile"),
    ],
)
def test_a_wrong_search_of_tiles_fails_the_photo(scene, search, expected):
    @velours.step(name="by_colour", classes=list(COLOURS))
    def wrong(photo: Photo, tiles: velours.Tiles) -> velours.Fragments:
        return search(tiles, photo)

    with pytest.raises(velours.PhotoError, match=expected):
        velours.Session(velours.Pipeline(TILED, steps=[wrong])).process(scene)


def test_ports_require_and_provide_traits():
    @velours.step
    def weigh(instances: Annotated[Instances, Requires("disjoint")]) -> Annotated[Instances, Provides("weighed")]: ...

    @velours.step
    def price(instances: list[Annotated[Instances, Requires("weighed")]]) -> None: ...

    def check(weighs, prices):
        steps = {
            "unique": {"type": "priority_nms", "in": {"instances": "glued"}},
            "weigh": {"type": "weigh", "in": {"instances": weighs}},
            "price": {"type": "price", "in": {"instances": prices}},
        }
        velours.Pipeline(TILED | steps, steps=[by_colour, weigh, price])

    check("unique", "weigh")
    with pytest.raises(velours.InvalidPipeline, match="put a priority_nms step in between"):
        check("glued", "weigh")
    with pytest.raises(velours.InvalidPipeline, match=r'unique lacks the trait "weighed".*type weigh in between'):
        check("unique", "unique")


def test_a_stated_memory_need_sets_the_batch_size_before_anything_fails(scene):
    ran = []

    @velours.step
    class Hungry:
        def __init__(self, share: float) -> None:
            self.bytes_each = int(share * velours._calls.value("available_memory"))

        def memory_need(self, photo: Photo, context: velours.Context) -> int:
            assert photo.size == (300, 200)
            return self.bytes_each * context.batch_size(16)

        def run(self, photo: Photo, context: velours.Context) -> None:
            ran.append((context.device, context.batch_size(16)))

    def process(share):
        pipeline = velours.Pipeline({"hungry": {"type": "hungry", "share": share}}, steps=[Hungry])
        velours.Session(pipeline, device="cpu").process(scene)

    process(0.001)
    process(0.17)
    with pytest.raises(velours.OutOfMemory, match="hungry: it needs"):
        process(3)
    assert ran == [("cpu", 16), ("cpu", 4)]


def test_a_memory_need_can_only_read_what_the_step_has():
    class Curious:
        def memory_need(self, instances: Instances) -> int: ...
        def run(self, photo: Photo) -> None: ...

    with pytest.raises(velours.InvalidArgument, match="can only take what"):
        velours.step(Curious)


def test_a_summary_slices_time_for_a_watch(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for grey, name in enumerate(["20260601_0610", "20260601_0650", "20260601_0810"]):
        Image.new("L", (4, 4), grey).save(photos / f"{name}.png")
    (tmp_path / "lots.csv").write_text("id,date,start,end\nA,2026-06-01,6:00,7:00\nB,2026-06-01,8:00,9:00\n")

    @velours.step(slices_time=lambda params: {**params, "name_pattern": "%Y%m%d_%H%M"})
    class Hours:
        def __init__(self, zone: str, lots: str) -> None:
            self.times = []

        def add(self, photo: Photo) -> None:
            self.times.append(f"{photo.time:%H:%M}")

        def finish(self, context: velours.Context) -> None:
            context.write_file("utc.json", json.dumps(self.times))

    def pipeline(zone):
        hours = {"type": "hours", "zone": zone, "lots": str(tmp_path / "lots.csv")}
        return velours.Pipeline({"hours": hours}, steps=[Hours])

    with pytest.raises(velours.InvalidPipeline, match='hours: unknown time zone "Paris"'):
        pipeline("Paris")

    job = velours.Job(pipeline("Europe/Paris"), photos, tmp_path / "out")
    closed = [tmp_path / f"out/closed/2026-06-01_{lot}/utc.json" for lot in "AB"]

    def cancel_once_closed():
        try:
            wait_until(lambda: all(file.exists() for file in closed))
        finally:
            job.cancel()

    threading.Thread(target=cancel_once_closed).start()
    job.watch(refresh=1, grace=1)
    assert [json.loads(file.read_text()) for file in closed] == [["04:10", "04:50"], ["06:10"]]
