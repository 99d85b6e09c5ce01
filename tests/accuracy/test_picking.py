"""The photos that are most worth labelling next."""

import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from support.moving_belt import HEIGHT, SHARES, SyntheticBelt, save

import velours as package


class Belt:
    """A job on overlapping photos, whose model gives each object the class and score that the test chooses."""

    def __init__(self, folder):
        self.folder, self.picks = folder, 0
        self.shots = {one.name: one for one in SyntheticBelt(frames=20, objects_per_frame=3).shoot([64] * 90)}
        self.sightings = Counter(number for shot in self.shots.values() for number, _, _ in shot.objects)

    def run(self, change=lambda _, one: one):
        @package.step(classes=["metal", "plastic", "card", "battery"], version=1)
        def model(photo: package.Photo) -> package.Instances:
            shot = self.shots[photo.name]
            found = shot.instances()
            pairs = zip(shot.objects, found, strict=True)
            return package.Instances(
                found.size, [change(number, replace(one, score=0.97)) for (number, *_), one in pairs]
            )

        pipeline = package.Pipeline({"found": {"type": "model"}} | SHARES, steps=[model])
        package.Job(pipeline, save(self.shots.values(), self.folder / "photos"), self.folder / "job").run()
        return self

    def pick(self, photos):
        self.picks += 1
        written = package.Review(self.folder / "job").pick(self.folder / f"picked {self.picks}", photos)
        return [
            one["file_name"].split("_")[0] + ".png" for one in json.loads(Path(written["labels"]).read_text())["images"]
        ]

    def objects_in(self, names):
        return {number for name in names for number, _, _ in self.shots[name].objects}

    def some_objects(self, count):
        """Far apart, and whole in some photo."""
        shots = list(self.shots.values())[10 :: len(self.shots) // count]
        return {
            max(one.objects, key=lambda seen: min(seen[2].bounds[1], HEIGHT - seen[2].bounds[3]))[0] for one in shots
        }


@pytest.fixture
def belt(tmp_path):
    return Belt(tmp_path)


def test_it_finds_each_doubtful_object_once(belt):
    doubtful = belt.some_objects(3)
    belt.run(lambda number, one: replace(one, score=0.4) if number in doubtful else one)
    assert min(belt.sightings[number] for number in doubtful) >= 3
    assert doubtful <= belt.objects_in(belt.pick(3))


def test_it_finds_a_rare_class(belt):
    rare = belt.some_objects(2)
    belt.run(lambda number, one: replace(one, class_name="battery" if number in rare else "card"))
    assert rare <= belt.objects_in(belt.pick(3))


def test_its_photos_show_more_different_objects_than_random_ones(belt):
    picked = belt.run().pick(6) + belt.pick(6)
    assert len(set(picked)) == 12
    random = np.random.default_rng(0)
    by_chance = [len(belt.objects_in(random.choice(list(belt.shots), 12, replace=False))) for _ in range(200)]
    assert len(belt.objects_in(picked)) > np.quantile(by_chance, 0.95)


def test_it_finds_another_light_in_which_the_model_sees_nothing(lot):
    lot.fill(30, metal=0, paper=0).add("030.png", 0, 0, minute=30, edit=lambda pixels: pixels / 3)
    lot.run()
    lot.review.pick(lot.folder / "picked", 2)
    assert list((lot.folder / "picked").glob("030*"))


def test_picked_photos_measure_no_model_and_run_out(lot, velours):
    lot.fill(5, metal=1).run()
    drawn = lot.draw(2)
    said = velours("pick", lot.out, "--out", lot.folder / "picked").stdout
    assert "3 photos with 33 objects" in said and "left to pick: 3." in said
    assert not any(list((lot.folder / "picked").glob(f"{name[:3]}*")) for name in drawn)
    assert "picked, audited or exported" in velours("pick", lot.out, "--out", lot.folder / "more", status=1).stderr
    assert "is not empty" in velours("pick", lot.out, "--out", lot.folder / "picked", status=1).stderr

    labels = lot.folder / "picked/labels.json"
    package.Job(
        package.Pipeline({"found": {"type": "load_coco", "file": labels}}), labels.parent, lot.folder / "trial"
    ).run()
    assert package.evaluate(lot.folder / "trial", labels)["accuracy"] is None
