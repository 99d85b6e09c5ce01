"""Steps written in Python."""

import functools
import inspect
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

from . import _abi
from ._callbacks import held, hold, release, reporting
from ._calls import Handle, c_texts, call, decode, new, outputs, texts_at, value, view
from ._code_version import code_version
from .composition import Lot
from .errors import InvalidArgument
from .host_types import from_value, register_type, snake_case, to_value
from .schema import Port, Schema, as_yaml
from .signature import Context, Signature, typed_setting

Classes = Sequence[str] | Callable[[list[str], dict[str, Any]], Sequence[str]]
TimeRules = Mapping[str, Any] | Callable[[dict[str, Any]], Mapping[str, Any]]

_TYPES_WITH_CLASSES = ("instances", "crops", "labels")


class Step:
    """A step type, as `step` makes it. Calling it calls the function or class itself."""

    def __init__(
        self,
        body: Any,
        name: str | None,
        version: int | None,
        classes: Classes | None,
        disjoint: bool,
        in_sequence: bool,
        slices_time: TimeRules | None,
    ) -> None:
        functools.update_wrapper(self, body, updated=())
        self._body, self._classes, self._disjoint = body, classes, disjoint
        self._in_sequence, self._time_rules = in_sequence, slices_time
        self._is_class = inspect.isclass(body)
        is_summary = hasattr(body, "finish")
        if self._is_class and not hasattr(body, "add" if is_summary else "run"):
            raise InvalidArgument(f"{body.__name__} needs the method `run`, or the methods `add` and `finish`")

        has_init = self._is_class and inspect.isfunction(body.__init__)
        self._init = Signature(body.__init__, is_method=True) if has_init else None
        self._method = "add" if is_summary else "run"
        self._process = Signature(getattr(body, self._method), is_method=True) if self._is_class else Signature(body)
        self._finish = Signature(body.finish, is_method=True, of_lot=True) if is_summary else None
        if self._init and self._init.inputs:
            raise InvalidArgument(f"{body.__name__}.__init__ can take parameters, but no inputs")
        self._memory_need = Signature(body.memory_need, is_method=True) if hasattr(body, "memory_need") else None
        if in_sequence and (is_summary or not self._is_class):
            raise InvalidArgument(f"{body.__name__} is in sequence, so it must be a class with the method `run`")
        if self._memory_need and (is_summary or in_sequence):
            raise InvalidArgument(
                f"{body.__name__} is not a per-photo step, so it cannot have the method `memory_need`"
            )

        signatures = [one for one in (self._init, self._process, self._finish) if one]
        results = (self._finish or self._process).outputs()
        self._required_traits = [pair for one in signatures for pair in one.required_traits]
        self._provided_traits = [(one.port.name, trait) for one in results for trait in one.traits]
        self._data_types = [*(cls for one in signatures for cls in one.data_types), *(one.data_type for one in results)]
        self.schema = Schema(
            type=name or snake_case(body.__name__),
            help=inspect.cleandoc(body.__doc__ or ""),
            version=code_version(body) if version is None else version,
            is_summary=is_summary,
            inputs=[port for one in signatures for port in one.inputs],
            outputs=[one.port for one in results],
            params=[param for one in signatures for param in one.params],
        )
        if self._memory_need and self._memory_need.names().difference(*(one.names() for one in signatures)):
            raise InvalidArgument(f"{body.__name__}.memory_need can only take what `__init__` and `run` take")

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._body(*arguments, **keywords)

    def _settings(self, at: int) -> dict[str, Any]:
        given = json.loads(value("call_params_json", at))
        return {param.name: typed_setting(given[param.name], param.shape) for param in self.schema.params}

    def _has_all(self, settings: dict[str, Any]) -> bool:
        """False after a mistake in the pipeline, which the check has reported."""
        return all(settings[param.name] is not None for param in self.schema.params if param.required)

    def _declare(self, at: int) -> None:
        if self._time_rules is not None and self._has_all(settings := self._settings(at)):
            rules = self._time_rules(settings) if callable(self._time_rules) else self._time_rules
            call("call_slice_time", at, as_yaml(dict(rules)))
        classes = self._output_classes(at)
        traits = _abi.Traits(None if classes is None else c_texts(classes), len(classes or ()), self._disjoint)
        for port in self.schema.outputs:
            call("call_declare", at, port.name, traits)

    def _output_classes(self, at: int) -> Sequence[str] | None:
        """None if they are unknown, as after a mistake in the pipeline."""
        if self._classes is not None and not callable(self._classes):
            return self._classes
        incoming: list[str] = []
        sources = [port for port in self.schema.inputs if port.type in _TYPES_WITH_CLASSES and not port.of_lot]
        if sources:
            traits = view("call_traits", at, sources[0].name)
            if not traits.classes:
                return None
            incoming = texts_at(traits.classes, traits.class_count)
        if self._classes is None:
            return incoming if sources else None
        settings = self._settings(at)
        return self._classes(incoming, settings) if self._has_all(settings) else None

    def _invoke(self, function: Callable[..., Any], signature: Signature, at: int) -> Any:
        settings, context = self._settings(at), Context(at)
        arguments = {param.name: settings[param.name] for param in signature.params if settings[param.name] is not None}
        arguments |= {port.name: _read_input(at, port) for port in signature.inputs}
        arguments |= {name: context if cls is Context else _read_lot(at) for name, cls in signature.extras.items()}
        try:
            return function(**arguments)
        finally:
            context._address = None

    def _deliver(self, returned: Any, signature: Signature, at: int) -> None:
        if self.schema.outputs:
            for port, thing in zip(
                self.schema.outputs, returned if signature.returns_several else [returned], strict=True
            ):
                call("call_output", at, port.name, to_value(thing))


def _read_lot(at: int) -> Lot:
    period, is_open = outputs("call_period", at)
    (earlier,) = outputs("call_earlier_verdict", at)
    return replace(
        Lot._from_c(view("call_lot", at)),
        period=decode(period.value),
        is_open=bool(is_open.value),
        earlier_verdict=decode(earlier.value),
    )


def _read_input(at: int, port: Port) -> Any:
    things = [from_value(new("call_input", at, port.name, i)) for i in range(value("call_input_count", at, port.name))]
    return things if port.arity == "any_number" else things[0] if things else None


@overload
def step(body: Callable[..., Any], /) -> Step: ...
@overload
def step(
    *,
    name: str | None = None,
    version: int | None = None,
    classes: Classes | None = None,
    disjoint: bool = False,
    in_sequence: bool = False,
    slices_time: TimeRules | None = None,
) -> Callable[[Callable[..., Any]], Step]: ...
def step(
    body: Callable[..., Any] | None = None,
    /,
    *,
    name: str | None = None,
    version: int | None = None,
    classes: Classes | None = None,
    disjoint: bool = False,
    in_sequence: bool = False,
    slices_time: TimeRules | None = None,
) -> Step | Callable[[Callable[..., Any]], Step]:
    """Turns a function into a step type, for a Pipeline's `steps`.

    Arguments annotated with a data type are its inputs, the others its parameters, and what it returns its output. A
    class is made once for each session, and works through `run`; one with `add` and `finish` is a summary. A
    method `memory_need` may return the bytes that `run` is about to take.

    Args:
        name: The step type. By default the function's name.
        version: A job refuses to mix the results of two versions. By default it follows the function's own code.
        classes: Those that its output can have; or a function from the incoming classes and the parameters to them. By
            default the incoming ones.
        disjoint: No pixel belongs to two of the instances that it returns, so they can go straight to composition.
        in_sequence: The class is made once for each camera in each lot, and `run` gets that camera's photos in the
            order of their times. Only summaries and other steps in sequence can read its outputs.
        slices_time: Parameters of time_split, or a function from the step's parameters to them. Jobs then date their
            photos by these, and a watch closes those days or lots.
    """
    if isinstance(classes, str):
        raise InvalidArgument("classes must be a list of names")
    make = functools.partial(
        Step,
        name=name,
        version=version,
        classes=classes,
        disjoint=disjoint,
        in_sequence=in_sequence,
        slices_time=slices_time,
    )
    return make if body is None else make(body)


@reporting(_abi.Stage)
def _check(user: int, at: int) -> None:
    held(user)._declare(at)


@reporting(_abi.Open)
def _open(user: int, at: int, state: Any) -> None:
    own: Step = held(user)
    worker = own._invoke(own._body, own._init, at) if own._init else own._body() if own._is_class else None
    state[0] = hold((own, worker))


@reporting(_abi.Stage)
def _process(state: int, at: int) -> None:
    own, worker = held(state)
    returned = own._invoke(getattr(worker, own._method) if own._is_class else own._body, own._process, at)
    if not own.schema.is_summary:
        own._deliver(returned, own._process, at)


@reporting(_abi.Stage)
def _finish(state: int, at: int) -> None:
    own, worker = held(state)
    own._deliver(own._invoke(worker.finish, own._finish, at), own._finish, at)


@reporting(_abi.MemoryNeed)
def _memory_need(state: int, at: int, size: Any) -> None:
    own, worker = held(state)
    size[0] = min(int(own._invoke(worker.memory_need, own._memory_need, at)), 2**63 - 1)


def _step_type(own: Step) -> Handle:
    callbacks = _abi.StepCallbacks(_check, _open, _process, _finish if own.schema.is_summary else _abi.Stage(), release)
    step_type = new("step_type_new", own.schema._to_c(), callbacks, id(own))
    if own._in_sequence:
        call("step_type_set_in_sequence", step_type)
    if own._memory_need:
        call("step_type_set_memory_need", step_type, _memory_need)
    for port, trait in own._required_traits:
        call("step_type_require_trait", step_type, port, trait)
    for port, trait in own._provided_traits:
        call("step_type_provide_trait", step_type, port, trait)
    return step_type


def registry_with(steps: Iterable[Step]) -> Handle:
    """The built-in steps and these, with their data types. The caller keeps the steps alive."""
    registry = new("registry_new")
    types: set[type] = set()
    for own in steps:
        if not isinstance(own, Step):
            raise InvalidArgument(f"{own!r} is not a step; decorate it with @velours.step")
        for cls in set(own._data_types) - types:
            register_type(registry, cls)
            types.add(cls)
        call("registry_add_step_type", registry, _step_type(own))
    return registry
