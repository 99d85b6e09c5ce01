"""Synthetic shapes that a model learns in seconds."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

import velours as package

COLOURS = {"red": (200, 40, 40), "blue": (40, 60, 210)}
SMALL = ("--backbone=small", "--size=64", "--device=cpu")


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    """Diamonds on photos of three sizes, one of them upright, and one photo without any."""
    folder, rng = tmp_path_factory.mktemp("shapes"), np.random.default_rng(0)
    images, annotations = [], []
    for number in range(1, 25):
        width, height = [(320, 180), (150, 200), (256, 256)][number % 3]
        photo = Image.fromarray(rng.integers(90, 130, (height, width, 3), np.uint8))
        if number > 1:
            reach = max(width, height) * rng.uniform(0.16, 0.24)
            x, y = rng.uniform(reach, (width - reach, height - reach))
            ring = [x - reach, y, x, y - reach, x + reach, y, x, y + reach]
            ImageDraw.Draw(photo).polygon(ring, list(COLOURS.values())[number % 2])
            annotations.append({"image_id": number, "category_id": 7 + number % 2, "segmentation": [ring]})
        photo.save(folder / f"{number}.png")
        images.append({"id": number, "file_name": f"{number}.png", "width": width, "height": height})
    categories = [{"id": 0, "name": "shapes"}, {"id": 7, "name": "red"}, {"id": 8, "name": "blue"}]
    (folder / "labels.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    return folder


@pytest.fixture(scope="module")
def crops(shapes, tmp_path_factory):
    """As sort_by_class writes them."""
    steps = {
        "labels": {"type": "load_coco", "file": shapes / "labels.json"},
        "crops": {"type": "crop", "in": {"instances": "labels"}},
        "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
    }
    folder = tmp_path_factory.mktemp("crops")
    package.Job(package.Pipeline(steps), shapes, folder).run()
    return folder / "sorted"
