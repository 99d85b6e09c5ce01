"""One ONNX file of YOLO11 segmentation, through Velours and through Ultralytics. Both run it on ONNX Runtime."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch
import ultralytics_job
from bench import Bench
from job_rows import run_process
from PIL import Image
from pycocotools import mask as coco_mask
from timing import Row, expect, in_turns, rows_against, timed
from ultralytics_job import OBJECTS, SIZE
from yolo_rows import letterboxed, lively_yolo

import velours

PEER = "Ultralytics and pycocotools"


def segmenter(bench: Bench) -> Iterator[Row]:
    threads, photos = torch.get_num_threads(), bench.photos[:3]
    model = lively_yolo("yolo11n-seg", letterboxed(photos), bench.folder)
    with torch.jit.optimized_execution(True):  # type: ignore[attr-defined]
        file = Path(model.export(format="onnx", imgsz=SIZE, simplify=False, opset=17))
    steps = {"detect": {"type": "mask_detect", "model": str(file), "min_score": 0.01, "max_objects": OBJECTS}}
    session, peer = velours.Session(velours.Pipeline(steps), device="cpu"), ultralytics_job.load(file)

    def ours(files: list[Path] = photos) -> list[list[Any]]:
        return [[one.mask.to_coco() for one in session.process(file).instances()] for file in files]

    def theirs(files: list[Path] = photos) -> list[list[Any]]:
        return [ultralytics_job.coco_masks(peer, file) for file in files]

    # Random weights amplify OpenCV's rounding of the resized photo, which a photo of even blocks does not have.
    blocks, picture = bench.folder / "blocks.png", Image.open(photos[0])
    picture.reduce(6).resize(picture.size, Image.Resampling.NEAREST).save(blocks)
    (expected,), (found,) = theirs([blocks]), ours([blocks])
    torch.set_num_threads(threads)  # which Ultralytics lowers
    least_iou = coco_mask.iou(found, expected, [0] * len(expected)).max(axis=0).min()
    expect(len(found) == len(expected) == OBJECTS and least_iou > 0.99, f"in masks, with an IoU of {least_iou}")
    expect(list(map(len, ours())) == list(map(len, theirs())) == [OBJECTS] * len(photos), "in the number of objects")
    figures = in_turns({"Velours": timed(ours, len(photos)), PEER: timed(theirs, len(photos))}, bench.rounds)
    yield from rows_against(f"yolo11n-seg as ONNX, a 4K JPEG to {OBJECTS} COCO strings", figures)

    pipeline = bench.write(
        "pipeline.yaml", {"steps": steps | {"found": {"type": "save_coco", "in": {"instances": "detect"}}}}
    )
    commands: dict[str, list[object]] = {
        "Velours": ["velours", "run", pipeline, photos[0], "--out", bench.folder / "job", "--restart", "--device=cpu"],
        PEER: [sys.executable, ultralytics_job.__file__, file, photos[0]],
    }
    sides = {name: partial(lambda command: run_process(command)[1], command) for name, command in commands.items()}
    peaks = in_turns(sides, min(bench.rounds, 3))
    yield Row("peak memory of that", peaks["Velours"], PEER, peaks[PEER], "MB")
