"""classifier_accuracy.py FOLDER [OPTION…]: the classifier on five splits, from all photos and from 20 a class."""

import csv
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import velours

SPLITS, FEW = 5, 20


def train(photos: Path, out: Path, *options: str) -> float:
    """The minutes that the whole command takes."""
    start = time.perf_counter()
    command = [sys.executable, "-m", "velours.train", "classifier", str(photos), "--out", str(out), *options]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) / 60


def one_split(photos: Path, seed: int, folder: Path, options: list[str]) -> tuple[float, float]:
    """Each model has the backbone that the manual advises, and is judged on the photos that the first held back."""
    minutes = train(photos, folder / "all", f"--seed={seed}", *options)
    rows = list(csv.DictReader((folder / "all/held_back.csv").read_text().splitlines()))
    held_back = {Path(row["file"]): row["class"] for row in rows}
    from_all = statistics.fmean(row["answer"] == row["class"] for row in rows)

    for name in sorted(set(held_back.values())):
        (folder / "photos" / name).mkdir(parents=True)
        for file in random.Random(seed).sample(sorted(set((photos / name).iterdir()) - held_back.keys()), FEW):
            (folder / "photos" / name / file.name).symlink_to(file)
    few_minutes = train(folder / "photos", folder / "few", "--hold-back=0", "--backbone=dinov2-base", *options)
    session = velours.Session(velours.Pipeline(folder / "few/pipeline.yaml"))
    from_few = statistics.fmean(
        session.process(file).instances()[0].class_name == name for file, name in held_back.items()
    )
    print(
        f"seed {seed}: {from_all:.1%} in {minutes:.1f} min; from {FEW}, {from_few:.1%} in {few_minutes:.1f} min",
        flush=True,
    )
    return from_all, from_few


def main(photos: Path, options: list[str]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        splits = [one_split(photos, seed, Path(folder, str(seed)), options) for seed in range(SPLITS)]
    from_all, from_few = map(statistics.fmean, zip(*splits, strict=True))
    print(f"mean: {from_all:.1%}; from {FEW}, {from_few:.1%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
