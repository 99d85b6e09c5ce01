"""A synthetic lot, a model that errs on it, and a person who knows the truth."""

import json

import pytest
from support.lot import COLOURS, Lot

import velours


def flawless(_, objects):
    return objects


def sees_little_metal(number, objects):
    """It finds metal in every tenth photo."""
    return [one for one in objects if one[0] != "metal" or number % 10 == 0]


def takes_metal_for_paper(_, objects):
    return [("paper", box) for _, box in objects]


def write_coco(file, labels):
    images = [{"id": name, "file_name": name, "width": w, "height": h} for name, ((w, h), _) in labels.items()]
    annotations = [
        {"image_id": name, "category_id": kind, "segmentation": [[x, y, x + w, y, x + w, y + h, x, y + h]]}
        for name, (_, objects) in labels.items()
        for kind, (x, y, w, h) in objects
    ]
    categories = [{"id": kind, "name": kind} for kind in COLOURS]
    file.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return file


class MistakenLot(Lot):
    """`model` takes a photo's number and its true objects, and gives those that it finds."""

    def __init__(self, folder):
        super().__init__(folder)
        self.model, self.drawn_as = flawless, {}

    def fill(self, photos, metal, paper=10, first=0):
        """`metal` may be a function of the photo's number."""
        for n in range(first, first + photos):
            self.add(f"{n:03}.png", metal(n) if callable(metal) else metal, paper, minute=n)
        return self

    def found(self):
        return {name: (size, self.model(int(name[:3]), some)) for name, (size, some) in self.labels.items()}

    def steps(self, more=None, **shares):
        found = {"type": "load_coco", "file": write_coco(self.folder / "model.json", self.found())}
        return super().steps(shares) | {"found": found} | (more or {})

    def run(self, *, restart=False, **settings):
        self.status = velours.Job(velours.Pipeline(self.steps(**settings)), self.photos, self.out).run(restart=restart)
        return self.read("shares")

    def truth(self):
        return write_coco(self.folder / "truth.json", self.labels)

    def true_share(self):
        kinds = [kind for _, objects in self.labels.values() for kind, _ in objects]
        return kinds.count("metal") / len(kinds)

    @property
    def review(self):
        return velours.Review(self.out, who="the lab")

    def draw(self, photos=None, folder="audit"):
        """Gives the drawn photos' names."""
        self.review.audit(self.folder / folder, photos)
        images = json.loads((self.folder / folder / "labels.json").read_text())["images"]
        drawn = {one["file_name"][:3] + ".png": one["file_name"] for one in images}
        self.drawn_as |= drawn
        return list(drawn)

    def label(self, names, file="audited.json", rename=str):
        labels = {rename(self.drawn_as.get(name, name)): self.labels[name] for name in names}
        return write_coco(self.folder / file, labels)

    def audit(self, photos, **settings):
        return self.run(audit=self.label(self.draw(photos)), **settings)


def metal_interval(shares):
    return shares["classes"]["metal"]["area_interval"]


def holds(shares, share):
    low, high = metal_interval(shares)
    return low <= share <= high


@pytest.fixture
def lot(tmp_path):
    return MistakenLot(tmp_path)
