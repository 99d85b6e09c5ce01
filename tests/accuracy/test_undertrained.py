"""A Mask R-CNN that has trained for seconds, on a real belt."""

import json
import subprocess
import sys

import pytest
import torch
import torchvision  # noqa: F401  the model needs its operators
from support.moving_belt import lab_belt

import velours as package


def write_runs(folder, shots, data):
    """Links to the photos, and their boxes as outlines."""
    folder.mkdir()
    files = {file.name: file for file in data.glob("belt-moving/*/images/*.jpg")}
    annotations = []
    for shot in shots:
        (folder / shot.name).symlink_to(files[shot.name])
        for _, kind, mask in shot.objects:
            x0, y0, x1, y1 = mask.bounds
            ring = [x0, y0, x1, y0, x1, y1, x0, y1]
            annotations.append({"image_id": shot.name, "category_id": kind, "segmentation": [ring]})
    images = [{"id": shot.name, "file_name": shot.name, "width": 640, "height": 480} for shot in shots]
    categories = [{"id": kind, "name": kind} for kind in sorted({one["category_id"] for one in annotations})]
    labels = folder.with_suffix(".json")
    labels.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return labels


def judge(found, photos, out, **settings):
    steps = {
        "found": found,
        "unique": {"type": "priority_nms", "in": {"instances": "found"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}} | settings,
    }
    package.Job(package.Pipeline(steps), photos, out).run()
    return json.loads((out / "shares.json").read_text())


@pytest.fixture(scope="module")
def belt(data, tmp_path_factory):
    """Runs 1 and 2 train the model, 4 and 5 measure it, and 3 and 6 are the lot."""
    folder, (runs, _) = tmp_path_factory.mktemp("belt"), lab_belt(data)
    for name, numbers, every in (("train", "12", 4), ("measure", "45", 1), ("lot", "36", 1)):
        write_runs(folder / name, [shot for n in numbers for shot in runs[f"labtrash{n}"][::every]], data)
    words = ["detector", "train.json", "train", "--out=model", "--backbone=small", "--size=128", "--epochs=12"]
    subprocess.run([sys.executable, "-m", "velours.train", *words, "--device=cpu"], cwd=folder, check=True)
    detect = {"type": "mask_detect", "model": folder / "model/model.pt", "min_score": 0.3}
    judge(detect, folder / "measure", folder / "measured")
    package.evaluate(folder / "measured", folder / "measure.json")
    return folder, detect


def test_it_passes_no_limit_that_the_labels_fail(belt):
    folder, detect = belt
    labels = {"type": "load_coco", "file": folder / "lot.json"}
    fooled = 0
    for name, share in judge(labels, folder / "lot", folder / "true")["classes"].items():
        limits = {name: {"max": f"{99 * share['area_interval'][0]}%"}}
        assert judge(labels, folder / "lot", folder / "true", limits=limits)["verdict"] == "fail"
        fooled += judge(detect, folder / "lot", folder / "job", limits=limits)["verdict"] == "pass"
        accuracy = folder / "measured/evaluation.json"
        assert judge(detect, folder / "lot", folder / "job", limits=limits, accuracy=accuracy)["verdict"] != "pass"
    assert fooled > 0, "without its accuracy, the model must be wrong enough to pass one"


def test_accuracy_travels_in_the_card_and_stays_with_its_model(belt):
    folder, detect = belt
    accuracy, card = folder / "measured/evaluation.json", {"velours.json": ""}
    model = torch.jit.load(detect["model"], _extra_files=card)
    card = json.loads(card["velours.json"]) | {"accuracy": json.loads(accuracy.read_text())["accuracy"]}
    model.save(folder / "carded.pt", _extra_files={"velours.json": json.dumps(card)})
    carded = detect | {"model": folder / "carded.pt"}

    by_file = judge(detect, folder / "lot", folder / "job", accuracy=accuracy)
    by_card = judge(carded, folder / "lot", folder / "carded")
    assert (by_card["classes"], by_card["model_errors"]["source"]) == (by_file["classes"], "the model's card")
    assert by_card["models"]["found"]["xxh128"] != by_file["models"]["found"]["xxh128"]

    limits = {name: {"max": "100%"} for name in by_file["classes"]}
    assert judge(carded, folder / "lot", folder / "carded", limits=limits)["verdict"] == "pass"
    assert judge(carded, folder / "lot", folder / "carded", limits=limits, accuracy=accuracy)["verdict"] != "pass"
    for other in ({"min_score": 0.9}, {"size": 64}):
        out = folder / str(*other)
        assert "accuracy" in judge(carded | other, folder / "lot", out, limits=limits)["doubts"]
