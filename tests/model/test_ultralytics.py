"""Ultralytics' TorchScript and ONNX exports against its own `predict`."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support.oracles import run_oracle

each_format = pytest.mark.parametrize("kind", ["torchscript", "onnx"])


@pytest.fixture(scope="module")
def photos(scenes, tmp_path_factory):
    """Blocks of 5 by 5 shrink alike in OpenCV's fixed point and in floats. Random weights amplify any difference."""
    folder = tmp_path_factory.mktemp("photos")
    for name, (width, height) in {"lying": (160, 90), "odd": (160, 107)}.items():
        small = Image.open(scenes / "synthetic-001.jpg").resize((width, height))
        small.resize((5 * width, 5 * height), Image.Resampling.NEAREST).save(folder / f"{name}.png")
    Image.open(folder / "odd.png").convert("L").save(folder / "grey.png")
    return folder


@pytest.fixture(scope="module")
def exports(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    run_oracle(Path(__file__).with_name("yolo_oracle.py"), photos, folder)
    return folder


@each_format
@pytest.mark.parametrize("name", ["segment", "detect", "dynamic", "with_nms", "end_to_end", "trained", "mono"])
def test_an_export_gives_its_own_packages_objects(detect, assert_same_objects, photos, exports, tmp_path, name, kind):
    found = detect(
        photos, "box_detect" if name in ("detect", "mono") else "mask_detect", model=exports / f"{name}.{kind}"
    )
    expected = json.loads((exports / f"{name}.{kind}.json").read_text())
    assert sum(map(len, expected.values())) >= 10
    for photo, objects in expected.items():
        assert_same_objects(found[photo], objects)
    names = [one["name"] for one in json.loads((tmp_path / "out/found.json").read_text())["categories"]]
    assert names[78:] == ['it\'s "thin", (grey): é\u200b', "thing 79"]


@each_format
def test_a_classifier_sees_the_middle_of_a_crop_as_in_its_own_package(probabilities_of, photos, exports, kind):
    for photo, expected in json.loads((exports / f"classify.{kind}.json").read_text()).items():
        assert 0.05 < max(expected) < 0.99
        assert np.abs(probabilities_of(photos / photo, exports / f"classify.{kind}") - expected).max() < 1e-3


def test_a_card_cannot_swap_a_models_own_classes(mistake, exports, tmp_path):
    for classes in (["can", "film"], ["thing 1", *map(str, range(79))]):
        (tmp_path / "card.json").write_text(json.dumps({"classes": classes}))
        assert "card.json has others" in mistake("mask_detect", exports / "segment.onnx", card="card.json")


def test_a_size_that_an_export_cannot_take_names_the_nearest(velours, pipeline, mistake, exports):
    assert mistake("mask_detect", exports / "segment.torchscript", size=640).endswith("the nearest is 160")
    assert mistake("mask_detect", exports / "dynamic.torchscript", size=1200).endswith("the nearest is 1216")
    velours("check", pipeline(detect={"type": "mask_detect", "model": exports / "dynamic.torchscript", "size": 96}))


def test_an_export_without_masks_is_for_box_detect(mistake, exports):
    assert "give its step the type box_detect" in mistake("mask_detect", exports / "detect.torchscript")


class Anchors(torch.nn.Module):
    """Answers as a YOLO of two classes that finds nothing, but for one value of one anchor."""

    def __init__(self, row, value):
        super().__init__()
        self.answer = torch.full((1, 6, 50), 0.0)
        self.answer[0, row, 20] = value

    def forward(self, image):
        return self.answer + 0 * image.mean()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("row", "value"), [(0, "nan"), (3, "inf"), (5, "nan"), (4, "-inf")])
def test_a_value_that_is_not_finite_is_a_mistake_even_in_an_anchor_without_a_score(mistake, tmp_path, row, value):
    config = {"task": "detect", "imgsz": [64, 64], "names": {"0": "can", "1": "film"}, "author": "Ultralytics"}
    torch.jit.script(Anchors(row, float(value))).save(
        tmp_path / "yolo.pt", _extra_files={"config.txt": json.dumps(config)}
    )
    assert "not finite" in mistake("box_detect", tmp_path / "yolo.pt")
