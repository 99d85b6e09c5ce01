"""Photo files and a folder, with a record to resume from."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from . import _abi
from ._callbacks import c_function, current_visit, held, options, stopping, visit
from ._calls import Handle, PathLike, bytes_in, c_texts, c_time, call, new, view
from .composition import Lot
from .pipeline import Output, Pipeline
from .results import Results
from .steps import Step, registry_with


class Progress(NamedTuple):
    """Of `total` photos, `to_do` were new, changed or failed, and `worked` of those are through."""

    worked: int
    to_do: int
    total: int


@dataclass(frozen=True)
class JobStatus:
    """What a job's record says of its latest run."""

    state: Literal["running", "stopped", "finished"]
    total: int
    lot: Lot
    summaries: Results
    """Empty until the job is finished."""
    json: dict[str, Any] = field(repr=False)
    """As job.json."""


def _status(handle: Handle, ports: Mapping[str, Output]) -> JobStatus:
    job = view("job_read", handle)
    whole = json.loads(job.json)
    return JobStatus(whole["state"], job.total, Lot._from_c(job.lot), Results(job.summaries, ports), whole)


def _listed(places: PathLike | Iterable[PathLike]) -> list[PathLike]:
    return [places] if isinstance(places, str | os.PathLike) else list(places)


_on_progress = stopping(_abi.Progress, lambda listener, *counts: held(listener)(Progress(*counts)))
_is_cancelled = c_function(_abi.Cancel, lambda job: held(job)._cancelled or current_visit().stop is not None)


class Job:
    """What `velours run` does."""

    def __init__(
        self,
        pipeline: Pipeline,
        photos: PathLike | Iterable[PathLike],
        folder: PathLike,
        *,
        device: str = "auto",
        memory: float | None = None,
        gpu_wait: float = 30,
        every: float | None = None,
        start: datetime | None = None,
        metrics: PathLike | None = None,
    ) -> None:
        """`photos` are files, folders, videos, URLs or "@LIST". Results go into `folder`.

        A video's frames are picked by the belt's motion or `every` so many seconds, and timed from its `start`.
        `metrics` is a file for Prometheus. The rest is as for a Session.
        """
        self._pipeline, self._folder, self._options = pipeline, folder, (device, memory, gpu_wait)
        self._photos, self._video, self._metrics = _listed(photos), (every or 0, c_time(start)), metrics or ""
        self._cancelled = False

    def run(self, *, restart: bool = False, on_progress: Callable[[Progress], object] | None = None) -> JobStatus:
        """Works on the photos that the record lacks, then summarises them all. Those that fail are in the status.

        Ctrl-C and `cancel` stop it after the photo in hand, with KeyboardInterrupt and Cancelled. Finished photos are
        kept, and the next run goes on from there. `restart` forgets them.
        """
        chosen = self._new_options(restart)
        if on_progress is not None:
            call("options_set_progress", chosen, _on_progress, id(on_progress))
        return self._call("job_run", chosen)

    def watch(
        self, *, refresh: float = 60, grace: float = 600, keep_days: float | None = None, keep_frames: float = 2
    ) -> JobStatus:
        """What `velours run --watch` does, with `refresh` and `grace` in seconds. It returns after `cancel`."""
        chosen = self._new_options(restart=False)
        call("options_set_keeping", chosen, keep_days or 0, keep_frames)
        return self._call("job_watch", refresh, grace, chosen)

    def _new_options(self, restart: bool) -> Handle:
        chosen = options(*self._options)
        call("options_set_restart", chosen, bool(restart))
        call("options_set_cancel", chosen, _is_cancelled, id(self))
        call("options_set_video", chosen, *self._video)
        call("options_set_metrics", chosen, self._metrics)
        return chosen

    def _call(self, function: str, *arguments: Any) -> JobStatus:
        try:
            with visit():
                places = c_texts(self._photos)
                handle = new(function, self._pipeline._handle, places, len(places), self._folder, *arguments)
        finally:
            self._cancelled = False
        return _status(handle, self._pipeline.outputs)

    def cancel(self) -> None:
        """Asks the run to stop. Any thread may call it."""
        self._cancelled = True


def merge(pipeline: Pipeline, jobs: Iterable[PathLike], folder: PathLike, *, restart: bool = False) -> JobStatus:
    """Joins the folders of several jobs in `folder`, as `velours merge` does."""
    job = Job(pipeline, jobs, folder)
    return job._call("job_merge", job._new_options(restart))


def plan(
    pipeline: Pipeline, photo: PathLike | None = None, *, device: str = "auto", memory: float | None = None
) -> dict[str, Any]:
    """What `velours plan` measures. Its memory figures are those of this whole process."""
    with visit():
        handle = new("plan", pipeline._handle, photo, options(device, memory))
    figures: dict[str, Any] = json.loads(bytes_in(handle))
    return figures


def job_status(folder: PathLike, *, steps: Iterable[Step] = ()) -> JobStatus:
    """Reads a job's folder, even while it runs. Give your own `steps` to read their summaries too."""
    kept = list(steps)
    with visit():
        handle = new("job_open", folder, registry_with(kept))
    return _status(handle, {})
