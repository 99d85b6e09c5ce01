"""A model that does not fit is a mistake of the pipeline: one line, before any photo."""

import io
import zipfile

import pytest
import timm
import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator


def state_dict(**options):
    stream = io.BytesIO()
    torch.save(nn.Linear(2, 2).state_dict(), stream, **options)
    return stream.getvalue()


def with_zeroed_weights(model):
    largest = max(zipfile.ZipFile(io.BytesIO(model)).infolist(), key=lambda entry: entry.compress_size)
    middle = largest.header_offset + largest.compress_size // 2
    return model[:middle] + bytes(64) + model[middle + 64 :]


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda _: b"", "the file is empty"),
        (lambda _: state_dict(), "it is a state_dict or checkpoint, not TorchScript; build the network"),
        (lambda _: state_dict(_use_new_zipfile_serialization=False), "it is a state_dict"),
        (lambda _: b"\x08" + bytes(7) + b'{"a": {}}', "it is a safetensors file"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "run `git lfs pull`"),
        (lambda model: model[: len(model) // 2], "the file is cut short"),
        (with_zeroed_weights, "the file is damaged"),
    ],
)
def test_a_wrong_file_is_named_for_what_it_is(mistake, example, tmp_path, spoil, expected):
    (tmp_path / "model.pt").write_bytes(spoil((example / "models/detector.pt").read_bytes()))
    assert expected in mistake("mask_detect", "model.pt")


def test_a_model_of_the_other_kind(mistake, example):
    assert "it is not a torchvision Mask R-CNN" in mistake("mask_detect", example / "models/material.pt")
    assert "it is a detector, not a classifier" in mistake("classify", example / "models/detector.pt")


@pytest.mark.parametrize(
    ("classes", "expected"),
    [
        (["a", "b"], "the model has 5 classes besides the background, but 2 are named"),
        (["background", "a", "b", "c", "d"], "but 4 are named"),
        (["a", "b", "c", "d", "e", "f"], "if the first is the background, call it `background`"),
        (["cardboard", "environment", "kraft", "metal", "plastic"], "in that order"),
        ("a, b, c, d, e", "write a list as [a, b]"),
    ],
)
def test_detector_classes_must_fit(mistake, example, classes, expected):
    assert expected in mistake("mask_detect", example / "models/detector.pt", classes=classes)


def test_classifier_classes_and_size_must_fit(mistake, tmp_path):
    torch.jit.script(nn.Sequential(nn.Flatten(), nn.Linear(48, 3))).save(tmp_path / "model.pt")
    assert "the model has 3 outputs, but the list has 2" in mistake("classify", "model.pt", size=4, classes=["a", "b"])
    assert "the model does not name its classes" in mistake("classify", "model.pt", size=4)
    line = mistake("classify", "model.pt", classes=["a", "b", "c"])
    assert "it fails on an RGB crop of 224" in line
    assert "shapes cannot be multiplied" in line
    assert line.endswith("the nearest size that it takes is 4")


@pytest.mark.filterwarnings("ignore")
def test_a_transformer_at_the_wrong_size_names_its_own(mistake, tmp_path):
    model = timm.create_model("test_vit", num_classes=2, dynamic_img_size=False).eval()
    torch.jit.script(model).save(tmp_path / "model.pt")
    assert mistake("classify", "model.pt", classes=["a", "b"]).endswith("the nearest size that it takes is 160")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("layer", [nn.BatchNorm2d(3), nn.Dropout()])
def test_a_model_traced_in_training_mode_is_refused(mistake, tmp_path, layer):
    model = nn.Sequential(layer, nn.Flatten(), nn.Linear(192, 2))
    torch.jit.trace(model, torch.rand(2, 3, 8, 8), check_trace=False).save(tmp_path / "model.pt")
    assert "call model.eval() before tracing" in mistake("classify", "model.pt", size=8, classes=["a", "b"])


def test_broken_weights_do_not_pass_for_a_clean_belt(mistake, example, tmp_path):
    model = torch.jit.load(example / "models/detector.pt")
    model.rpn.head.cls_logits.bias.data.fill_(torch.nan)
    model.save(tmp_path / "model.pt")
    assert "not finite" in mistake("mask_detect", "model.pt", classes=list("abcde"))


@pytest.mark.filterwarnings("ignore")
def test_an_input_without_pixels_is_refused(mistake, tmp_path):
    backbone = nn.Conv2d(3, 8, 16, 16)
    backbone.out_channels = 8
    model = FasterRCNN(backbone, 2, rpn_anchor_generator=AnchorGenerator(((32,),), ((1.0,),)), fixed_size=(0, 64))
    torch.jit.script(model.eval()).save(tmp_path / "model.pt")
    assert "a side of less than one pixel" in mistake("box_detect", "model.pt", classes=["can"])


class Insatiable(torch.nn.Module):
    def forward(self, crops):
        return crops.mean((2, 3)) + torch.ones(crops.size(0) << 50).sum()


def test_the_first_forward_is_the_checks_and_its_lack_of_memory_is_one_sentence(velours, pipeline, example, tmp_path):
    torch.jit.script(Insatiable()).save(tmp_path / "model.pt")
    file = pipeline(
        detect={"type": "mask_detect", "model": example / "models/detector.pt"},
        crops={"type": "crop", "in": {"instances": "detect"}},
        labels={"type": "classify", "in": {"crops": "crops"}, "model": "model.pt", "classes": ["r", "g", "b"]},
    )
    [line] = velours("check", file, status=1).stderr.splitlines()
    assert line.startswith("labels: loading it needs more memory than the ")
