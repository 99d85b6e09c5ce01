"""What the training loop needs to know of a kind of model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from numpy.random import Generator
from torch import Tensor, nn

Sample = tuple[Tensor, Any]
"""Normalised pixels of shape (3, height, width), and what the model should make of them."""


class Score(NamedTuple):
    """How a model does on the photos that were held back. Higher is better."""

    value: float
    text: str


class Task(Protocol):
    model: nn.Module
    classes: list[str]
    examples: list[tuple[Path, set[str]]]
    """Each photo, and the classes that it shows."""
    trained_on: list[str]
    held_back: list[str]
    """The photos' checksums."""
    noun: str
    """What to call an example."""
    fresh_pace: float
    """How much faster than the learning rate the weights that are not pretrained learn."""
    least_size: int
    """The smallest that the model can take."""

    def pretrained_parts(self) -> list[nn.Parameter]:
        """The weights that came from elsewhere."""

    def sample(self, index: int, rng: Generator) -> Sample:
        """An example, varied at random. Several threads call it."""

    def largest_sample(self, size: int) -> Sample:
        """One that takes as much memory as any would at this size."""

    def loss(self, samples: Sequence[Sample], device: torch.device) -> Tensor:
        """The mean over the samples."""

    def measure(self) -> Score | None:
        """Of the model, which is in evaluation mode. None if no photo was held back."""

    def describe_labels(self) -> bytes:
        """Changes whenever the labels do."""

    def card(self) -> dict[str, Any]:
        """For the finished model, which it may tune and measure on the photos that were held back."""

    def report(self, model: Path) -> None:
        """Says the rest of what those photos tell, such as how the earlier model does on them."""

    def pipeline(self) -> str:
        """The text of a pipeline file that runs model.pt."""
