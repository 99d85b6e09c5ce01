"""A Mask R-CNN from labelled photos."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torchvision.models.detection.image_list import ImageList

from ..mask import Size
from ..photo import Photo
from ..tools.command import say
from .networks import POSITIVE_BOXES, colours_of, create_mask_rcnn
from .photos import LabelledPhoto, read_labelled
from .pipelines import detector_pipeline, sensor_step
from .settings import Settings
from .task import Sample
from .views import View

_SMALLEST_FINDABLE = 8  # pixels at the network's size


class Detector:
    """The Task of finding and outlining objects."""

    fresh_pace = 1.0
    least_size = 64

    def __init__(self, labels: Path, folder: Path, settings: Settings) -> None:
        self._settings = settings
        self._photos, self.classes = read_labelled(labels, folder, settings)
        # An epoch takes as many tiles from a photo as would cover it.
        self._sources = [
            photo
            for photo in self._photos
            for _ in range(math.ceil(math.prod(photo.size) / math.prod(self._window(photo))))
        ]
        self.examples = [(photo.file, {one.class_name for one in photo.objects}) for photo in self._sources]
        self.noun = "tile" if settings.tile else "photo"
        self._most_objects = max(len(photo.objects) for photo in self._photos)
        self._describe()
        self.model = create_mask_rcnn(settings, len(self.classes), self._most_objects)
        self._colours = colours_of(self.model.backbone.body)

    def pretrained_parts(self) -> list[nn.Parameter]:
        return list(self.model.backbone.body.parameters()) if self._settings.is_pretrained else []

    def sample(self, index: int, rng: Generator) -> Sample:
        photo = self._sources[index]
        canvas = self._canvas(photo, self._settings.size)
        view = View.at_random(photo.size, self._window(photo), canvas, self._settings.upright, rng)
        shown = [(one.class_name, *seen) for one in photo.objects if (seen := view.of_mask(one.mask))]
        target = {
            "labels": torch.tensor([1 + self.classes.index(name) for name, _, _ in shown], dtype=torch.int64),
            "boxes": torch.tensor([box for _, box, _ in shown]).reshape(-1, 4),
            "masks": torch.stack([cover for _, _, cover in shown]) if shown else torch.zeros(0, *canvas[::-1]),
        }
        pixels = Photo(photo.file, bit_depth=self._settings.bit_depth).pixels
        return self._colours.vary(view.of_pixels(pixels), rng), target

    def largest_sample(self, size: int) -> Sample:
        # Upright and lying photos in one batch are padded to a shape that holds both.
        width, height = np.max([self._canvas(photo, size) for photo in self._photos], axis=0).tolist()
        count = max(self._most_objects, POSITIVE_BOXES)
        return torch.randn(3, height, width), {
            "labels": torch.ones(count, dtype=torch.int64),
            "boxes": torch.tensor([[0, 0, width / 2, height / 2]] * count),
            "masks": torch.ones(count, height, width, dtype=torch.uint8),
        }

    def loss(self, samples: Sequence[Sample], device: torch.device) -> Tensor:
        """Goes round the model's `forward`, which would resize the views again and round their masks."""
        padded = self.model.transform.batch_images([image for image, _ in samples])
        images = ImageList(
            padded.to(device, memory_format=torch.channels_last), [tuple(image.shape[1:]) for image, _ in samples]
        )
        targets = [{name: values.to(device) for name, values in target.items()} for _, target in samples]
        for target in targets:
            target["masks"] = target["masks"] / 255
        features = self.model.backbone(images.tensors)
        proposals, proposal_losses = self.model.rpn(images, features, targets)
        # The poolers guess their strides from the first sizes that they get, for good. Only the padded ones tell.
        _, head_losses = self.model.roi_heads(features, proposals, [tuple(padded.shape[2:])] * len(samples), targets)
        return torch.stack([*proposal_losses.values(), *head_losses.values()]).sum()

    def describe_labels(self) -> bytes:
        return repr([[(one.class_name, one.mask) for one in photo.objects] for photo in self._photos]).encode()

    def card(self) -> dict[str, Any]:
        return {"classes": ["background", *self.classes]}

    def pipeline(self) -> str:
        return detector_pipeline(self._settings.tile) + sensor_step(self._settings.bit_depth)

    def _window(self, photo: LabelledPhoto) -> Size:
        side = self._settings.tile or max(photo.size)
        return min(side, photo.size[0]), min(side, photo.size[1])

    def _canvas(self, photo: LabelledPhoto, size: int) -> Size:
        width, height = self._window(photo)
        return max(1, width * size // max(width, height)), max(1, height * size // max(width, height))

    def _describe(self) -> None:
        counts = Counter(one.class_name for photo in self._photos for one in photo.objects)
        say(f"{len(self._photos)} photos: " + ", ".join(f"{counts[name]} {name}" for name in self.classes) + ".")
        size = self._settings.size
        tiny = sum(
            one.mask.area**0.5 * size / max(self._window(photo)) < _SMALLEST_FINDABLE
            for photo in self._photos
            for one in photo.objects
        )
        if tiny:
            say(
                f"At --size {size}, {tiny} of the {counts.total()} objects are under {_SMALLEST_FINDABLE} pixels "
                "across, and will mostly be missed. A larger --size or a --tile would keep them."
            )
