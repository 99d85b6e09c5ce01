"""Reads ports and parameters off a function's annotations."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

from ._calls import call, decode, value
from .composition import Lot
from .errors import InvalidArgument
from .host_types import type_name
from .instances import Instances
from .schema import Arity, Param, Port, as_yaml
from .tiles import Fragments


@dataclass(frozen=True)
class Range:
    """Bounds for a number, as in `Annotated[int, Range(0, 100)]`."""

    min: float | None = None
    max: float | None = None


@dataclass(frozen=True)
class Requires:
    """A trait that an input's values must have, as in `Annotated[Instances, Requires("disjoint")]`."""

    trait: str


@dataclass(frozen=True)
class Provides:
    """A trait that an output's values have, as in `-> Annotated[Instances, Provides("weighed")]`."""

    trait: str


@dataclass(frozen=True)
class _Shape:
    word: str


Fraction = Annotated[float, _Shape("fraction")]
"""A parameter from 0 to 1, which a pipeline may also write as a percentage."""

ClassName = Annotated[str, _Shape("class")]
"""A parameter that names one of the classes that reach the step."""


class Context:
    """Annotate an argument with this to warn, to write files and to fit into memory. It is valid during that call."""

    def __init__(self, address: int | None) -> None:
        self._address = address

    @property
    def device(self) -> str:
        """For a per-photo step: "cpu" or "cuda:N", where the session works now."""
        return decode(value("call_device", self._address))

    def batch_size(self, usual: int) -> int:
        """For a per-photo step: how many items to work on at a time. That is `usual`, or fewer if memory is short."""
        if usual < 1:
            raise InvalidArgument(f"a batch size must be at least 1, not {usual}")
        return int(value("call_batch_size", self._address, usual))

    def warn(self, warning: str) -> None:
        """Adds a sentence to the results' warnings, which a job lists. A summary can do so only in `finish`."""
        call("call_warn", self._address, warning)

    def write_file(self, name: str, contents: bytes | str) -> None:
        """For a summary: writes a whole file into the folder, or nothing if there is none."""
        encoded = contents.encode() if isinstance(contents, str) else bytes(contents)
        call("call_write_file", self._address, name, encoded, len(encoded))


def _bare(annotation: Any) -> tuple[Any, list[Any], bool]:
    """The type inside `Annotated` and `| None`, the annotations, and whether None is allowed."""
    if get_origin(annotation) is Annotated:
        inner, extras, optional = _bare(get_args(annotation)[0])
        return inner, [*extras, *get_args(annotation)[1:]], optional
    if get_origin(annotation) in (Union, UnionType):
        others = [choice for choice in get_args(annotation) if choice is not NoneType]
        if len(others) == 1:
            return *_bare(others[0])[:2], True
    return annotation, [], False


def _shape(annotation: Any) -> Any:
    inner, extras, _ = _bare(annotation)
    origin, arguments = get_origin(inner), get_args(inner)
    word = {bool: "flag", int: "integer", float: "number", str: "text", Path: "file"}.get(inner)
    for extra in extras:
        if isinstance(extra, _Shape):
            return extra.word
        if isinstance(extra, Range):
            return {word: [extra.min, extra.max]}
    if origin is Literal and all(isinstance(choice, str) for choice in arguments):
        return {"choice": arguments}
    if origin is list:
        return {"list": _shape(arguments[0])}
    if origin is dict and _bare(arguments[0])[0] is str:
        return {"map": _shape(arguments[1])}
    if word is None:
        raise InvalidArgument(f"{inner} is neither a data type nor a type of parameter")
    return word


def _written(default: Any) -> Any:
    """The default if a pipeline could say it. Others, such as "" or infinity, are left to Python."""
    try:
        return None if as_yaml(default) in ('""', "Infinity", "-Infinity", "NaN") else default
    except TypeError:
        return None


def typed_setting(setting: Any, shape: Any) -> Any:
    """A checked value from JSON, with its files as paths."""
    if setting is None or not isinstance(shape, dict):
        return Path(setting) if setting and shape == "file" else setting
    if "list" in shape:
        return [typed_setting(item, shape["list"]) for item in setting]
    if "map" in shape:
        return {key: typed_setting(item, shape["map"]) for key, item in setting.items()}
    return setting


class Returned(NamedTuple):
    """One output of a function."""

    port: Port
    data_type: type
    traits: list[str]


def _returned(name: str | None, annotation: Any) -> Returned | None:
    """None if the annotation is no data type. Without a name, the port is named after its type."""
    inner, extras, optional = _bare(annotation)
    if inner is Fragments:
        inner, extras = Instances, [*extras, Provides("in_tiles")]
    if optional or not (data_type := type_name(inner)):
        return None
    return Returned(
        Port(name or data_type, data_type), inner, [one.trait for one in extras if isinstance(one, Provides)]
    )


class Signature:
    """What one function takes, by keyword, and returns."""

    def __init__(self, function: Callable[..., Any], *, is_method: bool = False, of_lot: bool = False) -> None:
        self.inputs: list[Port] = []
        self.params: list[Param] = []
        self.extras: dict[str, type] = {}
        """Arguments that are a Context or the Lot."""
        self.data_types: list[type] = []
        self.required_traits: list[tuple[str, str]] = []
        """Each with its input first."""
        self._name = function.__qualname__
        self._hints = get_type_hints(function, include_extras=True)
        for name, argument in list(inspect.signature(function).parameters.items())[is_method:]:
            if name not in self._hints or argument.kind not in (argument.POSITIONAL_OR_KEYWORD, argument.KEYWORD_ONLY):
                raise InvalidArgument(f"{self._name}: the argument {name!r} must be a named one with an annotation")
            self._add(name, self._hints[name], argument.default, of_lot)
        self.returns_several = hasattr(self._hints.get("return"), "_fields")

    def _add(self, name: str, annotation: Any, default: Any, of_lot: bool) -> None:
        inner, extras, optional = _bare(annotation)
        help_text = next((extra for extra in extras if isinstance(extra, str)), "")
        several = get_origin(inner) is list
        item, item_extras, _ = _bare(get_args(inner)[0]) if several else (inner, [], False)
        if inner in (Context, Lot):
            self.extras[name] = inner
        elif data_type := type_name(item):
            arity: Arity = "any_number" if several else "optional" if optional else "one"
            self.inputs.append(Port(name, data_type, help_text, arity, of_lot))
            self.data_types.append(item)
            self.required_traits += [(name, one.trait) for one in extras + item_extras if isinstance(one, Requires)]
        else:
            required = default is inspect.Parameter.empty
            self.params.append(Param(name, _shape(annotation), help_text, _written(default), required))

    def names(self) -> set[str]:
        """Of its inputs and parameters."""
        return {port.name for port in self.inputs} | {param.name for param in self.params}

    def outputs(self) -> list[Returned]:
        """One that is named after its type, or the fields of a NamedTuple."""
        if "return" not in self._hints:
            raise InvalidArgument(f"{self._name} must annotate what it returns, if only as None")
        returned = self._hints["return"]
        if returned is NoneType:
            return []
        fields = get_type_hints(returned, include_extras=True).items() if self.returns_several else [(None, returned)]
        outputs = [_returned(name, annotation) for name, annotation in fields]
        if None in outputs:
            raise InvalidArgument(f"{self._name} must return a data type, a NamedTuple of them, or None")
        return [output for output in outputs if output]
