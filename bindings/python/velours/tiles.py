"""Searching a photo tile by tile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._calls import Handle, c_array, new, view
from .errors import InvalidArgument
from .instances import Instances
from .mask import Size
from .photo import Photo


@dataclass(frozen=True)
class Tiles:
    """The parts of a photo that a detector searches one by one. One of them may be the whole photo."""

    size: Size
    """The photo's width and height."""
    rects: Sequence[tuple[int, int, int, int]]
    """Each is (x0, y0, x1, y1)."""

    def pixels(self, photo: Photo) -> list[NDArray[np.uint8]]:
        """A read-only RGB view of each tile."""
        if photo.size != tuple(self.size):
            raise InvalidArgument("the tiles were cut from another photo")
        return [photo.pixels[y0:y1, x0:x1] for x0, y0, x1, y1 in self.rects]

    @classmethod
    def _from_value(cls, handle: Handle) -> Tiles:
        tiles = view("value_tiles", handle)
        rects = tuple((one.x0, one.y0, one.x1, one.y1) for one in tiles.items[: tiles.count])
        return cls((tiles.width, tiles.height), rects)

    def _to_c(self) -> Any:
        rects = c_array(_abi.Rect, (_abi.Rect(*rect) for rect in self.rects))
        return _abi.Tiles(*self.size, rects, len(rects))

    def _to_value(self) -> Handle:
        return new("value_from_tiles", self._to_c())


@dataclass(frozen=True)
class Fragments:
    """What a step returns after a search of tiles. It becomes instances of the whole photo, for `glue` to join."""

    tiles: Tiles
    found: Sequence[Instances]
    """One for each tile, of the tile's size and in its pixels."""

    def _to_value(self) -> Handle:
        if len(self.found) != len(self.tiles.rects):
            raise InvalidArgument(f"there are {len(self.tiles.rects)} tiles, but instances for {len(self.found)}")
        found = c_array(_abi.Instances, (instances._to_c() for instances in self.found))
        return new("value_from_tile_instances", self.tiles._to_c(), found)
