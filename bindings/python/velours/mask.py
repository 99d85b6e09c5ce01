"""Run-length masks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._calls import Handle, borrowed, c_array, call, decode, items, new, value, view
from .errors import InvalidArgument

Size = tuple[int, int]
"""Width and height."""


def _table(values: ArrayLike, dtype: Any, columns: int | None, what: str) -> NDArray[Any]:
    table = np.ascontiguousarray(values, dtype)
    if table.size == 0 and columns:
        return table.reshape(0, columns)
    if table.ndim != 2 or columns not in (None, table.shape[1]):
        raise InvalidArgument(f"{what} must have the shape (rows, {columns or 'columns'}), not {table.shape}")
    return table


class Mask:
    """An immutable set of pixels, held as row runs. `&`, `|`, `-` and `~` are its set operations."""

    def __init__(self, handle: Handle) -> None:
        """Use one of the `from_` methods."""
        self._handle = handle
        self._view = view("mask_read", handle)

    @classmethod
    def from_runs(cls, size: Size, runs: ArrayLike) -> Mask:
        """From half-open rows of (y, x0, x1), in any order."""
        table = _table(runs, np.int32, 3, "runs")
        return cls(new("mask_from_runs", *size, table.ctypes.data, len(table)))

    @classmethod
    def from_array(cls, bitmap: ArrayLike) -> Mask:
        """From the non-zero elements of a (height, width) array. Compare probabilities with a threshold first."""
        given = np.asarray(bitmap)
        if given.dtype.kind == "f" and (given % 1).any():
            raise InvalidArgument("a bitmap holds fractions; give `probabilities > 0.5`")
        table = _table(given, np.bool_, None, "a bitmap")
        return cls(new("mask_from_bitmap", table.shape[1], table.shape[0], table.ctypes.data))

    @classmethod
    def from_coco(cls, rle: Mapping[str, Any]) -> Mask:
        """From COCO's compressed or plain RLE."""
        if not isinstance(rle, Mapping):
            raise InvalidArgument("this is not RLE; for a list of polygons, use from_polygons")
        (height, width), counts = rle["size"], rle["counts"]
        if isinstance(counts, str | bytes):
            return cls(new("mask_from_coco_string", width, height, counts))
        lengths = np.ascontiguousarray(counts, np.uint32)
        return cls(new("mask_from_coco_counts", width, height, lengths.ctypes.data, lengths.size))

    @classmethod
    def from_polygons(cls, size: Size, polygons: Sequence[ArrayLike]) -> Mask:
        """The union of polygons, each flat as in COCO or in rows of (x, y), with pycocotools' pixels."""
        tables = [_table(np.reshape(polygon, (-1, 2)), np.float64, 2, "a polygon") for polygon in polygons]
        if any(len(table) < 3 for table in tables):
            raise InvalidArgument("give a list of polygons, each of three or more points")
        array = c_array(_abi.Polygon, ((table.ctypes.data, len(table)) for table in tables))
        return cls(new("mask_from_polygons", *size, array, len(array)))

    @classmethod
    def paste(cls, size: Size, grid: ArrayLike, box: Sequence[float], threshold: float = 0.5) -> Mask:
        """A mask head's grid of probabilities, stretched over (x0, y0, x1, y1) as torchvision does."""
        table = _table(grid, np.float32, None, "a grid")
        rows, columns = table.shape
        return cls(new("mask_paste", *size, table.ctypes.data, columns, rows, _abi.Box(*box), threshold))

    @property
    def size(self) -> Size:
        """The photo's width and height."""
        return self._view.width, self._view.height

    @property
    def area(self) -> int:
        """The number of pixels."""
        return int(self._view.area)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The smallest half-open (x0, y0, x1, y1) around the pixels."""
        rect = self._view.bounds
        return rect.x0, rect.y0, rect.x1, rect.y1

    @property
    def runs(self) -> NDArray[np.int32]:
        """Sorted rows of (y, x0, x1): the library's own memory, read-only."""
        return borrowed(self._handle, self._view.runs, (self._view.run_count, 3), np.int32)

    def to_array(self) -> NDArray[np.bool_]:
        """A new bitmap of the whole photo."""
        bitmap = np.zeros(self.size[::-1], np.bool_)
        for y, x0, x1 in self.runs.tolist():
            bitmap[y, x0:x1] = True
        return bitmap

    def to_coco(self, *, compressed: bool = True) -> dict[str, Any]:
        """COCO's RLE, ready for JSON."""
        counts = (
            decode(value("mask_coco_string", self._handle)) if compressed else items("mask_coco_counts", self._handle)
        )
        return {"size": list(self.size[::-1]), "counts": counts}

    def to_polygons(self) -> list[NDArray[np.float64]]:
        """Rows of (x, y) whose union, as pycocotools fills them, is exactly the mask."""
        return [
            borrowed(self._handle, one.xy, (one.point_count, 2), np.float64)
            for one in items("mask_polygons", self._handle)
        ]

    def iou(self, other: Mask) -> float:
        """Intersection over union."""
        return float(iou_matrix([self], [other])[0, 0])

    def __and__(self, other: Mask) -> Mask:
        return Mask(new("mask_intersect", self._handle, other._handle))

    def __or__(self, other: Mask) -> Mask:
        return Mask(new("mask_unite", self._handle, other._handle))

    def __sub__(self, other: Mask) -> Mask:
        return Mask(new("mask_subtract", self._handle, other._handle))

    def __invert__(self) -> Mask:
        return Mask(new("mask_complement", self._handle))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Mask) and self.size == other.size and np.array_equal(self.runs, other.runs)

    def __hash__(self) -> int:
        return hash((self.size, self.area, self.bounds))

    def __reduce__(self) -> Any:
        return Mask.from_runs, (self.size, self.runs)

    def __repr__(self) -> str:
        return f"<Mask of {self.area} pixels in {self.bounds}>"


def _handles(masks: Sequence[Mask]) -> Any:
    return c_array(_abi.handle, (mask._handle.address for mask in masks))


def iou_matrix(rows: Sequence[Mask], columns: Sequence[Mask]) -> NDArray[np.float64]:
    """The IoU of each of `rows` with each of `columns`."""
    matrix = np.empty((len(rows), len(columns)))
    call("mask_iou_matrix", _handles(rows), len(rows), _handles(columns), len(columns), matrix.ctypes.data)
    return matrix


def priority_nms(
    masks: Sequence[Mask], scores: ArrayLike, ranks: ArrayLike = 0, *, iou: float = 0.5, min_area: int = 1
) -> list[Mask | None]:
    """The pixels that each mask keeps, or None if it is dropped. A lower rank goes first, then a higher score."""
    each_rank = np.ascontiguousarray(np.broadcast_to(ranks, len(masks)), np.int32)
    each_score = np.ascontiguousarray(np.broadcast_to(scores, len(masks)), np.float32)
    kept = (_abi.handle * len(masks))()
    call(
        "mask_priority_nms",
        _handles(masks),
        each_rank.ctypes.data,
        each_score.ctypes.data,
        len(masks),
        iou,
        min_area,
        kept,
    )
    return [Mask(Handle(address)) if address else None for address in kept]
