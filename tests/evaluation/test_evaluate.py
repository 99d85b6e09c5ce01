"""velours evaluate, against pycocotools and against cases worked out by hand."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import velours as package


def by_pycocotools(labels, results, kind):
    truth = COCO(labels)
    evaluation = COCOeval(truth, truth.loadRes(json.loads(json.dumps(results))), kind)
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    precision = evaluation.eval["precision"][:, :, :, 0, -1].mean(axis=(0, 1))
    by_class = {
        truth.cats[number]["name"]: one
        for number, one in zip(evaluation.params.catIds, precision, strict=True)
        if one >= 0
    }
    return dict(zip(["ap", "ap50", "ap75"], evaluation.stats, strict=False)), by_class


def assert_same_precision(figures, labels, results):
    for ours, theirs in {"box": "bbox", "mask": "segm"}.items():
        overall, by_class = by_pycocotools(labels, results, theirs)
        assert 0.02 < overall["ap"] < 0.98
        assert figures[ours] == pytest.approx(overall, abs=1e-9)
        own = {name: one[ours]["ap"] for name, one in figures["classes"].items() if one["labelled"]}
        assert own == pytest.approx(by_class, abs=1e-9)


def spoilt(truth, seed):
    """Results that are shifted, misnamed, doubled and missing, with tied scores, and over 100 of a class in a photo."""
    rng, results = np.random.default_rng(seed), []
    for number, one in enumerate(truth.anns.values()):
        bitmap = truth.annToMask(one)
        for _ in range(130 if number == 3 else rng.integers(3)):
            reach = 1 + int(one["area"] ** 0.5 / 8)
            moved = np.roll(bitmap, rng.integers(-reach, reach + 1, 2), (0, 1))
            moved[: int(one["bbox"][1] + one["bbox"][3] / 2) if one["iscrowd"] else 0] = 0
            runs = coco_mask.encode(np.asfortranarray(moved))
            if coco_mask.area(runs) > 1:
                category = one["category_id"] if rng.random() < 0.85 else int(rng.choice(list(truth.cats)))
                shape = {
                    "segmentation": runs | {"counts": runs["counts"].decode()},
                    "bbox": coco_mask.toBbox(runs).tolist(),
                }
                results.append(
                    {
                        "image_id": one["image_id"],
                        "category_id": category,
                        "score": int(rng.integers(1, 33)) / 32,
                        **shape,
                    }
                )
    return results


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("seed", [0, 1])
def test_average_precision_is_pycocotools(velours, pipeline, data, tmp_path, seed):
    labels = data / "coco-50/instances.json"
    results = spoilt(COCO(labels), seed)
    (tmp_path / "results.json").write_text(json.dumps(results))
    file = pipeline(found={"type": "load_coco", "file": "results.json", "index": labels})
    velours("run", file, data / "coco-50/images", "--out", tmp_path / "job")
    figures = package.evaluate(tmp_path / "job", labels)
    assert_same_precision(figures, labels, results)
    assert "Taken for heaps, and so neither found nor missed: 5 annotations with iscrowd." in figures["remarks"]
    (half,) = (one for one in figures["by_min_score"] if one["min_score"] == 0.5)
    assert_same_precision(half, labels, [one for one in results if one["score"] >= 0.5])


def test_the_belt_model_has_its_published_precision(velours, pipeline, data, tmp_path):
    belt = data / "belt-hdpe"
    file = pipeline(
        detect={"type": "mask_detect", "model": belt / "maskrcnn.pt", "classes": ["hdpe", "contamination"]},
        found={"type": "save_coco", "in": {"instances": "detect"}},
    )
    velours("run", file, belt / "test", "--out", tmp_path / "job")
    assert velours("evaluate", tmp_path / "job", belt / "test.json").stdout.startswith(
        "detect on 22 labelled photos: mask AP 0.758,"
    )
    figures = json.loads((tmp_path / "job/evaluation.json").read_text())
    assert_same_precision(figures, belt / "test.json", json.loads((belt / "test.torchvision.json").read_text()))
    assert round(100 * figures["classes"]["contamination"]["true_share"], 1) == 5.5


def coco_file(path, photos, size=100):
    """`photos` has a list of (class, x, y, side, score) for each name. Each square lacks a corner pixel."""
    names = sorted({one[0] for objects in photos.values() for one in objects})
    annotations = [
        {
            "image_id": number,
            "category_id": names.index(name),
            "score": score,
            "segmentation": [[x + 1, y, x + side, y, x + side, y + side, x, y + side, x, y + 1, x + 1, y + 1]],
        }
        for number, objects in enumerate(photos.values())
        for name, x, y, side, score in objects
    ]
    images = [{"id": number, "file_name": name, "width": size, "height": size} for number, name in enumerate(photos)]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


TRUTH = {
    "a.png": [("metal", 0, 0, 10, 1), ("paper", 20, 20, 30, 1), ("paper", 60, 60, 20, 1)],
    "b.png": [("paper", 0, 0, 30, 1)],
}
FOUND = {
    "a.png": [("paper", 0, 0, 10, 0.9), ("paper", 20, 20, 30, 0.8), ("metal", 80, 0, 10, 0.35)],
    "b.png": [("paper", 0, 0, 30, 0.95)],
}


@pytest.fixture
def job(velours, pipeline, tmp_path):
    def run(found=FOUND, status=0, **more):
        (tmp_path / "photos").mkdir(exist_ok=True)
        for name in found:
            if not (file := tmp_path / "photos" / name).exists():
                file.parent.mkdir(exist_ok=True)
                Image.new("RGB", (100, 100), "grey").save(file)
        steps = {"found": {"type": "load_coco", "file": coco_file(tmp_path / "found.json", found)}, **more}
        velours("run", pipeline(**steps), tmp_path / "photos", "--out", tmp_path / "job", "--restart", status=status)
        return tmp_path / "job"

    return run


@pytest.fixture
def labels(tmp_path):
    return coco_file(tmp_path / "labels.json", TRUTH)


def cells(figures):
    return {(one["labelled"], one["found"]): one["count"] for one in figures["confusion"]}


def test_confusion_shares_and_worst_photos(job, labels):
    figures = package.evaluate(job(), labels)
    assert cells(figures) == {("metal", "paper"): 1, ("paper", "paper"): 2, ("paper", None): 1, (None, "metal"): 1}
    assert (figures["recall"], figures["precision"]) == (0.5, 0.5)
    metal = figures["classes"]["metal"]
    assert (metal["true_share"], metal["measured_share"]) == (99 / (99 + 899 + 399 + 899), 99 / (99 + 99 + 899 + 899))
    assert figures["worst_photos"] == [
        {"file": "a.png", "missed": 1, "false_alarms": 1, "misnamed": 1, "wrong_pixels": (99 + 399 + 99) / 10_000}
    ]


def test_figures_move_with_min_score_but_average_precision_takes_all(job, labels):
    folder = job()
    everything, sure = package.evaluate(folder, labels), package.evaluate(folder, labels, min_score=0.85)
    moving = {one["min_score"]: one["classes"]["metal"]["measured_share"] for one in everything["by_min_score"]}
    assert list(moving)[:2] == [0.3, 0.4]
    assert (moving[0.3], moving[0.4], moving[0.99]) == (99 / 1996, 0, None)
    assert cells(sure) == {("metal", "paper"): 1, ("paper", "paper"): 1, ("paper", None): 2}
    assert sure["mask"] == everything["mask"]


def test_shares_are_those_of_the_composition(job, labels):
    unique = {"type": "priority_nms", "in": {"instances": "found"}}
    shares = {
        "type": "composition",
        "in": {"instances": "unique"},
        "ignore": ["metal"],
        "rest": "belt",
        "stills": "count_all",
    }
    folder = job(
        FOUND | {"b.png": [("paper", 0, 0, 30, 0.95), ("metal", 20, 20, 30, 0.99)]}, unique=unique, shares=shares
    )
    figures = package.evaluate(folder, labels)
    assert figures == package.evaluate(folder, labels, ignore="Metal", rest="belt")
    reported = {
        name: one["area_share"] for name, one in json.loads((folder / "shares.json").read_text())["classes"].items()
    }
    assert figures["step"] == "unique"
    assert {name: one["measured_share"] for name, one in figures["classes"].items()} == reported | {"metal": None}


def test_letter_case_does_not_part_a_class_and_another_name_is_pointed_out(job, labels):
    figures = package.evaluate(job({"b.png": [("PAPER", 0, 0, 30, 0.9), ("tin", 50, 50, 10, 0.9)]}), labels)
    assert cells(figures) == {("paper", "paper"): 1, (None, "tin"): 1}
    assert "Found but never labelled, and so no part of AP: tin." in figures["remarks"]


def test_photos_on_one_side_only_and_failed_ones_are_named(velours, job, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos/b.png").write_bytes(b"")
    folder = job(FOUND | {"c.png": []}, status=3)
    said = velours(
        "evaluate", folder, coco_file(tmp_path / "labels.json", TRUTH | {"d.png": [], "e.png": []}), status=3
    ).stdout
    for remark in ("failed in the job: b.png.", "1 of the job's photos.", "2 of the labelled photos."):
        assert remark in " ".join(said.split())


def test_the_page_shows_the_worst_photos_twice_and_keeps_names_as_text(velours, job, tmp_path):
    name = "<script>alert(1)</script>"
    labels = coco_file(tmp_path / "labels.json", {"a.png": [(name, 0, 0, 10, 1)]})
    folder = job()
    velours("evaluate", folder, labels, "--out", tmp_path / "elsewhere")
    page = (tmp_path / "elsewhere/evaluation.html").read_text()
    assert page.count("<svg") == 2
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page

    Image.new("RGB", (50, 50)).save(tmp_path / "photos/a.png")
    assert "moved or changed since the job: 1" in package.evaluate(folder, labels)["remarks"][-1]


def test_what_cannot_be_compared_is_one_sentence(velours, job, labels, tmp_path):
    def refusal(*words):
        (line,) = velours("evaluate", *words, status=1).stderr.splitlines()
        return line

    folder = job(
        evaluation={"type": "save_coco", "in": {"instances": "found"}}, other={"type": "load_coco", "file": labels}
    )
    saved = (folder / "evaluation.json").read_bytes()
    assert "found and other each give instances" in refusal(folder, labels)
    assert 'did you mean "found"?' in refusal(folder, labels, "--step=fuond")
    assert "evaluation.json" in refusal(folder, labels, "--step=found")
    assert (folder / "evaluation.json").read_bytes() == saved

    folder = job()
    assert "there is no job here" in refusal(tmp_path, labels)
    assert "lists none of the job's photos" in refusal(folder, coco_file(tmp_path / "others.json", {"z.png": []}))
    assert "but it was labelled at 200" in refusal(folder, coco_file(tmp_path / "larger.json", TRUTH, size=200))
    assert 'unknown class "metl"' in refusal(folder, labels, "--ignore=metl")
    (tmp_path / "photos/a.png").unlink()
    assert "could be both" in refusal(
        job({"monday/a.png": [], "tuesday/a.png": [("paper", 0, 0, 5, 1)]} | {"b.png": []}), labels
    )


def test_other_class_names_lead_the_result_until_they_are_mapped(velours, job, labels):
    renamed = {"metal": "tin", "paper": "Board"}
    folder = job({photo: [(renamed[name], *rest) for name, *rest in objects] for photo, objects in TRUTH.items()})
    said = " ".join(velours("evaluate", folder, labels).stdout.split())
    assert said.startswith(
        "The labels and the model may name their classes differently: only the labels have metal and"
    )
    assert '--map "Board=paper"' in said
    page = (folder / "evaluation.html").read_text()
    assert page.index("name their classes differently") < page.index("Mask AP")

    for pairs in (["--map=tin=metal", "--map=board=paper"], ["--map=metal=tin", "--map", "paper=Board"]):
        assert velours("evaluate", folder, labels, *pairs).stdout.startswith(
            "found on 2 labelled photos: mask AP 1.000"
        )
    figures = package.evaluate(folder, labels, class_map={"tin": "paper", "Board": "paper", "metal": "paper"})
    assert (cells(figures), figures["class_mismatch"]) == ({("paper", "paper"): 4}, None)
    assert 'did you mean "tin"?' in velours("evaluate", folder, labels, "--map=tim=metal", status=1).stderr
    assert "CLASS=NEW" in velours("evaluate", folder, labels, "--map=tin", status=2).stderr


def test_painted_masks_need_a_word_as_in_training(velours, job, labels):
    document = json.loads(labels.read_text())
    document["annotations"][1]["iscrowd"] = 1
    labels.write_text(json.dumps(document))
    folder = job(TRUTH)
    assert "add --crowds ignore or --crowds objects" in velours("evaluate", folder, labels, status=1).stderr
    assert "1 annotation with iscrowd" in " ".join(
        velours("evaluate", folder, labels, "--crowds=ignore").stdout.split()
    )
    counts = [
        package.evaluate(folder, labels, crowds=word)["classes"]["paper"]["right"] for word in ("ignore", "objects")
    ]
    assert counts == [2, 3]


def test_labels_of_another_kind(job, labels, tmp_path):
    folder = job()
    for photo, objects in TRUTH.items():
        outlines = json.loads(coco_file(tmp_path / "one.json", {photo: objects}).read_text())["annotations"]
        lines = [
            " ".join(map(str, [int(name == "paper"), *np.divide(outline["segmentation"][0], 100)]))
            for (name, *_), outline in zip(objects, outlines, strict=True)
        ]
        (tmp_path / "photos" / photo).with_suffix(".txt").write_text("\n".join(lines))
    (tmp_path / "data.yaml").write_text("val: photos\nnames: [metal, paper]")
    assert package.evaluate(folder, tmp_path / "data.yaml") == package.evaluate(folder, labels)


def test_a_class_that_is_missed_and_one_that_is_not_labelled_are_no_mismatch(job, labels):
    found = {"a.png": [("paper", 20, 20, 30, 0.8), ("belt", 80, 0, 10, 0.9)], "b.png": []}
    assert package.evaluate(job(found), labels)["class_mismatch"] is None


def test_a_crowd_beside_many_objects_is_a_heap_unless_cvat_wrote_it(job, tmp_path):
    crowded = {"a.png": [("paper", 10 * number, 0, 9, 1) for number in range(9)]}
    folder, labels = job(crowded), coco_file(tmp_path / "labels.json", crowded)
    document = json.loads(labels.read_text())
    document["annotations"][0]["iscrowd"] = 1
    labels.write_text(json.dumps(document))
    assert package.evaluate(folder, labels)["classes"]["paper"]["labelled"] == 8
    document["annotations"][0]["attributes"] = {"occluded": False}
    labels.write_text(json.dumps(document))
    with pytest.raises(package.Error, match="--crowds"):
        package.evaluate(folder, labels)
