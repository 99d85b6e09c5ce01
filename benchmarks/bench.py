"""What the rows of the suite share: the reference workload's files, and Velours' native side."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from python_job import CLASSIFIERS
from reference_workload import HEIGHT, PHOTOS, WIDTH, Workload, write_workload
from timing import Side

import velours


@dataclass(frozen=True)
class Bench:
    data: Path
    folder: Path
    rounds: int
    workload: Workload
    photos: list[Path]

    @classmethod
    def create(cls, data: Path, folder: Path, rounds: int) -> "Bench":
        sources = sorted(data.glob("belt-hdpe/test/*.jpg"))[:PHOTOS]
        pictures = [Image.open(file).resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS) for file in sources]
        for file, picture in zip(sources, pictures, strict=True):
            picture.save(folder / file.name, quality=90)
        return cls(
            data, folder, rounds, write_workload(folder, "cpu", pictures), [folder / one.name for one in sources]
        )

    def detector(self, **settings: object) -> dict[str, Any]:
        return {"detect": {"type": "mask_detect", "model": str(self.folder / "detector.pt"), **settings}}

    def whole_job(self, precision: str = "fp32") -> dict[str, Any]:
        classify = {"type": "classify", "in": {"crops": "crops"}, "precision": precision}
        return {
            **self.detector(precision=precision),
            "crops": {"type": "crop", "in": {"instances": "detect"}},
            **{name: classify | {"model": str(self.folder / f"{name}.pt")} for name in CLASSIFIERS},
            "merged": {"type": "merge_labels", "in": {"instances": "detect", "labels": list(CLASSIFIERS)}},
            "unique": {"type": "priority_nms", "in": {"instances": "merged"}},
            "shares": {"type": "composition", "in": {"instances": "unique"}, "stills": "count_all"},
            "found": {"type": "save_coco", "in": {"instances": "unique"}},
        }

    def in_int8(self, steps: dict[str, Any], photos: list[Path]) -> velours.Pipeline:
        """With all its proposals, as the peers have."""
        file = self.folder / "tuned.yaml"
        velours.tune(velours.Pipeline(steps), photos, file, precision="int8", tolerance=0)
        return velours.Pipeline(file, settings={"detect.proposals": None})

    def write(self, name: str, contents: object) -> Path:
        """JSON is YAML too."""
        (self.folder / name).write_text(json.dumps(contents))
        return self.folder / name


def native(work: str, file: Path) -> dict[str, Any]:
    """One of cpu_work.cpp's, with its `seconds` and its `result`."""
    answer: dict[str, Any] = json.loads(subprocess.check_output(["cpu_work", work, file]))
    return answer


def native_side(work: str, file: Path) -> Side:
    return lambda: float(native(work, file)["seconds"])
