"""What a user chooses."""

from dataclasses import dataclass
from pathlib import Path

SMALL = "small"
"""The backbone that needs no download."""


@dataclass(frozen=True)
class Settings:
    """All that decides the weights, besides the photos. A training resumes only with the same."""

    backbone: str
    weights: Path | None
    size: int
    batch: int
    epochs: int
    learning_rate: float
    upright: bool
    seed: int
    bit_depth: int | None = None
    tile: int | None = None
    crowds: str | None = None
    hold_back: float = 0

    @property
    def is_pretrained(self) -> bool:
        return self.backbone != SMALL or self.weights is not None
