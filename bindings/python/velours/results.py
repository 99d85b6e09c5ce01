"""What the steps gave."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from ._calls import Handle, new, texts_at, view
from .composition import Composition
from .errors import InvalidArgument
from .host_types import from_value
from .instances import Instances
from .photo import Photo
from .pipeline import Output

T = TypeVar("T")


class Results(Mapping[str, Any]):
    """The outputs for one photo, or for the lot, by STEP.OUTPUT. STEP alone will do for a step with one output.

    In a notebook, a photo's results show as a picture and the lot's as a table.
    """

    def __init__(self, handle: Handle | int, outputs: Mapping[str, Output], photo: Photo | None = None) -> None:
        """Sessions and jobs make these."""
        self.photo = photo
        listing = view("results_read", handle)
        self.warnings = texts_at(listing.warnings, listing.warning_count)
        names = texts_at(listing.names, listing.count)
        self._outputs = outputs
        # In the order in which the steps ran. Each is converted when it is first asked for.
        self._values: dict[str, Any] = {
            name: new("results_get", handle, name) for name in [*outputs, *names] if name in names
        }

    def __getitem__(self, name: str) -> Any:
        matches = [known for known in self._values if name in (known, known.partition(".")[0])]
        if len(matches) != 1:
            raise KeyError(f"{name!r} is not one of {', '.join(matches or self._values) or 'any results'}")
        name, thing = matches[0], self._values[matches[0]]
        if isinstance(thing, Handle):
            thing = from_value(thing)
            if isinstance(thing, Instances) and name in self._outputs:
                thing = replace(thing, classes=self._outputs[name].classes)
            self._values[name] = thing
        return thing

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<Results: {', '.join(self._values)}>"

    def instances(self, name: str | None = None) -> Instances:
        """A step's instances; by default those of the last step that gives any."""
        return self._typed(Instances, name)

    def composition(self, name: str | None = None) -> Composition:
        """A step's composition; by default that of the last step that gives one."""
        return self._typed(Composition, name)

    def _last(self, cls: type[T], names: list[str]) -> T | None:
        return next((thing for thing in map(self.__getitem__, reversed(names)) if isinstance(thing, cls)), None)

    def _typed(self, cls: type[T], name: str | None) -> T:
        if (found := self._last(cls, [name] if name else list(self))) is None:
            raise InvalidArgument(f"there is no {cls.__name__} in {name or self!r}")
        return found

    def _repr_svg_(self) -> str | None:
        found = self._last(Instances, list(self))
        return None if found is None or self.photo is None else found.draw(self.photo)

    def _repr_html_(self) -> str | None:
        found = self._last(Composition, list(self))
        return None if found is None else found._repr_html_()
