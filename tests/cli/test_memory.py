"""Real processes under real budgets and limits."""

import json
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import torch
import torchvision
from PIL import Image
from pycocotools import mask as coco_mask

import velours as library

MB = 1_000_000

# A process starts with the peak of the one that it was forked from, so a small one comes between pytest and Velours.
LAUNCHER = """
import os, resource, sys
kind, limit, *command = sys.argv[1:]
if kind:
    resource.setrlimit(getattr(resource, kind), (int(limit), int(limit)))
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
print(os.waitstatus_to_exitcode(status), usage.ru_maxrss * 1024)
"""


class Outcome(NamedTuple):
    status: int
    peak: int
    stdout: str
    stderr: str


def measure(*words, kind="", limit=0):
    command = [sys.executable, "-S", "-c", LAUNCHER, kind, limit, "velours", *words, "--device", "cpu"]
    two_threads = os.environ | {"OMP_NUM_THREADS": "2"}  # each has a stack, which counts against a limit
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=True, timeout=300, env=two_threads
    )
    return Outcome(*map(int, result.stdout.split()[-2:]), result.stdout, result.stderr)


def read(file):
    return json.loads(file.read_text())


def assert_same_objects(out, undisturbed):
    found, expected = (read(folder / "instances.json")["annotations"] for folder in (out, undisturbed))
    assert len(found) == len(expected) > 0
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours["image_id"], ours["category_id"]) == (theirs["image_id"], theirs["category_id"])
        assert (
            ours["area"] == theirs["area"] == 0
            or coco_mask.iou([ours["segmentation"]], [theirs["segmentation"]], [0])[0, 0] > 0.999
        )


@pytest.fixture
def heavy(pipeline, data, tmp_path):
    """The belt model, made to keep 100 objects in each of three 4K photos."""
    (tmp_path / "photos").mkdir()
    for photo in sorted((data / "belt-hdpe/test").iterdir())[:3]:
        Image.open(photo).resize((3840, 2160)).save(tmp_path / "photos" / photo.name)
    model = torch.jit.load(data / "belt-hdpe/maskrcnn.pt")
    model.roi_heads.nms_thresh = 0.9
    model.save(tmp_path / "belt.pt")
    detector = {
        "model": "belt.pt",
        "classes": ["hdpe", "other"],
        "min_score": 0,
        "max_objects": 100,
    }
    file = pipeline(
        detect={"type": "mask_detect", **detector},
        instances={"type": "save_coco", "in": {"instances": "detect"}},
        unique={"type": "priority_nms", "in": {"instances": "detect"}},
        shares={"type": "composition", "in": {"instances": "unique"}},
        report={"type": "report", "in": {"composition": "shares", "instances": "unique"}},
    )
    return file, tmp_path / "photos"


@pytest.fixture
def demo(example, scenes):
    return example / "pipeline.yaml", scenes


def test_100_objects_in_a_4k_photo_take_under_1_gb(heavy, tmp_path):
    run = measure("run", *heavy, "--out", tmp_path / "out")
    assert run.status == 0, run.stderr
    assert len(read(tmp_path / "out/instances.json")["annotations"]) == 300
    assert run.peak < 1000 * MB
    print(f"peak: {run.peak / MB:.0f} MB")


@pytest.fixture
def large(pipeline, scenes, tmp_path):
    """A ResNet-50 with random weights, whose loading and tensors outweigh all else."""
    torch.manual_seed(0)
    sizes = {"min_size": 320, "max_size": 576, "rpn_post_nms_top_n_test": 200, "box_detections_per_img": 10}
    model = torchvision.models.detection.maskrcnn_resnet50_fpn(weights_backbone=None, num_classes=2, **sizes)
    torch.jit.script(model.eval()).save(tmp_path / "large.pt")
    (tmp_path / "photos").mkdir()
    for photo in sorted(scenes.glob("*.jpg"))[:2]:
        (tmp_path / "photos" / photo.name).symlink_to(photo)
    file = pipeline(
        detect={"type": "mask_detect", "model": "large.pt", "classes": ["thing"]},
        instances={"type": "save_coco", "in": {"instances": "detect"}},
    )
    return file, tmp_path / "photos"


@pytest.mark.parametrize("workload", ["demo", "heavy", "large"])
def test_a_plan_is_within_a_fifth_of_a_real_run(request, workload, tmp_path):
    job = request.getfixturevalue(workload)
    plan = measure("plan", *job).stdout
    peak, least = (int(re.search(rf"{label}: +(\d+) MB", plan)[1]) * MB for label in ("Peak memory", "Least budget"))
    free = measure("run", *job, "--out", tmp_path / "free")
    assert peak == pytest.approx(free.peak, rel=0.2)

    tight = measure("run", *job, "--out", tmp_path / "tight", "--memory", f"{least // MB + 1}MB")
    print(f"planned {peak / MB:.0f} MB, took {free.peak / MB:.0f}; least {least / MB:.0f}, took {tight.peak / MB:.0f}")
    assert tight.status == 0, tight.stderr
    assert tight.peak <= 1.02 * least
    assert_same_objects(tmp_path / "tight", tmp_path / "free")

    too_little = ["--memory", f"{least * 0.8 / MB:.0f}MB"]
    assert "It does not fit" in measure("plan", *job, *too_little).stdout
    short = measure("run", *job, "--out", tmp_path / "short", *too_little)
    assert short.status == 1
    assert re.search(r"needs \d+ MB more on the CPU, and \d+ MB (of the budget of \d+ MB )?is free", short.stderr)
    assert measure("run", *job, "--out", tmp_path / "short").status == 0
    assert_same_objects(tmp_path / "short", tmp_path / "free")


@pytest.mark.parametrize("kind", ["RLIMIT_DATA", "RLIMIT_AS"])
def test_any_process_limit_gives_the_undisturbed_results_or_one_sentence(heavy, tmp_path, kind):
    """The search homes in on the least limit that works."""
    measure("run", *heavy, "--out", tmp_path / "free")
    too_little, enough = 0, 2000 * MB
    while enough - too_little > 20 * MB:
        limit = (too_little + enough) // 2
        out = tmp_path / str(limit)
        run = measure("run", *heavy, "--out", out, "--memory", "100G", kind=kind, limit=limit)
        if run.status == 0:
            enough = limit
        elif run.status == -signal.SIGABRT and measure("--version", kind=kind, limit=limit).status == -signal.SIGABRT:
            too_little = limit  # for LibTorch's own start-up, before any of our code
            continue
        else:
            too_little = limit
            assert run.status in (1, 127), run.stderr
            assert re.search("it needs .* is free|error while loading shared libraries", run.stderr.splitlines()[-1])
            assert measure("run", *heavy, "--out", out).status == 0
        assert_same_objects(out, tmp_path / "free")
    assert too_little > 0 and enough < 2000 * MB


def test_a_job_goes_on_where_no_thread_can_be_started(velours, pipeline, scenes, tmp_path):
    def leave_no_room_for_a_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (8000 * MB, 8000 * MB))
        resource.setrlimit(resource.RLIMIT_AS, (4000 * MB, 4000 * MB))

    job = (pipeline(whole={"type": "whole_photo"}), scenes / "synthetic-001.jpg", "--out", tmp_path / "job")
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
    assert "1 of 1 photo done" in velours("run", *job, preexec_fn=leave_no_room_for_a_stack, env=one_thread).stdout


class Bulky(torch.nn.Module):
    """Takes 100 MB for each crop past the second, which no measurement of one crop foresees."""

    def __init__(self):
        super().__init__()
        self.linear = torch.nn.Linear(3, 2)

    def forward(self, crops):
        ballast = torch.zeros(max(crops.size(0) - 2, 0) * 25_000_000 + 1)
        return self.linear(crops.mean((2, 3))) + ballast[-1]


def test_allocations_that_really_fail_under_a_limit_end_in_the_undisturbed_results(heavy, tmp_path):
    torch.jit.script(Bulky().eval()).save(tmp_path / "bulky.pt")
    file, photos = heavy
    steps = read(file)["steps"]
    steps["detect"]["max_objects"] = 8
    steps["crops"] = {"type": "crop", "in": {"instances": "detect"}}
    steps["bulky"] = {"type": "classify", "in": {"crops": "crops"}, "model": "bulky.pt", "classes": ["hdpe", "other"]}
    steps["merged"] = {"type": "merge_labels", "in": {"instances": "detect", "labels": "bulky"}}
    steps["instances"]["in"] = {"instances": "merged"}
    file.write_text(json.dumps({"steps": steps}))

    assert measure("run", file, photos, "--out", tmp_path / "free").stderr.count("allocation failed") == 0
    limit = 700 * MB
    run = measure("run", file, photos, "--out", tmp_path / "out", kind="RLIMIT_DATA", limit=limit)
    assert run.status == 0, run.stderr
    moves = read(tmp_path / "out/job.json")["memory_moves"]
    assert "bulky: 4 crops at a time, after an allocation failed" in [move["message"] for move in moves]
    assert all(move["message"] in run.stderr for move in moves)
    assert_same_objects(tmp_path / "out", tmp_path / "free")


def test_an_outsized_photo_fails_by_name_and_holds_up_no_other(lot, tmp_path):
    command = lot({name: {"metal": 1} for name in ("a.jpg", "b.jpg", "c.jpg")})
    whole = (tmp_path / "photos/b.jpg").read_bytes()
    (tmp_path / "photos/b.jpg").write_bytes(whole.replace(struct.pack(">HH", 10, 20), struct.pack(">HH", 15000, 15000)))
    run = measure(*command, "--memory", "600MB")
    assert run.status == 3
    assert "b.jpg: it needs 679 MB more" in run.stderr
    assert read(tmp_path / "out/job.json")["photos"]["done"] == 2


def test_a_model_that_changed_while_unloaded_stops_the_job_and_fails_no_photo(example, scenes, tmp_path):
    model = Path(shutil.copy(example / "models/material.pt", tmp_path))

    @library.step
    def squeeze(crops: library.Crops) -> library.Crops:
        model.touch()
        if next(shortages, False):
            raise MemoryError
        return crops

    shortages = iter([True, True])  # one for the caches, and one for the models
    steps = {
        "detect": {"type": "mask_detect", "model": example / "models/detector.pt"},
        "crops": {"type": "crop", "in": {"instances": "detect"}},
        "squeezed": {"type": "squeeze", "in": {"crops": "crops"}},
        "material": {"type": "classify", "in": {"crops": "squeezed"}, "model": model},
    }
    with pytest.raises(library.Error, match="has changed since the check"):
        library.Job(library.Pipeline(steps, steps=[squeeze]), scenes, tmp_path / "out").run()
    assert read(tmp_path / "out/job.json")["photos"]["failed"] == []


@pytest.mark.parametrize(("size", "shown"), [("2G", "2147 MB"), ("2 GiB", "2147 MB"), ("1.5gb", "1500 MB")])
def test_sizes_have_units(velours, lot, size, shown):
    _, file, photos, *_ = lot({"a.jpg": {"metal": 1}})
    assert velours("plan", file, photos, "--memory", size).stdout.startswith(f"It fits in {shown} on cpu.")


@pytest.mark.parametrize("size", ["2", "-1G", "1,5G", "lots"])
def test_a_doubtful_size_is_refused(velours, example, size):
    assert "--memory" in velours("plan", example / "pipeline.yaml", "--memory", size, status=2).stderr
