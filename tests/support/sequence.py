"""A lot of two cameras whose names say nothing of their order, and a step in sequence that depends on that order."""

import hashlib
import json
import os
import signal
from dataclasses import dataclass

import numpy as np
from PIL import ExifTags, Image

import velours

MINUTES = range(12)


def grey_of(camera, minute):
    return 100 * "ab".index(camera) + 7 * minute % 12


def expected_trails():
    return {
        f"{camera} {minute}": [grey_of(camera, m) for m in range(minute + 1)] for camera in "ab" for minute in MINUTES
    }


def take_photos(folder):
    """Gives the files in the order of their names."""
    for camera in "ab":
        (folder / camera).mkdir(parents=True)
        for minute in MINUTES:
            exif = Image.Exif()
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"2026:06:01 06:{minute:02}:00"}
            name = hashlib.sha256(f"{camera}{minute}".encode()).hexdigest()[:8]
            pixels = np.full((4, 4), grey_of(camera, minute), np.uint8)
            Image.fromarray(pixels).save(folder / camera / f"{name}.png", exif=exif)
    return sorted(folder.rglob("*.png"))


def trail_pipeline(dies_on=None):
    """The process kills itself at the photo whose grey is `dies_on`. Ray can pickle these steps, as they are local."""

    @velours.data_type
    @dataclass
    class Greys:
        values: list[int]

    @velours.step(version=1)
    def grey(photo: velours.Photo) -> Greys:
        if photo.pixels[0, 0, 0] == dies_on:
            os.kill(os.getpid(), signal.SIGKILL)
        return Greys([int(photo.pixels[0, 0, 0])])

    @velours.step(in_sequence=True)
    class Trail:
        def __init__(self) -> None:
            self.seen = []

        def run(self, greys: Greys) -> Greys:
            self.seen = self.seen + greys.values
            return Greys(self.seen)

    @velours.step
    class Save:
        def __init__(self) -> None:
            self.trails = {}

        def add(self, photo: velours.Photo, greys: Greys) -> None:
            self.trails[f"{photo.file.parent.name} {photo.time.minute}"] = greys.values

        def finish(self, context: velours.Context) -> None:
            context.write_file("trails.json", json.dumps(self.trails))

    steps = {
        "grey": {"type": "grey"},
        "trail": {"type": "trail", "in": {"greys": "grey"}},
        "save": {"type": "save", "in": {"greys": "trail"}},
    }
    return velours.Pipeline(steps, steps=[grey, Trail, Save])


def trails_in(folder):
    return json.loads((folder / "trails.json").read_text())
