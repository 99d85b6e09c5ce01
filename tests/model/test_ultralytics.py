"""Ultralytics' TorchScript exports against its own `predict`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image


@pytest.fixture(scope="module")
def photos(scenes, tmp_path_factory):
    """Blocks of 5 by 5 shrink alike in OpenCV's fixed point and in floats. Random weights amplify any difference."""
    folder = tmp_path_factory.mktemp("photos")
    for name, (width, height) in {"lying": (160, 90), "odd": (160, 107)}.items():
        small = Image.open(scenes / "synthetic-001.jpg").resize((width, height))
        small.resize((5 * width, 5 * height), Image.Resampling.NEAREST).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def exports(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    subprocess.run([sys.executable, Path(__file__).with_name("yolo_oracle.py"), photos, folder], check=True)
    return folder


@pytest.mark.parametrize("name", ["segment", "detect", "dynamic", "with_nms", "end_to_end"])
def test_an_export_gives_its_own_packages_objects(detect, assert_same_objects, photos, exports, tmp_path, name):
    found = detect(photos, "box_detect" if name == "detect" else "mask_detect", model=exports / f"{name}.torchscript")
    expected = json.loads((exports / f"{name}.json").read_text())
    assert sum(map(len, expected.values())) >= 10
    for photo, objects in expected.items():
        assert_same_objects(found[photo], objects)
    assert json.loads((tmp_path / "out/found.json").read_text())["categories"][79] == {"id": 80, "name": "thing 79"}


def test_a_size_that_an_export_cannot_take_names_the_nearest(velours, pipeline, mistake, exports):
    assert mistake("mask_detect", exports / "segment.torchscript", size=640).endswith("the nearest is 160")
    assert mistake("mask_detect", exports / "dynamic.torchscript", size=1200).endswith("the nearest is 1216")
    velours("check", pipeline(detect={"type": "mask_detect", "model": exports / "dynamic.torchscript", "size": 96}))


def test_an_export_without_masks_is_for_box_detect(mistake, exports):
    assert "give its step the type box_detect" in mistake("mask_detect", exports / "detect.torchscript")
