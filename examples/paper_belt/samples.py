"""Crops of a scene, as a detector and `crop` would give them to a classifier."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from PIL import Image

from scenes import MATERIALS, Photo

Box = tuple[int, int, int, int]  # left, top, right, bottom; half-open

CROP_MARGIN = 0.18  # more than the pipeline's, as training trims some off


def crop(image: Image.Image, box: Box) -> Image.Image:
    left, top, right, bottom = box
    dx, dy = round(CROP_MARGIN * (right - left)), round(CROP_MARGIN * (bottom - top))
    return image.crop(
        (max(0, left - dx), max(0, top - dy), min(image.width, right + dx), min(image.height, bottom + dy))
    )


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


def material_crops(rng: Generator, photo: Photo) -> Iterator[tuple[Image.Image, str]]:
    """Crops of the materials and of paper."""
    for _, class_name, mask in photo.visible_objects():
        if class_name in MATERIALS and (box := Image.fromarray(mask).getbbox()):
            yield crop(photo.image, box), class_name
    for paper_box in paper_boxes(rng, photo, count=3):
        yield crop(photo.image, paper_box), "paper"
