"""Parts a detector's photos into those to learn from and those to measure on, so that no object is in both."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .history import History
from .holding_back import hold_back
from .photo_order import are_hashes, name_order, original_names
from .photos import LabelledPhoto, classes_in
from .pipelines import TRACKING_PIPELINE, sensor_step
from .scratch_job import scratch_job
from .settings import Settings

_FEWEST_HELD_BACK = 10
_FIXTURE_SHARE = 0.25  # of the photos, in which something that does not move must show to be part of the machine


@dataclass(frozen=True)
class Split:
    """The photos that are in neither list show an object that is held back."""

    learn: list[LabelledPhoto]
    held_back: list[LabelledPhoto] = field(default_factory=list)
    why_unmeasured: str = ""
    """Why those that are held back cannot tell the model's errors. Empty if they can."""


class _Belt:
    """The photos in the order of time, and which of them show the same objects."""

    def __init__(self, photos: list[LabelledPhoto], names: dict[str, str], bit_depth: int | None) -> None:
        by_name = sorted(photos, key=lambda photo: name_order(names[photo.checksum]))
        with scratch_job(TRACKING_PIPELINE + sensor_step(bit_depth), {}, by_name, "cpu") as folder:
            coco = json.loads((folder / "job/tracked.json").read_text())
        by_id = {image["id"]: by_name[int(Path(image["file_name"]).stem)] for image in coco["images"]}
        self.photos = list(by_id.values())
        self.is_in_order = self.photos != by_name or not are_hashes(list(names.values()))
        self._names = names

        sightings = defaultdict(list)
        for annotation in coco["annotations"]:
            sightings[annotation["track_id"]].append(annotation)
        self._sharing: dict[str, list[set[str]]] = defaultdict(list)
        for seen in sightings.values():
            has_moved = np.ptp([one["bbox"][:2] for one in seen], axis=0).max() > max(seen[0]["bbox"][2:]) / 2
            if has_moved or len(seen) <= _FIXTURE_SHARE * len(photos):
                showing = {names[by_id[one["image_id"]].checksum] for one in seen}
                for name in showing:
                    self._sharing[name].append(showing)

    def around(self, checksums: Iterable[str]) -> set[str]:
        """Those photos, their copies, and the others that show any of their objects."""
        own = {self._names[checksum] for checksum in checksums}
        near = own.union(*(showing for name in own for showing in self._sharing[name]))
        return {checksum for checksum, name in self._names.items() if name in near}


def names_by_checksum(photos: list[LabelledPhoto]) -> dict[str, str]:
    names = original_names([photo.file for photo in photos])
    return {photo.checksum: name for photo, name in zip(photos, names, strict=True)}


def _choose(belt: _Belt, earlier: History, settings: Settings) -> list[LabelledPhoto]:
    learnt = belt.around(earlier.trained_on).difference(earlier.held_back)
    fit = [photo for photo in belt.photos if photo.can_measure and photo.checksum not in learnt]
    objects = [Counter(one.class_name for one in photo.objects) for photo in fit]
    rng = np.random.default_rng(settings.seed)
    held = hold_back([photo.checksum for photo in fit], objects, settings.hold_back, earlier, rng)
    return [photo for photo in fit if photo.checksum in held]


def split(photos: list[LabelledPhoto], settings: Settings) -> Split:
    """It holds back none rather than too few, or all that a class has."""
    names, history = names_by_checksum(photos), History.of(settings.start)
    earlier = history.among(names)
    too_few = f"fewer than {_FEWEST_HELD_BACK} photos would be held back; label more, or raise --hold-back"
    if not earlier.held_back and round(settings.hold_back * len(photos)) < _FEWEST_HELD_BACK:
        return Split(photos, why_unmeasured=too_few)
    belt = _Belt(photos, names, settings.bit_depth)
    apart = _choose(belt, earlier, settings)
    if len(apart) < _FEWEST_HELD_BACK or not classes_in(apart):
        return Split(photos, why_unmeasured=too_few)
    near = belt.around(photo.checksum for photo in apart)
    learn = [photo for photo in belt.photos if photo.checksum not in near]
    if lost := classes_in(photos) - classes_in(learn):
        return Split(photos, why_unmeasured=f"holding photos back would leave no {min(lost)} to learn from; label more")
    if settings.start is not None and not history.trained_on:
        return Split(learn, apart, f"{settings.start} does not say which photos it learnt; evaluate on new ones")
    if not belt.is_in_order:
        why = "neither times nor names put the photos in order, so the same objects may be learnt and held back"
        return Split(learn, apart, f"{why}; evaluate on photos of another day")
    return Split(learn, apart)
