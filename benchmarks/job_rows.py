"""Whole jobs against the Python pipeline: time, start and memory."""

import copy
import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import python_job
import torch
from bench import Bench
from pycocotools import mask as coco_mask
from timing import Row, Side, expect, in_turns, rows_against, timed
from torch import nn

import velours

PEER = "PyTorch, torchvision and pycocotools"


def frozen(network: Any) -> Any:
    """With its batch norms folded away."""
    with torch.jit.optimized_execution(True):  # type: ignore[attr-defined]
        return torch.jit.freeze(torch.jit.script(network.to(memory_format=torch.channels_last)))


class ChannelsLast(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.frozen = frozen(copy.deepcopy(network))

    def forward(self, images: torch.Tensor) -> Any:
        return self.frozen(images.contiguous(memory_format=torch.channels_last))


def read_ahead(files: Sequence[Path]) -> Iterator[torch.Tensor]:
    """As a job does, it decodes the next photo meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(python_job.read_photo, files[0])
        for file in files[1:]:
            photo, coming = coming.result(), pool.submit(python_job.read_photo, file)
            yield photo
        yield coming.result()


def run_job(bench: Bench, pipeline: velours.Pipeline, photos: Sequence[Path]) -> velours.JobStatus:
    return velours.Job(pipeline, photos, bench.folder / "job", device="cpu").run(restart=True)


def expect_same_areas(ours: dict[str, int], theirs: Counter[str], tolerance: float) -> None:
    apart = sum(abs(ours.get(name, 0) - theirs[name]) for name in {*ours, *theirs}) / theirs.total()
    expect(apart < tolerance, f"the classes' areas are {apart:.2%} apart")


def areas_in_job(bench: Bench) -> dict[str, int]:
    classes = json.loads((bench.folder / "job/shares.json").read_text())["classes"]
    return {name: one["area"] for name, one in classes.items()}


def whole_job(bench: Bench) -> Iterator[Row]:
    detector: Any = copy.deepcopy(bench.workload.detector)
    detector.backbone = ChannelsLast(detector.backbone)
    detector.to(memory_format=torch.channels_last)
    classifiers = {name: ChannelsLast(model) for name, model in bench.workload.classifiers.items()}
    pipeline = velours.Pipeline(bench.whole_job())
    count = len(bench.photos)

    def theirs() -> Counter[str]:
        photos = read_ahead(bench.photos)
        return sum((python_job.class_areas(detector, classifiers, photo) for photo in photos), Counter())

    def ours() -> None:
        run_job(bench, pipeline, bench.photos)

    def in_operators() -> float:
        """The networks, and the resizing of crops, with no photo being decoded beside them."""
        session, frames = velours.Session(pipeline, device="cpu"), [velours.Photo(one).pixels for one in bench.photos]
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            for frame in frames:
                session.process(frame)
        return float(sum(one.cpu_time_total for one in profile.events() if one.cpu_parent is None)) / 1e6 / count

    ours()
    expect_same_areas(areas_in_job(bench), theirs(), 0.001)
    figures = in_turns({"Velours": timed(ours, count), PEER: timed(theirs, count), "own": in_operators}, bench.rounds)
    work = "whole job, fp32, a photo"
    yield Row(work, figures["Velours"], PEER, figures[PEER])
    yield Row(work, figures["Velours"], "its own networks and crops alone", figures["own"])

    tuned = bench.in_int8(bench.whole_job(), bench.photos)
    sides = {"Velours": timed(lambda: run_job(bench, tuned, bench.photos), count), PEER: timed(theirs, count)}
    in_turns(sides, 1)
    figures = in_turns(sides, bench.rounds)
    yield Row("whole job, int8, a photo", figures["Velours"], f"{PEER} in fp32", figures[PEER])

    if torch.ops.mkldnn._is_mkldnn_bf16_supported():
        yield from in_bf16(bench, timed(theirs, count))
    else:
        print("This processor has no bf16, so its rows are left out.", file=sys.stderr)


def in_bf16(bench: Bench, peer_in_fp32: Side) -> Iterator[Row]:
    """Random weights' scores lie so close together that bf16 keeps other objects, so only their number is compared."""
    # Unfrozen, as autocast keeps only the casts of parameters.
    models: Any = nn.ModuleDict(copy.deepcopy({"detector": bench.workload.detector, **bench.workload.classifiers}))
    detector = models.to(memory_format=torch.channels_last).pop("detector")
    pipeline, count = velours.Pipeline(bench.whole_job("bf16")), len(bench.photos)

    def theirs() -> None:
        with torch.autocast("cpu", torch.bfloat16):
            for photo in read_ahead(bench.photos):
                python_job.class_areas(detector, models, photo)

    with torch.autocast("cpu", torch.bfloat16):
        expected = python_job.detect(detector, python_job.read_photo(bench.photos[0]))[2]
    found = velours.Session(pipeline, device="cpu").process(bench.photos[0])["detect"]
    expect(len(found) == len(expected), "in the number of objects")
    sides = {"Velours": timed(lambda: run_job(bench, pipeline, bench.photos), count), "autocast": timed(theirs, count)}
    in_turns(sides, 1)
    figures = in_turns(sides | {"fp32": peer_in_fp32}, bench.rounds)
    yield Row("whole job, bf16, a photo", figures["Velours"], f"{PEER} in fp32", figures["fp32"])
    yield Row("whole job, bf16, a photo", figures["Velours"], "the same under autocast", figures["autocast"])


def small_model(bench: Bench) -> Iterator[Row]:
    file, photos = bench.data / "belt-hdpe/maskrcnn.pt", velours.find_photos(bench.data / "belt-hdpe/test")
    detector = python_job.as_detector(frozen(python_job.load(file)))
    detect = {"type": "mask_detect", "model": file, "classes": ["hdpe", "contamination"]}
    pipeline = velours.Pipeline({"detect": detect, "found": {"type": "save_coco", "in": {"instances": "detect"}}})

    def theirs() -> list[dict[str, Any]]:
        return [runs for photo in read_ahead(photos) for runs in python_job.detect(detector, photo)[2]]

    run_job(bench, pipeline, photos)
    ours = [one["segmentation"] for one in json.loads((bench.folder / "job/found.json").read_text())["annotations"]]
    expected = theirs()
    expect(len(ours) == len(expected), "in the number of objects")
    expect(coco_mask.iou(ours, expected, [0] * len(ours)).diagonal().min() > 0.995, "in their masks")
    sides = {"Velours": timed(lambda: run_job(bench, pipeline, photos), len(photos)), PEER: timed(theirs, len(photos))}
    yield from rows_against("the HDPE belt's small detector, JPEG to runs, a photo", in_turns(sides, bench.rounds))


def run_process(command: Sequence[object]) -> tuple[str, float]:
    """What it prints, and its peak in megabytes."""
    words = [sys.executable, "-S", Path(__file__).with_name("peak_memory.py"), *command]
    *printed, peak = subprocess.check_output(list(map(str, words)), text=True).splitlines()
    return "\n".join(printed), float(peak)


def processes(bench: Bench) -> Iterator[Row]:
    def command_for(steps: dict[str, Any]) -> list[object]:
        file = bench.write("pipeline.yaml", {"steps": steps})
        return ["velours", "run", file, bench.photos[0], "--out", bench.folder / "job", "--restart", "--device=cpu"]

    peer = [sys.executable, python_job.__file__, bench.folder, bench.photos[0]]
    ours = command_for(bench.whole_job())
    run_process(ours)
    expect_same_areas(areas_in_job(bench), Counter(json.loads(run_process(peer)[0])), 0.001)
    sides = {"Velours": timed(lambda: run_process(ours)), PEER: timed(lambda: run_process(peer))}
    yield from rows_against("start to first result", in_turns(sides, bench.rounds))

    def their_peak() -> float:
        objects, peak = run_process([*peer, 100])
        found = json.loads((bench.folder / "job/found.json").read_text())["annotations"]
        expect(len(found) == int(objects) == 100, "in the number of objects")
        return peak

    ours = command_for(
        bench.detector(max_objects=100) | {"found": {"type": "save_coco", "in": {"instances": "detect"}}}
    )
    peaks = in_turns({"Velours": lambda: run_process(ours)[1], PEER: their_peak}, min(bench.rounds, 3))
    yield Row("peak memory, 100 objects at 4K", peaks["Velours"], PEER, peaks[PEER], "MB")
