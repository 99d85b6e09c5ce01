"""A crop classifier from one folder per class."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from ..errors import InvalidArgument
from ..photo import Photo
from ..pipeline import Pipeline
from ..session import Session
from ..tools.command import say
from .networks import colours_of, create_backbone
from .photos import read_class_folders
from .pipelines import CLASSIFIER_PIPELINE, sensor_step
from .settings import Settings
from .task import Sample
from .views import crop_view


class Classifier:
    """The Task of naming what a crop shows."""

    noun = "crop"

    def __init__(self, folder: Path, settings: Settings) -> None:
        self._settings = settings
        files_by_class = read_class_folders(folder, settings.bit_depth)
        self.classes = list(files_by_class)
        self.examples: list[tuple[Path, set[str]]] = []
        self.held_back: dict[Path, str] = {}
        rng = np.random.default_rng(settings.seed)
        for name, files in files_by_class.items():
            count = min(round(settings.hold_back * len(files)), len(files) - 1)
            self.held_back |= {files[i]: name for i in sorted(rng.permutation(len(files))[:count])}
            self.examples += [(file, {name}) for file in files if file not in self.held_back]
        counts = ", ".join(f"{len(files)} {name}" for name, files in files_by_class.items())
        say(f"{len(self.examples) + len(self.held_back)} photos: {counts}. Held back: {len(self.held_back)}.")

        self.model = create_backbone(settings, num_classes=0)
        own = self.model.pretrained_cfg
        self.least_size = own["input_size"][-1] if own.get("fixed_input_size") else 64
        if own.get("fixed_input_size") and settings.size != self.least_size:
            raise InvalidArgument(f"{settings.backbone} takes one --size only, {self.least_size}")
        self._pretrained = list(self.model.parameters()) if settings.is_pretrained else []
        self.fresh_pace = 4.0 if settings.is_pretrained else 1.0  # then only the last layer is new, and has far to go
        self.model.reset_classifier(len(self.classes))
        self._colours = colours_of(self.model)

    def pretrained_parts(self) -> list[nn.Parameter]:
        return self._pretrained

    def sample(self, index: int, rng: Generator) -> Sample:
        file, (name,) = self.examples[index]
        pixels = Photo(file, bit_depth=self._settings.bit_depth).pixels
        view = crop_view(pixels, self._settings.size, self._settings.upright, rng)
        return self._colours.vary(view, rng), self.classes.index(name)

    def largest_sample(self, size: int) -> Sample:
        return torch.randn(3, size, size), 0

    def loss(self, samples: Sequence[Sample], device: torch.device) -> Tensor:
        crops = torch.stack([crop for crop, _ in samples]).to(device, memory_format=torch.channels_last)
        labels = torch.tensor([label for _, label in samples], device=device)
        return cross_entropy(self.model(crops), labels, label_smoothing=0.05)

    def describe_labels(self) -> bytes:
        return repr([name for _, (name,) in self.examples]).encode()

    def card(self) -> dict[str, Any]:
        colours = {"mean": self._colours.mean, "std": self._colours.std}
        return {"classes": self.classes, "size": self._settings.size, **colours, "outputs": "logits"}

    def pipeline(self) -> str:
        return CLASSIFIER_PIPELINE + sensor_step(self._settings.bit_depth)

    def answers_for_held_back(self, folder: Path, device: str) -> dict[Path, str]:
        """What Velours itself makes of each, with the model in `folder`."""
        session = Session(Pipeline.from_yaml(self.pipeline(), folder=folder), device=device)
        return {file: session.process(file).instances()[0].class_name for file in self.held_back}
