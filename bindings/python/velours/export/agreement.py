"""Holds what Velours makes of a converted file against the model's own library."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from torch import Tensor
from torchvision.ops import box_iou, clip_boxes_to_image

from ..errors import Error
from ..instances import Instance
from ..mask import Mask
from ..pipeline import Pipeline
from ..session import Session
from .conversion import Conversion

_COMPARED = 20
_SCORE_TOLERANCE = 2e-3
_LEAST_IOU = 0.98
_LEAST_AGREEING = 0.9  # where two scores all but tie, rounding decides which box NMS keeps


def synthetic_photo() -> NDArray[np.uint8]:
    """Coloured shapes, in a size that every model has to resize and to pad."""
    rng = np.random.default_rng(0)
    image = Image.fromarray(rng.integers(0, 256, (5, 7, 3), np.uint8)).resize((701, 467), Image.Resampling.BICUBIC)
    for _ in range(25):
        corner = rng.integers(0, (640, 420))
        box = [*corner.tolist(), *(corner + rng.integers(20, 200, 2)).tolist()]
        ImageDraw.Draw(image).ellipse(box, tuple(rng.integers(0, 256, 3).tolist()), "black", 3)
    return np.asarray(image)


def expect_agreement(conversion: Conversion, file: Path, pixels: NDArray[np.uint8]) -> str:
    """A sentence on how well they agree. Raises Error if they do not."""
    expected = conversion.original(torch.tensor(pixels).permute(2, 0, 1))
    compare = _compare_probabilities if conversion.step_type == "classify" else _compare_objects
    return compare(conversion, file, pixels, expected)


def _compare_probabilities(
    conversion: Conversion, file: Path, pixels: NDArray[np.uint8], expected: dict[str, Tensor]
) -> str:
    steps: dict[str, Any] = {
        "whole": {"type": "whole_photo"},
        "crop": {"type": "crop", "in": {"instances": "whole"}},
        "model": {"type": "classify", "in": {"crops": "crop"}, "model": file},
    }
    labels = Session(Pipeline(steps), device="cpu").process(pixels)["model"]
    by_name = dict.fromkeys(labels.classes, 0.0)
    for name, probability in zip(conversion.card["classes"], expected["probabilities"].tolist(), strict=True):
        by_name[name] += probability
    difference = float(np.abs(labels.probabilities[0] - list(by_name.values())).max())
    if not difference <= _SCORE_TOLERANCE:
        raise Error(f"the converted model's probabilities are up to {difference:.3f} off the original's")
    return f"Its probabilities are within {difference:.0e} of the original's."


def _compare_objects(conversion: Conversion, file: Path, pixels: NDArray[np.uint8], expected: dict[str, Tensor]) -> str:
    pipeline = Pipeline({"model": {"type": conversion.step_type, "model": file, "min_score": 0}})
    found = Session(pipeline, device="cpu").process(pixels).instances()
    boxes = clip_boxes_to_image(expected["boxes"], pixels.shape[:2])
    ious = box_iou(boxes, torch.from_numpy(found.boxes)).tolist()

    def is_same(index: int, one: Instance, iou: float) -> bool:
        if one.class_name != conversion.card["classes"][expected["labels"][index]] or iou < _LEAST_IOU:
            return False
        if "masks" in expected:
            mask = Mask.from_array((expected["masks"][index, 0] > 0.5).numpy())
            if mask != one.mask and mask.iou(one.mask) < _LEAST_IOU:
                return False
        return abs(one.score - float(expected["scores"][index])) <= _SCORE_TOLERANCE

    has_area = (boxes[:, 2:] > boxes[:, :2]).all(1)
    best = [index for index in expected["scores"].argsort(descending=True, stable=True).tolist() if has_area[index]][
        :_COMPARED
    ]
    if not best:
        raise Error("the model finds nothing to compare, whatever the score; give a --photo of its objects")
    agreeing = sum(any(is_same(index, *pair) for pair in zip(found, ious[index], strict=True)) for index in best)
    if agreeing < _LEAST_AGREEING * len(best):
        raise Error(f"the converted model finds only {agreeing} of the original's {len(best)} surest objects")
    return f"It finds {agreeing} of the original's {len(best)} surest objects, with the same scores."
