"""Lets a training go on where it stopped."""

import hashlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from ..errors import Error, InvalidArgument
from ..tools.command import first_line
from ..tools.files import replacing
from .history import checksum_of
from .settings import Settings
from .task import Score, Task

CHECKPOINT_NAME = "unfinished.velours-checkpoint"


class Checkpoint:
    def __init__(self, folder: Path, task: Task, settings: Settings) -> None:
        self.file = folder / CHECKPOINT_NAME
        self._model = task.model
        self._best: dict[str, Any] = {}
        files = [(file.name, file.stat().st_size) for file, _ in task.examples]
        options = {f"--{name.replace('_', '-')}": str(one) for name, one in asdict(settings).items() if name != "start"}
        self._identity = options | {
            "--weights": str(settings.weights and settings.weights.name),
            "--from": str(settings.start and checksum_of(settings.start)),
            "the labelled photos": hashlib.sha256(
                repr((task.classes, files)).encode() + task.describe_labels()
            ).hexdigest(),
        }

    def keep_if_best(self, score: Score, epoch: int) -> None:
        if not self._best or score.value >= self._best["value"]:
            weights = {name: one.to("cpu", copy=True) for name, one in self._model.state_dict().items()}
            self._best = {"value": score.value, "epoch": epoch, "model": weights}

    def return_to_best(self) -> int | None:
        """Its epoch, or None if the model was never measured."""
        if not self._best:
            return None
        self._model.load_state_dict(self._best["model"])
        return int(self._best["epoch"])

    def save(self, step: int, optimiser: torch.optim.Optimizer) -> None:
        state = {"model": self._model.state_dict(), "optimiser": optimiser.state_dict(), "best": self._best}
        with replacing(self.file) as stream:
            torch.save({"identity": self._identity, "step": step, **state}, stream)

    def restore(self, optimiser: torch.optim.Optimizer) -> int:
        """The steps that are done."""
        if not self.file.exists():
            return 0
        try:
            saved = torch.load(self.file, map_location="cpu", weights_only=True)
            changed = [name for name, now in self._identity.items() if saved["identity"].get(name, "None") != now]
        except Exception as error:  # a damaged file can raise anything
            raise Error(f"{self.file} cannot be read ({first_line(error)}); add --restart to begin again") from None
        if changed:
            raise InvalidArgument(
                f"{self.file} is of a training that differs in {' and '.join(changed)}; "
                "change that back to go on, or add --restart to begin again"
            )
        self._model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        self._best = saved["best"]
        return int(saved["step"])
