"""`velours tune`, and the pipelines that it writes. No test depends on which trial was the fastest."""

import json
import logging
import shutil

import numpy as np
import pytest
import torch
import yaml
from PIL import Image
from pycocotools import mask as coco_mask

import velours as package

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="int8 needs AVX2"
)


@pytest.fixture(scope="module")
def photos(scenes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    for file in scenes.glob("*.jpg"):
        Image.open(file).reduce(4).save(folder / file.name, quality=95)
    return folder


@pytest.fixture(scope="module")
def tuned(velours, example, photos, tmp_path_factory):
    """The demo in int8, written into another folder, and what the command printed."""
    folder = tmp_path_factory.mktemp("plant")
    shutil.copytree(example / "models", folder / "models")
    shutil.copy(example / "pipeline.yaml", folder)
    words = "tune", "pipeline.yaml", photos, "--out", "fast/tuned.yaml", "--precision", "INT8"
    return folder / "fast/tuned.yaml", velours(*words, "--set", "report.title=Lot #1: null", cwd=folder)


@pytest.fixture
def detector(example):
    return {"type": "mask_detect", "model": example / "models/detector.pt"}


def shares_in(job):
    return {
        name: one["model_area_share"] for name, one in json.loads((job / "shares.json").read_text())["classes"].items()
    }


def test_the_tuned_demo_gives_the_demos_shares_wherever_its_folder_goes(velours, example, photos, tuned, tmp_path):
    file, printed = tuned
    assert "Gain:" in printed.stdout
    assert "in 3 photos, after calibrating on 3 others" in printed.stdout
    moved = shutil.copytree(file.parents[1], tmp_path / "moved")
    velours("run", moved / "fast/tuned.yaml", photos, "--out", tmp_path / "int8")
    velours("run", example / "pipeline.yaml", photos, "--out", tmp_path / "fp32")
    assert shares_in(tmp_path / "int8") != shares_in(tmp_path / "fp32")
    assert shares_in(tmp_path / "int8") == pytest.approx(shares_in(tmp_path / "fp32"), abs=0.005)


def test_only_the_models_settings_change_and_nothing_else_is_written(example, tuned):
    file, _ = tuned
    models = ["detect", "material", "paper_or_reject"]
    assert sorted(one.name for one in file.parent.iterdir()) == [*(f"tuned.{name}.json" for name in models), file.name]
    expected = yaml.safe_load((example / "pipeline.yaml").read_text())["steps"]
    found = yaml.safe_load(file.read_text())["steps"]
    found["detect"].pop("proposals", None)
    expected["report"]["title"] = "Lot #1: null"
    for name in models:
        model = f"../{expected[name]['model']}"
        expected[name] |= {"model": model, "precision": "int8", "calibration": f"tuned.{name}.json"}
    assert found == expected


def test_the_agreement_is_that_of_the_photos_that_were_not_calibrated_on(detector, photos, tmp_path):
    pipeline, seen = package.Pipeline({"detect": detector}), []
    figures = package.tune(pipeline, photos, tmp_path / "tuned.yaml", precision="int8", on_progress=seen.append)
    assert [one.worked for one in seen[:8]] == [0, 1, 2, 3] * 2

    sessions = [package.Session(one, device="cpu") for one in (pipeline, package.Pipeline(tmp_path / "tuned.yaml"))]
    ious, counts, areas = [], np.zeros(2), np.zeros((2, 5))
    for file in sorted(photos.iterdir())[1::2]:
        exact, fast = both = [session.process(file)["detect"] for session in sessions]
        masks = [[coco_mask.encode(np.asfortranarray(one.mask.to_array(), np.uint8)) for one in side] for side in both]
        overlaps = coco_mask.iou(*masks, [0] * len(fast)) * (exact.class_ids[:, None] == fast.class_ids)
        ious += [one for one in overlaps.max(1) if one > 0.5]
        counts += len(exact), len(fast)
        areas += [np.bincount(side.class_ids, coco_mask.area(own), 5) for side, own in zip(both, masks, strict=True)]
    shift = np.abs(np.subtract(*(areas / areas.sum(1, keepdims=True)))).max()
    assert figures["judged_objects"] == counts[0]
    assert not figures["agreement"].pop("eases_a_limit")
    assert figures["agreement"] == pytest.approx(
        {
            "objects": 2 * len(ious) / counts.sum(),
            "mask_iou": np.mean(ious),
            "labels": 1,
            "probability_shift": 0,
            "share_shift": shift,
        }
    )


def test_what_does_not_agree_is_taken_only_when_asked_for(velours, pipeline, detector, photos, tmp_path):
    words = "tune", pipeline(detect=detector), photos, "--tolerance", "0", "--out", tmp_path / "tuned.yaml"
    assert "too far" in velours(*words).stderr
    assert "precision" not in (tmp_path / "tuned.yaml").read_text()
    assert "outside the tolerance" in velours(*words, "--precision", "int8").stdout
    assert "precision: int8" in (tmp_path / "tuned.yaml").read_text()
    velours(*words, "--precision", "bf16")
    assert "precision: bf16" in (tmp_path / "tuned.yaml").read_text()


def test_tuning_sends_no_mail_and_passes_over_a_broken_photo(example, photos, server, tmp_path, caplog):
    shutil.copytree(photos, tmp_path / "photos")
    (tmp_path / "photos/synthetic-001.jpg").write_text("not a photo")
    settings = {f"mail.{key}": server.step[key] for key in ("server", "user", "ca_file")} | {"mail.dry_run": False}
    with server.running(), caplog.at_level(logging.WARNING, "velours"):
        pipeline = package.Pipeline(example / "pipeline.yaml", settings=settings)
        figures = package.tune(pipeline, tmp_path / "photos", tmp_path / "tuned.yaml", precision="int8", tolerance=1)
    assert server.inbox == []
    assert (figures["calibration_photos"], figures["judged_photos"]) == (2, 3)
    assert "synthetic-001.jpg is left out" in caplog.text


def test_an_interrupted_tuning_writes_nothing(detector, photos, tmp_path):
    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        package.tune(package.Pipeline({"detect": detector}), photos, tmp_path / "tuned.yaml", on_progress=interrupt)
    assert list(tmp_path.iterdir()) == []


def test_what_cannot_be_tuned_is_refused_with_the_reason(velours, pipeline, detector, photos, tmp_path):
    def refusal(file, photos, out=tmp_path / "tuned.yaml"):
        return velours("tune", file, photos, "--out", out, status=1).stderr

    assert "nothing to tune" in refusal(pipeline(whole={"type": "whole_photo"}), photos)
    assert "shows 0 objects" in refusal(pipeline(detect=detector | {"min_score": 1}), photos)
    file = pipeline(detect=detector)
    assert "at least 2 photos" in refusal(file, photos / "synthetic-001.jpg")
    assert "is an input" in refusal(file, photos, file)
    assert "is a folder" in refusal(file, photos, tmp_path)
    assert "cannot write it" in refusal(file, photos, file / "tuned.yaml")
    assert "is not from `velours tune`" in refusal(file, photos, photos / "synthetic-001.jpg")
    assert list(tmp_path.iterdir()) == [file]
    (tmp_path / "tuned.detect.json").write_text("{}")
    assert "tuned.detect.json exists" in refusal(file, photos)


def test_a_tuned_pipeline_can_be_tuned_again_for_new_weights(velours, example, photos, tuned, tmp_path):
    stale = f"material.calibration={tuned[0].with_suffix('.paper_or_reject.json')}"
    velours("tune", tuned[0], photos, "--out", tmp_path / "again.yaml", "--precision", "int8", "--set", stale)
    velours("check", tmp_path / "again.yaml")


def test_a_format_that_makes_a_limit_easier_to_pass_does_not_agree(detector, photos, tmp_path, caplog):
    def with_limits(limits):
        unique = {"type": "priority_nms", "in": {"instances": "detect"}}
        shares = {"type": "composition", "in": {"instances": "unique"}, "limits": limits}
        return package.Pipeline({"detect": detector, "unique": unique, "shares": shares})

    def tune(limits):
        return package.tune(with_limits(limits), photos, tmp_path / "tuned.yaml", precision="int8", tolerance=1)

    assert tune(None)["agrees"]
    for name, pipeline in {"fp32": with_limits(None), "int8": package.Pipeline(tmp_path / "tuned.yaml")}.items():
        package.Job(pipeline, sorted(photos.iterdir())[1::2], tmp_path / name, device="cpu").run()
    exact, short = shares_in(tmp_path / "fp32"), shares_in(tmp_path / "int8")
    fall, name = max((exact[name] - short[name], name) for name in exact)
    assert tune({name: {"max": f"{2000 * fall:.6f}%"}})["agrees"]
    assert f"fewer than 10 objects of {name}" in caplog.text
    with caplog.at_level(logging.INFO, "velours"):
        tune({name: {"max": f"{500 * fall:.6f}%"}})
    assert "a limit is easier to pass: too far" in caplog.text


def test_a_calibration_serves_only_its_own_model(velours, tuned, tmp_path):
    file, _ = tuned

    def mistake(setting):
        return velours("check", file, "--set", setting, status=2).stderr

    def changed(old, new):
        (tmp_path / "changed.json").write_text(file.with_suffix(".detect.json").read_text().replace(old, new, 1))
        return mistake(f"detect.calibration={tmp_path / 'changed.json'}")

    assert "not those that the calibration" in mistake(f"material.calibration={file.with_suffix('.detect.json')}")
    assert "not those that the calibration" in mistake(f"detect.calibration={file.with_suffix('.material.json')}")
    twin = file.with_suffix(".paper_or_reject.json")  # the same layers, with other weights
    assert "not those that the calibration" in mistake(f"material.calibration={twin}")
    assert "`velours tune --precision int8` writes one" in mistake("detect.calibration=null")
    assert "not a calibration" in changed('"layers"', '"slayers"')
    assert "of version 2" in changed('"calibration": 1', '"calibration": 2')
    assert "has the range" in changed('"input":[-', '"input":[')
    velours("check", file, "--set", "detect.precision=fp32")


def test_an_int8_pipeline_leaves_a_gpu_alone(velours, tuned, photos, device, tmp_path):
    velours("run", tuned[0], photos / "synthetic-001.jpg", "--out", tmp_path)
    assert json.loads((tmp_path / "job.json").read_text())["device"] == "cpu"
    if device != "cpu":
        refused = velours("run", tuned[0], photos, "--out", tmp_path, "--device", device, status=1)
        assert "int8 runs on the CPU alone" in refused.stderr


def test_few_proposals_at_a_time_lose_no_object_of_a_busy_photo(detector, photos):
    frames = [np.array(Image.open(file)) for file in sorted(photos.iterdir())]
    busy = np.vstack([np.hstack(frames[row::2]) for row in range(2)])
    settings = detector | {"size": 1152, "max_objects": 200}

    def search(frame=busy, **more):
        session = package.Session(package.Pipeline({"detect": settings | more}), device="cpu")
        with torch.profiler.profile(record_shapes=True) as profile:
            found = session.process(frame)["detect"]
        return len(found), sum(one.input_shapes[0][0] for one in profile.events() if one.name == "aten::softmax")

    (objects, offered), (found, taken) = search(), search(proposals=64)
    assert found == objects > 32
    assert 64 < taken <= offered
    assert search(frames[0], size=384, proposals=64)[1] < search(frames[0], size=384)[1]


def test_a_plan_says_when_tuning_may_pay(velours, pipeline, detector, tuned, photos):
    photo = photos / "synthetic-001.jpg"
    assert "velours tune" in velours("plan", pipeline(detect=detector), photo, "--device", "cpu").stdout
    assert not package.plan(package.Pipeline(tuned[0]), photo, device="cpu")["tuning_may_pay"]


def test_the_real_belt_loses_no_accuracy_in_int8(data, tmp_path):
    """Shares are of all its photos. docs/measurements.md has those of the test photos alone, which move further."""
    belt = data / "belt-hdpe"
    steps = {
        "detect": {"type": "mask_detect", "model": belt / "maskrcnn.pt", "classes": ["hdpe", "contamination"]},
        "unique": {"type": "priority_nms", "in": {"instances": "detect"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}},
    }
    exact = package.Pipeline(steps)
    assert package.tune(exact, belt / "train", tmp_path / "tuned.yaml", precision="int8")["agrees"]
    precisions = []
    for name, pipeline in {"fp32": exact, "int8": package.Pipeline(tmp_path / "tuned.yaml")}.items():
        package.Job(pipeline, belt / "test", tmp_path / name, device="cpu").run()
        precisions.append(package.evaluate(tmp_path / name, belt / "test.json")["mask"]["ap"])
        package.Job(pipeline, [belt / "train", belt / "test"], tmp_path / name, device="cpu").run(restart=True)
    assert precisions[1] >= precisions[0] - 0.01
    assert shares_in(tmp_path / "int8") == pytest.approx(shares_in(tmp_path / "fp32"), abs=0.002)
