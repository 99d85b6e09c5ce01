"""A photo in a few cells, which a job stores."""

from __future__ import annotations

import json
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ._calls import Handle, value


@dataclass(frozen=True, eq=False)
class FrameSignature:
    """A photo in 27 rows of 48 cells. An input of this type needs no wire, and works after the photo is gone."""

    luma: NDArray[np.uint8]
    detail: NDArray[np.uint8]
    """The mean step in luma to a pixel nearby, across plus down, in quarter levels."""

    @classmethod
    def _from_value(cls, handle: Handle) -> FrameSignature:
        cells = json.loads(value("value_json", handle))
        shape = cells["rows"], cells["columns"]
        return cls(*(np.array(cells[key], np.uint8).reshape(shape) for key in ("luma", "detail")))
