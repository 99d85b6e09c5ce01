"""Being called from C: no exception may escape a callback, and none may be lost."""

import contextlib
import ctypes
import functools
import logging
import numbers
import signal
import threading
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any

from . import _abi, errors
from ._calls import Handle, call, new
from ._library import lib


@dataclass
class Visit:
    """One call into the library, during which it may call back."""

    pixel_owner: object = None
    raised: BaseException | None = None
    """The latest exception in a callback."""
    stop: BaseException | None = None
    """What cancels a job, and is raised in place of the call's result."""


_thread = threading.local()


def current_visit() -> Visit:
    return getattr(_thread, "visit", None) or Visit()


@contextlib.contextmanager
def visit(pixel_owner: object = None) -> Iterator[Visit]:
    """Gives an error its cause, and holds Ctrl-C back until the library has returned."""
    outer, this = getattr(_thread, "visit", None), Visit(pixel_owner)
    _thread.visit = this
    try:
        with _deferring_signals(this):
            yield this
    except errors.Error as error:
        if this.stop is None:
            raise error from (this.raised if str(this.raised).partition("\n")[0] in str(error) else None)
    finally:
        _thread.visit = outer
    if this.stop is not None:
        raise this.stop


@contextlib.contextmanager
def _deferring_signals(this: Visit) -> Iterator[None]:
    """A handler that raised at the very start or end of a callback would have its exception dropped by ctypes."""

    def defer(handler: Callable[..., object], number: int, frame: FrameType | None) -> None:
        try:
            handler(number, frame)
        except BaseException as error:
            if this.stop is not None:  # a second Ctrl-C gets through to a step that hangs
                raise
            this.stop = error

    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    signal.signal(number, functools.partial(defer, handler))
                    restore.callback(signal.signal, number, handler)
        yield


def hold(thing: object) -> int:
    """An address for C that keeps `thing` alive until `release` is called with it."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(thing))
    return id(thing)


def held(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value


def c_function(prototype: Any, function: Callable[..., object]) -> Any:
    """It lives for ever, as handles may call it while Python shuts down."""
    pointer = prototype(function)
    hold(pointer)
    return pointer


release = c_function(_abi.Release, ctypes.PYFUNCTYPE(None, _abi.address)(("Py_DecRef", ctypes.pythonapi)))


def reporting(prototype: Any) -> Callable[[Callable[..., None]], Any]:
    """Makes a C callback that turns an exception into a status, with the traceback in the message."""

    def decorate(function: Callable[..., None]) -> Any:
        def callback(*arguments: Any) -> int:
            try:
                function(*arguments)
            except BaseException as error:
                return _report(error)
            return _abi.OK

        return c_function(prototype, callback)

    return decorate


def _report(error: BaseException) -> int:
    this = current_visit()
    this.raised = error
    if not isinstance(error, Exception):
        this.stop = error
    message = str(error)
    frames = traceback.walk_tb(error.__traceback__)
    if not isinstance(error, errors.Error) or any(
        frame.f_globals.get("__package__") != __package__ for frame, _ in frames
    ):
        headline = f"{type(error).__name__}: {message}".splitlines()[0]
        message = f"{headline}\n{''.join(traceback.format_exception(error))}"
    status = _abi.OUT_OF_MEMORY if isinstance(error, MemoryError) else _abi.ERROR
    return int(lib.velours_fail(status, message.replace("\0", " ").encode(errors="replace")))


def stopping(prototype: Any, function: Callable[..., None]) -> Any:
    """Makes a C callback without a status, in which an exception stops the work and is raised afterwards."""

    def callback(*arguments: Any) -> None:
        try:
            function(*arguments)
        except BaseException as error:
            current_visit().stop = error

    return c_function(prototype, callback)


def _write_log(_user: int, level: int, message: bytes) -> None:
    levels = (logging.DEBUG, logging.INFO, logging.WARNING)
    logging.getLogger("velours").log(levels[level], "%s", message.decode(errors="replace"))


_log = stopping(_abi.Log, _write_log)


def options(device: str, memory: float | None = None, gpu_wait: float = 30) -> Handle:
    """New options that send the library's log to the logger "velours"."""
    handle = new("options_new")
    call("options_set_device", handle, device)
    if memory is not None and not (isinstance(memory, numbers.Real) and 1e6 <= memory < 2**63):
        raise errors.InvalidArgument(f"memory is a number of bytes, such as 2e9, not {memory!r}")
    call("options_set_memory", handle, int(memory or 0))
    call("options_set_gpu_wait", handle, round(min(1000 * gpu_wait, 2**31 - 1)))
    call("options_set_log", handle, _log, None)
    return handle
