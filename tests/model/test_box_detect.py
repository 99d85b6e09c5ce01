"""box_detect with Faster R-CNN, and with detectors that follow the tensor contract."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torchvision.models import detection
from torchvision.transforms.functional import normalize, pil_to_tensor, to_tensor
from torchvision.transforms.v2.functional import resize


def test_a_scripted_faster_r_cnn_gives_its_own_boxes(detect, assert_same_objects, mistake, photo, tmp_path):
    torch.manual_seed(0)
    model = detection.fasterrcnn_mobilenet_v3_large_320_fpn(
        weights_backbone=None, num_classes=3, box_detections_per_img=9
    )
    pixels = to_tensor(Image.open(photo))
    for module in model.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # real statistics keep random features in range
        model.backbone(model.transform.normalize(pixels)[None])
        model.roi_heads.box_predictor.cls_score.weight *= 10
        scripted = torch.jit.script(model.eval())
        _, (own,) = scripted([pixels])
    scripted.save(tmp_path / "model.pt")

    (found,) = detect(photo, "box_detect", model="model.pt", classes=["a", "b"]).values()
    assert len(found) == 9
    rows = zip(own["labels"].tolist(), own["scores"].tolist(), own["boxes"].numpy(), strict=True)
    assert_same_objects(
        found,
        [
            {"category_id": label, "score": score, "bbox": [*box[:2], *(box[2:] - box[:2])]}
            for label, score, box in rows
        ],
    )
    for one in found:
        x, y, width, height = one["bbox"]
        assert one["area"] == (round(x + width) - round(x)) * (round(y + height) - round(y))
    assert "give its step the type box_detect" in mistake("mask_detect", "model.pt", classes=["a", "b"])


def test_a_mask_r_cnn_gives_the_same_boxes_without_its_masks(detect, example, photo):
    (boxes,), (masks,) = (
        detect(photo, kind, model=example / "models/detector.pt").values() for kind in ("box_detect", "mask_detect")
    )
    assert [one["bbox"] for one in boxes] == [one["bbox"] for one in masks] != []


class Given(nn.Module):
    """Answers the same to every photo."""

    def __init__(self, boxes, scores, labels):
        super().__init__()
        for name, values in {"boxes": boxes, "scores": scores, "labels": labels}.items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self, image):
        return self.boxes + 0 * image.sum(), self.scores, self.labels


@pytest.fixture
def save(tmp_path):
    def write(model, classes=("a", "b"), extra=None, **detector):
        card = {"classes": classes, **(extra or {}), "detector": {"resize": "stretch", "size": [64, 32]} | detector}
        torch.jit.script(model.eval()).save(tmp_path / "model.pt", _extra_files={"velours.json": json.dumps(card)})
        return tmp_path / "model.pt"

    return write


@pytest.mark.parametrize(
    ("resizing", "expected"),
    [
        ({"resize": "stretch", "size": [64, 32]}, [100, 200, 100, 200]),
        ({"resize": "letterbox", "size": [64, 64]}, [100, 0, 100, 80]),
        ({"resize": "short_side", "size": 20, "max_size": 1000, "stride": 32}, [200, 320, 200, 80]),
    ],
)
def test_boxes_come_back_in_the_photos_pixels_and_cut_to_it(detect, save, tmp_path, resizing, expected):
    Image.new("RGB", (640, 400)).save(tmp_path / "photo.png")
    model = save(
        Given([[10.0, 16, 20, 32]] if resizing["resize"] != "letterbox" else [[10.0, 5, 20, 20]], [0.9], [1]),
        **resizing,
    )
    ((found,),) = detect(tmp_path / "photo.png", "box_detect", model=model).values()
    assert (found["category_id"], found["bbox"]) == (2, expected)


def test_thresholds_nms_and_the_cap_follow_the_card_and_the_step(detect, save, photo, tmp_path):
    model = Given(
        [[0.0, 0, 10, 10], [1, 0, 11, 10], [1, 0, 11, 10], [30, 0, 40, 10]], [0.75, 0.875, 0.625, 0.5], [0, 0, 1, 1]
    )

    def scores(file, **settings):
        return [one["score"] for one in detect(photo, "box_detect", model=file, **settings)[photo.name]]

    assert scores(save(model)) == [0.875, 0.75, 0.625], "a score must be above the threshold"
    assert scores(save(model, nms_iou=0.5, min_score=0.1)) == [0.875, 0.625, 0.5]
    assert scores(save(model, nms_iou=0.9), iou=0.5) == [0.875, 0.625]
    assert scores(save(model, classes=["background", "b"]), max_objects=1) == [0.875]
    assert "more than max_objects (1)" in (tmp_path / "out/job.json").read_text()


class Brightness(nn.Module):
    """Its scores tell the values of some pixels."""

    def forward(self, image):
        values = image[0, :, 3::11, 5::17].flatten()
        corners = torch.arange(values.numel(), dtype=image.dtype, device=image.device)[:, None] / 4
        return corners * torch.tensor([1, 0, 1, 0]) + torch.tensor([0, 0, 1, 1]), values.sigmoid(), values.long() * 0


@pytest.mark.parametrize("antialias", [False, True])
def test_the_input_is_resized_and_normalised_as_documented(detect, save, photo, antialias):
    colours = {"mean": [0.4, 0.5, 0.6], "std": [0.2, 0.3, 0.4]}
    (found,) = detect(
        photo, "box_detect", model=save(Brightness(), extra=colours, antialias=antialias), min_score=0
    ).values()
    pixels = pil_to_tensor(Image.open(photo))
    small = resize(pixels if antialias else pixels.float(), [32, 64], antialias=antialias)
    _, expected, _ = Brightness()(normalize(small / 255, **colours)[None])
    assert np.allclose([one["score"] for one in sorted(found, key=lambda one: one["bbox"])], expected, atol=1e-4)


class Halving(Given):
    def forward(self, image):
        small = nn.functional.interpolate(nn.functional.max_pool2d(image, 16), scale_factor=16.0)
        return self.boxes + 0 * (image + small).sum(), self.scores, self.labels


BOX = [[0.0, 0, 5, 5]]


def test_a_size_that_the_network_cannot_take_is_a_mistake_that_names_the_nearest(mistake, save):
    model = Halving(BOX, [0.9], [0])
    assert mistake("box_detect", save(model), size=100).endswith("so the nearest is 64")
    assert mistake("box_detect", save(model, stride=16), size=100).endswith("only multiples of 16; the nearest is 96")
    unpadded = save(model, resize="short_side", size=64, max_size=128)
    assert 'set "stride" in its velours.json to 16' in mistake("box_detect", unpadded)


@pytest.mark.parametrize(
    ("model", "card", "expected"),
    [
        (Given([BOX] * 2, [[0.9]] * 2, [[0]] * 2), {}, "the shapes [2, 1, 4], [2, 1], [2, 1], not boxes [N, 4]"),
        (Given(BOX, [3.5], [0]), {}, "scores are probabilities"),
        (Given(BOX, [0.9], [2]), {}, "it gave the label 2, but its 2 classes count from 0"),
        (Given(BOX, [float("nan")], [0]), {}, "not finite"),
        (Given(BOX, [0.9], [0]), {"classes": []}, "it does not name its classes"),
        (Given(BOX, [0.9], [0]), {"nms": 0.5}, 'unknown key "nms"'),
        (Given(BOX, [0.9], [0]), {"size": 64}, '"size" in its velours.json must be [width, height]'),
    ],
)
def test_a_broken_contract_is_a_mistake(mistake, save, model, card, expected):
    assert expected in mistake("box_detect", save(model, **card))


def test_what_only_an_r_cnn_can_do_is_refused(mistake, save):
    model = save(Given(BOX, [0.9], [0]))
    assert "give its step the type box_detect" in mistake("mask_detect", model)
    assert mistake("box_detect", model, precision="fp16").endswith("use bf16, int8 or fp32")
    assert "it is a detector, not a classifier" in mistake("classify", model)


def test_a_network_that_has_no_room_for_another_object_is_reported(detect, save, photo, tmp_path):
    detect(photo, "box_detect", model=save(Given(BOX, [0.9], [0]), max_objects=1))
    assert json.loads((tmp_path / "out/shares.json").read_text())["photos"]["capped"] == [photo.name]
