"""Times the reference workload on one GPU: Velours' gpu_job program, and torchvision with pycocotools."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from pycocotools import mask as coco_mask
from python_job import class_areas, encode
from reference_workload import HEIGHT, PHOTOS, WIDTH, Workload, write_workload
from torchvision.models.detection.roi_heads import paste_masks_in_image

MASK_STAGE_TARGET, WHOLE_JOB_TARGET = 100, 10


def mask_stage(workload: Workload) -> list[dict[str, Any]]:
    return encode(paste_masks_in_image(workload.grids[:, None], workload.boxes, (HEIGHT, WIDTH))[:, 0] > 0.5)


def whole_job(workload: Workload) -> Counter[str]:
    photos = (pixels.to(workload.boxes.device).permute(2, 0, 1) for pixels in workload.photos)
    return sum((class_areas(workload.detector, workload.classifiers, photo) for photo in photos), Counter())


def seconds(work: Callable[[], object], rounds: int) -> list[float]:
    """Each kind of work ends by reading from the GPU. The first round warms up."""
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times[1:]


def agrees(workload: Workload, ours: dict[str, Any]) -> bool:
    masks = [{"size": [HEIGHT, WIDTH], "counts": counts} for counts in ours["masks"]]
    least_iou = float(coco_mask.iou(masks, mask_stage(workload), [0] * len(masks)).diagonal().min())
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        theirs = whole_job(workload)
    apart = sum(abs(area - theirs[name]) for name, area in ours["areas"].items()) / theirs.total()
    print(f"Least IoU of the pasted masks {least_iou:.6f}. Class areas differ by {apart:.2%} of {theirs.total()} px.")
    return bool(least_iou > 0.999 and apart < 0.01)


def print_row(work: str, ours: list[float], theirs: list[float], count: int, target: int) -> None:
    cells = (
        f"{1e3 * statistics.median(v) / count:.2f} ({1e3 * min(v) / count:.2f} to {1e3 * max(v) / count:.2f})"
        for v in (ours, theirs)
    )
    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"| {work} | {' | '.join(cells)} | {ratio:.1f} | {target}{'' if ratio >= target else ', missed'} |")


@torch.inference_mode()
def compare(workload: Workload, ours: dict[str, Any], rounds: int) -> bool:
    same = agrees(workload, ours)
    if rounds == 0:
        return same
    print(
        f"\n{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; medians of {rounds} rounds, with their range\n"
    )
    print("| work | Velours, ms | torchvision at its defaults, ms | ratio | target |\n|---|---|---|---|---|")
    theirs = seconds(lambda: mask_stage(workload), rounds)
    print_row("30 masks, grids to COCO strings", ours["mask_stage"], theirs, 1, MASK_STAGE_TARGET)
    theirs = seconds(lambda: whole_job(workload), rounds)
    for variant, times in ours["whole_job"].items():
        print_row(f"a photo, pixels to composition: {variant}", times, theirs, PHOTOS, WHOLE_JOB_TARGET)
    return same


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the built gpu_job")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu compares, and times nothing")
    arguments = parser.parse_args()
    rounds = 9 if arguments.device == "cuda" else 0
    with tempfile.TemporaryDirectory() as folder:
        workload = write_workload(Path(folder), arguments.device)
        ours = json.loads(subprocess.check_output([arguments.program, folder, arguments.device, str(rounds)]))
    if not compare(workload, ours, rounds):
        sys.exit("The results differ.")


if __name__ == "__main__":
    main()
