"""Checked pipelines."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ._callbacks import visit
from ._calls import Handle, PathLike, call, decode, items, new, texts_at
from .schema import Schema, as_yaml
from .steps import Step, registry_with

Settings = Mapping[str, Any]


class Output(NamedTuple):
    """One output of one step: its data type, and the classes that its values can have."""

    type: str
    classes: tuple[str, ...]


def _spec_from_calls(steps: Mapping[str, Settings]) -> Handle:
    if set(steps) == {"steps"} and "type" not in steps["steps"]:  # a whole file, as yaml.safe_load gives it
        steps = steps["steps"]
    spec = new("spec_new")
    for name, step in steps.items():
        params = dict(step)
        call("spec_add_step", spec, name, params.pop("type", ""))
        for port, sources in params.pop("in", {}).items():
            for source in [sources] if isinstance(sources, str) else sources:
                call("spec_connect", spec, name, port, source)
        for param, setting in params.items():
            call("spec_set_yaml", spec, name, param, as_yaml(setting))
    return spec


def _copied(setting: Any) -> Any:
    if isinstance(setting, Mapping):
        return {key: _copied(one) for key, one in setting.items()}
    return [_copied(one) for one in setting] if isinstance(setting, list) else setting


class Blueprint:
    """What a pipeline was made from. Unlike the pipeline, it can be pickled and sent to another machine."""

    def __init__(self, read: Callable[[], Handle], steps: Iterable[Step], settings: Settings | None) -> None:
        self._read = read
        self._overrides = [f"{name}={as_yaml(setting)}" for name, setting in (settings or {}).items()]
        self.steps = list(steps)
        self.working_folder = Path.cwd()

    def spec(self) -> Handle:
        spec = self._read()
        for override in self._overrides:
            call("spec_override", spec, override)
        return spec


class Pipeline:
    """A checked, immutable graph of steps with its models loaded. Threads and sessions may share it."""

    def __init__(
        self, source: PathLike | Mapping[str, Settings], *, steps: Iterable[Step] = (), settings: Settings | None = None
    ) -> None:
        """Raises InvalidPipeline with every mistake.

        Args:
            source: A pipeline file, or what its `steps` would hold. Paths in a mapping are relative to the working
                folder.
            steps: Step types of your own.
            settings: Overrides by STEP.PARAM, as the command's --set.
        """
        if isinstance(source, Mapping):
            self._check(Blueprint(partial(_spec_from_calls, _copied(source)), steps, settings))
        else:
            self._check(Blueprint(partial(new, "spec_from_file", source), steps, settings))

    @classmethod
    def from_yaml(
        cls, text: str, *, folder: PathLike = ".", steps: Iterable[Step] = (), settings: Settings | None = None
    ) -> Pipeline:
        """The same from text, whose paths are relative to `folder`."""
        pipeline = cls.__new__(cls)
        pipeline._check(Blueprint(partial(new, "spec_from_yaml", text, Path(folder, "<text>")), steps, settings))
        return pipeline

    def _check(self, blueprint: Blueprint) -> None:
        self._blueprint, spec = blueprint, blueprint.spec()
        self._steps = blueprint.steps  # the library holds their addresses
        with visit():
            self._handle = new("pipeline_new", spec, registry_with(self._steps))
        self.outputs = {
            decode(one.name): Output(decode(one.type), tuple(texts_at(one.traits.classes, one.traits.class_count)))
            for one in items("pipeline_outputs", self._handle)
        }
        """By STEP.OUTPUT, in the order in which the steps run."""


def schemas(steps: Iterable[Step] = ()) -> dict[str, Schema]:
    """The ports and parameters of the built-in step types, and of your own."""
    registry = registry_with(steps)
    return {decode(one.type): Schema._from_c(one) for one in items("registry_schemas", registry)}
