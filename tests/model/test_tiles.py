"""tile, a real detector, and glue."""

import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import velours as package

BELT_CLASSES = ["hdpe", "contamination"]
CELL = (960, 540)
GRID = 4


@pytest.fixture(scope="module")
def mosaic(data, tmp_path_factory):
    """Sixteen belt photos in one of 3840 by 2160, and their labels."""
    folder, belt = tmp_path_factory.mktemp("mosaic"), data / "belt-hdpe"
    truth = COCO(belt / "test.json")
    photo = Image.new("RGB", (GRID * CELL[0], GRID * CELL[1]))
    annotations = []
    for place, image in enumerate(truth.dataset["images"][: GRID * GRID]):
        corner = place % GRID * CELL[0], place // GRID * CELL[1]
        photo.paste(Image.open(belt / "test" / image["file_name"]).resize(CELL), corner)
        for one in truth.imgToAnns[image["id"]]:
            rings = [(np.reshape(ring, (-1, 2)) / 2 + corner).ravel().tolist() for ring in one["segmentation"]]
            annotations.append({"image_id": 1, "category_id": one["category_id"], "segmentation": rings})
    photo.save(folder / "mosaic.jpg", quality=92)
    images = [{"id": 1, "file_name": "mosaic.jpg", "width": photo.width, "height": photo.height}]
    (folder / "truth.json").write_text(json.dumps(truth.dataset | {"images": images, "annotations": annotations}))
    return folder


@pytest.mark.parametrize("whole_photo", [False, True])
def test_tiling_finds_objects_that_the_whole_photo_pass_misses(detect, data, mosaic, tmp_path, whole_photo):
    def judged(**tiling):
        detect(mosaic, model=data / "belt-hdpe/maskrcnn.pt", classes=BELT_CLASSES, min_score=0.5, **tiling)
        return package.evaluate(tmp_path / "out", mosaic / "truth.json", out=tmp_path / "figures")

    whole, tiled = judged(), judged(tiles={"size": CELL, "whole_photo": whole_photo})
    assert whole["recall"] < 0.5
    assert tiled["recall"] > 0.9
    assert tiled["precision"] > 0.8


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools.mask")
def test_a_tile_gives_what_it_would_as_a_photo(detect, example, scenes, tmp_path):
    model, left = example / "models/detector.pt", Image.open(scenes / "synthetic-001.jpg").resize((800, 450))
    wide = Image.new("RGB", (1590, 450))
    wide.paste(left, (790, 0))
    left.save(tmp_path / "alone.png")
    wide.save(tmp_path / "wide.png")
    (alone,) = detect(tmp_path / "alone.png", model=model).values()
    (tiled,) = detect(
        tmp_path / "wide.png", model=model, tiles={"size": 800, "overlap": 0.01, "whole_photo": False}
    ).values()
    moved = {one["score"]: one for one in tiled}
    assert len(alone) >= 4
    for one in alone:
        assert moved[one["score"]]["bbox"] == pytest.approx(np.add(one["bbox"], [790, 0, 0, 0]), abs=1e-3)
        assert np.array_equal(
            coco_mask.decode(moved[one["score"]]["segmentation"])[:, 790:], coco_mask.decode(one["segmentation"])
        )


def test_real_labels_come_through_tiles_and_glue_unchanged(data):
    taco = data / "taco-8mp"
    labels = {"type": "load_coco", "file": taco / "annotations.json"}
    steps = {
        "labels": labels,
        "tiles": {"type": "tile", "size": 256, "whole_photo": False},
        "fragments": labels | {"in": {"tiles": "tiles"}},
        "glued": {"type": "glue", "in": {"instances": "fragments"}},
    }
    session = package.Session(package.Pipeline(steps))
    for photo in package.find_photos(taco / "images"):
        results = session.process(photo)
        assert len(results["tiles"].rects) > 100
        assert len(results["fragments"]) > len(results["labels"]) == len(results["glued"])
        assert {(one.class_name, one.mask) for one in results["glued"]} == {
            (one.class_name, one.mask) for one in results["labels"]
        }


def test_memory_does_not_grow_with_the_number_of_tiles(detect, example, scenes, tmp_path):
    def peak(side):
        detect(scenes / "synthetic-001.jpg", model=example / "models/detector.pt", size=96, tiles={"size": side})
        return json.loads((tmp_path / "out/job.json").read_text())["steps"]["fragments"]["peak_memory_bytes"]

    assert peak(360) < 1.1 * peak(2000)
