"""Measures what a training step takes, and fits it into a budget."""

import ctypes
import math
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import torch

from .._calls import value
from ..errors import OutOfMemory
from ..tools.command import say
from .settings import Settings
from .task import Task

_MARGIN = 1.25  # on what a step adds: later steps leave more gaps in the heap than the first
_GRID = 32
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def as_text(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e10 else f"{math.ceil(size / 1e6)} MB"


class Meter:
    """The memory of the device that trains."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def peak(self) -> int:
        if self._device.type == "cuda":
            return torch.cuda.max_memory_reserved(self._device)
        return self._status("VmHWM")

    def available(self) -> int:
        """What this process holds, and what it could still take."""
        if self._device.type == "cuda":
            return torch.cuda.memory_reserved(self._device) + torch.cuda.mem_get_info(self._device)[0]
        return self._status("VmRSS") + int(value("available_memory"))

    def reset_peak(self) -> None:
        if self._device.type == "cuda":
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats(self._device)
        else:
            with suppress(OSError):  # some sandboxes lack it, and a peak from before only makes the estimate cautious
                Path("/proc/self/clear_refs").write_text("5")

    def keep_within(self, budget: int) -> None:
        """Keeps the allocator from hoarding what a step has freed, which is a little slower."""
        if self._device.type == "cuda":
            total = torch.cuda.mem_get_info(self._device)[1]
            torch.cuda.set_per_process_memory_fraction(min(budget / total, 1.0), self._device)
        else:
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 128 * 1024)

    def keep_freed_memory(self) -> None:
        """Where memory is plentiful. Otherwise each step spends a tenth of its time on asking for pages again."""
        if self._device.type == "cpu":
            ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 1024 * 1024)  # the most that glibc takes
            ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, min(self.peak(), 2**31 - 1))

    @staticmethod
    def _status(field: str) -> int:
        return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def is_out_of_memory(error: BaseException) -> bool:
    signs = ("can't allocate memory", "out of memory", "_ALLOC_FAILED", "_ALLOCATION_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(sign in str(error) for sign in signs)


def choose_micro_batch(
    try_step: Callable[[int, int], None], meter: Meter, task: Task, settings: Settings, budget: int
) -> int:
    """How many examples to work on at a time. `try_step(size, count)` runs a step on so many of the largest.

    It climbs to the real size by doubling, as a step that is far too large would get the process killed.
    """
    size, batch, noun = settings.size, settings.batch, task.noun
    sizes = [size]
    while sizes[0] > 2 * task.least_size:
        sizes.insert(0, sizes[0] // 2)

    def measure(side: int, count: int) -> int:
        meter.reset_peak()
        try:
            try_step(side, count)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            return max(meter.peak(), budget + 1)
        return meter.peak()

    fixed = measure(task.least_size, 1)  # weights, gradients and the optimiser's state
    per_pixel = 0.0
    for side in sizes:
        # The heap's slack hides what small steps take, so the estimate errs low until the last of them.
        if fixed + per_pixel * side**2 > budget:
            break
        per_pixel = max(measure(side, 1) - fixed, 0) / side**2
    one = _MARGIN * per_pixel * size**2
    if fixed + one > budget:
        raise OutOfMemory(_refusal(noun, size, fixed, one, budget))

    several = min(batch, 4, int((budget - fixed) / max(one, 1)))
    each = one if several < 2 else max(_MARGIN * (measure(size, several) - fixed) - one, one / 2) / (several - 1)
    micro_batch = min(batch, 1 + int((budget - fixed - one) / max(each, 1)))
    passes = math.ceil(batch / micro_batch)
    micro_batch = math.ceil(batch / passes)

    def need(count: int) -> str:
        return as_text(fixed + one + (count - 1) * each)

    say(f"At --size {size}, one {noun} at a time needs {need(1)}, and a batch of {batch} at once {need(batch)}.")
    plan = "the batch runs at once" if passes == 1 else f"gradients add up over {passes} passes of {micro_batch}"
    say(f"The budget is {as_text(budget)}, so {plan}.")
    return micro_batch


def _refusal(noun: str, size: int, fixed: int, one: float, budget: int) -> str:
    largest = int(size * math.sqrt(max(budget - fixed, 0) / max(one, 1))) // _GRID * _GRID
    remedy = f"--size {largest} would fit" if largest >= 2 * _GRID else "no --size would fit with this backbone"
    return (
        f"one {noun} at --size {size} needs about {as_text(fixed + one)} to train on, and the budget is "
        f"{as_text(budget)}; {remedy}"
    )
