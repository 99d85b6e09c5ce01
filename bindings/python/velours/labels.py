"""Crops, and what classifiers make of them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._calls import Handle, borrowed, c_array, c_texts, decode, encode, new, texts_at, view
from .errors import InvalidArgument
from .mask import Mask
from .photo import Photo


@dataclass(frozen=True)
class Crop:
    """A view of the photo around one instance: (x0, y0, x1, y1). Pixels outside a `foreground` read as black."""

    instance_id: int
    class_name: str
    rect: tuple[int, int, int, int]
    foreground: Mask | None = None

    def pixels(self, photo: Photo) -> NDArray[np.uint8]:
        """RGB of shape (height, width, 3)."""
        x0, y0, x1, y1 = self.rect
        pixels = photo.pixels[y0:y1, x0:x1]
        if self.foreground is None:
            return pixels
        inside = Mask.from_runs((x1 - x0, y1 - y0), self.foreground.runs - [y0, x0, x0])
        return pixels * inside.to_array()[..., None]


@dataclass(frozen=True)
class Crops:
    """A photo's crops."""

    items: Sequence[Crop] = ()

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Crop]:
        return iter(self.items)

    def __getitem__(self, index: int) -> Crop:
        return self.items[index]

    @classmethod
    def _from_value(cls, handle: Handle) -> Crops:
        def convert(one: Any) -> Crop:
            rect = one.rect.x0, one.rect.y0, one.rect.x1, one.rect.y1
            return Crop(
                one.instance_id,
                decode(one.class_name),
                rect,
                Mask(new("mask_share", one.foreground)) if one.foreground else None,
            )

        found = view("value_crops", handle)
        return cls(tuple(map(convert, found.items[: found.count])))

    def _to_value(self) -> Handle:
        def convert(one: Crop) -> Any:
            foreground = one.foreground._handle.address if one.foreground else None
            return _abi.Crop(one.instance_id, encode(one.class_name), _abi.Rect(*one.rect), foreground)

        array = c_array(_abi.Crop, map(convert, self))
        return new("value_from_crops", _abi.Crops(array, len(array)))


class Labels:
    """A classifier's answers: for each of `instance_ids`, a row of `probabilities` and of `descriptors`."""

    def __init__(
        self, classes: Sequence[str], instance_ids: ArrayLike, probabilities: ArrayLike, descriptors: ArrayLike = ()
    ) -> None:
        self.classes = tuple(classes)
        self.instance_ids: NDArray[np.int32] = np.array(instance_ids, np.int32).reshape(-1)
        self.probabilities = self._rows(probabilities, len(self.classes), "probabilities")
        self.descriptors = self._rows(descriptors, np.shape(descriptors)[-1], "descriptors")

    def _rows(self, values: ArrayLike, columns: int, what: str) -> NDArray[np.float32]:
        rows, shape = np.array(values, np.float32, order="C"), (len(self), columns)
        if rows.shape != shape and (rows.size > 0 or 0 not in shape):
            raise InvalidArgument(f"{what} must have the shape {shape}, not {rows.shape}")
        return rows.reshape(shape)

    def __len__(self) -> int:
        return len(self.instance_ids)

    def __repr__(self) -> str:
        return f"<Labels of {len(self)} crops in {len(self.classes)} classes>"

    @classmethod
    def _from_value(cls, handle: Handle) -> Labels:
        found = view("value_labels", handle)
        answers = found.items[: found.count]
        return cls(
            texts_at(found.classes, found.class_count),
            [one.instance_id for one in answers],
            [borrowed(handle, one.probabilities, (found.class_count,), np.float32) for one in answers],
            [borrowed(handle, one.descriptor, (one.descriptor_size,), np.float32) for one in answers],
        )

    def _to_value(self) -> Handle:
        checked = Labels(
            self.classes, self.instance_ids, self.probabilities, self.descriptors
        )  # they may be reassigned
        rows = zip(checked.instance_ids.tolist(), checked.probabilities, checked.descriptors, strict=True)
        array = c_array(
            _abi.Label,
            ((id_, scores.ctypes.data, descriptor.ctypes.data, len(descriptor)) for id_, scores, descriptor in rows),
        )
        return new("value_from_labels", _abi.Labels(c_texts(self.classes), len(self.classes), array, len(array)))
