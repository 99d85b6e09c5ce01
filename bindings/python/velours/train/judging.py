"""Holds a detector against labelled photos, through Velours itself."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..evaluation import evaluate
from ..job import Job
from ..pipeline import Pipeline
from .coco import write_coco
from .photos import LabelledPhoto
from .pipelines import detector_pipeline, sensor_step

Json = dict[str, Any]
_LOWEST_SCORE = 0.05
_F1_SLACK = 0.03


def share_error(figures: Json) -> float:
    """Of the class that is furthest off."""
    shares = [(one["true_share"], one["measured_share"]) for one in figures["classes"].values()]
    return float(max(abs((true or 0) - (measured or 0)) for true, measured in shares))


def _f1(figures: Json) -> float:
    precision, recall = figures["precision"] or 0, figures["recall"] or 0
    return 2 * precision * recall / (precision + recall) if precision + recall else 0


def unbiased_min_score(ranking: Json) -> float:
    """The one whose shares are nearest the truth, of those that find the objects about as well as any."""
    candidates = [one for one in ranking["by_min_score"] if 0.2 <= one["min_score"] <= 0.9]
    best = max(map(_f1, candidates))
    return float(min((one for one in candidates if _f1(one) >= best - _F1_SLACK), key=share_error)["min_score"])


@dataclass(frozen=True)
class Judge:
    photos: list[LabelledPhoto]
    bit_depth: int | None
    device: str

    def ranking(self, model: Path, tile: int | None) -> Json:
        """The evaluation of all that the detector proposes, for AP and for choosing a `min_score`."""
        return self._evaluate(model, tile, {"detect.min_score": _LOWEST_SCORE}, "glued" if tile else "detect")

    def in_use(self, model: Path, tile: int | None) -> Json:
        """That of its pipeline as it stands, with the photos' `measures`."""
        return self._evaluate(model, tile, {}, "unique")

    def _evaluate(self, model: Path, tile: int | None, settings: Json, step: str) -> Json:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model.pt").symlink_to(model.absolute())
            # Numbers keep the photos' order, and keep apart those of one name.
            links = [
                replace(photo, file=folder / f"{place:07}{photo.file.suffix}")
                for place, photo in enumerate(self.photos)
            ]
            for link, photo in zip(links, self.photos, strict=True):
                link.file.symlink_to(photo.file.absolute())
            write_coco(folder / "labels.json", links)
            text = detector_pipeline(tile, with_files=False) + sensor_step(self.bit_depth)
            pipeline = Pipeline.from_yaml(text, folder=folder, settings=settings)
            Job(pipeline, [link.file for link in links], folder / "job", device=self.device).run()
            measures = json.loads((folder / "job/shares.json").read_text())["measures"]
            return evaluate(folder / "job", folder / "labels.json", step=step) | {"measures": measures}
