"""Chooses photos to measure a model on. Neighbouring frames show the same objects, so whole stretches are held back."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from .history import History

_MOST_STRETCHES, _SHORTEST = 5, 15
_TRIES = 20


def hold_back(
    checksums: Sequence[str], classes: Sequence[Counter[str]], share: float, earlier: History, rng: Generator
) -> set[str]:
    """Of photos in the order of time, with the objects in each. An earlier model's photos stay on their sides."""
    known = {*earlier.trained_on, *earlier.held_back}
    new = [place for place, checksum in enumerate(checksums) if checksum not in known]
    count = max(min(round(share * len(new)), len(new) - 1), 0)
    stretches = min(max(count // _SHORTEST, 1), _MOST_STRETCHES)

    def draw() -> list[int]:
        chosen: list[int] = []
        for number, part in enumerate(np.array_split(np.array(new, int), stretches)):
            length = (count + stretches - 1 - number) // stretches
            start = rng.integers(len(part) - length + 1)
            chosen += part[start : start + length].tolist()
        return chosen

    def objects_in(places: list[int]) -> Counter[str]:
        return Counter(name for place in places for name in classes[place].elements())

    totals = objects_in(new)

    def unevenness(places: list[int]) -> tuple[bool, float]:
        """Each class should be on both sides, and must be left to learn from."""
        held = objects_in(places)
        parts = [held[name] / total for name, total in totals.items()]
        return 1 in parts, max((abs(part - share) for part in parts), default=0)

    chosen = min((draw() for _ in range(_TRIES)), key=unevenness)
    if unevenness(chosen)[0]:
        chosen = []
    return {checksums[place] for place in chosen} | set(earlier.held_back).intersection(checksums)
