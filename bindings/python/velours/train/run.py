"""One training, from the labelled photos to the files in its folder."""

import fcntl
import shlex
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

import torch

from ..errors import Cancelled, Error, InvalidArgument, OutOfMemory
from ..pipeline import Pipeline
from ..tools.command import first_line, say
from ..tools.files import replacing, save_model
from ..tools.rcnn_bundle import RCNN_SUFFIX, save_rcnn_bundle
from .checkpoint import CHECKPOINT_NAME
from .classifier import Classifier
from .detector import Detector
from .fitting import Training
from .history import HISTORY_NAME, History
from .linear_probe import LinearProbe
from .memory import is_out_of_memory
from .settings import Settings
from .task import Task


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda:0" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise Error(f"this PyTorch finds no {name}; use --device cpu")
    return device


def train(
    create_task: Callable[[], Task],
    settings: Settings,
    folder: Path,
    device: torch.device,
    budget: int | None,
    restart: bool,
    with_onnx: bool,
) -> None:
    model, checkpoint, pipeline = (folder / name for name in ("model.pt", CHECKPOINT_NAME, "pipeline.yaml"))
    if model.resolve() in (one.resolve() for one in (settings.weights, settings.start) if one is not None):
        raise InvalidArgument(f"{model} is what the training starts from; choose another --out")
    if model.exists() and not checkpoint.exists() and not restart:
        raise InvalidArgument(f"{model} is there already; choose another --out, or add --restart to replace it")
    torch.manual_seed(settings.seed)
    task = create_task()
    try:
        torch.jit.script(task.model)
    except Exception as error:  # TorchScript takes only a part of Python
        raise InvalidArgument(f"{settings.backbone} cannot be scripted ({first_line(error)}); choose another") from None

    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ".lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another training is at work in {folder}") from None
        if restart:
            checkpoint.unlink(missing_ok=True)
        again = "the same command" + (" without --restart" if restart else "")
        try:
            if isinstance(task, Classifier) and isinstance(task.model, LinearProbe):
                task.fit_probe(task.model)
            else:
                Training(task, settings, device).run(folder, budget)
        except Cancelled as stop:
            raise Cancelled(f"{stop}; {again} goes on") from None
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, OutOfMemory) or not is_out_of_memory(error):
                raise
            raise OutOfMemory(
                f"memory ran out on {device}; free some or change --device, and {again} goes on"
            ) from None
        task.model.cpu().eval()
        history = _history(task, settings)
        card = task.card()
        # Photos that could not measure it here cannot do so in `velours evaluate` either.
        card["trained_on"] = history.trained_on + ([] if "accuracy" in card else history.held_back)
        save_model(torch.jit.script(task.model), model, card, {HISTORY_NAME: asdict(history)})
        bundle = model.with_suffix(RCNN_SUFFIX)
        if with_onnx or (isinstance(task, Detector) and bundle.exists()):  # an earlier model's must not stay in use
            save_rcnn_bundle(task.model, bundle, card)
        _write_pipeline(pipeline, task.pipeline().replace(model.name, bundle.name if with_onnx else model.name))
        task.report(model)
        checkpoint.unlink(missing_ok=True)
    say(f"Wrote {model}. Run it with: velours run {shlex.quote(str(pipeline))} PHOTOS --out JOB")


def _write_pipeline(file: Path, text: str) -> None:
    if not file.exists():
        with replacing(file) as stream:
            stream.write(text.encode())
    elif file.read_bytes() != text.encode():
        say(f"{file} is kept as it is. For this model it would have been:\n\n{text}")
    Pipeline.from_yaml(text, folder=file.parent)


def _history(task: Task, settings: Settings) -> History:
    options = {"backbone": settings.backbone, "size": settings.size, "tile": settings.tile}
    earlier = History.of(settings.start)
    names = earlier.names | (task.names if isinstance(task, Detector) else {})
    return History(options, sorted({*earlier.trained_on, *task.trained_on}), task.held_back, names)
