"""The demo's synthetic scenes, as draw_scenes.py draws them."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

DRAW_SCENES = Path(__file__).parents[2] / "examples" / "paper_belt" / "draw_scenes.py"
FIRST_PHOTO = "synthetic-001.jpg"


def draw(folder, count, seed):
    subprocess.run([sys.executable, DRAW_SCENES, folder, f"--count={count}", f"--seed={seed}"], check=True)
    return folder


@pytest.fixture(scope="module")
def lot(tmp_path_factory):
    return draw(tmp_path_factory.mktemp("lot"), count=2, seed=0)


@pytest.fixture(scope="module")
def truth(lot):
    return COCO(lot / "truth.json")


def test_the_truth_describes_the_photos(lot, truth):
    assert "synthetic" in truth.dataset["info"]["description"]
    assert [image["file_name"] for image in truth.imgs.values()] == [FIRST_PHOTO, "synthetic-002.jpg"]
    assert list(truth.anns) == list(range(1, len(truth.anns) + 1))
    for image in truth.imgs.values():
        with Image.open(lot / image["file_name"]) as photo:
            assert photo.size == (image["width"], image["height"]) == (3840, 2160)
        assert 4 <= len(truth.imgToAnns[image["id"]]) <= 11


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools.mask")
def test_areas_and_boxes_are_those_of_the_masks(truth):
    for annotation in truth.anns.values():
        rows, columns = np.nonzero(truth.annToMask(annotation))
        assert annotation["area"] == rows.size
        assert annotation["bbox"] == [columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1]


def test_masks_are_disjoint(truth):
    for annotations in truth.imgToAnns.values():
        masks = [annotation["segmentation"] for annotation in annotations]
        assert coco_mask.area(coco_mask.merge(masks)) == coco_mask.area(masks).sum()


def test_the_same_seed_gives_the_same_scene(lot, truth, tmp_path):
    again = draw(tmp_path, count=1, seed=0)
    assert (again / FIRST_PHOTO).read_bytes() == (lot / FIRST_PHOTO).read_bytes()
    assert COCO(again / "truth.json").imgToAnns[1] == truth.imgToAnns[1]


def test_another_seed_gives_another_scene(lot, tmp_path):
    other = draw(tmp_path, count=1, seed=1)
    assert (other / FIRST_PHOTO).read_bytes() != (lot / FIRST_PHOTO).read_bytes()
