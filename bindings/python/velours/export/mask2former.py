"""Hugging Face's Mask2Former, for instances."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torchvision.ops import masks_to_boxes

from ..errors import Error
from .conversion import Conversion, Request

_GRID = 384  # on which transformers scores a mask, whatever the model's size


def _span(is_covered: Tensor) -> tuple[Tensor, Tensor]:
    """From each row's first True to its last, as parts of the whole."""
    return is_covered.float().argmax(1) / _GRID, 1 - is_covered.flip(1).float().argmax(1) / _GRID


class Mask2Former(nn.Module):
    """For tracing. It follows the tensor contract of docs/models.md, with masks that cover the input."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        answer = self.model(pixel_values=image)
        probabilities = answer.class_queries_logits[0].softmax(1)[:, :-1]  # the last stands for no object
        queries, classes = probabilities.shape
        scores, pairs = probabilities.flatten().topk(queries)
        masks = answer.masks_queries_logits[0][pairs // classes]
        fine = interpolate(masks[None], (_GRID, _GRID), mode="bilinear")[0]
        inside = fine > 0
        sureness = (fine.sigmoid() * inside).sum((1, 2)) / inside.sum((1, 2)).clamp(min=1)
        (left, right), (top, bottom) = _span(inside.any(1)), _span(inside.any(2))
        width, height = image.size(3), image.size(2)
        boxes = torch.stack([left * width, top * height, right * width, bottom * height], 1)
        return boxes, scores * sureness, pairs % classes, masks


def convert(model: Any, processor: Any, classes: list[str], request: Request) -> Conversion:
    own = dict(processor.size)
    if not request.size and not own.get("width"):
        raise Error(f"{request.model} takes photos of any shape, and is converted for one square; set --size")
    step = processor.size_divisor or 1
    size = {side: step * math.ceil((request.size or own[side]) / step) for side in ("width", "height")}
    resizing = {"resize": "stretch", "size": list(size.values()), "antialias": True, "masks": "whole_input"}
    limits = {"min_score": request.min_score, "max_objects": model.config.num_queries}
    card = {"classes": classes, "mean": processor.image_mean, "std": processor.image_std, "detector": resizing | limits}
    example = torch.zeros(1, 3, size["height"], size["width"])
    traced = torch.jit.trace(Mask2Former(model).eval(), example, check_trace=False)  # type: ignore[no-untyped-call]

    def original(pixels: Tensor) -> dict[str, Tensor]:
        """Its own masks are blocks of the grid, so each is traced back to its logits, and those are enlarged."""
        answer = model(**processor(images=pixels, size=size, return_tensors="pt"))
        found = processor.post_process_instance_segmentation(answer, 0.0, return_binary_maps=True)[0]
        if not found["segments_info"]:
            return {"boxes": torch.zeros(0, 4), "scores": torch.zeros(0)}
        logits, blocks = answer.masks_queries_logits, found["segmentation"].bool()
        of_queries = interpolate(logits, (_GRID, _GRID), mode="bilinear")[0] > 0
        queries = [next(place for place, one in enumerate(of_queries) if torch.equal(one, mask)) for mask in blocks]
        height, width = pixels.shape[1:]
        return {
            "boxes": (masks_to_boxes(blocks) + torch.tensor([0, 0, 1, 1])) * torch.tensor([width, height] * 2) / _GRID,
            "scores": torch.tensor([one["score"] for one in found["segments_info"]]),
            "labels": torch.tensor([one["label_id"] for one in found["segments_info"]]),
            "masks": torch.cat(
                [interpolate(logits[:, [one]], (height, width), mode="bilinear") > 0 for one in queries]
            ),
        }

    return Conversion(traced, card, "mask_detect", original)
