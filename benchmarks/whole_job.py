"""Times JPEG files to COCO masks through `velours run` and through torchvision with pycocotools, in turns."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pycocotools import mask as coco_mask

HERE = Path(__file__).parent
EXAMPLE = HERE.parent / "examples" / "paper_belt"

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Workload:
    name: str
    model: Path
    classes: list[str] | None
    photos: list[Path]


@dataclass(frozen=True)
class Cost:
    first_photo_s: float
    further_photo_s: float
    peak_mb: float


def run(command: Command) -> tuple[float, float]:
    """Seconds and peak megabytes of one process."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(command_for: Callable[[list[Path]], Command], photos: list[Path]) -> Cost:
    first, _ = run(command_for(photos[:1]))
    whole, peak = run(command_for(photos))
    return Cost(first, (whole - first) / (len(photos) - 1), peak)


def least_iou(*result_files: Path) -> float:
    ours, theirs = (json.loads(file.read_text())["annotations"] for file in result_files)
    if len(ours) != len(theirs):
        sys.exit(f"Velours found {len(ours)} objects, and torchvision {len(theirs)}")
    overlaps = coco_mask.iou(*([one["segmentation"] for one in side] for side in (ours, theirs)), [0] * len(theirs))
    return float(overlaps.max(axis=0).min())


def compare(workload: Workload, rounds: int, scratch: Path) -> None:
    pipeline = scratch / "pipeline.yaml"
    detect = {"type": "mask_detect", "model": str(workload.model), "classes": workload.classes}
    pipeline.write_text(
        json.dumps({"steps": {"detect": detect, "ours": {"type": "save_coco", "in": {"instances": "detect"}}}})
    )
    sides: list[Callable[[list[Path]], Command]] = [
        lambda photos: ["velours", "run", pipeline, *photos, "--out", scratch, "--restart"],
        lambda photos: [sys.executable, HERE / "torchvision_job.py", workload.model, scratch / "theirs.json", *photos],
    ]
    costs = [[measure(side, workload.photos) for side in sides] for _ in range(rounds)]
    agreement = least_iou(scratch / "ours.json", scratch / "theirs.json")
    if agreement <= 0.995:
        sys.exit(f"the masks differ: the least IoU is {agreement}")

    print(f"\n{workload.name}, {len(workload.photos)} photos; least mask IoU {agreement:.5f}")
    print(f"{'':24}{'Velours':>26}{'torchvision':>26}{'ratio':>8}")
    for label, field, digits in [
        ("start to first result, s", "first_photo_s", 2),
        ("each further photo, s", "further_photo_s", 3),
        ("peak memory, MB", "peak_mb", 0),
    ]:
        ours, theirs = ([getattr(cost, field) for cost in side] for side in zip(*costs, strict=True))
        cells = (
            f"{statistics.median(v):.{digits}f} ({min(v):.{digits}f} to {max(v):.{digits}f})" for v in (ours, theirs)
        )
        ratio = statistics.median(theirs) / statistics.median(ours)
        print(f"{label:24}{''.join(f'{cell:>26}' for cell in cells)}{ratio:8.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        subprocess.run([sys.executable, EXAMPLE / "draw_scenes.py", scratch / "scenes", "--count=20"], check=True)
        scenes = sorted(scratch.glob("scenes/*.jpg"))
        compare(Workload("Synthetic 4K scenes", EXAMPLE / "models/detector.pt", None, scenes), rounds, scratch)
        if "VELOURS_DATA" not in os.environ:
            print("\nThe HDPE belt is skipped: VELOURS_DATA is not set")
            return
        belt = Path(os.environ["VELOURS_DATA"]).resolve() / "belt-hdpe"
        photos = sorted(belt.glob("test/*.jpg"))
        compare(Workload("HDPE belt, 1080p", belt / "maskrcnn.pt", ["hdpe", "contamination"], photos), rounds, scratch)


if __name__ == "__main__":
    main()
