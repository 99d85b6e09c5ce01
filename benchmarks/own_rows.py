"""Velours against itself: through C and Python, and at ten times the work."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from bench import Bench, native, native_side
from job_rows import run_job
from mask_rows import write_shapes
from PIL import Image
from reference_workload import HEIGHT, WIDTH
from timing import Row, Side, expect, in_turns, timed

import velours

CALLS = 50


def shapes_pipeline(bench: Bench, count: int) -> Path:
    steps = {
        "shapes": {"type": "load_coco", "file": str(write_shapes(bench, count))},
        "unique": {"type": "priority_nms", "in": {"instances": "shapes"}},
    }
    return bench.write(f"shapes-{count}.yaml", {"steps": steps})


def bindings(bench: Bench) -> Iterator[Row]:
    """There is no network, beside which the difference could not be seen."""
    file, frame = shapes_pipeline(bench, 30), np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    session = velours.Session(velours.Pipeline(file))

    def through_python() -> int:
        return sum(len(one.mask.to_coco()["counts"]) for one in session.process(frame, "shapes.jpg")["unique"])

    expect(through_python() == native("c", file)["result"] == native("cpp", file)["result"], "in their strings")
    in_python = timed(lambda: [through_python() for _ in range(CALLS)], CALLS)
    figures = in_turns(
        {"C++": native_side("cpp", file), "C": native_side("c", file), "Python": in_python}, bench.rounds
    )
    for name in ("C", "Python"):
        yield Row("a frame with 30 given masks, to strings, in C++", figures["C++"], f"through {name}", figures[name])


def growth(bench: Bench) -> Iterator[Row]:
    def tenfold(work: str, more: str, small: Side, large: Side) -> Row:
        sides = {"small": small, "large": large}
        in_turns(sides, 1)
        figures = in_turns(sides, bench.rounds)
        return Row(work, figures["small"], more, figures["large"])

    def detecting(photo: Path, **settings: Any) -> Side:
        session = velours.Session(velours.Pipeline(bench.detector(**settings)), device="cpu")
        return timed(lambda: session.process(photo))

    photo = bench.photos[0]
    yield tenfold(
        "the detector, 10 objects", "100 objects", detecting(photo, max_objects=10), detecting(photo, max_objects=100)
    )
    few, many = (native_side("cpp", shapes_pipeline(bench, count)) for count in (100, 1000))
    yield tenfold("priority NMS and strings, 100 shapes", "1,000 shapes", few, many)

    large = velours.find_photos(bench.data / "taco-8mp/images")[0]
    picture = Image.fromarray(velours.Photo(large).pixels)
    picture.resize((round(picture.width / 10**0.5), round(picture.height / 10**0.5))).save(
        bench.folder / "small.jpg", quality=90
    )
    yield tenfold(
        "the detector, 0.8 megapixels", "8 megapixels", detecting(bench.folder / "small.jpg"), detecting(large)
    )

    copies = [
        Path(shutil.copy(bench.folder / "small.jpg", bench.folder / f"copy-{number}.jpg")) for number in range(50)
    ]
    demo = Path(__file__).parents[1] / "examples/paper_belt/models/detector.pt"
    pipeline = velours.Pipeline({"detect": {"type": "mask_detect", "model": demo}})
    few, many = timed(lambda: run_job(bench, pipeline, copies[:5])), timed(lambda: run_job(bench, pipeline, copies))
    yield tenfold("a job with the demo's detector, 5 photos", "50 photos", few, many)
