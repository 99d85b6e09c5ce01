"""classify against PyTorch on the same crop pixels."""

import json
import subprocess

import numpy as np
import pytest
import timm
import torch
from PIL import Image
from torch import nn
from torchvision.transforms.v2 import functional

IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


@pytest.fixture
def classify(pipeline, scenes, device, tmp_path):
    """Velours' labels for 19 boxes of a photo, more than one batch, and the crops as PyTorch makes them."""
    photo = scenes / "synthetic-002.jpg"
    random = np.random.default_rng(0)
    boxes = [[*random.integers(0, 1200, 2).tolist(), *random.integers(2, 900, 2).tolist()] for _ in range(17)]
    labels = {
        "images": [{"id": 1, "file_name": photo.name, "width": 3840, "height": 2160}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": box} for box in [*boxes, [0, 0, 3840, 2160], [5, 5, 1, 1]]
        ],
    }
    (tmp_path / "boxes.json").write_text(json.dumps(labels))

    def run(scripted, card=None, **settings):
        scripted.save(tmp_path / "model.pt", _extra_files={"velours.json": json.dumps(card)} if card else {})
        file = pipeline(
            boxes={"type": "load_coco", "file": "boxes.json"},
            crops={"type": "crop", "in": {"instances": "boxes"}},
            labels={"type": "classify", "in": {"crops": "crops"}, "model": "model.pt", **settings},
        )
        result = json.loads(subprocess.run(["model_probe", file, photo], stdout=subprocess.PIPE, check=True).stdout)
        assert result["device"] == device
        assert len(result["labels"]) == 19
        used = {"size": 224, **IMAGENET, **(card or {}), **settings}
        picture = Image.open(photo)
        resized = [
            functional.resize(functional.pil_to_tensor(picture.crop(box)), [used["size"]] * 2)
            for box in result["crops"]
        ]
        crops = functional.normalize(torch.stack(resized) / 255, used["mean"], used["std"])
        return {key: np.array([label[key] for label in result["labels"]]) for key in result["labels"][0]}, crops

    with torch.no_grad():
        yield run


def test_a_real_classifier_gives_pytorchs_probabilities(classify, tmp_path):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    (tmp_path / "classes.txt").write_text("\ufeff" + "".join(f"class {i} \r\n\r\n" for i in range(1000)))
    ours, crops = classify(torch.jit.script(model), classes="classes.txt", descriptors=True)
    assert np.abs(ours["probabilities"] - model(crops).softmax(1).numpy()).max() < 1e-4
    assert ours["probabilities"].max() > 0.2
    descriptors = model.forward_head(model.forward_features(crops), pre_logits=True)
    assert np.abs(ours["descriptor"] - descriptors.numpy()).max() < 1e-3


def test_crops_are_stretched_to_torchvisions_bytes(classify):
    """The descriptor of this model is its input. One step of a byte is 0.017 in it."""
    model = nn.Sequential(nn.Flatten(), nn.Linear(3 * 37 * 37, 2)).eval()
    ours, crops = classify(torch.jit.script(model), classes=["a", "b"], size=37, descriptors=True)
    assert np.abs(ours["descriptor"] - crops.flatten(1).numpy()).max() < 1e-5


class Greedy(nn.Module):
    """Fails for more than four crops at a time: in LibTorch's allocator, or with oneDNN's words for the same."""

    def __init__(self, in_allocator):
        super().__init__()
        self.in_allocator = in_allocator
        self.linear = nn.Linear(3, 2)

    def forward(self, crops):
        if crops.size(0) > 4:
            if not self.in_allocator:
                raise RuntimeError("could not create a primitive")
            crops = crops + torch.ones(crops.size(0) << 50).sum()
        return self.linear(crops.mean((2, 3)))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize("in_allocator", [True, False])
def test_running_out_of_memory_inside_torchscript_gives_smaller_batches(classify, in_allocator):
    model = Greedy(in_allocator).eval()
    ours, crops = classify(torch.jit.script(model), classes=["a", "b"])
    assert np.abs(ours["probabilities"] - model.linear(crops.mean((2, 3))).softmax(1).numpy()).max() < 1e-5


class Flattening(nn.Module):
    """`view` fails on a channels-last feature map."""

    def __init__(self, batch=-1):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 4, 4, stride=4), nn.BatchNorm2d(4), nn.ReLU(), nn.Dropout())
        self.head = nn.Linear(64, 3)
        self.batch = batch

    def forward(self, crops):
        return self.head(self.features(crops).view(self.batch, 64))


SMALL = {"classes": ["a", "b", "c"], "size": 16}


@pytest.fixture
def small():
    torch.manual_seed(0)
    return Flattening()


def test_a_model_saved_in_training_mode_runs_in_eval_mode(classify, small):
    ours, crops = classify(torch.jit.script(small), **SMALL)
    assert ours["probabilities"] == pytest.approx(small.eval()(crops).softmax(1).numpy(), abs=1e-5)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_trace_of_one_crop_runs_crop_by_crop(classify, small, frozen):
    small.batch = 1
    traced = torch.jit.trace(small.eval(), torch.zeros(1, 3, 16, 16))
    ours, crops = classify(torch.jit.freeze(traced) if frozen else traced, **SMALL)
    small.batch = -1
    assert ours["probabilities"] == pytest.approx(small(crops).softmax(1).numpy(), abs=1e-5)


class MakesATensor(nn.Module):
    def forward(self, crops):
        return crops.mean((2, 3)) + torch.ones(crops.size(0), 3, device="cuda:1")


def test_a_device_that_is_written_into_the_model_is_replaced(classify):
    ours, crops = classify(torch.jit.script(MakesATensor()), **SMALL)
    assert ours["probabilities"] == pytest.approx(crops.mean((2, 3)).softmax(1).numpy(), abs=1e-5)


def test_fp16_stays_close_and_is_float32_on_the_cpu(classify, small, device):
    ours, crops = classify(torch.jit.script(small.eval()), precision="fp16", **SMALL)
    error = np.abs(ours["probabilities"] - small(crops).softmax(1).numpy()).max()
    assert error < 1e-2
    assert (error > 1e-6) == (device != "cpu")


def test_probabilities_are_not_put_through_softmax_again(classify, small):
    model = nn.Sequential(small, nn.Softmax(1)).eval()
    ours, crops = classify(torch.jit.script(model), **SMALL)
    assert ours["probabilities"] == pytest.approx(model(crops).numpy(), abs=1e-5)
    ours, crops = classify(torch.jit.script(model), outputs="logits", **SMALL)
    assert ours["probabilities"] == pytest.approx(model(crops).softmax(1).numpy(), abs=1e-5)


def test_a_model_carries_its_settings_and_the_pipeline_overrides_them(classify, small):
    card = {"classes": ["a", "b", "a"], "size": 16, "mean": [0.1, 0.2, 0.3], "std": [9, 9, 9]}
    ours, crops = classify(torch.jit.script(small.eval()), card, std=[0.5, 0.6, 0.7])
    expected = small(crops).softmax(1).numpy()
    assert ours["probabilities"] == pytest.approx(
        np.stack([expected[:, 0] + expected[:, 2], expected[:, 1]], 1), abs=1e-5
    )
