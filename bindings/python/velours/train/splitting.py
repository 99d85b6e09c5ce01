"""Parts a detector's photos into those to learn from and those to measure on, so that no object is in both."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .history import History
from .holding_back import hold_back
from .photos import LabelledPhoto
from .pipelines import TRACKING_PIPELINE, sensor_step
from .scratch_job import scratch_job
from .settings import Settings

_FEWEST_HELD_BACK = 10
_FIXTURE_SHARE = 0.25  # what shows in more of the photos does not travel with the belt


@dataclass(frozen=True)
class Split:
    """The photos that are in neither list show an object that is held back."""

    learn: list[LabelledPhoto]
    held_back: list[LabelledPhoto]


def _in_name_order(photos: list[LabelledPhoto]) -> list[LabelledPhoto]:
    """Tools deal neighbouring frames out to folders such as `train` and `valid`, so folders count only if they must."""
    if len({photo.file.name for photo in photos}) < len(photos):
        return photos

    def key(photo: LabelledPhoto) -> list[str | int]:
        return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", photo.file.name))]

    return sorted(photos, key=key)


def _follow_belt(photos: list[LabelledPhoto], bit_depth: int | None) -> list[tuple[LabelledPhoto, set[int]]]:
    """In the order of time, each with the identities of its objects."""
    with scratch_job(TRACKING_PIPELINE + sensor_step(bit_depth), {}, photos, "cpu") as folder:
        coco = json.loads((folder / "job/tracked.json").read_text())
    tracks: dict[int, set[int]] = {image["id"]: set() for image in coco["images"]}
    for annotation in coco["annotations"]:
        tracks[annotation["image_id"]].add(annotation["track_id"])
    return [(photos[int(Path(image["file_name"]).stem)], tracks[image["id"]]) for image in coco["images"]]


def _classes_in(photos: list[LabelledPhoto]) -> set[str]:
    return {one.class_name for photo in photos for one in photo.objects}


def split(photos: list[LabelledPhoto], settings: Settings) -> Split:
    """It holds back none rather than too few, or all that a class has."""
    earlier = History.of(settings.start)
    if not earlier.held_back and round(settings.hold_back * len(photos)) < _FEWEST_HELD_BACK:
        return Split(photos, [])
    belt = _follow_belt(_in_name_order(photos), settings.bit_depth)
    fit = [photo for photo, _ in belt if photo.can_measure or photo.checksum in earlier.held_back]
    objects = [Counter(one.class_name for one in photo.objects) for photo in fit]
    rng = np.random.default_rng(settings.seed)
    held = hold_back([photo.checksum for photo in fit], objects, settings.hold_back, earlier, rng)

    sightings = Counter(track for _, tracks in belt for track in tracks)
    unseen = {track for photo, tracks in belt if photo.checksum in held for track in tracks}
    unseen = {track for track in unseen if sightings[track] <= _FIXTURE_SHARE * len(photos)}
    learn = [photo for photo, tracks in belt if photo.checksum not in held and not tracks & unseen]
    apart = [photo for photo in fit if photo.checksum in held]
    if len(apart) < _FEWEST_HELD_BACK or not _classes_in(apart) or _classes_in(learn) != _classes_in(photos):
        return Split(photos, [])
    return Split(learn, apart)
