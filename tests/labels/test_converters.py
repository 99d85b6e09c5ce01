"""Real labels, written in each format by outside converters, against the same labels in COCO."""

import json
import warnings

import globox
import numpy as np
import pytest
import supervision
from ultralytics.data.converter import convert_coco

pytestmark = pytest.mark.filterwarnings("ignore:Loading COCO polygon segmentation")


def ious(ours, theirs):
    assert ours.keys() == theirs.keys()
    found = []
    for photo, objects in theirs.items():
        assert [name for name, _ in ours[photo]] == [name for name, _ in objects]
        found += [(a & b).sum() / (a | b).sum() for (_, a), (_, b) in zip(ours[photo], objects, strict=True)]
    assert len(found) > 20
    return np.array(found)


@pytest.fixture
def belt(data):
    return data / "belt-hdpe/test", data / "belt-hdpe/test.json"


@pytest.fixture
def converted(velours, objects_in, tmp_path):
    def run(source, photos):
        velours("labels", source, photos, "--out", tmp_path / "ours.json")
        return objects_in(tmp_path / "ours.json")

    return run


def test_yolo_polygons_by_ultralytics(belt, converted, objects_in, tmp_path):
    photos, labels = belt
    (tmp_path / "coco").mkdir()
    (tmp_path / "coco/val.json").write_text(labels.read_text())
    convert_coco(tmp_path / "coco", tmp_path / "yolo", use_segments=True, cls91to80=False)
    (tmp_path / "yolo/images/val").symlink_to(photos)
    names = {one["id"] - 1: one["name"] for one in json.loads(labels.read_text())["categories"]}
    (tmp_path / "yolo/belt.yaml").write_text(f"path: ../datasets/belt\nval: images/val\nnames: {names}")
    assert ious(converted(tmp_path / "yolo/belt.yaml", photos), objects_in(labels)).min() > 0.999


@pytest.mark.parametrize("kind", ["yolo", "pascal_voc", "labelme"])
def test_outlines_by_supervision(belt, converted, objects_in, tmp_path, kind):
    """It traces each mask anew through its pixels' centres, so its own COCO file has the same labels."""
    photos, labels = belt
    data_set = supervision.DetectionDataset.from_coco(str(photos), str(labels), force_masks=True)
    data_set.as_coco(annotations_path=str(tmp_path / "theirs.json"))
    getattr(data_set, f"as_{kind}")(annotations_directory_path=str(tmp_path / "labels"))
    if kind == "yolo":
        (tmp_path / "labels/classes.txt").write_text("\n".join(data_set.classes))
    ours = converted(tmp_path / "labels", photos)
    assert ious(ours, objects_in(tmp_path / "theirs.json")).min() > 0.999


@pytest.mark.parametrize("kind", ["labelme", "cvat", "via_json"])
def test_boxes_by_globox(belt, converted, objects_in, tmp_path, kind):
    photos, labels = belt
    boxes = globox.AnnotationSet.from_coco(labels)
    boxes.save_coco(tmp_path / "theirs.json", auto_ids=True)
    source = tmp_path / {"labelme": "labels", "cvat": "annotations.xml", "via_json": "via.json"}[kind]
    getattr(boxes, f"save_{kind}")(source, **({"image_folder": photos} if kind == "via_json" else {}))
    assert ious(converted(source, photos), objects_in(tmp_path / "theirs.json")).min() == 1


def test_roboflows_yolo_boxes_and_the_same_as_voc(velours, data, converted, objects_in, tmp_path):
    belt = data / "belt-moving"
    with warnings.catch_warnings(action="ignore"):
        data_set = supervision.DetectionDataset.from_yolo(
            *(str(belt / part) for part in ("valid/images", "valid/labels", "data.yaml"))
        )
    data_set.as_coco(annotations_path=str(tmp_path / "theirs.json"))
    data_set.as_pascal_voc(annotations_directory_path=str(tmp_path / "voc"))
    theirs = objects_in(tmp_path / "theirs.json")
    for source in (belt / "data.yaml", tmp_path / "voc"):
        assert ious(converted(source, belt / "valid/images"), theirs).min() == 1

    said = " ".join(velours("labels", belt, belt, "--out", tmp_path / "all.json").stdout.split())
    sightings = sum(sum(run["sightings"]) for run in json.loads((belt / "counts.json").read_text())["runs"].values())
    assert f"{sightings} objects in 537 photos, {sightings} with only a box" in said
    assert "as it is not there: ../test/images" in said
