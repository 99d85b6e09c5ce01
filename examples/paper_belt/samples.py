"""Turns photos of scenes into what the networks learn from."""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torch import Tensor
from torchvision.ops import masks_to_boxes
from torchvision.transforms.functional import normalize, pil_to_tensor

from networks import CROP_MEAN, CROP_SIZE, CROP_STD
from scenes import CLASSES, MATERIALS, Photo

Box = tuple[int, int, int, int]  # left, top, right, bottom; half-open

DETECTOR_CLASSES = ["background", *CLASSES]
# What each classifier calls each material.
CLASSIFIER_SPELLINGS = {
    "paper_or_reject": {"paper": "paper"} | dict.fromkeys(MATERIALS, "reject"),
    "material": {
        "cardboard": "corrugated",
        "kraft": "kraft_bag",
        "metal": "can_or_foil",
        "paper": "newsprint",
        "plastic": "polymer",
    },
}
CROP_MARGIN = 0.1


def half_open_boxes(masks: Tensor) -> Tensor:
    boxes: Tensor = masks_to_boxes(masks) + torch.tensor([0, 0, 1, 1])
    return boxes


def detection_sample(photo: Photo, mirrored_axes: list[int]) -> tuple[Tensor, dict[str, Tensor]]:
    """An image and its target, as torchvision's detectors take them."""
    class_names, masks = zip(*photo.visible_objects(), strict=True)
    mirrored_masks = torch.from_numpy(np.stack(masks)).flip(mirrored_axes)
    target = {
        "boxes": half_open_boxes(mirrored_masks),
        "labels": torch.tensor([DETECTOR_CLASSES.index(name) for name in class_names]),
        "masks": mirrored_masks.to(torch.uint8),
    }
    return pil_to_tensor(photo.image).flip(mirrored_axes) / 255, target


def crop(image: Image.Image, box: Box) -> Tensor:
    """The box with its margin, stretched to a square with antialiasing, and normalised."""
    left, top, right, bottom = box
    dx, dy = round(CROP_MARGIN * (right - left)), round(CROP_MARGIN * (bottom - top))
    grown = (max(0, left - dx), max(0, top - dy), min(image.width, right + dx), min(image.height, bottom + dy))
    square = image.crop(grown).resize((CROP_SIZE, CROP_SIZE), Image.Resampling.BILINEAR)
    pixels: Tensor = normalize(pil_to_tensor(square) / 255, CROP_MEAN, CROP_STD)
    return pixels


def paper_boxes(rng: Generator, photo: Photo, count: int) -> Iterator[Box]:
    """Up to `count` boxes, of an object's size, where a detector could have mistaken paper for one."""
    for _ in range(20 * count):
        width, height = (rng.uniform(0.07, 0.24, 2) * photo.image.width).astype(int).tolist()
        left, top = int(rng.integers(photo.image.width - width)), int(rng.integers(photo.image.height - height))
        if np.count_nonzero(photo.owners[top : top + height, left : left + width]) < 0.1 * width * height:
            yield left, top, left + width, top + height
            count -= 1
            if count == 0:
                return


def material_crops(rng: Generator, photo: Photo, box_error: float) -> Iterator[tuple[Tensor, str]]:
    """Crops of the materials and of paper. An object's box is off by up to `box_error` of its size on each side."""
    for class_name, mask in photo.visible_objects():
        if class_name in MATERIALS:
            box = half_open_boxes(torch.from_numpy(mask)[None])[0].numpy()
            box += np.tile(box[2:] - box[:2], 2) * rng.uniform(-box_error, box_error, 4)
            yield crop(photo.image, tuple(box.round().astype(int).tolist())), class_name
    for paper_box in paper_boxes(rng, photo, count=4):
        yield crop(photo.image, paper_box), "paper"
