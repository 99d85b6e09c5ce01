"""A faster pipeline that agrees with a given one."""

import json
from collections.abc import Callable, Iterable
from typing import Any, Literal

from . import _abi
from ._callbacks import c_function, current_visit, options, visit
from ._calls import PathLike, bytes_in, c_texts, call, new
from .job import Progress, _listed, _on_progress
from .pipeline import Pipeline
from .steps import registry_with

_is_stopped = c_function(_abi.Cancel, lambda _: current_visit().stop is not None)


def tune(
    pipeline: Pipeline,
    photos: PathLike | Iterable[PathLike],
    out: PathLike,
    *,
    precision: Literal["bf16", "int8"] | None = None,
    tolerance: float = 0.002,
    on_progress: Callable[[Progress], object] | None = None,
) -> dict[str, Any]:
    """Writes the pipeline file `out`, as `velours tune` does, and gives the gain and the agreement.

    `tolerance` is how far a share may move: 0.002 is 0.2 points. `on_progress` starts again for each trial, and the
    logger "velours" hears how each one went.
    """
    chosen = options("cpu")
    call("options_set_cancel", chosen, _is_stopped, None)
    if on_progress is not None:
        call("options_set_progress", chosen, _on_progress, id(on_progress))
    places, spec, registry = c_texts(_listed(photos)), pipeline._blueprint.spec(), registry_with(pipeline._steps)
    with visit():
        handle = new("tune", spec, registry, places, len(places), out, precision, tolerance, chosen)
    figures: dict[str, Any] = json.loads(bytes_in(handle))
    return figures
