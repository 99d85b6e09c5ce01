"""Trains a model on labelled photos, and writes it with a pipeline that runs it."""

import argparse
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

from .._calls import value
from ..errors import InvalidArgument
from ..tools.command import run_command, within
from .settings import SMALL, Settings


def _memory(text: str) -> int:
    try:
        return int(value("parse_memory_size", text))
    except InvalidArgument as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is none of auto, cpu, cuda and cuda:N")
    return text


def _add_shared(
    parser: argparse.ArgumentParser, *, size: int, batch: int, epochs: int, rate: float, size_help: str
) -> None:
    def add(name: str, meaning: str, default: object, kind: Callable[[str], object]) -> None:
        parser.add_argument(name, type=kind, default=default, help=f"{meaning} (default: {default})")

    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="gets model.pt and pipeline.yaml")
    add("--backbone", f"a timm model, or `{SMALL}` for one that starts from scratch", "timm/resnet18.a1_in1k", str)
    parser.add_argument("--weights", type=Path, metavar="FILE", help="the backbone's, in place of the hub's")
    add("--size", size_help, size, within(int, 64, 4096))
    add("--batch", "examples in each step, however many fit in memory at once", batch, within(int, 1, 4096))
    add("--epochs", "how often it sees each photo", epochs, within(int, 1, 100_000))
    add("--learning-rate", "at its peak", rate, within(float, 1e-7, 1.0))
    parser.add_argument("--upright", action="store_true", help="the photos have a top: never turn them over")
    parser.add_argument(
        "--bit-depth", type=within(int, 8, 16), metavar="BITS", help="how many the camera uses in its 16-bit files"
    )
    add("--seed", "for all that is random", 0, within(int, 0, 2**31 - 1))
    add("--device", "auto, cpu or cuda[:N]", "auto", _device)
    parser.add_argument("--memory", type=_memory, metavar="SIZE", help="such as 6GB (default: what is free)")
    parser.add_argument("--restart", action="store_true", help="drop the checkpoint, and replace the model at the end")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m velours.train", description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)

    detector = kinds.add_parser("detector", help="a Mask R-CNN, from labelled photos")
    detector.add_argument("labels", type=Path, help="outlines as COCO, YOLO, LabelMe, VIA, Pascal VOC or CVAT's XML")
    detector.add_argument("photos", type=Path, help="the folder with its photos")
    _add_shared(detector, size=640, batch=2, epochs=30, rate=1e-3, size_help="the long side that photos are resized to")
    detector.add_argument(
        "--tile", type=within(int, 64, 65535), metavar="PIXELS", help="train on tiles of this side, for small objects"
    )
    detector.add_argument("--crowds", choices=["objects", "ignore"], help="what annotations with iscrowd are")

    classifier = kinds.add_parser("classifier", help="a crop classifier, from one folder per class")
    classifier.add_argument("photos", type=Path, help="a folder with a sub-folder for each class")
    _add_shared(classifier, size=224, batch=16, epochs=10, rate=3e-3, size_help="the side that crops are stretched to")
    classifier.add_argument(
        "--hold-back", type=within(float, 0.0, 0.9), default=0.2, help="the share kept for measuring (default: 0.2)"
    )
    return parser.parse_args()


def _train(given: argparse.Namespace) -> None:
    # PyTorch takes seconds to import, which --help and a usage error need not wait for.
    from .classifier import Classifier
    from .detector import Detector
    from .run import train
    from .task import Task

    settings = Settings(**{one.name: getattr(given, one.name) for one in fields(Settings) if one.name in given})

    def create_task() -> Task:
        if given.kind == "detector":
            return Detector(given.labels, given.photos, settings)
        return Classifier(given.photos, settings)

    train(create_task, settings, given.out, given.device, given.memory, given.restart)


if __name__ == "__main__":
    arguments = _parse()
    run_command(lambda: _train(arguments))
