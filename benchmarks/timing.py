"""Measuring in turns, and the rows of the table."""

import math
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass

Side = Callable[[], float]
"""Does the work once, and gives what it took."""


def timed(work: Callable[[], object], count: int = 1) -> Side:
    """Seconds for each of the `count` things that `work` does."""

    def side() -> float:
        start = time.perf_counter()
        work()
        return (time.perf_counter() - start) / count

    return side


def warm(work: Callable[[], object]) -> Side:
    """For short work: the mean over a third of a second, after a call that is not counted."""

    def side() -> float:
        if (first := timed(work)()) > 1:
            return first
        calls = math.ceil(0.3 / first)
        return statistics.fmean(timed(work)() for _ in range(calls))

    return side


def in_turns(sides: Mapping[str, Side], rounds: int) -> dict[str, list[float]]:
    """The sides have been warmed up by comparing their outputs."""
    figures: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        for name, side in sides.items():
            time.sleep(0.25)  # for the threads of the side before, which spin for a while
            figures[name].append(side())
    return figures


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        sys.exit(f"The sides differ: {otherwise}")


def _rounded(number: float) -> str:
    return f"{number:,.{max(0, 2 - math.floor(math.log10(number)))}f}"


@dataclass(frozen=True)
class Row:
    HEAD = "| work | Velours | against | its figure | ratio |\n|---|---|---|---|---|"

    work: str
    ours: list[float]
    peer: str
    theirs: list[float]
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return statistics.median(self.theirs) / statistics.median(self.ours)

    def markdown(self) -> str:
        cells = [self.work, self._cell(self.ours), self.peer, self._cell(self.theirs), _rounded(self.ratio)]
        return f"| {' | '.join(cells)} |"

    def _cell(self, figures: list[float]) -> str:
        unit, scale = ("ms", 1e3) if self.unit == "s" and statistics.median(figures) < 0.5 else (self.unit, 1)
        middle, least, most = (_rounded(scale * pick(figures)) for pick in (statistics.median, min, max))
        return f"{middle} {unit} ({least} to {most})"


def rows_against(work: str, figures: Mapping[str, list[float]]) -> list[Row]:
    """One for each side but Velours, the fastest first."""
    peers = sorted((name for name in figures if name != "Velours"), key=lambda name: statistics.median(figures[name]))
    return [Row(work, figures["Velours"], name, figures[name]) for name in peers]
