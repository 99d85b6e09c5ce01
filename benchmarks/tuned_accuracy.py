"""What `velours tune` does to three trained models, by their labels. docs/measurements.md has the method."""

import argparse
import csv
import json
import logging
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import velours

Score = Callable[[velours.Pipeline, Path], float]


def with_shares(detector: dict[str, Any]) -> velours.Pipeline:
    unique = {"type": "priority_nms", "in": {"instances": "detect"}}
    shares = {"type": "composition", "in": {"instances": "unique"}}
    return velours.Pipeline({"detect": detector, "unique": unique, "shares": shares})


def average_precision(labels: Path, kind: str) -> Score:
    return lambda _, job: float(velours.evaluate(job, labels, step="detect")[kind]["ap"])


def accuracy(photos: list[Path]) -> Score:
    def score(pipeline: velours.Pipeline, _: Path) -> float:
        session = velours.Session(pipeline, device="cpu")
        return sum(session.process(one).instances()[0].class_name == one.parent.name for one in photos) / len(photos)

    return score


def compare(name: str, exact: velours.Pipeline, to_tune: list[Path], to_test: list[Path], score: Score) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file, job = Path(scratch) / "tuned.yaml", Path(scratch) / "job"

        def shares_of(pipeline: velours.Pipeline, photos: list[Path]) -> dict[str, float]:
            velours.Job(pipeline, photos, job, device="cpu").run(restart=True)
            classes = json.loads((job / "shares.json").read_text())["classes"]
            return {label: 100 * one["area_share"] for label, one in classes.items()}

        def measure(pipeline: velours.Pipeline) -> tuple[list[dict[str, float]], float]:
            shares = [shares_of(pipeline, photos) for photos in (sorted({*to_tune, *to_test}), to_test)]
            return shares, score(pipeline, job)

        figures = velours.tune(exact, to_tune, file)
        (shares, before), (tuned_shares, after) = measure(exact), measure(velours.Pipeline(file))
    (step,) = figures["steps"].values()
    choice = f"{step['int8_layers']} layers in int8" if step["int8_layers"] else step["precision"]
    gain = figures["seconds_before"] / figures["seconds_after"]
    whole, tested = (max(abs(a[label] - b[label]) for label in a) for a, b in zip(shares, tuned_shares, strict=True))
    print(f"| {name} | {choice} | {gain:.1f} | {before:.3f} | {after:.3f} | {whole:.2f} | {tested:.2f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("trash", type=Path, help="the trainer's folder for TrashNet")
    parser.add_argument("detr", type=Path, help="the export of facebook/detr-resnet-50")
    given = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    belt = given.data / "belt-hdpe"
    pipeline = with_shares({"type": "mask_detect", "model": belt / "maskrcnn.pt", "classes": ["hdpe", "contamination"]})
    train, test = (sorted(belt.glob(f"{part}/*.jpg")) for part in ("train", "test"))
    compare("HDPE belt", pipeline, train, test, average_precision(belt / "test.json", "mask"))

    with (given.trash / "held_back.csv").open() as table:
        names = {Path(row["file"]).name for row in csv.DictReader(table)}
    photos = sorted(given.data.glob("trashnet/*/*.jpg"))
    train, test = [one for one in photos if one.name not in names], [one for one in photos if one.name in names]
    compare("TrashNet", velours.Pipeline(given.trash / "pipeline.yaml"), train, test, accuracy(test))

    coco = given.data / "coco-50"
    photos = sorted(coco.glob("images/*.jpg"))
    pipeline = with_shares({"type": "box_detect", "model": given.detr})
    compare("coco-50", pipeline, photos, photos, average_precision(coco / "instances.json", "box"))


if __name__ == "__main__":
    main()
