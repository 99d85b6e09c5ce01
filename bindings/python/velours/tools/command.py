"""The manners of the `velours` command: one sentence for a mistake, and its exit statuses."""

import sys
import warnings
from collections.abc import Callable
from importlib.util import find_spec

from ..errors import Cancelled, Error, InvalidArgument

_EXTRA_PACKAGES = ("torchvision", "timm", "PIL", "tqdm")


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
    warnings.filterwarnings("ignore", message=".*torch.jit.*|RCNN always returns|.*always returns a .Losses")
    try:
        work()
    except (Error, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2 if isinstance(error, InvalidArgument) else 130 if isinstance(error, Cancelled) else 1)
