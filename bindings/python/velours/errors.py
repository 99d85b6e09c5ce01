"""The exceptions of Velours."""

from collections.abc import Sequence
from typing import NamedTuple


class Diagnostic(NamedTuple):
    """One mistake in a pipeline. `file` is empty and `line` 0 where there is none."""

    file: str
    line: int
    message: str


class Error(Exception):
    """Anything that Velours raises. The message can be shown to a user as it is."""


class InvalidArgument(Error, ValueError):
    """A mistake in the calling code."""


class InvalidPipeline(Error):
    """The check found mistakes. The message has one a line."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)


class PhotoError(Error):
    """One photo failed. The lot counts it, and the session goes on."""


class OutOfMemory(Error, MemoryError):
    """The work did not fit in memory."""


class Cancelled(Error):
    """A job was cancelled. Its finished photos are kept."""
