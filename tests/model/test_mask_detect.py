"""mask_detect against the scripted model's own forward."""

import functools
import io
import json

import numpy as np
import pytest
import torch
from PIL import Image
from pycocotools import mask as coco_mask
from torchvision.models.detection import MaskRCNN, maskrcnn_resnet50_fpn, maskrcnn_resnet50_fpn_v2
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import mobilenet_backbone
from torchvision.ops import MultiScaleRoIAlign
from torchvision.transforms.functional import to_tensor

BELT_CLASSES = ["hdpe", "contamination"]


def forward(model, photo):
    with torch.no_grad():
        _, (found,) = model([to_tensor(Image.open(photo).convert("RGB"))])
    return [
        {
            "category_id": int(label),
            "score": float(score),
            "bbox": [*box[:2].tolist(), *(box[2:] - box[:2]).tolist()],
            "segmentation": coco_mask.encode(np.asfortranarray((mask[0] > 0.5).numpy())),
        }
        for label, score, box, mask in zip(
            found["labels"], found["scores"], found["boxes"], found["masks"], strict=True
        )
    ]


def test_belt_photos_give_torchvisions_objects_and_share(detect, assert_same_objects, data, tmp_path):
    belt = data / "belt-hdpe"
    found = detect(belt / "test", model=belt / "maskrcnn.pt", classes=BELT_CLASSES)
    expected = json.loads((belt / "test.torchvision.json").read_text())
    assert sum(map(len, found.values())) == len(expected) == 29
    for image in json.loads((belt / "test.json").read_text())["images"]:
        assert_same_objects(found[image["file_name"]], [one for one in expected if one["image_id"] == image["id"]])
    shares = json.loads((tmp_path / "out/shares.json").read_text())
    assert round(100 * shares["classes"]["contamination"]["area_share"], 1) == 5.0


SIZES = [(3840, 2160), (1080, 1920), (2160, 3840), (1237, 701), (333, 517), (1000, 1000), (1919, 1079), (97, 61)]


def at_many_sizes(photo, folder):
    folder.mkdir()
    picture = Image.open(photo)
    for width, height in SIZES:
        upright = picture if width >= height else picture.transpose(Image.Transpose.ROTATE_90)
        upright.resize((width, height)).save(folder / f"{width}x{height}.jpg", quality=90)
    return folder


@functools.cache
def expected_of(model_file, photo_bytes):
    return forward(torch.jit.load(model_file), io.BytesIO(photo_bytes))


@pytest.fixture
def assert_agreement(detect, assert_same_objects):
    def check(model_file, photos, least_objects, **settings):
        found = detect(photos, model=model_file, **settings)
        assert sum(map(len, found.values())) >= least_objects
        for name, objects in found.items():
            assert_same_objects(objects, expected_of(model_file, (photos / name).read_bytes()))

    return check


@pytest.mark.parametrize("photo", ["000.jpg", "060.jpg"])
def test_the_belt_model_agrees_at_other_sizes(assert_agreement, data, tmp_path, photo):
    photos = at_many_sizes(data / "belt-hdpe/test" / photo, tmp_path / "photos")
    assert_agreement(data / "belt-hdpe/maskrcnn.pt", photos, len(SIZES), classes=["background", *BELT_CLASSES])


def test_the_demo_model_agrees_at_other_sizes(assert_agreement, example, scenes, tmp_path):
    photos = at_many_sizes(scenes / "synthetic-002.jpg", tmp_path / "photos")
    assert_agreement(example / "models/detector.pt", photos, 4 * len(SIZES))


SMALL = {"num_classes": 3, "rpn_post_nms_top_n_test": 20, "box_detections_per_img": 6}


def resnet_v1():
    model = maskrcnn_resnet50_fpn(weights_backbone=None, min_size=320, max_size=512, **SMALL)
    # Its masks would be all zeros and ones, and between those some pixels lie exactly on the threshold.
    model.roi_heads.mask_predictor.mask_fcn_logits.weight.data /= 100
    return model


def resnet_v2():
    return maskrcnn_resnet50_fpn_v2(min_size=160, max_size=224, **SMALL)


def mobilenet_with_odd_settings():
    pooler = {"featmap_names": ["0", "1", "2"], "sampling_ratio": 0, "canonical_scale": 56}
    return MaskRCNN(
        mobilenet_backbone(backbone_name="mobilenet_v3_small", weights=None, fpn=True, returned_layers=[1, 2, 3]),
        rpn_anchor_generator=AnchorGenerator(((16, 24), (32, 48), (64, 96), (128, 192)), ((0.5, 1.0),) * 4),
        box_roi_pool=MultiScaleRoIAlign(output_size=7, **pooler),
        mask_roi_pool=MultiScaleRoIAlign(output_size=(10, 10), **pooler),
        fixed_size=(200, 136),
        image_mean=[0.5, 0.4, 0.3],
        **SMALL,
    )


@pytest.mark.parametrize("build", [resnet_v1, resnet_v2, mobilenet_with_odd_settings])
def test_stock_architectures_agree(detect, assert_same_objects, scenes, tmp_path, build):
    """Random weights, in a file that is saved in training mode and has never run."""
    torch.manual_seed(0)
    photos = tmp_path / "photos"
    photos.mkdir()
    Image.open(scenes / "synthetic-001.jpg").resize((641, 397)).save(photos / "scene.png")
    model = build()
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():  # real statistics keep random features in range
        model.backbone(model.transform.normalize(to_tensor(Image.open(photos / "scene.png")))[None])
        model.roi_heads.box_predictor.cls_score.weight *= 10
    scripted = torch.jit.script(model)
    scripted.save(tmp_path / "model.pt")

    (found,) = detect(photos, model=tmp_path / "model.pt", classes=["a", "b"]).values()
    assert sum(one["area"] > 100 for one in found) >= 2
    assert_same_objects(found, forward(scripted.eval(), photos / "scene.png"))


def test_limits_override_the_models_and_the_cap_is_reported(detect, example, scenes, tmp_path):
    photo, model = scenes / "synthetic-002.jpg", example / "models/detector.pt"

    def scores_and_capped(**settings):
        (found,) = detect(photo, model=model, **settings).values()
        return [one["score"] for one in found], json.loads((tmp_path / "out/shares.json").read_text())["photos"][
            "capped"
        ]

    scores, capped = scores_and_capped()
    assert capped == []
    assert scores_and_capped(max_objects=3) == (scores[:3], [photo.name])
    assert "detect: more than max_objects (3)" in (tmp_path / "out/job.json").read_text()
    assert scores_and_capped(min_score=scores[-1]) == (scores[:-1], [])


@pytest.mark.parametrize("precision", ["bf16", "fp16"])
def test_short_precisions_stay_close(detect, example, scenes, device, precision):
    photo, model = scenes / "synthetic-002.jpg", example / "models/detector.pt"
    (exact,), (short,) = detect(photo, model=model).values(), detect(photo, model=model, precision=precision).values()
    overlaps = coco_mask.iou(*([one["segmentation"] for one in found] for found in (exact, short)), [0] * len(short))
    assert len(short) == len(exact)
    assert overlaps.max(axis=1).min() > 0.85
    assert (short != exact) == (device != "cpu" or (precision == "bf16" and torch.cpu._is_avx512_bf16_supported()))


def test_size_stands_in_for_the_models_own(detect, assert_same_objects, example, scenes):
    photo, file = scenes / "synthetic-002.jpg", example / "models/detector.pt"
    model = torch.jit.load(file)
    model.transform.min_size, model.transform.max_size = (450,), 450
    (found,) = detect(photo, model=file, size=450).values()
    assert_same_objects(found, forward(model, photo))
