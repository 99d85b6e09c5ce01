"""People's work on a job: audits and corrections."""

import json
from collections.abc import Iterable
from ctypes import c_double
from dataclasses import dataclass
from typing import Any

from ._calls import PathLike, bytes_in, new
from .errors import InvalidArgument

Json = dict[str, Any]


@dataclass(frozen=True)
class Review:
    """Reviews the job in `folder`, even while it runs. Its figures follow at its next run, which does no photo again.

    A photo is named as in the job, or by its path. `who` is by default the user that runs the process. Each change
    gives the correction, with its `number`.
    """

    folder: PathLike
    who: str = ""

    def audit(self, out: PathLike, photos: int | None = None) -> Json:
        """Draws photos at random, as `velours audit` does: by default as many as might settle the verdict."""
        if photos is not None and photos < 1:
            raise InvalidArgument("an audit needs at least one photo")
        return dict(self._call("audit", photos or 0, out))

    def objects(self, photo: PathLike) -> list[Json]:
        """Each with its `id`, `class`, `score` and `box`, and whether it is `corrected`."""
        return list(self._call("list_objects", photo))

    def rename(self, photo: PathLike, object_id: int, class_name: str) -> Json:
        """Gives an object another class, in every photo that shows it."""
        return dict(self._call("correct_object", photo, object_id, class_name or "", self.who))

    def remove(self, photo: PathLike, object_id: int) -> Json:
        """Removes a false find, from every photo that shows it."""
        return dict(self._call("correct_object", photo, object_id, None, self.who))

    def add(self, photo: PathLike, class_name: str, outline: Iterable[tuple[float, float]]) -> Json:
        """Adds a missed object. `outline` is in the photo's pixels: a polygon, or two corners of a box."""
        numbers = [number for x, y in outline for number in (x, y)]
        points = (c_double * len(numbers))(*numbers)
        return dict(self._call("add_object", photo, class_name, points, len(numbers) // 2, self.who))

    def undo(self, number: int) -> Json:
        """Undoes a correction. It stays in the list, with who undid it and when."""
        return dict(self._call("undo_correction", number, self.who))

    def corrections(self) -> list[Json]:
        """All of the job's, with those that were undone."""
        return list(self._call("list_corrections"))

    def pick(self, out: PathLike, photos: int = 50) -> Json:
        """Writes the photos that are most worth labelling next, as `velours pick` does."""
        if photos < 1:
            raise InvalidArgument("pick at least one photo")
        return dict(self._call("pick_photos", photos, out))

    def export_training_set(self, out: PathLike) -> Json:
        """Writes the corrected and the audited photos, as `velours training-set` does."""
        return dict(self._call("export_training_set", out))

    def _call(self, function: str, *arguments: object) -> Any:
        return json.loads(bytes_in(new(function, self.folder, *arguments)))
