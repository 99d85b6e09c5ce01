"""A Mask R-CNN from labelled photos."""

import math
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
from ..tools.files import save_model
from .going_on import classes_after, take_weights
from .history import History
from .judging import Judge, share_error, unbiased_min_score
from .networks import POSITIVE_BOXES, colours_of, create_mask_rcnn, fast_precision
from .outlining import outline_boxes
from .photos import LabelledPhoto, classes_in, read_sets
from .pipelines import detector_pipeline, sensor_step
from .settings import Settings
from .splitting import names_by_checksum, split
from .task import Sample, Score
from .views import View

_SMALLEST_FINDABLE = 8  # pixels at the network's size


def _precisions(figures: dict[str, Any]) -> str:
    return f"mask AP {figures['mask']['ap'] or 0:.3f}, box AP50 {figures['box']['ap50'] or 0:.3f}"


def _summary(ranking: dict[str, Any], in_use: dict[str, Any]) -> str:
    return (
        f"{_precisions(ranking)}, recall {in_use['recall'] or 0:.0%}, precision {in_use['precision'] or 0:.0%}, "
        f"and every share within {100 * share_error(in_use):.1f} points"
    )


class Detector:
    """The Task of finding and outlining objects."""

    fresh_pace = 1.0
    least_size = 64

    def __init__(self, sets: Sequence[tuple[Path, Path]], settings: Settings, out: Path, device: torch.device) -> None:
        self._settings = settings
        photos, labelled = read_sets(sets, settings.bit_depth, settings.crowds)
        self.classes = classes_after(settings.start, labelled)
        self._most_objects = max(len(photo.objects) for photo in photos)
        self._describe(photos)
        self.model = create_mask_rcnn(settings, len(self.classes), self._most_objects)
        if settings.start is not None:
            heads = self.model.roi_heads
            take_weights(self.model, settings.start, [heads.box_predictor, heads.mask_predictor.mask_fcn_logits])
        self._colours = colours_of(self.model.backbone.body)

        self._split(outline_boxes(photos, settings.outliner, out, device, settings.bit_depth), device)
        # An epoch takes as many tiles from a photo as would cover it.
        self._sources = [
            photo
            for photo in self._photos
            for _ in range(math.ceil(math.prod(photo.size) / math.prod(self._window(photo))))
        ]
        self.examples = [(photo.file, {one.class_name for one in photo.objects}) for photo in self._sources]
        self.noun = "tile" if settings.tile else "photo"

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
        with fast_precision(device):
            pyramid = self.model.backbone(images.tensors)
        features = {level: one.float() for level, one in pyramid.items()}  # as boxes get their type from these
        proposals, proposal_losses = self.model.rpn(images, features, targets)
        # The poolers guess their strides from the first sizes that they get, for good. Only the padded ones tell.
        _, head_losses = self.model.roi_heads(features, proposals, [tuple(padded.shape[2:])] * len(samples), targets)
        return torch.stack([*proposal_losses.values(), *head_losses.values()]).sum()

    def measure(self) -> Score | None:
        if not self.held_back:
            return None
        with self._saved() as model:
            figures = self._judge.ranking(model, self._settings.tile)
        return Score(figures["mask"]["ap"] or 0, _precisions(figures))

    def describe_labels(self) -> bytes:
        return repr([[(one.class_name, one.mask) for one in photo.objects] for photo in self._photos]).encode()

    def card(self) -> dict[str, Any]:
        if not self.held_back:
            return self._bare_card()
        with self._saved() as model:
            ranking = self._judge.ranking(model, self._settings.tile)
        self.model.roi_heads.score_thresh = unbiased_min_score(ranking)
        say(f"It keeps scores from {self.model.roi_heads.score_thresh}, as chosen on the photos held back.")
        with self._saved() as model:
            in_use = self._judge.in_use(model, self._settings.tile)
        say(f"Held back, through Velours: {_summary(ranking, in_use)}.")
        if not self._is_measured:
            return self._bare_card()
        pictures = {name: in_use["measures"][name] for name in ("brightness", "contrast", "sharpness")}
        return self._bare_card() | {"accuracy": in_use["accuracy"], "pictures": pictures}

    def report(self, model: Path) -> None:
        if self.held_back and (earlier := self._settings.start) is not None:
            tile = History.of(earlier).options.get("tile", self._settings.tile)
            summary = _summary(self._judge.ranking(earlier, tile), self._judge.in_use(earlier, tile))
            say(f"The earlier model, on the same photos: {summary}.")

    def pipeline(self) -> str:
        return detector_pipeline(self._settings.tile) + sensor_step(self._settings.bit_depth)

    def _split(self, photos: list[LabelledPhoto], device: torch.device) -> None:
        parts = split(photos, self._settings)
        self._photos, apart = parts.learn, parts.held_back
        self._is_measured, self.names = not parts.why_unmeasured, names_by_checksum(photos)
        say(f"Held back: {len(apart)}.")
        if not self._is_measured:
            say(f"The model will not carry its errors: {parts.why_unmeasured}.")
        elif unseen := sorted(set(self.classes) - classes_in(apart)):
            say(f"They show no {' or '.join(unseen)}, so no upper limit on that can pass until it is evaluated.")
        if beside := len(photos) - len(self._photos) - len(apart):
            say(f"Left out, as they show some of the same objects: {beside} more.")
        self._judge = Judge(apart, self._settings.bit_depth, "cpu" if device.type == "cpu" else "auto")
        self.held_back = sorted(photo.checksum for photo in apart)
        self.trained_on = sorted({photo.checksum for photo in photos}.difference(self.held_back))

    def _bare_card(self) -> dict[str, Any]:
        return {"classes": ["background", *self.classes]}

    @contextmanager
    def _saved(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "model.pt")
            save_model(torch.jit.script(self.model), file, self._bare_card())
            yield file

    def _window(self, photo: LabelledPhoto) -> Size:
        side = self._settings.tile or max(photo.size)
        return min(side, photo.size[0]), min(side, photo.size[1])

    def _canvas(self, photo: LabelledPhoto, size: int) -> Size:
        width, height = self._window(photo)
        return max(1, width * size // max(width, height)), max(1, height * size // max(width, height))

    def _describe(self, photos: list[LabelledPhoto]) -> None:
        counts = Counter(one.class_name for photo in photos for one in photo.objects)
        say(f"{len(photos)} photos: " + ", ".join(f"{counts[name]} {name}" for name in self.classes) + ".")
        size = self._settings.size
        tiny = sum(
            one.mask.area**0.5 * size / max(self._window(photo)) < _SMALLEST_FINDABLE
            for photo in photos
            for one in photo.objects
        )
        if tiny:
            say(
                f"At --size {size}, {tiny} of the {counts.total()} objects are under {_SMALLEST_FINDABLE} pixels "
                "across, and will mostly be missed. A larger --size or a --tile would keep them."
            )
