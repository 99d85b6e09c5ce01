"""The example pipeline on synthetic scenes that its models never saw."""

import json
import re
import subprocess
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO


@pytest.fixture(scope="module")
def job(velours, example, scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    assert velours("run", example / "pipeline.yaml", scenes, "--out", folder).stderr == ""
    return folder


def test_each_object_counts_once_and_every_share_is_within_a_point_of_the_truth(job, scenes):
    truth = COCO(scenes / "truth.json")
    names = ["paper", "cardboard", "kraft", "metal", "plastic"]
    last = truth.imgs[len(truth.imgs)]
    belt, objects = np.zeros((last["height"], last["belt_x"] + last["width"]), np.uint8), {}
    for annotation in truth.anns.values():
        image, name = truth.imgs[annotation["image_id"]], truth.cats[annotation["category_id"]]["name"]
        if name != "environment":
            belt[:, image["belt_x"] : image["belt_x"] + image["width"]][truth.annToMask(annotation) > 0] = names.index(
                name
            )
            objects[annotation["track_id"]] = name

    expected = dict(zip(names, np.bincount(belt[::4, ::4].ravel()) / belt[::4, ::4].size, strict=True))
    assert min(expected.values()) > 0.01, "a class that went unseen would pass"
    measured = json.loads((job / "shares.json").read_text())["classes"]
    assert {name: share["area_share"] for name, share in measured.items()} == pytest.approx(expected, abs=0.01)
    counts = {name: share["count"] for name, share in measured.items() if name != "paper"}
    assert counts == pytest.approx(Counter(objects.values()), abs=1), "the detector may split an object"


def test_the_saved_instances_are_disjoint_and_heard_both_classifiers(job):
    found = COCO(job / "instances.json")
    for annotations in found.imgToAnns.values():
        union = coco_mask.merge([found.annToRLE(annotation) for annotation in annotations])
        assert coco_mask.area(union) == sum(annotation["area"] for annotation in annotations)
    heard = {tuple(opinion["step"] for opinion in annotation["opinions"]) for annotation in found.anns.values()}
    assert heard == {("detect", "material", "paper_or_reject"), ("detect",)}


def test_crops_are_sorted_into_a_folder_for_each_class(job):
    classes = json.loads((job / "shares.json").read_text())["classes"]
    crops = list(job.glob("sorted/*/*"))
    assert Counter(crop.parent.name for crop in crops) == +Counter({name: classes[name]["count"] for name in classes})
    assert all(Image.open(crop).format == "JPEG" for crop in crops)


def test_the_demo_runs_every_step_of_the_reference_job(job):
    ran = json.loads((job / "job.json").read_text())["steps"]
    reference = [
        "detect",
        "rejects",
        "material",
        "merged",
        "unique",
        "cutouts",
        "sorted",
        "shares",
        "tree",
        "mail",
        "periods",
    ]
    assert set(reference) <= set(ran)
    assert [one["photos"]["done"] for one in json.loads((job / "periods.json").read_text())["slices"]] == [2, 2, 2]
    assert json.loads((job / "tree.json").read_text())["branches"][0]["name"] == "unwanted"
    assert "Subject: FAIL: Paper belt (synthetic scenes)" in (job / "mail.eml").read_text()


def test_the_scenes_are_no_deinking_grade(velours, example, scenes, tmp_path):
    velours("run", example / "deinking.yaml", scenes, "--out", tmp_path)
    limits = json.loads((tmp_path / "shares.json").read_text())["limits"]
    assert {name: (limit["max"], limit["by"], limit["verdict"]) for name, limit in limits.items()} == {
        "non_paper": (0.005, "mass", "fail"),
        "unwanted": (0.025, "mass", "fail"),
    }


def test_the_cpp_example_adds_its_own_step(example, scenes):
    command = ["custom_step", example / "models/detector.pt", scenes / "synthetic-002.jpg"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    whole, found = map(int, re.search(r"(\d+) of (\d+) objects", output).groups())
    assert 0 < whole < found
    assert "environment 0.00%" in output, "machine parts show only at the edge"


def test_the_demo_command_runs_a_copy_of_the_example_and_goes_on_in_it(velours, tmp_path):
    assert "velours serve velours-demo/job" in velours("demo", cwd=tmp_path).stdout
    folder = tmp_path / "velours-demo"
    assert not any(file.is_symlink() for file in folder.rglob("*"))
    assert json.loads((folder / "job/shares.json").read_text())["verdict"] == "fail"
    velours("evaluate", folder / "job", folder / "photos/truth.json")
    assert json.loads((folder / "job/evaluation.json").read_text())["mask"]["ap"] > 0.8
    assert "(6 in earlier runs)" in velours("demo", folder).stdout
    assert "earlier runs" not in velours("demo", folder, "--restart").stdout


@pytest.mark.parametrize("name", ["pipeline.yaml", "notes.txt"])
def test_the_demo_command_leaves_a_users_folder_alone(velours, name, tmp_path):
    (tmp_path / name).write_text("steps: {}")
    assert "name a new folder" in velours("demo", tmp_path, status=1).stderr
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [(name, "steps: {}")]


def test_the_models_are_small(example):
    assert sum(file.stat().st_size for file in (example / "models").iterdir()) <= 15_000_000
