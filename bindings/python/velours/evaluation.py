"""Label files, and a job held against them."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from ._calls import PathLike, bytes_in, c_texts, call, new
from .errors import InvalidArgument

_CROWDS = (None, "objects", "ignore")


def convert_labels(source: PathLike, photos: PathLike, coco_file: PathLike) -> dict[str, Any]:
    """Writes labels of any kind as a COCO file, as `velours labels` does. It gives counts, and `remarks`."""
    converted: dict[str, Any] = json.loads(bytes_in(new("convert_labels", source, photos, coco_file)))
    return converted


def evaluate(
    folder: PathLike,
    labels: PathLike,
    *,
    step: str = "",
    min_score: float = 0,
    ignore: str | Iterable[str] = (),
    rest: str = "",
    out: PathLike | None = None,
    crowds: Literal["objects", "ignore"] | None = None,
    class_map: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Holds the job in `folder` against labels, as `velours evaluate` does, and gives the JSON that it writes.

    `crowds` says what annotations with iscrowd are. `class_map` renames classes of the labels or the job.
    """
    if crowds not in _CROWDS:
        raise InvalidArgument(f"crowds must be 'objects' or 'ignore', not {crowds!r}")
    options = new("options_new")
    call("options_set_crowds", options, _CROWDS.index(crowds))
    for name, new_name in (class_map or {}).items():
        call("options_map_class", options, name, new_name)
    ignored = c_texts([ignore] if isinstance(ignore, str) else ignore)
    handle = new("evaluate_with", folder, labels, step, min_score, ignored, len(ignored), rest, out, options)
    figures: dict[str, Any] = json.loads(bytes_in(handle))
    return figures
