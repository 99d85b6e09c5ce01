"""Masks equal pycocotools' exactly, on real labels and on awkward made-up shapes."""

import json
from collections import defaultdict

import numpy as np
import pytest
from pycocotools import mask as coco


def labelled_photos(file, expected_masks):
    labels = json.loads(file.read_text())
    assert len(labels["annotations"]) == expected_masks
    masks = defaultdict(list)
    for annotation in labels["annotations"]:
        masks[annotation["image_id"]].append(annotation["segmentation"])
    return [
        {"size": [image["height"], image["width"]], "masks": masks[image["id"]]}
        for image in labels["images"]
        if masks[image["id"]]
    ]


def random_polygons():
    """They cross themselves, repeat corners, leave the photo, and sit on the halves and tenths where rounding turns."""
    random = np.random.default_rng(1)

    def polygon():
        reach = random.choice([2, 10, 40, 2000])
        corners = random.uniform(-reach, 30 + reach, (random.integers(3, 9), 2))
        step = random.choice([1e-9, 0.1, 0.5, 1, 8])
        return (np.round(corners / step) * step).ravel().tolist()

    return [
        {
            "size": random.integers(1, 40, 2).tolist(),
            "masks": [[polygon() for _ in range(random.integers(1, 3))] for _ in range(10)],
        }
        for _ in range(500)
    ]


def random_noise():
    """From empty to full, with holes, islands in holes and pixels that touch at a corner."""
    random = np.random.default_rng(2)
    sizes = random.integers(1, 30, (100, 2)).tolist()

    def noise(size, density):
        return {"counts": coco.encode(np.asfortranarray(random.random(size) < density))["counts"].decode()}

    return [{"size": size, "masks": [noise(size, density) for density in np.linspace(0, 1, 11)]} for size in sizes]


def to_rle(segmentation, size):
    if isinstance(segmentation, list):
        return (
            coco.merge(coco.frPyObjects(segmentation, *size))
            if segmentation
            else to_rle({"counts": [np.prod(size)]}, size)
        )
    if isinstance(segmentation["counts"], list):
        return coco.frPyObjects({"size": size, "counts": segmentation["counts"]}, *size)
    return {"size": size, "counts": segmentation["counts"].encode()}


@pytest.fixture(scope="module", params=["coco-50", "zerowaste-shapes", "random polygons", "random noise"])
def photos(request):
    match request.param:
        case "coco-50":
            return labelled_photos(request.getfixturevalue("data") / "coco-50/instances.json", 382)
        case "zerowaste-shapes":
            return labelled_photos(request.getfixturevalue("data") / "zerowaste-shapes/labels.json", 6162)
        case "random polygons":
            return random_polygons()
        case _:
            return random_noise()


@pytest.fixture(scope="module")
def ours(photos, mask_probe):
    return mask_probe(photos)


@pytest.fixture(scope="module")
def theirs(photos):
    return [[to_rle(mask, photo["size"]) for mask in photo["masks"]] for photo in photos]


@pytest.fixture(scope="module")
def pairs(ours, theirs):
    """Our description of each mask, with pycocotools' RLE of it and of the next in its photo."""
    return [
        triple
        for photo, rles in zip(ours, theirs, strict=True)
        for triple in zip(photo["masks"], rles, rles[1:] + rles[:1], strict=True)
    ]


def test_strings(pairs):
    for mask, rle, _ in pairs:
        assert mask["string"].encode() == rle["counts"]


def test_plain_counts(pairs):
    for mask, rle, _ in pairs:
        assert to_rle({"counts": mask["counts"]}, rle["size"]) == rle


def test_area_and_bbox(pairs):
    for mask, rle, _ in pairs:
        assert mask["area"] == coco.area(rle)
        assert mask["bbox"] == coco.toBbox(rle).tolist()


def test_union_and_intersection(pairs):
    for mask, rle, following in pairs:
        assert mask["union"].encode() == coco.merge([rle, following])["counts"]
        assert mask["intersection"].encode() == coco.merge([rle, following], intersect=True)["counts"]


def test_iou(ours, theirs):
    for photo, rles in zip(ours, theirs, strict=True):
        expected = coco.iou(rles, rles, [0] * len(rles))
        assert photo["iou_matrix"] == expected.ravel().tolist()
        assert [mask["iou"] for mask in photo["masks"]] == np.roll(expected, -1, axis=1).diagonal().tolist()


def test_pycocotools_fills_our_polygons_with_the_same_pixels(pairs):
    for mask, rle, _ in pairs:
        assert to_rle(mask["polygons"], rle["size"]) == rle


def test_reading_pycocotools_strings(ours, theirs, mask_probe):
    photos = [
        {"size": rles[0]["size"], "masks": [{"counts": rle["counts"].decode()} for rle in rles]} for rles in theirs
    ]
    for again, photo in zip(mask_probe(photos), ours, strict=True):
        assert again == photo
