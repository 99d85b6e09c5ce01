"""Random views of a photo and of its masks."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from ..mask import Mask, Size

_SUBPIXELS = 4
_GREY = (124, 116, 104)
_TURNED_SHARE = 0.5


@dataclass(frozen=True)
class Colours:
    """A network's normalisation."""

    mean: tuple[float, ...]
    std: tuple[float, ...]

    def vary(self, image: Image.Image, rng: Generator) -> Tensor:
        """Normalised, under other light. Hue is left alone: it tells materials apart."""
        pixels = np.asarray(image, np.float32) / 255
        brightness, contrast, saturation = rng.uniform(0.8, 1.2, 3).astype(np.float32)
        grey = pixels @ np.full((3, 1), 1 / 3, np.float32)
        pixels = grey + saturation * (pixels - grey)
        return self.normalise(np.clip(brightness * (grey.mean() + contrast * (pixels - grey.mean())), 0, 1))

    def normalise(self, pixels: NDArray[np.float32]) -> Tensor:
        """From RGB between 0 and 1."""
        normalised = (pixels - np.array(self.mean, np.float32)) / np.array(self.std, np.float32)
        return torch.from_numpy(normalised).permute(2, 0, 1)


def _move(x: float, y: float) -> NDArray[np.float64]:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


def _stretch(x: float, y: float) -> NDArray[np.float64]:
    return np.diag([x, y, 1.0])


def _turn(angle: float) -> NDArray[np.float64]:
    cos, sin = math.cos(angle), math.sin(angle)
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _bitmap_in_bounds(mask: Mask) -> Image.Image:
    left, top, right, bottom = mask.bounds
    rows, starts, ends = mask.runs.T
    steps = np.zeros((bottom - top, right - left + 1), np.uint8)
    steps[rows - top, starts - left] = steps[rows - top, ends - left] = 255
    return Image.fromarray(np.bitwise_xor.accumulate(steps, axis=1))


@dataclass(frozen=True)
class View:
    """A canvas, and where each of its points lies in the photo."""

    size: Size
    to_photo: NDArray[np.float64]

    @classmethod
    def at_random(cls, photo: Size, window: Size, size: Size, upright: bool, rng: Generator) -> "View":
        """Shows about `window` pixels of the photo, anywhere in it, at `size`."""
        zoom = math.exp(rng.uniform(-0.25, 0.25))
        across, down = rng.choice([-1, 1]), 1 if upright else rng.choice([-1, 1])
        angle = 0 if upright or rng.random() > _TURNED_SHARE else rng.uniform(0, math.tau)
        # Tiles at the photo's edge are as likely as those in its middle.
        slack = np.abs(np.subtract(photo, np.divide(window, zoom))) / 2
        centre = np.divide(photo, 2) + np.clip(rng.uniform(-1, 1, 2) * (slack + np.divide(window, 8)), -slack, slack)
        scale = _stretch(across * window[0] / size[0] / zoom, down * window[1] / size[1] / zoom)
        return cls(size, _move(*centre) @ _turn(angle) @ scale @ _move(-size[0] / 2, -size[1] / 2))

    def of_pixels(self, pixels: NDArray[np.uint8]) -> Image.Image:
        """Without antialiasing, as a detector resizes."""
        affine = self.to_photo[:2].ravel().tolist()
        return Image.fromarray(pixels).transform(
            self.size, Image.Transform.AFFINE, affine, Image.Resampling.BILINEAR, fillcolor=_GREY
        )

    def of_mask(self, mask: Mask) -> tuple[list[float], Tensor] | None:
        """The box, and how much of each pixel is covered, from 0 to 255. None if too little of it shows."""
        x0, y0, x1, y1 = mask.bounds
        corners = np.linalg.solve(self.to_photo, [[x0, x1, x0, x1], [y0, y0, y1, y1], [1, 1, 1, 1]])[:2]
        left, top = np.maximum(np.floor(corners.min(axis=1)), 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(corners.max(axis=1)) + 1, self.size).astype(int).tolist()
        if right <= left or bottom <= top:
            return None
        # torchvision's RoIAlign takes pixel i to be centred on i, where a box's edges take it to start there. Unless
        # the mask makes up for that, the model learns outlines that are half a pixel off.
        corner = (left - 0.5, top - 0.5)
        affine = _move(-x0, -y0) @ self.to_photo @ _move(*corner) @ _stretch(1 / _SUBPIXELS, 1 / _SUBPIXELS)
        fine = _bitmap_in_bounds(mask).transform(
            ((right - left) * _SUBPIXELS, (bottom - top) * _SUBPIXELS),
            Image.Transform.AFFINE,
            affine[:2].ravel().tolist(),
        )
        if (bounds := fine.getbbox()) is None:
            return None
        box = np.maximum(np.divide(bounds, _SUBPIXELS) + np.tile(corner, 2), 0)
        if min(box[2:] - box[:2]) < 1:
            return None
        cover = np.zeros(self.size[::-1], np.uint8)
        cover[top:bottom, left:right] = fine.reduce(_SUBPIXELS)
        return box.tolist(), torch.from_numpy(cover)


def crop_view(pixels: NDArray[np.uint8], size: int, upright: bool, rng: Generator) -> Image.Image:
    """A crop, stretched to a square as `classify` does. Each side is often left whole, as it will be in use."""
    height, width, _ = pixels.shape
    left, top, right, bottom = rng.uniform(-0.1, 0.15, 4).clip(0) * [width, height, width, height]
    square = Image.fromarray(pixels).resize(
        (size, size), Image.Resampling.BILINEAR, (left, top, width - right, height - bottom)
    )
    turns = [None, Image.Transpose.FLIP_LEFT_RIGHT] if upright else [None, *Image.Transpose]
    turn = turns[rng.integers(len(turns))]
    return square if turn is None else square.transpose(turn)


def plain_crop(pixels: NDArray[np.uint8], size: int, turn: int = 0) -> NDArray[np.float32]:
    """As `classify` sees it, from 0 to 1. Turn 1 is its mirror image, and those up to 7 turn it over."""
    square = Image.fromarray(pixels).resize((size, size), Image.Resampling.BILINEAR)
    return np.asarray(square.transpose(Image.Transpose(turn - 1)) if turn else square, np.float32) / np.float32(255)
