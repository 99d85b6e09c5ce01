"""Real processes under real budgets and limits."""

import json
import re
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import pytest
from PIL import Image
from pycocotools import mask as coco_mask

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
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True, timeout=300)
    return Outcome(*map(int, result.stdout.split()[-2:]), result.stdout, result.stderr)


def read(file):
    return json.loads(file.read_text())


def assert_same_objects(out, undisturbed):
    found, expected = (read(folder / "instances.json")["annotations"] for folder in (out, undisturbed))
    assert len(found) == len(expected) > 0
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours["image_id"], ours["category_id"]) == (theirs["image_id"], theirs["category_id"])
        assert ours["area"] == theirs["area"] == 0 or coco_mask.iou([ours["segmentation"]], [theirs["segmentation"]], [0])[0, 0] > 0.999


@pytest.fixture
def heavy(pipeline, data, tmp_path):
    """The belt model, made to keep up to 100 objects in each of three 4K photos."""
    (tmp_path / "photos").mkdir()
    originals = sorted((data / "belt-hdpe/test").iterdir())
    for number in range(3):
        mosaic = Image.new("RGB", (3840, 2160))
        for place in range(4):
            mosaic.paste(Image.open(originals[4 * number + place]), (place % 2 * 1920, place // 2 * 1080))
        mosaic.save(tmp_path / f"photos/{number}.jpg")
    detector = {
        "model": data / "belt-hdpe/maskrcnn.pt",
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
    assert max(Counter(one["image_id"] for one in read(tmp_path / "out/instances.json")["annotations"]).values()) == 100
    assert run.peak < 1000 * MB
    print(f"peak: {run.peak / MB:.0f} MB")


@pytest.mark.parametrize("workload", ["demo", "heavy"])
def test_a_plan_is_within_a_fifth_of_a_real_run(request, workload, tmp_path):
    job = request.getfixturevalue(workload)
    plan = measure("plan", *job).stdout
    peak, least = (int(re.search(rf"{label}: +(\d+) MB", plan)[1]) * MB for label in ("Peak memory", "Least budget"))
    free = measure("run", *job, "--out", tmp_path / "free")
    assert peak == pytest.approx(free.peak, rel=0.2)

    tight = measure("run", *job, "--out", tmp_path / "tight", "--memory", f"{least // MB}MB")
    print(f"planned {peak / MB:.0f} MB, took {free.peak / MB:.0f}; least {least / MB:.0f}, took {tight.peak / MB:.0f}")
    assert tight.status == 0, tight.stderr
    assert tight.peak <= least
    assert_same_objects(tmp_path / "tight", tmp_path / "free")
    moves = read(tmp_path / "tight/job.json")["memory_moves"]
    assert moves
    assert all(move["message"] in tight.stderr for move in moves)

    too_little = ["--memory", f"{least * 0.8 / MB:.0f}MB"]
    assert "It does not fit" in measure("plan", *job, *too_little).stdout
    short = measure("run", *job, "--out", tmp_path / "short", *too_little)
    assert short.status == 1
    assert re.search(r"needs \d+ MB more on the host, and \d+ MB of the budget of \d+ MB is free", short.stderr)
    assert measure("run", *job, "--out", tmp_path / "short").status == 0
    assert_same_objects(tmp_path / "short", tmp_path / "free")


@pytest.mark.parametrize("kind", ["RLIMIT_DATA", "RLIMIT_AS"])
def test_allocations_that_really_fail_end_in_the_undisturbed_results(heavy, tmp_path, kind):
    """A budget far above the limit keeps the session from seeing it coming. The search homes in on the least limit."""
    measure("run", *heavy, "--out", tmp_path / "free")
    too_little, enough = 0, 4000 * MB
    moves = set()
    while enough - too_little > 20 * MB:
        limit = (too_little + enough) // 2
        out = tmp_path / str(limit)
        run = measure("run", *heavy, "--out", out, "--memory", "100G", kind=kind, limit=limit)
        print(limit // MB, run.status, run.stderr)
        assert run.status in (0, 1, 127), "it neither crashes nor blames a photo or a model"
        assert max(map(len, run.stderr.splitlines()), default=0) < 400
        if run.status == 0:
            enough = limit
            moves |= {move["move"] for move in read(out / "job.json")["memory_moves"]}
        else:
            too_little = limit
            assert measure("run", *heavy, "--out", out).status == 0
        assert_same_objects(out, tmp_path / "free")
    assert {"free_caches", "smaller_pieces"} <= moves


@pytest.mark.parametrize(("size", "shown"), [("2G", "2147 MB"), ("2 GiB", "2147 MB"), ("1.5gb", "1500 MB")])
def test_sizes_have_units(velours, lot, size, shown):
    _, file, photos, *_ = lot({"a.jpg": {"metal": 1}})
    assert velours("plan", file, photos, "--memory", size).stdout.startswith(f"It fits in {shown} on cpu.")


@pytest.mark.parametrize("size", ["2", "-1G", "1,5G", "lots"])
def test_a_doubtful_size_is_refused(velours, example, size):
    assert "--memory" in velours("plan", example / "pipeline.yaml", "--memory", size, status=2).stderr
