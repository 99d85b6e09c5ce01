"""Holds a detector against labelled photos, through Velours itself."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..evaluation import evaluate
from .networks import USUAL_MIN_SCORE
from .photos import LabelledPhoto
from .pipelines import detector_pipeline, sensor_step
from .scratch_job import scratch_job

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
    if best == 0:
        return USUAL_MIN_SCORE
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
        pipeline = detector_pipeline(tile, with_files=False) + sensor_step(self.bit_depth)
        with scratch_job(pipeline, settings | {"detect.model": model.absolute()}, self.photos, self.device) as folder:
            measures = json.loads((folder / "job/shares.json").read_text())["measures"]
            return evaluate(folder / "job", folder / "labels.json", step=step) | {"measures": measures}
