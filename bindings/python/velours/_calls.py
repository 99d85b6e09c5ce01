"""Calling the C API: statuses become exceptions, outputs return values, and handles free themselves."""

import ctypes
import os
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _abi, errors
from ._library import lib

PathLike = str | os.PathLike[str]

_EXCEPTIONS: dict[int, type[errors.Error]] = {
    _abi.INVALID_ARGUMENT: errors.InvalidArgument,
    _abi.PHOTO_FAILED: errors.PhotoError,
    _abi.OUT_OF_MEMORY: errors.OutOfMemory,
    _abi.CANCELLED: errors.Cancelled,
}


class Handle:
    """Owns a new handle. ctypes passes it as its address."""

    def __init__(self, address: int) -> None:
        self.address = address
        self._as_parameter_ = ctypes.c_void_p(address)

    def __del__(self, free: Callable[[int], None] = lib.velours_free) -> None:
        free(self.address)

    def __reduce__(self) -> Any:
        raise TypeError("this object of Velours belongs to one process, and cannot be pickled or deep-copied")

    def hand_over(self) -> int:
        """The library frees it from here on."""
        address, self.address = self.address, 0
        return address


def encode(text: PathLike) -> bytes:
    """File names that are not UTF-8 survive the way there and back."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise errors.InvalidArgument(f"{text!r} holds a zero byte")
    return encoded


decode = os.fsdecode


def call(name: str, *arguments: Any) -> None:
    """Calls velours_NAME. Text and paths are encoded."""
    encoded = (encode(argument) if isinstance(argument, str | os.PathLike) else argument for argument in arguments)
    status = getattr(lib, f"velours_{name}")(*encoded)
    if status == _abi.OK:
        return
    message = lib.velours_last_error().decode(errors="replace")
    if status == _abi.INVALID_PIPELINE:
        mistakes = [
            errors.Diagnostic(decode(one.file), one.line, decode(one.message)) for one in items("last_diagnostics")
        ]
        raise errors.InvalidPipeline(message, mistakes)
    raise _EXCEPTIONS.get(status, errors.Error)(message)


def outputs(name: str, *arguments: Any) -> list[Any]:
    """Calls a function, supplying the outputs that follow the given arguments."""
    made = [pointer._type_() for pointer in _abi.FUNCTIONS[name][len(arguments) :]]
    call(name, *arguments, *map(ctypes.byref, made))
    return made


def value(name: str, *arguments: Any) -> Any:
    """A function's number, address or text."""
    return outputs(name, *arguments)[0].value


def new(name: str, *arguments: Any) -> Handle:
    """A function's new handle."""
    return Handle(value(name, *arguments))


def view(name: str, *arguments: Any) -> Any:
    """A function's borrowed struct. The caller keeps the handle alive."""
    return outputs(name, *arguments)[0].contents


def items(name: str, *arguments: Any) -> list[Any]:
    """A function's borrowed array."""
    pointer, count = outputs(name, *arguments)
    return list(pointer[: count.value])


def bytes_in(handle: Handle) -> bytes:
    start, size = outputs("bytes_read", handle)
    return ctypes.string_at(start, size.value)


def c_array(item_type: Any, values: Iterable[Any]) -> Any:
    """The array keeps alive what its items point to."""
    listed = list(values)
    return (item_type * len(listed))(*listed)


def c_texts(texts: Iterable[PathLike]) -> Any:
    return c_array(_abi.text, map(encode, texts))


def c_time(time: datetime | None) -> ctypes.c_int64 | None:
    return None if time is None else ctypes.c_int64(round(time.timestamp() * 1000))


def texts_at(pointer: Any, count: int) -> list[str]:
    return [decode(text) for text in pointer[:count]]


def borrowed(
    owner: object, address: int | None, shape: tuple[int, ...], dtype: DTypeLike, strides: tuple[int, ...] | None = None
) -> NDArray[Any]:
    """A read-only array over the library's memory, which keeps `owner` alive."""
    if not address or 0 in shape:
        return np.empty(shape, dtype)
    interface = {
        "version": 3,
        "shape": shape,
        "strides": strides,
        "typestr": np.dtype(dtype).str,
        "data": (address, True),
    }
    return np.asarray(_Loan(interface, owner))


class _Loan:
    def __init__(self, interface: dict[str, Any], owner: object) -> None:
        self.__array_interface__ = interface
        self.owner = owner
