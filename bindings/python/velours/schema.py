"""What a step type declares."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np

from . import _abi
from ._calls import c_array, decode, encode

Arity = Literal["one", "optional", "any_number"]


def as_yaml(setting: object) -> str:
    """A parameter's value for the library. JSON is YAML."""

    def plain(thing: Any) -> Any:
        return thing.tolist() if isinstance(thing, np.ndarray | np.generic) else os.fspath(thing)

    return json.dumps(setting, ensure_ascii=False, default=plain)


@dataclass(frozen=True)
class Port:
    """An input or output. One that is `of_lot` comes from a summary."""

    name: str
    type: str
    help: str = ""
    arity: Arity = "one"
    of_lot: bool = False


@dataclass(frozen=True)
class Param:
    """A parameter. `shape` is in the notation of velours.h, such as "fraction" or {"list": "class"}."""

    name: str
    shape: Any
    help: str = ""
    default: Any = None
    required: bool = False


@dataclass(frozen=True)
class Schema:
    """A step type's ports and parameters."""

    type: str
    help: str
    version: int
    is_summary: bool
    inputs: list[Port]
    outputs: list[Port]
    params: list[Param]

    @classmethod
    def _from_c(cls, schema: Any) -> Schema:
        def port(one: Any) -> Port:
            return Port(
                decode(one.name), decode(one.type), decode(one.help), get_args(Arity)[one.arity], bool(one.of_lot)
            )

        def param(one: Any) -> Param:
            default = json.loads(one.default_value or "null")
            return Param(decode(one.name), json.loads(one.shape), decode(one.help), default, bool(one.required))

        return cls(
            decode(schema.type),
            decode(schema.help),
            schema.version,
            bool(schema.is_summary),
            [port(one) for one in schema.inputs[: schema.input_count]],
            [port(one) for one in schema.outputs[: schema.output_count]],
            [param(one) for one in schema.params[: schema.param_count]],
        )

    def _to_c(self) -> Any:
        def port(one: Port) -> Any:
            return _abi.Port(*map(encode, (one.name, one.type, one.help)), get_args(Arity).index(one.arity), one.of_lot)

        def param(one: Param) -> Any:
            return _abi.Param(
                *map(encode, (one.name, as_yaml(one.shape), one.help, as_yaml(one.default))), one.required
            )

        inputs, outputs = c_array(_abi.Port, map(port, self.inputs)), c_array(_abi.Port, map(port, self.outputs))
        params = c_array(_abi.Param, map(param, self.params))
        arrays = inputs, len(inputs), outputs, len(outputs), params, len(params)
        return _abi.Schema(encode(self.type), encode(self.help), self.version, self.is_summary, *arrays)
