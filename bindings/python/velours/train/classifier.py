"""A crop classifier from one folder per class."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

from ..errors import InvalidArgument
from ..photo import Photo
from ..pipeline import Pipeline
from ..session import Session
from ..tools.command import say
from ..tools.files import replacing
from .going_on import classes_after, take_weights
from .history import History, checksum_of
from .holding_back import hold_back
from .linear_probe import PATCH, LinearProbe, describe_files, fit_head, turns_for
from .networks import colours_of, create_backbone, fast_precision
from .photos import read_class_folders, readable_photos
from .pipelines import CLASSIFIER_PIPELINE, sensor_step
from .settings import DINOV2, DINOV2_BASE, FROZEN, Settings
from .task import Sample, Score
from .views import crop_view, plain_crop

_TEACHER_SIZE = 224
_FEW_EXAMPLES = 50  # of a class, on average


class Classifier:
    """The Task of naming what a crop shows."""

    noun = "crop"

    def __init__(self, folder: Path, settings: Settings, device: torch.device) -> None:
        self._settings, self._device = settings, device
        files_by_class = read_class_folders(folder, settings.bit_depth)
        self.classes = classes_after(settings.start, list(files_by_class))
        self._split(files_by_class)
        self._targets = list(one_hot(self._labels(), len(self.classes)).float())
        self._size, self.least_size, self.fresh_pace = settings.size, 64, 1.0
        self._pretrained: list[nn.Parameter] = []
        self.model: Any
        if settings.backbone == DINOV2 and len(self.examples) < _FEW_EXAMPLES * len(self.classes):
            say(f"With so few examples, --backbone {DINOV2_BASE} makes fewer mistakes, but is slower for each crop.")
        if settings.backbone in FROZEN:
            self._size -= settings.size % PATCH
            self.model = LinearProbe(settings.backbone, len(self.classes), self._size, settings.weights)
            self._colours = colours_of(self.model.body)
        else:
            self._create_network()
        if settings.unlabelled is not None:
            self._take_teachers_answers(settings.unlabelled)

    def fit_probe(self, probe: LinearProbe) -> None:
        files = [file for file, _ in self.examples]
        turns = turns_for(len(files), self._settings.upright)
        fit_head(
            probe.head, describe_files(probe, files, turns, self._settings.bit_depth, self._device), self._labels()
        )

    def pretrained_parts(self) -> list[nn.Parameter]:
        return self._pretrained

    def sample(self, index: int, rng: Generator) -> Sample:
        pixels = Photo(self.examples[index][0], bit_depth=self._settings.bit_depth).pixels
        view = crop_view(pixels, self._size, self._settings.upright, rng)
        return self._colours.vary(view, rng), self._targets[index]

    def largest_sample(self, size: int) -> Sample:
        return torch.randn(3, size, size), self._targets[0]

    def loss(self, samples: Sequence[Sample], device: torch.device) -> Tensor:
        crops = torch.stack([crop for crop, _ in samples]).to(device, memory_format=torch.channels_last)
        targets = torch.stack([target for _, target in samples]).to(device)
        with fast_precision(device):
            logits = self.model(crops)
        return cross_entropy(logits.float(), targets, label_smoothing=0.05)

    @torch.no_grad()
    def measure(self) -> Score | None:
        if not self._held_back:
            return None
        right = 0
        for file, name in self._held_back.items():
            crop = plain_crop(Photo(file, bit_depth=self._settings.bit_depth).pixels, self._size)
            right += self.classes[self.model(self._colours.normalise(crop)[None].to(self._device)).argmax()] == name
        return Score(right / len(self._held_back), f"{right / len(self._held_back):.1%} right")

    def describe_labels(self) -> bytes:
        return repr([name for _, (name,) in self.examples]).encode()

    def card(self) -> dict[str, Any]:
        colours = {"mean": self._colours.mean, "std": self._colours.std}
        return {"classes": self.classes, "size": self._size, **colours, "outputs": "logits"}

    def pipeline(self) -> str:
        return CLASSIFIER_PIPELINE + sensor_step(self._settings.bit_depth)

    def report(self, model: Path) -> None:
        if not self._held_back:
            return
        answers = self._answers_of(model)
        asked = Counter(self._held_back.values())
        right = Counter(name for file, name in self._held_back.items() if answers[file] == name)
        total = asked.total()
        say(f"Held back, through Velours: {right.total()} of {total} right ({right.total() / total:.1%}).")
        for name, count in asked.items():
            say(f"  {name}: {right[name]} of {count}")
        if self._settings.start is not None:
            earlier = sum(
                self._held_back[file] == name for file, name in self._answers_of(self._settings.start).items()
            )
            say(f"The earlier model, on the same crops: {earlier} right ({earlier / total:.1%}).")
        _write_table(
            model.with_name("held_back.csv"), [(file, name, answers[file]) for file, name in self._held_back.items()]
        )

    def _split(self, files_by_class: dict[str, list[Path]]) -> None:
        earlier, rng = History.of(self._settings.start), np.random.default_rng(self._settings.seed)
        checksums = {file: checksum_of(file) for files in files_by_class.values() for file in files}
        self.examples: list[tuple[Path, set[str]]] = []
        self._held_back: dict[Path, str] = {}
        for name, files in files_by_class.items():
            own = [checksums[file] for file in files]
            held = hold_back(own, [Counter([name])] * len(files), self._settings.hold_back, earlier, rng)
            self._held_back |= {file: name for file in files if checksums[file] in held}
            self.examples += [(file, {name}) for file in files if file not in self._held_back]
        self.trained_on = [checksums[file] for file, _ in self.examples]
        self.held_back = [checksums[file] for file in self._held_back]
        counts = ", ".join(f"{len(files)} {name}" for name, files in files_by_class.items())
        say(f"{len(checksums)} photos: {counts}. Held back: {len(self._held_back)}.")

    def _labels(self) -> Tensor:
        return torch.tensor([self.classes.index(name) for _, (name,) in self.examples])

    def _create_network(self) -> None:
        settings = self._settings
        self.model = create_backbone(settings, num_classes=0)
        own = self.model.pretrained_cfg
        self.least_size = own["input_size"][-1] if own.get("fixed_input_size") else 64
        if own.get("fixed_input_size") and settings.size != self.least_size:
            raise InvalidArgument(f"{settings.backbone} takes one --size only, {self.least_size}")
        if settings.is_pretrained:
            self._pretrained = list(self.model.parameters())
            self.fresh_pace = 4.0  # only the last layer is new, and has far to go
        self.model.reset_classifier(len(self.classes))
        if settings.start is not None and settings.takes_earlier_weights:
            take_weights(self.model, settings.start, [self.model.get_classifier()])
        self._colours = colours_of(self.model)

    def _take_teachers_answers(self, folder: Path) -> None:
        """DINOv2 learns the labelled crops, and its probabilities for the others become their labels."""
        labelled = {*self.trained_on, *self.held_back}
        checksums = {file: checksum_of(file) for file in readable_photos(folder, self._settings.bit_depth)}
        files = [file for file, checksum in checksums.items() if checksum not in labelled]
        if not files:
            raise InvalidArgument(f"{folder} has no photo that is not labelled already")
        say(f"DINOv2 learns the labelled crops, and names {len(files)} more.")
        teacher = LinearProbe(self._settings.teacher, len(self.classes), _TEACHER_SIZE, None)
        self.fit_probe(teacher)
        with torch.no_grad():
            answers = teacher.head(describe_files(teacher, files, 1, self._settings.bit_depth, self._device)).softmax(1)
        self.examples += [(file, {self.classes[one.argmax()]}) for file, one in zip(files, answers, strict=True)]
        self._targets += list(answers)
        self.trained_on += [checksums[file] for file in files]

    def _answers_of(self, model: Path) -> dict[Path, str]:
        pipeline = Pipeline.from_yaml(self.pipeline(), settings={"classify.model": model.absolute()})
        session = Session(pipeline, device="cpu" if self._device.type == "cpu" else "auto")
        return {file: session.process(file).instances()[0].class_name for file in self._held_back}


def _write_table(file: Path, answers: list[tuple[Path, str, str]]) -> None:
    def as_text(name: str) -> str:
        """A spreadsheet would take it for a formula."""
        return "'" + name if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name

    table = io.StringIO()
    rows = [(crop, as_text(name), as_text(answer)) for crop, name, answer in answers]
    csv.writer(table).writerows([("file", "class", "answer"), *rows])
    with replacing(file) as stream:
        stream.write(table.getvalue().encode(errors="surrogateescape"))
