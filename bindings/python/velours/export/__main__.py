"""Converts a model into a file that Velours runs, and checks that both give the same answer."""

import argparse
from pathlib import Path

from ..errors import InvalidArgument
from ..tools.command import run_command, within


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m velours.export", description=__doc__)
    parser.add_argument(
        "model",
        help="torchvision's name for it (maskrcnn_resnet50_fpn_v2), timm's (timm/resnet18.a1_in1k), "
        "or a DETR or Mask2Former on the Hugging Face hub (facebook/detr-resnet-50) or in a folder",
    )
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="the file to write: TorchScript, or ONNX networks if it ends in .rcnn",
    )
    parser.add_argument("--weights", type=Path, metavar="FILE", help="a state_dict (default: the pretrained weights)")
    parser.add_argument("--classes", nargs="+", metavar="NAME", help="in the model's order, or a file with one a line")
    parser.add_argument("--size", type=within(int, 32, 4096), help="the input's long side (default: the model's)")
    parser.add_argument("--min-score", type=within(float, 0.0, 1.0), default=0.5, help="a detector's (default: 0.5)")
    parser.add_argument("--photo", type=Path, help="to compare the answers on (default: a synthetic one)")
    parser.add_argument("--force", action="store_true", help="replace the file if it is there")
    return parser.parse_args()


def _class_names(words: list[str]) -> list[str]:
    if len(words) == 1 and Path(words[0]).is_file():
        try:
            names = Path(words[0]).read_text("utf-8-sig").splitlines()
        except UnicodeDecodeError:
            raise InvalidArgument(f"{words[0]}: save it as UTF-8") from None
    elif len(words) == 1 and Path(words[0]).suffix.lower() in (".txt", ".csv", ".names"):
        raise InvalidArgument(f"{words[0]}: there is no such file")
    else:
        names = [name for word in words for name in word.split(",")]
    if not any(map(str.strip, names)):
        raise InvalidArgument("--classes names no class")
    return [name.strip() for name in names if name.strip()]


def _export(given: argparse.Namespace) -> None:
    if given.out.exists() and given.weights and given.weights.exists() and given.out.samefile(given.weights):
        raise InvalidArgument(f"{given.out} holds the weights; choose another --out")
    if given.out.exists() and not given.force:
        raise InvalidArgument(f"{given.out} is there already; choose another --out, or add --force")
    classes = given.classes and _class_names(given.classes)

    # PyTorch takes seconds to import, which --help and a usage error need not wait for.
    from .conversion import Request
    from .run import export

    export(Request(given.model, given.weights, classes, given.size, given.min_score), given.out, given.photo)


if __name__ == "__main__":
    arguments = _parse()
    run_command(lambda: _export(arguments))
