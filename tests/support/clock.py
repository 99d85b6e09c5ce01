"""Clocks for the programs that tests start."""

import ctypes
import mmap
import os
import time
from datetime import UTC, datetime
from pathlib import Path

LIBRARIES = Path(__file__).parents[2] / "build/lib"
STEP = 0.25  # seconds; a watch does nothing more often than once in a second
TIMEOUT = 300  # real seconds, after which a program counts as hung


def wait_until(holds):
    """In real time."""
    deadline = time.monotonic() + TIMEOUT
    while not holds():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.002)


class Times(ctypes.Structure):
    """As in moved_clock.cpp."""

    _fields_ = (("now", ctypes.c_int64), ("end_of_sleep", ctypes.c_int64))


class MovedClock:
    """It starts at the real time and moves only when told to, so a program's work takes no time on any machine."""

    def __init__(self, folder):
        self.file = folder / "clock"
        self.file.write_bytes(Times(now=time.time_ns()))
        with self.file.open("r+b") as file:
            self.times = Times.from_buffer(mmap.mmap(file.fileno(), 0))

    def environment(self):
        """For a program that is about to start. One program at a time may go by this clock."""
        self.times.end_of_sleep = 0
        return os.environ | {"LD_PRELOAD": str(LIBRARIES / "libmoved_clock.so"), "MOVED_CLOCK_FILE": str(self.file)}

    def now(self):
        return datetime.fromtimestamp(self.times.now / 1e9, UTC)

    def move(self, seconds):
        self.times.now += round(seconds * 1e9)

    def let_pass(self, seconds, process):
        """Before and after each step, the process does all that is due, until it sleeps or ends."""

        def is_idle():
            return self.times.end_of_sleep > self.times.now or process.poll() is not None

        wait_until(is_idle)
        while seconds > 0:
            self.move(min(seconds, STEP))
            seconds -= STEP
            wait_until(is_idle)


class RealClock:
    """For a test in which it matters that work takes time."""

    def environment(self):
        return os.environ

    def now(self):
        return datetime.now(UTC)

    def let_pass(self, seconds, process):
        time.sleep(seconds)
