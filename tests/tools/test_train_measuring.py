"""A training measures itself, and goes on from an earlier model."""

import hashlib
import json
import re
import shutil
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import timm
import torch
import torchvision  # noqa: F401  the model needs its operators
from PIL import ExifTags, Image
from support.moving_belt import HEIGHT, WIDTH, SyntheticBelt
from support.shapes import SMALL

import velours as package
from velours.train.classifier import Classifier
from velours.train.history import History, checksum_of, read_record
from velours.train.holding_back import hold_back
from velours.train.judging import unbiased_min_score
from velours.train.photos import LabelledPhoto, read_sets
from velours.train.settings import Settings
from velours.train.splitting import split
from velours.train.task import Score

SETTINGS = Settings("small", size=64, batch=2, epochs=1, learning_rate=1e-3, hold_back=0.15, upright=False, seed=0)


@pytest.mark.parametrize("seed", range(5))
def test_whole_stretches_are_held_back_and_leave_each_class_to_learn_from(seed):
    names = [str(number) for number in range(400)]
    objects = [Counter(["common"] + ["rare"] * (90 <= number < 96)) for number in range(400)]
    held = hold_back(names, objects, 0.2, History(), np.random.default_rng(seed))
    stretches = [len(list(run)) for is_held, run in groupby(names, held.__contains__) if is_held]
    assert sum(stretches) == 80 and min(stretches) >= 16
    assert not held.issuperset(names[90:96])

    earlier = History(trained_on=sorted(set(names) - held), held_back=sorted(held))
    more = [f"new {number}" for number in range(50)]
    again = hold_back(names + more, objects + objects[:50], 0.2, earlier, np.random.default_rng(seed))
    assert (again - set(more), len(again & set(more))) == (held, 10)


NAMINGS = {
    "dealt out to folders": lambda number: f"{'train' if number % 3 else 'valid'}/{number if number != 30 else 31}.png",
    "Label Studio": lambda number: f"{hashed(number)[:8]}-frame{number}.png",
    "hashed": lambda number: f"{hashed(number)}.png",
    "hashed, with times in EXIF": lambda number: f"{hashed(number)}.png",
}


def hashed(number):
    return hashlib.sha256(bytes([number])).hexdigest()


def belt_photos(folder, naming="dealt out to folders", step=80):
    """In the order of their paths, and a function that gives the true objects of some of them."""
    shots = SyntheticBelt(frames=26).shoot([step] * 99)
    for number, shot in enumerate(shots):
        file, exif = folder / NAMINGS[naming](number), Image.Exif()
        if "EXIF" in naming:
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{shot.time:%Y:%m:%d %H:%M:%S}"}
        file.parent.mkdir(exist_ok=True)
        Image.fromarray(shot.pixels).save(file, exif=exif, compress_level=1)
        shot.name = file
    by_file = {shot.name: shot for shot in shots}
    photos = [
        LabelledPhoto(file, (WIDTH, HEIGHT), list(shot.instances()), [], checksum_of(file), can_measure=True)
        for file, shot in sorted(by_file.items())
    ]
    return photos, lambda some: {
        number for one in some for number, _, mask in by_file[one.file].objects if mask.area > 20
    }


@pytest.mark.parametrize(("naming", "step"), [*((one, 80) for one in NAMINGS if one != "hashed"), ("Label Studio", 12)])
def test_no_object_is_both_learnt_and_held_back(tmp_path, naming, step):
    photos, objects_in = belt_photos(tmp_path, naming, step)
    parts = split(photos, replace(SETTINGS, hold_back=0.2))
    assert len(parts.held_back) == 20 and len(parts.learn) >= (70 if step == 80 else 15) and not parts.why_unmeasured
    assert objects_in(parts.held_back) and not objects_in(parts.learn) & objects_in(parts.held_back)


def test_photos_in_no_order_measure_nothing(tmp_path):
    assert "neither times nor names" in split(belt_photos(tmp_path, "hashed")[0], SETTINGS).why_unmeasured


def test_what_an_earlier_model_learnt_is_never_held_back(tmp_path, monkeypatch):
    photos, objects_in = belt_photos(tmp_path)
    learnt = [photo for photo in photos if int(photo.file.stem) < 40 and int(photo.file.stem) % 2]
    saved_anew = {f"once {photo.checksum}": photo.file.stem for photo in learnt}
    settings = replace(SETTINGS, hold_back=0.5, start=tmp_path / "earlier.pt")
    monkeypatch.setattr(History, "of", lambda _: History(trained_on=list(saved_anew), names=saved_anew))
    parts = split(photos, settings)
    assert len(parts.held_back) > 20 and not objects_in(learnt) & objects_in(parts.held_back)
    monkeypatch.setattr(History, "of", lambda _: History())
    assert "does not say which photos it learnt" in split(photos, settings).why_unmeasured


def test_picked_photos_are_never_held_back(shapes, tmp_path):
    steps = {"found": {"type": "load_coco", "file": shapes / "labels.json"}}
    package.Job(package.Pipeline(steps), shapes, tmp_path / "job").run()
    package.Review(tmp_path / "job").pick(tmp_path / "picked", 24)
    settings = replace(SETTINGS, hold_back=0.5)
    own, picked = ((folder / "labels.json", folder) for folder in (shapes, tmp_path / "picked"))
    assert not split(read_sets([picked], None, None)[0], settings).held_back
    held_back = split(read_sets([own, picked], None, None)[0], settings).held_back
    assert [photo.file.parent for photo in held_back] == [shapes] * 12


def test_min_score_is_that_of_the_truest_shares_unless_it_finds_less():
    def figures(min_score, recall, share):
        classes = {"metal": {"true_share": 0.1, "measured_share": share}}
        return {"min_score": min_score, "recall": recall, "precision": 0.9, "classes": classes}

    ranking = {"by_min_score": [figures(0.3, 0.9, 0.14), figures(0.5, 0.88, 0.11), figures(0.9, 0.3, 0.1)]}
    assert unbiased_min_score(ranking) == 0.5


def test_a_detector_carries_its_errors_and_goes_on_to_a_new_class(tool, shapes, tmp_path):
    labels = json.loads((shapes / "labels.json").read_text())
    (tmp_path / "red.json").write_text(
        json.dumps(labels | {"annotations": [one for one in labels["annotations"] if one["category_id"] == 7]})
    )
    options = ("--hold-back=0.42", "--upright", "--learning-rate=2e-3", "--device=cpu")
    first, second = tmp_path / "first/model.pt", tmp_path / "second/model.pt"
    said = tool(
        "train", "detector", tmp_path / "red.json", shapes, "--out", first.parent, *SMALL, *options, "--epochs=2"
    )
    assert "Held back: 10." in said and "Epoch 2 of 2, on the photos held back: mask AP" in said
    assert read_record(first, "velours.json")["pictures"]["brightness"] == pytest.approx(110, abs=10)
    package.Job(package.Pipeline(first.parent / "pipeline.yaml"), shapes, tmp_path / "job").run()
    shares = json.loads((tmp_path / "job/shares.json").read_text())
    assert shares["model_errors"]["source"] == "the model's card"
    assert shares["models"]["detect"]["min_score"] == float(re.search(r"scores from ([\d.]+),", said)[1])

    figures = package.evaluate(tmp_path / "job", tmp_path / "red.json")
    assert any("Learnt by the model" in one and one.endswith(": 14 photos.") for one in figures["remarks"])

    steps = {
        "tiles": {"type": "tile", "size": 128},
        "detect": {"type": "mask_detect", "model": first, "in": {"tiles": "tiles"}},
        "glued": {"type": "glue", "in": {"instances": "detect"}},
        "unique": {"type": "priority_nms", "in": {"instances": "glued"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}},
    }
    package.Job(package.Pipeline(steps), shapes / "2.png", tmp_path / "tiled").run()
    assert json.loads((tmp_path / "tiled/shares.json").read_text())["model_check"] == "unchecked"

    more = ("--also", shapes / "labels.json", shapes, "--from", first, "--epochs=1", *options, "--learning-rate=1e-7")
    said = tool("train", "detector", tmp_path / "red.json", shapes, "--out", second.parent, *more)
    assert "24 photos: 12 red, 11 blue." in said and "The earlier model, on the same photos: mask AP" in said
    assert History.of(second) == History.of(first)
    before, after = (torch.jit.load(one).roi_heads.box_predictor.cls_score.weight for one in (first, second))
    assert len(after) == 3 and torch.allclose(after[:2], before, atol=1e-4)

    forgetful = ("train", "detector", tmp_path / "red.json", shapes, "--out", tmp_path / "third", "--from", second)
    assert "have no blue" in tool(*forgetful, status=2)


def test_the_best_epoch_is_kept(tool, crops, tmp_path, monkeypatch):
    seen = []

    def measure(self):
        seen.append(self.model.get_classifier().weight.detach().clone())
        return Score(len(seen) == 2, "")

    monkeypatch.setattr(Classifier, "measure", measure)
    assert "Keeping epoch 2" in tool("train", "classifier", crops, "--out", tmp_path, *SMALL, "--epochs=3")
    kept = torch.jit.load(tmp_path / "model.pt").fc.weight
    assert [torch.equal(kept, one) for one in seen] == [False, True, False]


def test_a_few_examples_are_enough_for_the_default_classifier(tool, data, tmp_path):
    for name in ("cardboard", "glass", "metal"):
        (tmp_path / "few" / name).mkdir(parents=True)
        for file in sorted((data / "trashnet" / name).iterdir())[::6][:20]:
            shutil.copy(file, tmp_path / "few" / name)
    words = ("train", "classifier", tmp_path / "few", "--out", tmp_path / "out", "--upright", "--size=154")
    assert "--epochs is for training a whole network" in tool(*words, "--epochs=3", status=2)
    said = tool(*words, "--hold-back=0.6")
    assert int(re.search(r"through Velours: (\d+) of 36 right", said)[1]) >= 28
    assert "--backbone dinov2-base makes fewer mistakes" in said


def test_the_larger_dinov2_is_a_head_too_and_can_be_followed_by_another_network(tool, crops, tmp_path):
    """Random weights tell red from blue, and spare the download."""
    torch.manual_seed(0)
    torch.save(timm.create_model("vit_base_patch14_dinov2", img_size=70).state_dict(), weights := tmp_path / "base.pth")
    words = ("train", "classifier", crops, "--hold-back=0.5", "--upright", "--size=70")
    said = tool(*words, "--out", tmp_path / "base", "--backbone=dinov2-base", "--weights", weights)
    assert "right (100.0%)" in said and "fewer mistakes" not in said
    model = tmp_path / "base/model.pt"
    assert torch.jit.load(model).head.weight.shape == (2, 8 * 768)
    said = tool(*words, "--out", tmp_path / "next", "--from", model, *SMALL, "--epochs=1")
    assert "The earlier model, on the same crops" in said


def test_dinov2_teaches_a_small_network_from_unlabelled_crops(tool, crops, tmp_path):
    (tmp_path / "unlabelled").mkdir()
    for name in ("red", "blue"):
        (tmp_path / "few" / name).mkdir(parents=True)
        for place, file in enumerate(sorted((crops / name).iterdir())):
            shutil.copy(file, tmp_path / ("unlabelled" if place >= 4 else f"few/{name}"))
    words = ("train", "classifier", tmp_path / "few", "--out", tmp_path / "out", "--hold-back=0.5", "--upright")
    assert "give that too" in tool(*words, "--teacher=dinov2", status=2)
    said = tool(*words, "--unlabelled", tmp_path / "unlabelled", "--teacher=dinov2", *SMALL, "--epochs=12", "--batch=6")
    assert "names 15 more" in said and "4 of 4 right" in said
    assert set(map(checksum_of, (tmp_path / "unlabelled").iterdir())) < set(
        History.of(tmp_path / "out/model.pt").trained_on
    )
