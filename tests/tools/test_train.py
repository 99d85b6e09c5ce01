"""python -m velours.train, for seconds, on synthetic shapes."""

import csv
import json
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import timm
import torch
from PIL import Image, ImageDraw
from support.shapes import SMALL
from torchvision.ops import roi_align

import velours as package
from velours.train.fitting import Training
from velours.train.views import View


@pytest.fixture
def detector(shapes, tmp_path):
    return "train", "detector", shapes / "labels.json", shapes, "--out", tmp_path / "out", *SMALL


def weights_in(folder):
    return torch.cat([one.flatten().float() for one in torch.jit.load(folder / "model.pt").state_dict().values()])


def test_a_detector_learns_photos_of_mixed_sizes_and_its_pipeline_runs(tool, detector, velours, shapes, tmp_path):
    said = tool(*detector, "--epochs=14", "--learning-rate=2e-3", "--upright")
    assert "24 photos: 12 red, 11 blue." in said
    assert "they have no objects: the classes shapes" in said
    assert sorted(file.name for file in (tmp_path / "out").glob("[!.]*")) == ["model.pt", "pipeline.yaml"]
    velours("run", tmp_path / "out/pipeline.yaml", shapes, "--out", tmp_path / "job")
    figures = package.evaluate(tmp_path / "job", shapes / "labels.json")
    assert figures["mask"]["ap50"] > 0.8
    assert figures["mask"]["ap"] > 0.4


def test_a_detector_for_tiles_comes_with_tile_and_glue(tool, detector, shapes, tmp_path):
    tool(*detector, "--epochs=1", "--tile=200")
    results = package.Session(package.Pipeline(tmp_path / "out/pipeline.yaml")).process(shapes / "3.png")
    assert results["tiles"].rects[0] == (0, 0, 200, 180)
    assert "glued" in results


def test_a_classifier_learns_what_sort_by_class_wrote(tool, crops, tmp_path):
    said = tool("train", "classifier", crops, "--out", tmp_path, *SMALL, "--epochs=12", "--batch=6")
    assert "Held back, through Velours: 4 of 4 right" in said
    rows = list(csv.DictReader((tmp_path / "held_back.csv").open()))
    assert [row["answer"] for row in rows] == ["blue", "blue", "red", "red"]


def test_a_stopped_training_goes_on_to_the_weights_of_an_unbroken_one(tool, detector, tmp_path, monkeypatch):
    tool(*detector, "--epochs=1", "--out", tmp_path / "unbroken")
    step = Training._step

    def interrupted(self, number, *rest):
        if number == 5:
            signal.raise_signal(signal.SIGINT)
        return step(self, number, *rest)

    monkeypatch.setattr(Training, "_step", interrupted)
    assert "step 5 of 12; the same command without --restart" in tool(*detector, "--epochs=1", "--restart", status=130)
    assert "differs in --epochs" in tool(*detector, "--epochs=2", status=2)
    assert "Going on from step 5 of 12" in tool(*detector, "--epochs=1")
    assert torch.equal(weights_in(tmp_path / "out"), weights_in(tmp_path / "unbroken"))
    assert "is there already" in tool(*detector, "--epochs=1", status=2)


def test_gradients_add_up_to_those_of_the_whole_batch_when_memory_runs_out(tool, crops, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # bf16 would round each pass differently
    torch.manual_seed(0)
    torch.save(timm.create_model("test_resnet", zero_init_last=False).state_dict(), tmp_path / "backbone.pth")
    words = (
        "train",
        "classifier",
        crops,
        *SMALL,
        "--backbone=test_resnet",
        "--weights",
        tmp_path / "backbone.pth",
        "--epochs=1",
        "--batch=8",
    )
    tool(*words, "--out", tmp_path / "whole")
    tool(*words, "--out", tmp_path / "untrained", "--learning-rate=1e-7")
    cross_entropy = torch.nn.functional.cross_entropy

    def short_of_memory(logits, *rest, **options):
        if len(logits) > 4:
            raise torch.OutOfMemoryError
        return cross_entropy(logits, *rest, **options)

    monkeypatch.setattr("velours.train.classifier.cross_entropy", short_of_memory)
    assert "going on with 4 at a time" in tool(*words, "--out", tmp_path / "pieces")
    whole, pieces, untrained = (weights_in(tmp_path / name) for name in ("whole", "pieces", "untrained"))
    assert (whole - pieces).norm() < 0.01 * (whole - untrained).norm()


def test_the_budget_holds_and_the_size_is_never_lowered(crops, tmp_path):
    def train(memory, status=0):
        words = [
            "classifier",
            crops,
            "--out",
            tmp_path,
            *SMALL,
            "--size=1024",
            "--batch=10",
            "--epochs=1",
            "--hold-back=0",
        ]
        result = subprocess.run(
            [sys.executable, "-m", "velours.train", *words, f"--memory={memory}MB"],
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    refusal = train(100, status=1)
    needed = int(re.search(r"one crop at --size 1024 needs about (\d+) MB", refusal)[1])
    budget = needed + 350
    said = train(budget)
    assert int(re.search(r"a batch of 10 at once (\d+) MB", said)[1]) > budget
    assert "gradients add up over" in said
    assert needed < int(re.search(r"with at most (\d+) MB", said)[1]) <= budget
    card = {"velours.json": ""}
    torch.jit.load(tmp_path / "model.pt", _extra_files=card)
    assert json.loads(card["velours.json"])["size"] == 1024


@pytest.mark.parametrize("seed", range(8))
def test_a_views_box_and_mask_lie_on_the_object(seed):
    bitmap = Image.new("L", (600, 400))
    ImageDraw.Draw(bitmap).polygon([250, 140, 370, 160, 300, 260], 255)
    view = View.at_random((600, 400), (600, 400), (150, 100), False, np.random.default_rng(seed))
    box, cover = view.of_mask(package.Mask.from_array(np.asarray(bitmap)))
    fine = View((1500, 1000), view.to_photo @ np.diag([0.1, 0.1, 1]))
    shown = np.asarray(fine.of_pixels(np.asarray(bitmap.convert("RGB"))))[..., 0] > 200
    assert box == pytest.approx(np.divide(Image.fromarray(shown).getbbox(), 10), abs=0.6)

    # As torchvision makes a mask head's target, and as it pastes the answer.
    grid = roi_align(cover[None, None] / 255, [torch.tensor([box])], 28)[0, 0]
    pasted = package.Mask.paste((1500, 1000), grid, np.multiply(box, 10)).to_array()
    assert np.argwhere(pasted).mean(axis=0) == pytest.approx(np.argwhere(shown).mean(axis=0), abs=1.5)


def test_mistakes_in_the_data_stop_it_before_the_first_step(tool, detector, shapes, crops, tmp_path):
    (tmp_path / "some").mkdir()
    (tmp_path / "some/2.png").write_bytes((shapes / "2.png").read_bytes())
    some = ("train", "detector", shapes / "labels.json", tmp_path / "some", "--out", tmp_path / "out", *SMALL)
    assert re.search("lacks 23 of the photos in .*, such as '1.png'", tool(*some, status=2))
    (tmp_path / "some/3.png").write_bytes(b"")
    assert "3.png: " in tool(*some, status=1)
    assert "needs a sub-folder of photos for each class, and has 0" in tool(
        "train", "classifier", crops / "red", "--out", tmp_path / "out", status=2
    )
    assert "did you mean resnet18?" in tool(*detector, "--backbone=resnet-18", status=2)
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "other.pth")
    assert "these weights are not for resnet18" in tool(
        *detector, "--backbone=resnet18", "--weights", tmp_path / "other.pth", status=1
    )
    assert not (tmp_path / "out").exists()


def test_a_heap_is_not_taken_for_one_object_unasked(tool, shapes, tmp_path):
    labels = json.loads((shapes / "labels.json").read_text())
    labels["annotations"][0]["iscrowd"] = 1
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    said = tool("train", "detector", tmp_path / "labels.json", shapes, "--out", tmp_path, *SMALL, status=2)
    assert "add --crowds ignore or --crowds objects" in said


@pytest.mark.parametrize(
    ("kind", "backbone", "size"), [("classifier", "test_vit", 160), ("detector", "test_convnext", 64)]
)
def test_other_backbones_train_from_a_checkpoint(tool, shapes, crops, tmp_path, kind, backbone, size):
    weights = {f"module.{name}": one for name, one in timm.create_model(backbone).state_dict().items()}
    torch.save({"epoch": 3, "model_state_dict": weights}, tmp_path / "checkpoint.pt")
    photos = [crops] if kind == "classifier" else [shapes / "labels.json", shapes]
    options = (f"--backbone={backbone}", f"--size={size}", "--epochs=1", "--batch=12", "--restart")
    assert "Wrote" in tool("train", kind, *photos, "--out", tmp_path, "--weights", tmp_path / "checkpoint.pt", *options)
    assert (tmp_path / "checkpoint.pt").exists()


def test_a_detector_trains_on_one_part_of_a_yolo_set_of_12_bit_photos(tool, tmp_path):
    for part in ("train", "valid"):
        for folder in ("images", "labels"):
            (tmp_path / part / folder).mkdir(parents=True)
        Image.fromarray(np.full((64, 64), 3000, np.uint16)).save(tmp_path / part / "images/a.png")
        (tmp_path / part / "labels/a.txt").write_text(f"{int(part == 'valid')} 0.1 0.1 0.9 0.2 0.5 0.9")
    (tmp_path / "data.yaml").write_text("train: ../train/images\nval: ../valid/images\nnames: [can, lid]")
    command = ("train", "detector", tmp_path / "data.yaml", tmp_path / "train", "--out", tmp_path / "out", *SMALL)
    assert "--bit-depth" in tool(*command, status=1)
    said = tool(*command, "--epochs=1", "--bit-depth=12")
    assert "1 photos: 1 can." in said and "1 of the labelled photos" in said
    package.Session(package.Pipeline(tmp_path / "out/pipeline.yaml")).process(tmp_path / "valid/images/a.png")


def test_a_detector_as_onnx_networks_finds_the_same_objects(tool, detector, shapes, tmp_path):
    tool(*detector, "--epochs=4", "--onnx")
    assert "model: model.rcnn" in (tmp_path / "out/pipeline.yaml").read_text()
    steps = {
        kind: {"type": "mask_detect", "model": tmp_path / f"out/model.{kind}", "min_score": 0.1}
        for kind in ("pt", "rcnn")
    }
    session = package.Session(package.Pipeline(steps))
    for results in (session.process(shapes / f"{number}.png") for number in (2, 3, 4)):
        assert len(results["pt"]) > 0
        for theirs, ours in zip(results["pt"], results["rcnn"], strict=True):
            assert (ours.class_name, ours.score) == (theirs.class_name, pytest.approx(theirs.score, abs=1e-3))
            assert ours.box == pytest.approx(theirs.box, abs=0.05)
            assert ours.mask == theirs.mask or ours.mask.iou(theirs.mask) > 0.995
