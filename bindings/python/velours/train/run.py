"""One training, from the labelled photos to the files in its folder."""

import csv
import fcntl
import io
import shlex
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import torch

from ..errors import Cancelled, Error, InvalidArgument, OutOfMemory
from ..pipeline import Pipeline
from ..tools.command import first_line, say
from ..tools.files import replacing, save_model
from .checkpoint import CHECKPOINT_NAME
from .classifier import Classifier
from .fitting import Training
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
    create_task: Callable[[], Task], settings: Settings, folder: Path, device: str, budget: int | None, restart: bool
) -> None:
    model, checkpoint, pipeline = (folder / name for name in ("model.pt", CHECKPOINT_NAME, "pipeline.yaml"))
    if settings.weights is not None and settings.weights.resolve() == model.resolve():
        raise InvalidArgument(f"{model} holds the backbone's weights; choose another --out")
    if model.exists() and not checkpoint.exists() and not restart:
        raise InvalidArgument(f"{model} is there already; choose another --out, or add --restart to replace it")
    chosen = choose_device(device)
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
            Training(task, settings, chosen).run(folder, budget)
        except Cancelled as stop:
            raise Cancelled(f"{stop}; {again} goes on") from None
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, OutOfMemory) or not is_out_of_memory(error):
                raise
            raise OutOfMemory(
                f"memory ran out on {chosen}; free some or change --device, and {again} goes on"
            ) from None
        save_model(torch.jit.script(task.model.cpu().eval()), model, task.card())
        if not pipeline.exists():
            with replacing(pipeline) as stream:
                stream.write(task.pipeline().encode())
        elif pipeline.read_bytes() != task.pipeline().encode():
            say(f"{pipeline} is kept as it is. For this model it would have been:\n\n{task.pipeline()}")
        Pipeline.from_yaml(task.pipeline(), folder=folder)
        if isinstance(task, Classifier) and task.held_back:
            _report_held_back(task, folder, "cpu" if device == "cpu" else "auto")
        checkpoint.unlink()
    say(f"Wrote {model}. Run it with: velours run {shlex.quote(str(pipeline))} PHOTOS --out JOB")


def _report_held_back(task: Classifier, folder: Path, device: str) -> None:
    answers = task.answers_for_held_back(folder, device)
    asked = Counter(task.held_back.values())
    right = Counter(name for file, name in task.held_back.items() if answers[file] == name)
    say(f"Held back, through Velours: {right.total()} of {asked.total()} right ({right.total() / asked.total():.1%}).")
    for name, count in asked.items():
        say(f"  {name}: {right[name]} of {count}")

    def as_text(name: str) -> str:
        """A spreadsheet would take it for a formula."""
        return "'" + name if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name

    table = io.StringIO()
    rows = [(file, as_text(name), as_text(answers[file])) for file, name in task.held_back.items()]
    csv.writer(table).writerows([("file", "class", "answer"), *rows])
    with replacing(folder / "held_back.csv") as stream:
        stream.write(table.getvalue().encode(errors="surrogateescape"))
