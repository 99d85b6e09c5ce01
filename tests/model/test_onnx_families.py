"""ONNX files as other packages write them, against those packages' own predictions."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
import timm
import torch
import transformers
from PIL import Image
from support.annotations import annotation
from support.brief_training import CLASSES, train_queries
from support.oracles import run_oracle
from torchvision.ops import box_convert, clip_boxes_to_image

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def rf_detr(photo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rf_detr")
    run_oracle(Path(__file__).with_name("rf_detr_oracle.py"), photo, folder)
    return folder


@pytest.mark.parametrize(("name", "step_type"), [("detect", "box_detect"), ("segment", "mask_detect")])
def test_rf_detr(detect, assert_same_objects, photo, rf_detr, tmp_path, name, step_type):
    (found,) = detect(photo, step_type, model=rf_detr / f"{name}.onnx").values()
    assert len(found) >= 3
    assert_same_objects(found, json.loads((rf_detr / f"{name}.json").read_text()))
    assert [one["name"] for one in json.loads((tmp_path / "out/found.json").read_text())["categories"]] == CLASSES


def test_an_older_rf_detr_needs_only_its_classes(detect, mistake, photo, rf_detr, tmp_path):
    model = onnx.load(rf_detr / "segment.onnx")
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "old.onnx")
    assert "it does not name its classes" in mistake("mask_detect", "old.onnx")
    (tmp_path / "old.velours.json").write_text(json.dumps({"classes": CLASSES}))
    assert "RF-DETR's spare one too" in mistake("mask_detect", "old.onnx")
    (tmp_path / "old.velours.json").write_text(json.dumps({"classes": [*CLASSES, "spare"]}))
    assert detect(photo, model="old.onnx") == detect(photo, model=rf_detr / "segment.onnx")


class WithPostprocessor(torch.nn.Module):
    """The inputs and outputs of the exports of RT-DETR's and D-FINE's own repositories."""

    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, images, sizes):
        logits, boxes = self.model(images, return_dict=False)[:2]
        scores, pairs = logits.sigmoid().flatten(1).topk(20)
        corners = box_convert(boxes, "cxcywh", "xyxy") * sizes.repeat(1, 2)[:, None]
        return pairs % len(CLASSES), corners[:, pairs[0] // len(CLASSES)], scores


@pytest.fixture(scope="module", params=["RTDetr", "DFine"])
def real_time_detr(request, photo, tmp_path_factory):
    """Its folder, and the objects that transformers finds."""
    torch.manual_seed(0)
    if request.param == "RTDetr":
        backbone = transformers.RTDetrResNetConfig(
            embedding_size=16, hidden_sizes=[16, 32, 48, 64], depths=[1] * 4, layer_type="basic", out_indices=[2, 3, 4]
        )
    else:
        sides = {"stage_in_channels": [16, 16, 32, 48], "stage_mid_channels": [8] * 4, "stem_channels": [3, 8, 16]}
        widths = {"stage_out_channels": [16, 32, 48, 64], "hidden_sizes": [16, 32, 48, 64], "stage_num_blocks": [1] * 4}
        backbone = transformers.HGNetV2Config(**sides, **widths, out_indices=[2, 3, 4])
    config = getattr(transformers, f"{request.param}Config")(
        backbone_config=backbone,
        encoder_in_channels=[32, 48, 64],
        encoder_hidden_dim=64,
        decoder_in_channels=[64] * 3,
        d_model=64,
        decoder_layers=2,
        num_queries=20,
        num_labels=len(CLASSES),
    )
    model = getattr(transformers, f"{request.param}ForObjectDetection")(config)
    processor = transformers.RTDetrImageProcessor(size={"width": 160, "height": 128})
    image = processor(Image.open(photo), return_tensors="pt")["pixel_values"]
    for layer in model.modules():  # real statistics keep random features in range
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        model.train()(image)
    model.eval()
    # transformers works these out in float64, for which ONNX Runtime has no cosine. The repositories store them.
    embedding = model.model.encoder.aifi[0].position_embedding
    stored = embedding(width=5, height=4, device=image.device, dtype=torch.float32)
    embedding.forward = lambda **_: stored

    def answer():
        found = model(image)
        return found.logits[0], found.pred_boxes[0], None

    train_queries(answer, list(model.model.decoder.parameters()), steps=40)
    folder = tmp_path_factory.mktemp(request.param)
    with torch.no_grad():
        (own,) = processor.post_process_object_detection(model(image), 0.5, [(397, 641)])
        names = {"input_names": ["pixel_values"], "output_names": ["logits", "pred_boxes"]}
        torch.onnx.export(model, (image,), folder / "transformers.onnx", **names, dynamo=False)
        names = {"input_names": ["images", "orig_target_sizes"], "output_names": ["labels", "boxes", "scores"]}
        inputs = (image, torch.tensor([[1, 1]]))
        torch.onnx.export(WithPostprocessor(model).eval(), inputs, folder / "repository.onnx", **names, dynamo=False)
    (folder / "card.json").write_text(
        json.dumps({"classes": CLASSES, "detector": {"resize": "stretch", "antialias": True}})
    )
    return folder, list(map(annotation, own["labels"], own["scores"], clip_boxes_to_image(own["boxes"], (397, 641))))


@pytest.mark.parametrize("export", ["transformers", "repository"])
def test_rt_detr_and_d_fine(detect, assert_same_objects, photo, real_time_detr, export):
    folder, expected = real_time_detr
    assert len(expected) >= 3
    (found,) = detect(photo, "box_detect", model=folder / f"{export}.onnx", card=folder / "card.json").values()
    assert_same_objects(found, expected)


def test_a_timm_classifier_with_real_weights(probabilities_of, mistake, data, tmp_path):
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    torch.onnx.export(model, (torch.zeros(1, 3, 224, 224),), tmp_path / "timm.onnx", dynamo=False)
    assert "give mean and std in the step, in a `card`, or in timm.velours.json" in mistake("classify", "timm.onnx")

    own = timm.data.resolve_model_data_config(model)
    card = {key: own[key] for key in ("mean", "std", "crop_pct", "interpolation")}
    (tmp_path / "timm.velours.json").write_text(json.dumps(card | {"classes": list(map(str, range(1000)))}))
    picture = Image.open(min(data.glob("trashnet/metal/*.jpg")))
    for name, one in {"lying": picture, "upright": picture.crop((100, 0, 351, 384))}.items():
        one.save(tmp_path / f"{name}.png")
        expected = model(timm.data.create_transform(**own)(one)[None]).softmax(1)[0].detach().numpy()
        assert expected.max() > 0.1
        assert np.abs(probabilities_of(tmp_path / f"{name}.png", "timm.onnx") - expected).max() < 1e-3
