"""Runs a pipeline on labelled photos, in a folder that is then deleted."""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..job import Job
from ..pipeline import Pipeline
from .coco import write_coco
from .photos import LabelledPhoto


@contextmanager
def scratch_job(
    pipeline: str, settings: Mapping[str, Any], photos: Sequence[LabelledPhoto], device: str
) -> Iterator[Path]:
    """Gives a folder with `labels.json` and the finished `job`, where each photo is named by its place in `photos`."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        links = [replace(photo, file=folder / f"{place:07}{photo.file.suffix}") for place, photo in enumerate(photos)]
        for link, photo in zip(links, photos, strict=True):
            link.file.symlink_to(photo.file.absolute())
        write_coco(folder / "labels.json", links)
        checked = Pipeline.from_yaml(pipeline, folder=folder, settings=settings)
        Job(checked, [link.file for link in links], folder / "job", device=device).run()
        yield folder
