"""What a user asks for, and what each family of models makes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from torch import Tensor, nn

from ..errors import InvalidArgument

BACKGROUND_SPELLINGS = ("background", "__background__", "_background_", "bg")


@dataclass(frozen=True)
class Request:
    model: str
    weights: Path | None
    classes: list[str] | None
    size: int | None
    min_score: float

    def need_classes(self) -> list[str]:
        if not self.classes:
            raise InvalidArgument(f"{self.weights} does not name its classes; add --classes, in the model's order")
        return self.classes

    def classes_or(self, own: list[str]) -> list[str]:
        """For a model that names its classes itself, the background aside."""
        if self.classes and len(self.classes) != len(own):
            raise InvalidArgument(f"{self.model} has {len(own)} classes, but --classes names {len(self.classes)}")
        return self.classes or own


@dataclass(frozen=True)
class Conversion:
    scripted: nn.Module
    card: dict[str, Any]
    step_type: Literal["mask_detect", "box_detect", "classify"]
    original: Callable[[Tensor], dict[str, Tensor]]
    """The answer of the model's own library to a photo's bytes, of shape (3, height, width).

    A classifier gives `probabilities`. A detector gives `boxes`, `scores`, `labels` that index the card's classes, and
    perhaps `masks`, with no threshold on the score.
    """
    rcnn: nn.Module | None = None
    """The model itself, if it is one."""


def without_background(classes: list[str]) -> list[str]:
    return classes[1:] if classes[0].lower() in BACKGROUND_SPELLINGS else classes
