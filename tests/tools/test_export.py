"""python -m velours.export. Each conversion holds Velours against the model's own library."""

import json
import re
import zipfile

import pytest
import timm
import torch
import torchvision
import transformers
from PIL import Image
from support.brief_training import CLASSES, train_queries
from torchvision.transforms.functional import to_tensor

import velours as package
from velours.export import classifiers


@pytest.fixture(scope="module")
def photo(scenes, tmp_path_factory):
    file = tmp_path_factory.mktemp("photo") / "scene.png"
    Image.open(scenes / "synthetic-001.jpg").resize((640, 360)).save(file)
    return file


def card_of(file):
    with zipfile.ZipFile(file) as archive:
        return json.loads(archive.read(next(name for name in archive.namelist() if name.endswith("velours.json"))))


def random_detector(name, photo, labels, weights_backbone=None):
    """Real statistics keep random features in range, and a larger last layer keeps scores apart."""
    torch.manual_seed(0)
    model = torchvision.models.get_model(name, weights_backbone=weights_backbone, num_classes=labels)
    for module in model.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    pixels = model.transform.normalize(to_tensor(Image.open(photo).resize((320, 320))))
    with torch.no_grad():
        features = model.backbone(torch.stack([pixels, pixels.flip(1)]))
        if name.startswith("ssd"):
            model.head(list(features.values()))
        for key, weights in model.named_parameters():
            weights *= 10 if key.endswith("cls_score.weight") else 1
    return model.eval()


@pytest.mark.parametrize(
    ("name", "labels", "size", "step_type", "out"),
    [
        ("maskrcnn_resnet50_fpn", 3, 160, "mask_detect", "model.pt"),
        ("maskrcnn_resnet50_fpn", 3, 160, "mask_detect", "model.rcnn"),
        ("retinanet_resnet50_fpn_v2", 3, 250, "box_detect", "model.pt"),
        ("retinanet_resnet50_fpn", 2, 200, "box_detect", "model.pt"),
        ("ssdlite320_mobilenet_v3_large", 3, 320, "box_detect", "model.pt"),
    ],
)
def test_a_state_dict_becomes_a_detector(tool, velours, pipeline, photo, tmp_path, name, labels, size, step_type, out):
    torch.save({"model": random_detector(name, photo, labels).state_dict(), "epoch": 3}, tmp_path / "weights.pth")
    words = ("--weights", tmp_path / "weights.pth", "--classes", "can", "bottle", "--size", size, "--photo", photo)
    said = tool("export", name, *words, "--out", tmp_path / out)
    assert re.search(f"for a step of type {step_type}. It finds (18|19|20) of the original's 20 surest objects", said)
    checked = package.Pipeline(pipeline(detect={"type": step_type, "model": out}))
    assert checked.outputs["detect.instances"].classes == ("can", "bottle")


def test_an_ssdlite_that_began_from_imagenet_has_another_shape(tool, photo, tmp_path, monkeypatch):
    """Random weights lie where torchvision keeps its download."""
    imagenet = torchvision.models.MobileNet_V3_Large_Weights.IMAGENET1K_V1
    (tmp_path / "hub/checkpoints").mkdir(parents=True)
    torch.save(
        torchvision.models.mobilenet_v3_large().state_dict(),
        tmp_path / "hub/checkpoints" / imagenet.url.rpartition("/")[2],
    )
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    name = "ssdlite320_mobilenet_v3_large"
    torch.save(random_detector(name, photo, 2, imagenet).state_dict(), tmp_path / "weights.pth")
    assert "20 surest objects" in tool(
        "export", name, "--weights", tmp_path / "weights.pth", "--classes=can", "--out", tmp_path / "model.pt"
    )


def test_cocos_weights_are_fetched_by_name(tool, photo, tmp_path, monkeypatch):
    """Random weights lie where torchvision keeps its download."""
    name = "fasterrcnn_mobilenet_v3_large_320_fpn"
    cached = tmp_path / "hub/checkpoints" / torchvision.models.get_model_weights(name).DEFAULT.url.rpartition("/")[2]
    cached.parent.mkdir(parents=True)
    torch.save(random_detector(name, photo, 91).state_dict(), cached)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    assert "box_detect. It finds" in tool("export", name, "--out", tmp_path / "model.pt")
    assert card_of(tmp_path / "model.pt")["classes"][:3] == ["background", "person", "bicycle"]


def test_detr_from_the_hub_finds_the_objects_of_the_transformers_pipeline(
    tool, velours, pipeline, data, gpu_library, tmp_path, monkeypatch
):
    transformers = pytest.importorskip("transformers")
    photo = package.find_photos(data / "coco-50/images")[0]
    said = tool("export", "facebook/detr-resnet-50", "--size=400", "--photo", photo, "--out", tmp_path / "detr.pt")
    assert "It finds 20 of the original's 20" in said

    oracle = transformers.pipeline("object-detection", "facebook/detr-resnet-50", device="cpu")
    oracle.image_processor.size = {"shortest_edge": 400, "longest_edge": 400}
    expected = sorted(oracle(Image.open(photo), threshold=0.5), key=lambda one: -one["score"])
    file = pipeline(
        detect={"type": "box_detect", "model": "detr.pt"}, found={"type": "save_coco", "in": {"instances": "detect"}}
    )
    monkeypatch.setenv("LD_PRELOAD", str(gpu_library))
    velours("run", file, photo, "--out", tmp_path / "job", "--device=cuda")
    found = json.loads((tmp_path / "job/found.json").read_text())
    names = {one["id"]: one["name"] for one in found["categories"]}
    assert [names[one["category_id"]] for one in found["annotations"]] == [one["label"] for one in expected] != []
    assert [one["score"] for one in found["annotations"]] == pytest.approx([one["score"] for one in expected], abs=2e-3)


def test_a_timm_classifier_from_the_hub_carries_its_classes_and_preprocessing(tool, photo, tmp_path):
    assert "Its probabilities are within" in tool(
        "export", "timm/resnet18.a1_in1k", "--photo", photo, "--out", tmp_path / "model.pt"
    )
    card = card_of(tmp_path / "model.pt")
    assert (card["classes"][:2], card["size"], card["std"]) == (["tench", "goldfish"], 224, [0.229, 0.224, 0.225])


@pytest.fixture
def small_classifier(tmp_path):
    torch.manual_seed(0)
    model = timm.create_model("test_vit2", num_classes=3)
    model.head.weight.data *= 50
    torch.save(model.state_dict(), tmp_path / "weights.pth")
    return "timm/test_vit2", "--weights", tmp_path / "weights.pth", "--out", tmp_path / "model.pt"


@pytest.mark.parametrize("words", [["a", "b c", "é"], ["a,b c,é"], ["a,", "b c,", "é"], ["classes.txt"]])
def test_classes_are_read_as_users_give_them(tool, small_classifier, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "classes.txt").write_bytes("\ufeffa \r\n\r\nb c\r\né\r\n".encode())
    tool("export", *small_classifier, "--classes", *words)
    assert card_of(tmp_path / "model.pt")["classes"] == ["a", "b c", "é"]


def test_a_conversion_that_disagrees_leaves_no_file(tool, small_classifier, tmp_path, monkeypatch):
    monkeypatch.setattr(classifiers, "normalize", lambda pixels, *_: pixels)
    assert "off the original's" in tool("export", *small_classifier, "--classes=a,b,c", status=1)
    assert [file.name for file in tmp_path.iterdir()] == ["weights.pth"]


@pytest.mark.parametrize(
    ("words", "status", "expected"),
    [
        ([], 2, "does not name its classes; add --classes"),
        (
            ["--classes=a,b"],
            1,
            "these weights are not for timm/test_vit2 with 2 classes: size mismatch for head.weight",
        ),
        (["--classes=a,b,c", "--weights", __file__], 1, "it holds no plain weights"),
        (["--classes=a,b,c", "--out", __file__], 2, "is there already"),
        (["--classes=missing.txt"], 2, "there is no such file"),
    ],
)
def test_a_mistake_is_one_sentence(tool, small_classifier, words, status, expected):
    (line,) = tool("export", *small_classifier, *words, status=status).splitlines()
    assert expected in line


def test_a_misspelt_model_gets_the_nearest(tool, tmp_path):
    assert "did you mean maskrcnn_resnet50_fpn?" in tool(
        "export", "mask_rcnn_resnet50_fpn", "--out", tmp_path / "model.pt", status=2
    )


def test_a_size_that_the_network_cannot_take_names_its_own(tool, tmp_path):
    torch.save(timm.create_model("vit_tiny_patch16_224", num_classes=2).state_dict(), tmp_path / "weights.pth")
    words = ("--weights", tmp_path / "weights.pth", "--classes=a,b", "--out", tmp_path / "model.pt")
    assert "it was made for 224" in tool("export", "vit_tiny_patch16_224", *words, "--size=160", status=2)


def test_a_torchvision_classifiers_state_dict_is_converted(tool, tmp_path):
    torch.save(torchvision.models.mnasnet0_5(num_classes=2).state_dict(), tmp_path / "weights.pth")
    words = ("--weights", tmp_path / "weights.pth", "--classes=a,b", "--out", tmp_path / "model.pt")
    assert "for a step of type classify" in tool("export", "mnasnet0_5", *words)


def test_mask2former_is_converted_with_its_masks(tool, photo, tmp_path):
    torch.manual_seed(0)
    backbone = transformers.SwinConfig(embed_dim=16, depths=[1] * 4, num_heads=[1] * 4, out_indices=[1, 2, 3, 4])
    widths = dict.fromkeys(
        ["feature_size", "mask_feature_size", "hidden_dim", "encoder_feedforward_dim", "dim_feedforward"], 64
    )
    config = transformers.Mask2FormerConfig(
        backbone_config=backbone,
        **widths,
        encoder_layers=1,
        decoder_layers=2,
        num_queries=20,
        id2label=dict(enumerate(CLASSES)),
    )
    model = transformers.Mask2FormerForUniversalSegmentation(config).eval()
    processor = transformers.Mask2FormerImageProcessor(size={"width": 128, "height": 96})
    image = processor(Image.open(photo), return_tensors="pt")["pixel_values"]

    def answer():
        found = model(image)
        return found.class_queries_logits[0], None, found.masks_queries_logits

    train_queries(answer, list(model.parameters()))
    for part in (model, processor):
        part.save_pretrained(tmp_path / "trained")
    said = tool("export", tmp_path / "trained", "--photo", photo, "--out", tmp_path / "model.pt")
    assert "a step of type mask_detect. It finds 20 of the original's 20 surest objects" in said


def test_onnx_is_neither_read_nor_written(tool, tmp_path):
    (tmp_path / "x.onnx").touch()
    assert "needs no export" in tool("export", tmp_path / "x.onnx", "--out", tmp_path / "x.pt", status=2)
    assert "would be TorchScript" in tool("export", "resnet18", "--out", tmp_path / "y.onnx", status=2)
