"""The manners of the `velours` command: one sentence for a mistake, and its exit statuses."""

import argparse
import io
import sys
import warnings
from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeVar

from ..errors import Cancelled, Error, InvalidArgument

_EXTRA_PACKAGES = ("torchvision", "timm", "PIL", "tqdm")


Number = TypeVar("Number", int, float)


def within(kind: type[Number], least: Number, most: Number) -> Callable[[str], Number]:
    """A type for argparse."""

    def number(text: str) -> Number:
        if not least <= kind(text) <= most:
            raise argparse.ArgumentTypeError(f"{text} is not from {least} to {most}")
        return kind(text)

    return number


def say(message: str) -> None:
    print(message, flush=True)


def first_line(error: BaseException) -> str:
    """PyTorch's messages run to pages."""
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return lines[0][:300] if lines else type(error).__name__


def run_command(work: Callable[[], None]) -> None:
    """Exits with 1 if `work` could not run, and with 2 on wrong usage."""
    if missing := [name for name in _EXTRA_PACKAGES if find_spec(name) is None]:
        sys.exit(f"{missing[0]} is not installed; run `pip install 'velours[train]'`")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does, for names that the locale lacks
    warnings.simplefilter("ignore")  # scripting and tracing warn of much that a user can do nothing about
    try:
        work()
    except KeyboardInterrupt:
        sys.exit(130)
    except (Error, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidArgument) else 130 if isinstance(error, Cancelled) else 1)
