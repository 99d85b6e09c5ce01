"""The training loop. Each step draws from a random stream of its own, so a resumed training ends as an unbroken one."""

import math
import signal
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from threading import Event

import numpy as np
import torch
from torch import nn
from tqdm import tqdm

from ..errors import Cancelled, Error
from ..tools.command import say
from .checkpoint import Checkpoint
from .memory import Meter, as_text, choose_micro_batch, is_out_of_memory
from .settings import Settings
from .task import Sample, Task

_CHECKPOINT_SECONDS = 60
_WARM_UP_SHARE = 0.05
_MOST_MEASUREMENTS = 10
_PRETRAINED_PACE = 3  # times the learning rate, as a fraction of a weight's usual size


class Batches:
    """Every example once in each epoch, and those of rare classes more often."""

    def __init__(self, task: Task, settings: Settings, pool: Executor) -> None:
        self._task, self._settings, self._pool = task, settings, pool
        self._coming: dict[int, Future[Sample]] = {}
        counts = Counter(name for _, names in task.examples for name in names)
        repeats = {name: min(round(math.sqrt(max(counts.values()) / count)), 4) for name, count in counts.items()}
        each = [max((repeats[name] for name in names), default=1) for _, names in task.examples]
        epoch = np.repeat(np.arange(len(each)), each)
        self._order = lru_cache(2)(lambda number: np.random.default_rng([settings.seed, 0, number]).permutation(epoch))
        self._epoch_length = len(epoch)
        self.count = math.ceil(settings.epochs * len(epoch) / settings.batch)
        measured = range(settings.epochs, 0, -math.ceil(settings.epochs / _MOST_MEASUREMENTS))
        self.measured_epochs = {math.ceil(number * len(epoch) / settings.batch): number for number in measured[::-1]}
        """By their last step."""

    def take(self, positions: range) -> list[Sample]:
        """The examples at these places in the whole training. As many again are prepared while they are in use."""
        ahead = range(positions.start, min(positions.stop + len(positions), self.count * self._settings.batch))
        self._coming = {one: self._coming.get(one) or self._pool.submit(self._sample, one) for one in ahead}
        return [self._coming.pop(one).result() for one in positions]

    def _sample(self, position: int) -> Sample:
        epoch, place = divmod(position, self._epoch_length)
        rng = np.random.default_rng([self._settings.seed, 1, position])
        return self._task.sample(int(self._order(epoch)[place]), rng)


@contextmanager
def _stop_requests() -> Iterator[Event]:
    """Ctrl-C and `kill` wait for the step in hand, so that the checkpoint is whole."""
    requested = Event()
    before = {one: signal.signal(one, lambda *_: requested.set()) for one in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requested
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)


class Training:
    def __init__(self, task: Task, settings: Settings, device: torch.device) -> None:
        self._task, self._settings, self._device = task, settings, device
        self._model = task.model.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._enter_training_mode()
        self._optimiser = self._create_optimiser()
        self._peak_rates = [group["lr"] for group in self._optimiser.param_groups]
        self._meter = Meter(device)
        self._micro_batch = 1

    def run(self, folder: Path, budget: int | None) -> None:
        """Trains the task's model. Raises Cancelled, after a checkpoint, when it is asked to stop."""
        checkpoint = Checkpoint(folder, self._task, self._settings)
        done = checkpoint.restore(self._optimiser)
        self._fit_into(budget)
        with ThreadPoolExecutor(1 if self._device.type == "cpu" else torch.get_num_threads()) as pool:
            self._go_on(done, Batches(self._task, self._settings, pool), checkpoint)

    def _enter_training_mode(self) -> None:
        self._model.train()
        if self._settings.is_pretrained:
            # With its statistics fixed, an example's gradient does not depend on what else is in its pass.
            for part in self._model.modules():
                if isinstance(part, nn.BatchNorm2d):
                    part.eval()

    def _measure(self, epoch: int, checkpoint: Checkpoint) -> None:
        self._model.eval()
        if score := self._task.measure():
            with tqdm.external_write_mode():
                say(f"Epoch {epoch} of {self._settings.epochs}, on the photos held back: {score.text}.")
            checkpoint.keep_if_best(score, epoch)
        self._enter_training_mode()

    def _go_on(self, done: int, batches: Batches, checkpoint: Checkpoint) -> None:
        if done:
            say(f"Going on from step {done} of {batches.count}.")

        started = saved = time.monotonic()
        recent = 0.0
        with _stop_requests() as stop, tqdm(total=batches.count, initial=done, unit="step", disable=None) as bar:
            for step in range(done + 1, batches.count + 1):
                loss = self._step(step, batches)
                recent += (loss - recent) / min(step - done, 50)
                bar.set_postfix_str(f"loss {recent:.3f}", refresh=False)
                bar.update()
                if step in batches.measured_epochs:
                    self._measure(batches.measured_epochs[step], checkpoint)
                if stop.is_set() or time.monotonic() - saved > _CHECKPOINT_SECONDS or step == batches.count:
                    checkpoint.save(step, self._optimiser)
                    saved = time.monotonic()
                    if bar.disable:  # a log file gets a line in place of the bar
                        say(f"Step {step} of {batches.count}, loss {recent:.3f}.")
                if stop.is_set():
                    raise Cancelled(f"stopped after step {step} of {batches.count}")
        say(f"Trained in {(time.monotonic() - started) / 60:.1f} minutes, with at most {as_text(self._meter.peak())}.")
        if (best := checkpoint.return_to_best()) not in (None, self._settings.epochs):
            say(f"Keeping epoch {best}, which was the best.")

    def _create_optimiser(self) -> torch.optim.Optimizer:
        """Under batch normalisation the size of weights is arbitrary: it differs tenfold between ResNets' recipes."""
        rate = self._settings.learning_rate
        pretrained = {id(weights) for weights in self._task.pretrained_parts()}

        def rate_for(weights: nn.Parameter) -> float:
            usual_size = float(weights.detach().square().mean().sqrt())
            return rate * (
                min(_PRETRAINED_PACE * usual_size, 1) if id(weights) in pretrained else self._task.fresh_pace
            )

        groups = [
            {"params": [weights], "lr": rate_for(weights), "weight_decay": 0.05 if weights.dim() > 1 else 0}
            for weights in self._model.parameters()
            if weights.requires_grad
        ]
        return torch.optim.AdamW(groups, fused=True)

    def _fit_into(self, budget: int | None) -> None:
        """The trial steps leave the model as they found it."""
        statistics = [buffer.clone() for buffer in self._model.buffers()]
        trained = [group["params"][0] for group in self._optimiser.param_groups]
        like_optimiser_state = [] if self._optimiser.state else [torch.ones_like(one) for one in 2 * trained]

        def try_step(size: int, count: int) -> None:
            samples = [self._task.largest_sample(size) for _ in range(2 * count)]  # with those that are prepared ahead
            self._task.loss(samples[:count], self._device).backward()  # type: ignore[no-untyped-call]

        available = self._meter.available()
        room = min(budget or available, available)
        if budget is not None:
            self._meter.keep_within(room)
        self._micro_batch = choose_micro_batch(try_step, self._meter, self._task, self._settings, room)
        if self._micro_batch < self._settings.batch or 2 * self._meter.peak() > room:
            self._meter.keep_within(room)
        elif budget is None:
            self._meter.keep_freed_memory()
        del like_optimiser_state
        for buffer, before in zip(self._model.buffers(), statistics, strict=True):
            buffer.copy_(before)

    def _step(self, step: int, batches: Batches) -> float:
        progress = (step - 0.5) / batches.count
        factor = min(progress / _WARM_UP_SHARE, 1) * (1 + math.cos(math.pi * progress)) / 2
        for group, peak in zip(self._optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * factor
        while (loss := self._find_gradients(step, batches)) is None:
            if self._micro_batch == 1:
                raise MemoryError
            self._micro_batch //= 2
            say(f"Memory ran short: going on with {self._micro_batch} at a time.")
        if not nn.utils.clip_grad_norm_(self._model.parameters(), max_norm=5).isfinite():
            raise Error(f"the training diverged at step {step}; lower --learning-rate, and add --restart")
        self._optimiser.step()
        return loss

    def _find_gradients(self, step: int, batches: Batches) -> float | None:
        """The loss, or None if memory ran out."""
        torch.manual_seed(self._settings.seed << 32 | step)
        self._optimiser.zero_grad()
        total = 0.0
        batch = range((step - 1) * self._settings.batch, step * self._settings.batch)
        try:
            for first in range(0, len(batch), self._micro_batch):
                micro_batch = batches.take(batch[first : first + self._micro_batch])
                loss = self._task.loss(micro_batch, self._device) * len(micro_batch) / len(batch)
                loss.backward()  # type: ignore[no-untyped-call]
                total += loss.item()
        except (RuntimeError, MemoryError) as error:
            if is_out_of_memory(error):
                return None
            raise
        return total
