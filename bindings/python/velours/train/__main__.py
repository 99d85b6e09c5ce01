"""Trains a model on labelled photos, and writes it with a pipeline that runs it."""

import argparse
import re
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any

from .._calls import value
from ..errors import InvalidArgument
from ..tools.command import run_command, within
from .history import History
from .settings import DINOV2, DINOV2_BASE, FROZEN, NO_OUTLINER, RESNET, SAM, SMALL, Settings

_DEFAULTS: dict[str, dict[str, Any]] = {
    "detector": {"backbone": RESNET, "size": 640, "batch": 2, "epochs": 30, "learning_rate": 1e-3, "hold_back": 0.15},
    "classifier": {"backbone": DINOV2, "size": 224, "batch": 16, "epochs": 10, "learning_rate": 3e-3, "hold_back": 0.2},
}
_SCHEDULE = ("batch", "epochs", "learning_rate")


def _memory(text: str) -> int:
    try:
        return int(value("parse_memory_size", text))
    except InvalidArgument as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _device(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is none of auto, cpu, cuda and cuda:N")
    return text


def _add_shared(parser: argparse.ArgumentParser, out_help: str) -> None:
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=out_help)
    parser.add_argument(
        "--bit-depth", type=within(int, 8, 16), metavar="BITS", help="how many the camera uses in its 16-bit files"
    )
    parser.add_argument("--device", type=_device, default="auto", help="auto, cpu or cuda[:N] (default: auto)")


def _add_labels(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, help="boxes or outlines as COCO, YOLO, LabelMe, VIA, Pascal VOC or CVAT")
    parser.add_argument("photos", type=Path, nargs="?", help="the folder with its photos (default: that of the labels)")
    parser.add_argument("--crowds", choices=["objects", "ignore"], help="what annotations with iscrowd are")
    parser.add_argument(
        "--outliner",
        default=SAM,
        metavar="NAME",
        help=f"turns boxes into outlines: a SAM 2 on the hub, a folder with one, or `{NO_OUTLINER}` (default: {SAM})",
    )


def _add_training(parser: argparse.ArgumentParser, kind: str, backbone_help: str, size_help: str) -> None:
    def add(name: str, meaning: str, convert: Callable[[str], object]) -> None:
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=convert, help=f"{meaning} (default: {_DEFAULTS[kind][name]})"
        )

    _add_shared(parser, "gets model.pt and pipeline.yaml")
    parser.add_argument("--from", dest="start", type=Path, metavar="MODEL", help="an earlier model to go on from")
    add("backbone", backbone_help, str)
    parser.add_argument("--weights", type=Path, metavar="FILE", help="the backbone's, in place of the hub's")
    add("size", size_help, within(int, 64, 4096))
    add("batch", "examples in each step, however many fit in memory at once", within(int, 1, 4096))
    add("epochs", "how often it sees each photo", within(int, 1, 100_000))
    add("learning_rate", "at its peak", within(float, 1e-7, 1.0))
    add("hold_back", "the share kept for measuring", within(float, 0.0, 0.9))
    parser.add_argument("--upright", action="store_true", help="the photos have a top: never turn them over")
    parser.add_argument("--seed", type=within(int, 0, 2**31 - 1), default=0, help="for all that is random (default: 0)")
    parser.add_argument("--memory", type=_memory, metavar="SIZE", help="such as 6GB (default: what is free)")
    parser.add_argument("--restart", action="store_true", help="drop the checkpoint, and replace the model at the end")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m velours.train", description=__doc__)
    kinds = parser.add_subparsers(dest="kind", required=True)
    networks = f"a timm model, or `{SMALL}` for one that starts from scratch"

    detector = kinds.add_parser("detector", help="a Mask R-CNN, from labelled photos")
    _add_labels(detector)
    _add_training(detector, "detector", networks, "the long side that photos are resized to")
    detector.add_argument(
        "--also",
        type=Path,
        nargs=2,
        action="append",
        default=[],
        metavar=("LABELS", "PHOTOS"),
        help="more labelled photos, such as corrections",
    )
    detector.add_argument(
        "--tile", type=within(int, 64, 65535), metavar="PIXELS", help="train on tiles of this side, for small objects"
    )
    detector.add_argument(
        "--onnx", action="store_true", help="also write model.rcnn, which needs no TorchScript, and run that"
    )

    classifier = kinds.add_parser("classifier", help="a crop classifier, from one folder per class")
    classifier.add_argument("photos", type=Path, help="a folder with a sub-folder for each class")
    networks = f"`{DINOV2}` or the larger `{DINOV2_BASE}`, which stay frozen; {networks}"
    _add_training(classifier, "classifier", networks, "the side that crops are stretched to")
    classifier.add_argument(
        "--unlabelled", type=Path, metavar="DIR", help="more crops, which DINOv2 names to teach a faster network"
    )
    classifier.add_argument("--teacher", choices=FROZEN, help=f"names those crops (default: {DINOV2_BASE})")

    outline = kinds.add_parser("outline", help="only turn boxes into outlines")
    _add_labels(outline)
    _add_shared(outline, "gets outlines.json and outlines.jpg")
    return parser.parse_args()


def _settings(given: argparse.Namespace) -> Settings:
    """What is not given is as in the earlier model, or else the default."""
    chosen = {one.name: own for one in fields(Settings) if (own := getattr(given, one.name, None)) is not None}
    usual = _DEFAULTS[given.kind] | History.of(given.start).options
    if "unlabelled" in chosen and usual["backbone"] in FROZEN:
        usual["backbone"] = RESNET
    if "teacher" in chosen and "unlabelled" not in chosen:
        raise InvalidArgument("--teacher names the crops of --unlabelled; give that too")
    settings = Settings(**usual | chosen)
    if settings.backbone in FROZEN:
        if given.kind == "detector":
            raise InvalidArgument(f"`{settings.backbone}` is for classifiers; take a ResNet")
        for name in chosen.keys() & {*_SCHEDULE, "unlabelled"}:
            option = name.replace("_", "-")
            raise InvalidArgument(f"--{option} is for training a whole network; add a --backbone such as {RESNET}")
    return settings


def _work(given: argparse.Namespace) -> None:
    # PyTorch takes seconds to import, which --help and a usage error need not wait for.
    from .classifier import Classifier
    from .detector import Detector
    from .outlining import outline_boxes
    from .photos import read_labelled
    from .run import choose_device, train
    from .task import Task

    device = choose_device(given.device)
    if given.photos is None:
        given.photos = given.labels if given.labels.is_dir() else given.labels.parent
    if given.kind == "outline":
        photos, _ = read_labelled(given.labels, given.photos, given.bit_depth, given.crowds)
        if outline_boxes(photos, given.outliner, given.out, device, given.bit_depth) is photos:
            raise InvalidArgument(f"{given.labels}: no box was given an outline, so nothing was written")
        return
    settings = _settings(given)

    def create_task() -> Task:
        if given.kind == "detector":
            return Detector([(given.labels, given.photos), *given.also], settings, given.out, device)
        return Classifier(given.photos, settings, device)

    train(
        create_task, settings, given.out, device, given.memory, given.restart, given.kind == "detector" and given.onnx
    )


if __name__ == "__main__":
    arguments = _parse()
    run_command(lambda: _work(arguments))
