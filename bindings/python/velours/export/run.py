"""One conversion, from a model's name to a file that has been checked."""

import difflib
import tempfile
from collections.abc import Callable
from pathlib import Path

import torch

from ..errors import InvalidArgument
from ..photo import Photo
from ..tools.command import say
from ..tools.files import save_model
from ..tools.rcnn_bundle import RCNN_SUFFIX, save_rcnn_bundle
from ..tools.timm_models import is_timm_model
from . import classifiers, hugging_face, torchvision_detectors
from .agreement import expect_agreement, synthetic_photo
from .conversion import Conversion, Request


def _converter_for(name: str) -> Callable[[Request], Conversion]:
    if name in torchvision_detectors.NAMES:
        return torchvision_detectors.convert
    if name in classifiers.TORCHVISION_NAMES:
        return classifiers.convert_torchvision
    if name.startswith("timm/") or is_timm_model(name):
        return classifiers.convert_timm
    if Path(name).suffix.lower() in (".onnx", ".pt2", RCNN_SUFFIX):
        raise InvalidArgument(
            f"{name} needs no export; name it as a step's `model`, and `velours check` says if it lacks a card"
        )
    if Path(name).is_file():
        raise InvalidArgument(f"name the network, such as maskrcnn_resnet50_fpn, and give {name} as --weights")
    if "/" in name or Path(name).is_dir():
        return hugging_face.convert
    known = [*torchvision_detectors.NAMES, *classifiers.TORCHVISION_NAMES]
    nearest = difflib.get_close_matches(name.lower(), known, 1)
    remedy = f"did you mean {nearest[0]}?" if nearest else f"the detectors are {', '.join(torchvision_detectors.NAMES)}"
    raise InvalidArgument(f"unknown model {name!r}; {remedy}")


def export(request: Request, out: Path, photo: Path | None) -> None:
    if out.suffix.lower() in (".onnx", ".pt2"):
        raise InvalidArgument(f"{out} would be TorchScript; end --out in .pt, or for an R-CNN in ONNX in {RCNN_SUFFIX}")
    convert = _converter_for(request.model)
    pixels = Photo(photo).pixels if photo else synthetic_photo()
    out.parent.mkdir(parents=True, exist_ok=True)
    with torch.no_grad(), tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as folder:
        conversion = convert(request)
        unchecked = Path(folder, out.name)
        if out.suffix.lower() != RCNN_SUFFIX:
            save_model(conversion.scripted, unchecked, conversion.card)
        elif conversion.rcnn is not None:
            save_rcnn_bundle(conversion.rcnn, unchecked, conversion.card)
        else:
            raise InvalidArgument(f"{request.model} is no R-CNN; end --out in .pt")
        agreement = expect_agreement(conversion, unchecked, pixels)
        unchecked.replace(out)
    say(f"Wrote {out}, for a step of type {conversion.step_type}. {agreement}")
