"""Real photos, with their authors' labels as the detections."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
from support.moving_belt import TRACK, box_mask, composition_of, counts_in, lab_belt

import velours


@pytest.fixture(scope="module")
def lab(data):
    runs, truth = lab_belt(data)
    return [shot for run in runs.values() for shot in run], truth


def dropped_and_jittered(shots):
    random = np.random.default_rng(1)

    def jittered(mask):
        box = np.array(mask.bounds, float)
        return box_mask(mask.size, box + random.normal(0, 0.05, 4) * np.tile(box[2:] - box[:2], 2))

    return [
        replace(shot, objects=[(n, kind, jittered(mask)) for n, kind, mask in shot.objects if random.random() > 0.2])
        for shot in shots
    ]


def transformed(shots, turn_pixels, turn_box):
    for shot in shots:
        pixels = np.ascontiguousarray(turn_pixels(shot.pixels[::2, ::2]))
        yield replace(
            shot,
            pixels=pixels,
            objects=[
                (n, kind, box_mask(pixels.shape[1::-1], turn_box(*np.divide(mask.bounds, 2))))
                for n, kind, mask in shot.objects
            ],
        )


CHANGES = {
    "as labelled": list,
    "without times": lambda shots: [replace(shot, time=None) for shot in shots],
    "dropped and jittered": dropped_and_jittered,
    "every second frame": lambda shots: shots[::2],
    "all of those": lambda shots: dropped_and_jittered(shots[1::2]),
    "turned": lambda shots: list(transformed(shots, np.rot90, lambda x0, y0, x1, y1: (y0, 320 - x1, y1, 320 - x0))),
    "mirrored": lambda shots: list(transformed(shots, np.fliplr, lambda x0, y0, x1, y1: (320 - x1, y0, 320 - x0, y1))),
}


@pytest.mark.parametrize("change", CHANGES)
def test_the_lab_belts_objects_are_counted(lab, change):
    shots, truth = lab
    counts = counts_in(composition_of(CHANGES[change](shots)))
    print(change, counts, sum(counts.values()))
    assert sum(counts.values()) == pytest.approx(sum(truth.values()), rel=0.05)
    assert counts == pytest.approx(truth, rel=0.1)


def test_the_intervals_of_a_run_that_was_seen_whole_hold_its_true_counts(data):
    runs, _ = lab_belt(data)
    truth = json.loads((data / "belt-moving/counts.json").read_text())
    held = []
    for name, shots in runs.items():
        classes, counts = composition_of(shots).classes, truth["runs"][name]["objects"]
        for kind, count in zip(truth["classes"], counts, strict=True):
            low, high = classes[kind].count_interval
            held.append(low <= count / sum(counts) <= high)
    assert len(held) == 24
    assert np.mean(held) >= 0.93


def joined_photos(labels, photos):
    """The sets of photos that share an object."""
    session = velours.Session(velours.Pipeline({"found": {"type": "load_coco", "file": labels}} | TRACK))
    by_id = defaultdict(list)
    for photo in photos:
        for number in session.process(photo)["tracks"].track_ids.tolist():
            by_id[number].append(photo.stem)
    return Counter(tuple(names) for names in by_id.values() if len(names) > 1)


def test_no_two_different_jugs_are_joined(data):
    folder = data / "belt-hdpe"
    assert joined_photos(folder / "test.json", sorted(folder.glob("test/*.jpg"))) == {}
    # These pairs of frames do show the same jug, further along the belt.
    assert set(joined_photos(folder / "train.json", sorted(folder.glob("train/*.jpg")))) == {("021", "022")}


def test_nothing_in_unrelated_photos_is_joined(data):
    labels = next(data.glob("coco-50/*.json"))
    assert joined_photos(labels, sorted(data.glob("coco-50/**/*.jpg"))) == {}
