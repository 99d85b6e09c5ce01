"""Compares the time and memory of `velours run` on 1,000 and on 10,000 small photos, in turns."""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from PIL import Image

PHOTOS_PER_FOLDER = 100
WIDTH, HEIGHT = 64, 48
CLASSES = ["paper", "metal", "plastic"]
STEPS = {
    "labels": {"type": "load_coco", "file": "labels.json"},
    "unique": {"type": "priority_nms", "in": {"instances": "labels"}},
    "crops": {"type": "crop", "in": {"instances": "unique"}, "min_score": {"metal": 0}},
    "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
    "shares": {
        "type": "composition",
        "in": {"instances": "unique"},
        "limits": {"metal": {"max": "50%"}},
        "stills": "count_all",
    },
    "instances": {"type": "save_coco", "in": {"instances": "unique"}},
    "report": {"type": "report", "in": {"composition": "shares", "instances": "unique"}},
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def make_lot(folder: Path, count: int) -> list[str | Path]:
    """Gives the command that runs the lot into `folder`/out.

    Its folders repeat the same file names, so that the label file, which is held in memory, does not grow with it.
    """
    chance = random.Random(0)
    originals = folder / "originals"
    originals.mkdir(parents=True)
    images, annotations = [], []
    for number in range(PHOTOS_PER_FOLDER):
        name = f"{number:03}.jpg"
        Image.frombytes("RGB", (WIDTH, HEIGHT), chance.randbytes(WIDTH * HEIGHT * 3)).save(originals / name)
        images.append({"id": number, "file_name": name, "width": WIDTH, "height": HEIGHT})
        for category in CLASSES:
            box = [chance.randrange(WIDTH - 20), chance.randrange(HEIGHT - 20), *chance.choices(range(8, 20), k=2)]
            annotations.append({"image_id": number, "category_id": category, "bbox": box})
    for number in range(count // PHOTOS_PER_FOLDER):
        shutil.copytree(originals, folder / "photos" / f"{number:03}", copy_function=os.link)
    shutil.rmtree(originals)
    categories = [{"id": name, "name": name} for name in CLASSES]
    labels = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(labels))
    (folder / "pipeline.yaml").write_text(json.dumps({"steps": STEPS}))
    return ["velours", "run", folder / "pipeline.yaml", folder / "photos", "--out", folder / "out"]


def measure(command: list[str | Path]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit("velours failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def measure_runs(count: int) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as folder:
        command = make_lot(Path(folder), count)
        os.sync()  # or the job would wait for the photos to reach the disk
        return {
            "first run": measure(command),
            "nothing to do": measure(command),
            "--restart": measure([*command, "--restart"]),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    counts = (1_000, 10_000)
    costs = [[measure_runs(count) for count in counts] for _ in range(rounds)]

    for run in costs[0][0]:
        print(f"\n{run:20}{''.join(f'{count:>21,} photos' for count in counts)}{'ratio':>8}")
        for label, field in [("time, s", "seconds"), ("CPU time, s", "cpu_seconds"), ("peak memory, MB", "peak_mb")]:
            few, many = ([getattr(runs[run], field) for runs in lot] for lot in zip(*costs, strict=True))
            cells = (f"{statistics.median(v):.2f} ({min(v):.2f} to {max(v):.2f})" for v in (few, many))
            ratio = statistics.median(many) / statistics.median(few)
            print(f"  {label:18}{''.join(f'{cell:>28}' for cell in cells)}{ratio:8.2f}")


if __name__ == "__main__":
    main()
