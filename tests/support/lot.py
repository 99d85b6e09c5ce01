"""Synthetic lots whose photos show their labels, so that their true shares are known."""

import email
import email.policy
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from PIL import ExifTags, Image

import velours

MORNING = datetime(2026, 6, 1, 6, tzinfo=UTC)
UNCHECKED = " [model never checked]"
COLUMNS, ROWS, SIDE = 12, 7, 16
COLOURS = {"metal": (200, 60, 40), "paper": (225, 225, 215)}


class Lot:
    def __init__(self, folder):
        self.folder, self.photos, self.out = folder, folder / "photos", folder / "out"
        self.labels, self.scenes, self.noise = {}, 0, np.random.default_rng(0)
        self.photos.mkdir()

    def add(self, name, metal=0, paper=10, *, minute=None, scene=None, zoom=1, noise=0, edit=None, model=None):
        """Photos of one `scene` show the same belt. `minute` goes into EXIF, and `edit` changes the pixels."""
        self.scenes += 1
        random = np.random.default_rng([0, self.scenes] if scene is None else [1, scene])
        pixels = np.kron(random.integers(60, 120, (ROWS * 4, COLUMNS * 4, 1)), np.ones((4, 4, 3)))
        objects = []
        for number, cell in enumerate(random.permutation(COLUMNS * ROWS)[: metal + paper].tolist()):
            kind, left, top = "metal" if number < metal else "paper", cell % COLUMNS * SIDE, cell // COLUMNS * SIDE
            pixels[top : top + 12, left : left + 12] = COLOURS[kind]
            objects.append((kind, [zoom * length for length in (left, top, 12, 12)]))
        pixels = (edit(pixels) if edit else pixels) + self.noise.normal(0, noise, pixels.shape)
        image = Image.fromarray(pixels.clip(0, 255).astype(np.uint8).repeat(zoom, 0).repeat(zoom, 1))
        exif = Image.Exif()
        if minute is not None:
            time = MORNING + timedelta(minutes=minute)
            exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}"}
        if model:
            exif[ExifTags.Base.Model] = model
        file = self.photos / name
        file.parent.mkdir(parents=True, exist_ok=True)
        image.save(file, exif=exif, compress_level=1)
        self.labels[name] = (image.size, objects)
        return file

    def steps(self, shares=None, periods=None, mail=None):
        """The limit is 5% of metal, and a draft is written for what does not pass."""
        images = [
            {"id": name, "file_name": name, "width": width, "height": height}
            for name, ((width, height), _) in self.labels.items()
        ]
        annotations = [
            {"image_id": name, "category_id": kind, "bbox": box}
            for name, (_, objects) in self.labels.items()
            for kind, box in objects
        ]
        categories = [{"id": kind, "name": kind} for kind in COLOURS]
        labels = self.folder / "labels.json"
        labels.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
        draft = {"from": "a@example.org", "to": "b@example.org", "dry_run": True}
        return {
            "found": {"type": "load_coco", "file": labels},
            "unique": {"type": "priority_nms", "in": {"instances": "found"}},
            "shares": {"type": "composition", "in": {"instances": "unique"}, "limits": {"metal": {"max": "5%"}}}
            | (shares or {}),
            "periods": {"type": "time_split", "in": {"composition": "shares"}, "zone": "UTC"} | (periods or {}),
            "report": {"type": "report", "in": {"composition": "shares", "instances": "unique", "slices": "periods"}},
            "mail": {"type": "send_mail", "in": {"report": "report"}, "when": "not_pass"} | (mail or draft),
        }

    def run(self, photos=None, **settings):
        """Gives shares.json."""
        velours.Job(velours.Pipeline(self.steps(**settings)), photos or self.photos, self.out).run()
        return self.read("shares")

    def read(self, name):
        return json.loads((self.out / f"{name}.json").read_text())

    def verdicts(self):
        return [one["verdict"] for one in self.read("periods")["slices"]]

    def subject(self):
        """None if there is no mail."""
        file = self.out / "mail.eml"
        return (
            email.message_from_bytes(file.read_bytes(), policy=email.policy.strict)["Subject"]
            if file.exists()
            else None
        )

    def page(self):
        return (self.out / "report.html").read_text()


def metal_in(shares):
    return shares["classes"]["metal"]["area_share"]


def sees_colours(calls=None):
    """A detector for these photos that, like a model, knows nothing of their names."""

    @velours.step(classes=list(COLOURS), version=1)
    def find(photo: velours.Photo) -> velours.Instances:
        if calls is not None:
            calls.append(photo.name)
        zoom = photo.size[0] // (COLUMNS * SIDE)
        found = []
        for kind, colour in COLOURS.items():
            corners = photo.pixels[:: zoom * SIDE, :: zoom * SIDE].astype(int)
            for top, left in (zoom * SIDE * np.argwhere(np.abs(corners - colour).max(axis=2) < 20)).tolist():
                bitmap = np.zeros(photo.pixels.shape[:2], bool)
                bitmap[top : top + 12 * zoom, left : left + 12 * zoom] = True
                box = (left, top, left + 12 * zoom, top + 12 * zoom)
                found.append(velours.Instance(len(found) + 1, kind, 1, box, velours.Mask.from_array(bitmap)))
        return velours.Instances(photo.size, found)

    return find


def by_colour(lot, calls=None, **settings):
    return velours.Pipeline(lot.steps(**settings) | {"found": {"type": "find"}}, steps=[sees_colours(calls)])


@pytest.fixture
def lot(tmp_path):
    return Lot(tmp_path)
