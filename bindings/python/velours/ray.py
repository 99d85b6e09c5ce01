"""A job whose photos are done on a Ray cluster.

>>> velours.ray.Job(velours.Pipeline("/shared/belt.yaml"), photos, "out").run()
"""

import os
import warnings
from collections.abc import Iterable, Iterator
from datetime import datetime

import ray
from ray.data import ActorPoolStrategy, Dataset

from . import _abi, job
from ._callbacks import current_visit, held, options, reporting, visit
from ._calls import Handle, PathLike, bytes_in, call, new
from .errors import InvalidArgument
from .pipeline import Blueprint, Pipeline
from .steps import registry_with

# Ray's default is no limit, with which a photo that kills its worker would do so for ever.
_RETRIES_OF_AN_ORDER = 3


class _Worker:
    """An actor, with one session. Ray shows it only its own GPU."""

    def __init__(self, blueprint: Blueprint, device: str, memory: float | None, gpu_wait: float) -> None:
        if blueprint.working_folder.is_dir():
            os.chdir(blueprint.working_folder)
        self._steps = blueprint.steps  # the library holds their addresses
        with visit():
            chosen = options(device, memory, gpu_wait)
            self._handle = new("worker_new", blueprint.spec(), registry_with(self._steps), chosen)

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        with visit():
            return {"answer": bytes_in(new("worker_work", self._handle, row["order"], len(row["order"])))}


def _paths_in(photos: Dataset) -> Iterator[str]:
    if "path" not in (photos.columns() or []):
        raise InvalidArgument('the Dataset needs a column "path", with each photo\'s file or URL')
    return (row["path"] for row in photos.select_columns(["path"]).iter_rows())


@reporting(_abi.Stage)
def _schedule(own: int, dispatch: int) -> None:
    held(own)._schedule(dispatch)


class Job(job.Job):
    """A velours.Job that keeps its record and writes its summaries here, and has its photos done by Ray's actors."""

    def __init__(
        self,
        pipeline: Pipeline,
        photos: Dataset | PathLike | Iterable[PathLike],
        folder: PathLike,
        *,
        workers: int | None = None,
        cpus: int = 1,
        photos_per_order: int = 16,
        device: str = "auto",
        memory: float | None = None,
        gpu_wait: float = 30,
        every: float | None = None,
        start: datetime | None = None,
        metrics: PathLike | None = None,
    ) -> None:
        """Every worker must find the photos, the pipeline file and the models where this machine does.

        Args:
            photos: A Dataset with a column "path", or what any job takes.
            workers: By default one for each of the cluster's GPUs or, without any, as many as its cores allow.
            cpus: The cores of each worker.
            photos_per_order: How many go to a worker at a time, and are done again if it dies.
            device: "auto", "cpu" or "cuda". It, `memory` and `gpu_wait` are each worker's.
        """
        if device not in ("auto", "cpu", "cuda"):
            raise InvalidArgument(
                f'Ray chooses each worker\'s GPU, so device is "auto", "cpu" or "cuda", not {device!r}'
            )
        if min(1 if workers is None else workers, cpus, photos_per_order) < 1:
            raise InvalidArgument("workers, cpus and photos_per_order must be at least 1")
        places = _paths_in(photos) if isinstance(photos, Dataset) else photos
        super().__init__(pipeline, places, folder, device="cpu", every=every, start=start, metrics=metrics)
        self._workers, self._cpus, self._photos_per_order = workers, cpus, photos_per_order
        self._device, self._memory, self._gpu_wait = device, memory, gpu_wait

    def _new_options(self, restart: bool) -> Handle:
        chosen = super()._new_options(restart)
        call("options_set_scheduler", chosen, _schedule, id(self))
        return chosen

    def _schedule(self, dispatch: int) -> None:
        orders = list(iter(lambda: bytes_in(new("dispatch_next_order", dispatch, self._photos_per_order)), b""))
        if not orders:
            return
        for row in self._answers_to(orders).iter_rows():
            call("dispatch_deliver", dispatch, row["answer"], len(row["answer"]))
            if self._cancelled or current_visit().stop is not None:
                return

    def _answers_to(self, orders: list[bytes]) -> Dataset:
        rows: Dataset = ray.data.from_items([{"order": order} for order in orders], override_num_blocks=len(orders))
        cluster = ray.cluster_resources()
        gpus = 0 if self._device == "cpu" else int(cluster.get("GPU", 0))
        if self._device == "cuda" and not (gpus or self._workers):
            raise InvalidArgument("the cluster has no GPU; if it starts machines on demand, say how many `workers`")
        on_gpus = gpus > 0 or self._device == "cuda"
        by_cores = max(int(cluster.get("CPU", 0)) // self._cpus, 1)
        workers = self._workers or (min(gpus, by_cores) if on_gpus else by_cores)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "`ray_remote_args` is deprecated")  # pyproject.toml has the bound
            return rows.map(
                _Worker,
                fn_constructor_args=(
                    self._pipeline._blueprint,
                    self._device if on_gpus else "cpu",
                    self._memory,
                    self._gpu_wait,
                ),
                compute=ActorPoolStrategy(size=min(workers, len(orders))),
                num_cpus=self._cpus,
                num_gpus=int(on_gpus),
                max_task_retries=_RETRIES_OF_AN_ORDER,
            )
