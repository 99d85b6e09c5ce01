"""Outlines from boxes, by SAM 2 from the hub."""

import json

import pytest
from PIL import Image
from pycocotools.coco import COCO
from support.shapes import SMALL

from velours.train.outlining import Outliner


@pytest.fixture
def boxes(shapes, tmp_path):
    """Two photos, one of which has only a box."""
    labels = json.loads((shapes / "labels.json").read_text())
    labels |= {"images": labels["images"][1:3], "annotations": labels["annotations"][:2]}
    ring = labels["annotations"][0].pop("segmentation")[0]
    labels["annotations"][0]["bbox"] = [ring[0], ring[3], ring[4] - ring[0], ring[7] - ring[3]]
    (tmp_path / "boxes.json").write_text(json.dumps(labels))
    return tmp_path / "boxes.json"


def test_a_box_gets_its_objects_outline_once(tool, boxes, shapes, tmp_path, monkeypatch):
    assert "outlines for 1 boxes" in tool("train", "outline", boxes, shapes, "--out", tmp_path / "out")
    drawn, truth = COCO(tmp_path / "out/outlines.json"), COCO()
    truth.imgs = {one["id"] - 1: one for one in json.loads((shapes / "labels.json").read_text())["images"]}
    true_one = json.loads((shapes / "labels.json").read_text())["annotations"][0] | {"image_id": 1}
    ours, theirs = drawn.annToMask(drawn.anns[1]), truth.annToMask(true_one)
    assert (ours & theirs).sum() / (ours | theirs).sum() > 0.9  # the box itself has 0.5
    assert [one["attributes"]["model_labelled"] for one in drawn.anns.values()] == [True, False]
    assert Image.open(tmp_path / "out/outlines.jpg").getbbox()

    monkeypatch.delattr(Outliner, "_draw")
    tool("train", "detector", boxes, shapes, "--out", tmp_path / "model", *SMALL, "--epochs=1")
    assert (tmp_path / "model/outlines.json").read_text() == (tmp_path / "out/outlines.json").read_text()

    mended = (tmp_path / "out/outlines.json").read_text().replace('"category_id": 1', '"category_id": 2')
    (tmp_path / "out/outlines.json").write_text(mended)
    assert "has been changed" in tool("train", "outline", boxes, shapes, "--out", tmp_path / "out", status=2)
    assert (tmp_path / "out/outlines.json").read_text() == mended


def test_without_an_outliner_it_says_what_boxes_mean(tool, boxes, shapes, tmp_path):
    words = ("train", "detector", boxes, shapes, "--out", tmp_path / "out", *SMALL, "--epochs=1")
    (tmp_path / "empty").mkdir()
    assert "or `none` to learn the boxes" in tool(*words, "--outliner", tmp_path / "empty", status=1)
    assert "Shares will be of boxes" in tool(*words, "--outliner=none")
