"""Hugging Face's DETR."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert

from ..errors import Error
from .conversion import Conversion, Request


class Detr(nn.Module):
    """For tracing. It follows the tensor contract of docs/models.md."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        answer = self.model(pixel_values=image)
        scores, labels = answer.logits[0].softmax(1)[:, :-1].max(1)  # the last stands for no object
        left, top, right, bottom = box_convert(answer.pred_boxes[0], "cxcywh", "xyxy").unbind(1)
        width, height = image.size(3), image.size(2)
        return torch.stack([left * width, top * height, right * width, bottom * height], 1), scores, labels


def convert(model: Any, processor: Any, classes: list[str], request: Request) -> Conversion:
    size = {"shortest_edge": request.size, "longest_edge": request.size} if request.size else dict(processor.size)
    if size.get("shortest_edge") and size.get("longest_edge"):
        sides = {"size": size["shortest_edge"], "max_size": size["longest_edge"]}
        resizing = {"resize": "short_side", "rounding": "transformers", **sides}
    elif size.get("width"):
        resizing = {"resize": "stretch", "size": [size["width"], size["height"]]}
    else:
        raise Error(f"{request.model} resizes photos in a way that is not converted; set --size")
    limits = {"min_score": request.min_score, "max_objects": model.config.num_queries}
    colours = {"mean": processor.image_mean, "std": processor.image_std}
    card = {"classes": classes, **colours, "detector": resizing | {"antialias": True} | limits}
    traced = torch.jit.trace(Detr(model).eval(), torch.zeros(1, 3, 200, 264), check_trace=False)  # type: ignore[no-untyped-call]

    def original(pixels: Tensor) -> dict[str, Tensor]:
        answer = model(**processor(images=pixels, size=size, return_tensors="pt"))
        found: dict[str, Tensor] = processor.post_process_object_detection(answer, 0.0, [pixels.shape[1:]])[0]
        return found

    return Conversion(traced, card, "box_detect", original)
