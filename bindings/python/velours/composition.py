"""What a lot holds."""

from __future__ import annotations

import json
from dataclasses import dataclass, field, fields
from html import escape
from typing import Any, Literal, NamedTuple

from ._calls import Handle, decode, view

Verdict = Literal["pass", "fail", "inconclusive", "none"]
ModelCheck = Literal["audited", "measured", "unchecked"]


class FailedPhoto(NamedTuple):
    """A photo that is missing from the figures. After an exception in a Python step, `reason` has the traceback."""

    name: str
    reason: str


@dataclass(frozen=True)
class Lot:
    """The photos that a set of summaries covers."""

    done: int
    failed: list[FailedPhoto]
    period: str = ""
    """The day or lot that a watch has closed. Only a summary is told."""
    is_open: bool = False
    """This is only a watch's refresh, so nothing is to be sent. Only a summary is told."""
    earlier_verdict: str = ""
    """If the period had closed before with another verdict, that verdict. Only a summary is told."""

    @classmethod
    def _from_c(cls, lot: Any) -> Lot:
        return cls(
            lot.done, [FailedPhoto(decode(one.photo), decode(one.text)) for one in lot.failed[: lot.failed_count]]
        )


@dataclass(frozen=True)
class Share:
    """How much there is of one class or group. Shares are fractions, and None where the lot has no material."""

    count: int
    """Objects, each once however many photos show it."""
    area: int
    area_share: float | None
    estimated_mass_share: float | None
    area_interval: tuple[float, float] | None
    """The 95% interval. It covers sampling, and the model's errors as far as the lot's `model_check` says."""
    mass_interval: tuple[float, float] | None
    sightings: int = 0
    """Objects summed over photos."""
    count_share: float | None = None
    count_interval: tuple[float, float] | None = None
    pieces_per_minute: float | None = None
    """Only where the photos overlap, and have times."""
    square_metres: float | None = None
    """Of what was seen. Only with the belt's size."""
    estimated_kg_per_hour: float | None = None
    model_area_share: float | None = None
    """Before the model's errors are allowed for."""

    @classmethod
    def _from_json(cls, share: dict[str, Any]) -> Share:
        figures: dict[str, Any] = {one.name: share[one.name] for one in fields(cls)}
        figures |= {key: tuple(ends) for key, ends in figures.items() if isinstance(ends, list)}
        return cls(**figures)


@dataclass(frozen=True)
class Composition:
    """A lot's shares and verdict."""

    verdict: Verdict
    classes: dict[str, Share]
    groups: dict[str, Share]
    remarks: list[str]
    """Sentences that give the reasons for the verdict, and what else to know of the figures."""
    json: dict[str, Any] = field(repr=False)
    """All that the step's JSON file holds."""

    @property
    def model_check(self) -> ModelCheck:
        """How the model's errors are known: from an audit of this lot, from earlier labels, or not at all."""
        check: ModelCheck = self.json["model_check"]
        return check

    @classmethod
    def _from_value(cls, handle: Handle) -> Composition:
        def shares(kind: str) -> dict[str, Share]:
            return {name: Share._from_json(share) for name, share in whole[kind].items()}

        whole = json.loads(view("value_composition", handle).json)
        return cls(whole["verdict"], shares("classes"), shares("groups"), whole["remarks"], whole)

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{escape(name)}</th><td>{share.count}</td>"
            f"<td>{'' if share.area_share is None else f'{share.area_share:.2%}'}</td></tr>"
            for name, share in (self.classes | self.groups).items()
        )
        remarks = "".join(f"<br>{escape(remark)}" for remark in self.remarks)
        head = "<tr><th></th><th>objects</th><th>share of area</th></tr>"
        return f"<table>{head}{rows}</table><p><b>Verdict: {self.verdict}</b>{remarks}</p>"
