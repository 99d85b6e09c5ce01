"""Data types of the host's own, and values of any type on their way to and from C."""

import ctypes
import dataclasses
import inspect
import json
import re
from typing import Any, TypeVar

import numpy as np

from . import _abi
from ._callbacks import current_visit, held, hold, release, reporting
from ._calls import Handle, call, decode, new, value
from .composition import Composition
from .errors import InvalidArgument
from .frame_signature import FrameSignature
from .instances import Instances
from .labels import Crops, Labels
from .photo import Photo
from .tiles import Fragments, Tiles

T = TypeVar("T")

_BUILT_IN: dict[str, Any] = {
    "photo": Photo,
    "frame_signature": FrameSignature,
    "instances": Instances,
    "tiles": Tiles,
    "crops": Crops,
    "labels": Labels,
    "composition": Composition,
}
_own_names: set[str] = set()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()


def data_type(cls: type[T]) -> type[T]:
    """Lets steps pass objects of a class to each other. The type is named after it, in snake_case.

    A job stores them through the methods `to_bytes` and `from_bytes`, or else a dataclass's fields as JSON. Steps
    share the objects, and must not change them.
    """
    name = snake_case(cls.__name__)
    try:
        call("registry_add_type", new("registry_new"), name, None, None, None)
    except InvalidArgument:
        raise InvalidArgument(f"the data type {name!r} is built in; give the class another name") from None
    cls._velours_type = name  # type: ignore[attr-defined]
    return cls


def type_name(cls: object) -> str | None:
    """The data type of a class, if it is one."""
    built_in = (name for name, known in _BUILT_IN.items() if cls is known)
    return next(built_in, getattr(cls, "_velours_type", None))


def from_value(handle: Handle) -> Any:
    name = decode(value("value_type", handle))
    if name == "photo":
        # A step may keep the photo, and with it the array that it was made from.
        return Photo._wrap(new("value_photo", handle), current_visit().pixel_owner)
    if name in _BUILT_IN:
        return _BUILT_IN[name]._from_value(handle)
    return held(value("value_object", handle)) if name in _own_names else json.loads(value("value_json", handle))


def to_value(thing: Any) -> Handle:
    if isinstance(thing, Photo):
        return new("value_from_photo", thing._handle)
    if isinstance(thing, Instances | Tiles | Fragments | Crops | Labels):
        return thing._to_value()
    if not hasattr(thing, "_velours_type"):
        raise InvalidArgument(f"a step cannot return {type(thing).__name__}")
    handle = new("value_from_object", thing._velours_type, id(thing), release)
    hold(thing)
    return handle


def _fields(thing: Any) -> dict[str, Any]:
    return {field.name: getattr(thing, field.name) for field in dataclasses.fields(thing)}


def _to_bytes(cls: Any, thing: Any) -> bytes:
    if hasattr(cls, "to_bytes"):
        return bytes(thing.to_bytes())
    try:
        fields = {name: one.item() if isinstance(one, np.generic) else one for name, one in _fields(thing).items()}
        encoded = json.dumps(fields).encode()
        # Unlike ==, this tells 1 from 1.0 and takes NaN for itself.
        if repr(_fields(_from_bytes(cls, encoded))) == repr(fields):
            return encoded
    except TypeError:
        pass
    raise InvalidArgument(f"{thing!r:.200} would not come back from JSON as it is; give it to_bytes and from_bytes")


def _from_bytes(cls: Any, encoded: bytes) -> Any:
    return cls.from_bytes(encoded) if hasattr(cls, "to_bytes") else cls(**json.loads(encoded))


@reporting(_abi.Save)
def _save(cls: int, thing: int, out: Any) -> None:
    encoded = _to_bytes(held(cls), held(thing))
    out[0] = new("bytes_new", encoded, len(encoded)).hand_over()


@reporting(_abi.Load)
def _load(cls: int, data: int, size: int, out: Any) -> None:
    out[0] = to_value(_from_bytes(held(cls), ctypes.string_at(data, size))).hand_over()


def register_type(registry: Handle, cls: type) -> None:
    """Does nothing for a built-in type. The caller keeps the class alive."""
    if cls in _BUILT_IN.values():
        return
    _own_names.add(str(type_name(cls)))
    storable = hasattr(cls, "to_bytes") or dataclasses.is_dataclass(cls)
    callbacks = _abi.TypeCallbacks(_save, _load) if storable else None
    call("registry_add_type", registry, type_name(cls), inspect.getdoc(cls), callbacks, id(cls))
