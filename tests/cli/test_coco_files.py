"""load_coco and save_coco against pycocotools, on real labels."""

import json

import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


def masks_by_photo(coco):
    def describe(annotation):
        counts = coco_mask.merge([coco.annToRLE(annotation)])["counts"]
        return coco.cats[annotation["category_id"]]["name"], annotation["iscrowd"], counts

    return {
        image["file_name"]: [describe(one) for one in coco.imgToAnns[number]] for number, image in coco.imgs.items()
    }


@pytest.mark.parametrize("segmentation", ["rle", "polygons"])
def test_labels_pass_through_unchanged(velours, pipeline, data, tmp_path, segmentation):
    file = pipeline(
        labels={"type": "load_coco", "file": data / "coco-50/instances.json"},
        saved={"type": "save_coco", "in": {"instances": "labels"}, "segmentation": segmentation},
    )
    velours("run", file, data / "coco-50/images", "--out", tmp_path)
    saved = COCO(tmp_path / "saved.json")
    assert masks_by_photo(saved) == masks_by_photo(COCO(data / "coco-50/instances.json"))

    evaluation = COCOeval(saved, saved.loadRes([one for one in saved.anns.values() if not one["iscrowd"]]), "segm")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert evaluation.stats[0] == pytest.approx(1)


@pytest.mark.parametrize(("labels", "percent"), [("test.json", 5.5), ("test.torchvision.json", 5.0)])
def test_the_belts_labels_and_results_give_their_shares(velours, pipeline, data, tmp_path, labels, percent):
    belt = data / "belt-hdpe"
    file = pipeline(
        labels={"type": "load_coco", "file": belt / labels, "index": belt / "test.json"},
        unique={"type": "priority_nms", "in": {"instances": "labels"}},
        shares={"type": "composition", "in": {"instances": "unique"}},
    )
    velours("run", file, belt / "test", "--out", tmp_path)
    classes = json.loads((tmp_path / "shares.json").read_text())["classes"]
    assert round(100 * classes["contamination"]["area_share"], 1) == percent
