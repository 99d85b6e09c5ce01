"""One picture of many outlined objects."""

import math
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from ..instances import Instance
from ..photo import Photo
from ..tools.files import replacing

_COLUMNS, _SIDE, _CAPTION = 8, 200, 28
_WORST, _OTHERS = 16, 32


def _tile(file: Path, one: Instance, bit_depth: int | None) -> Image.Image:
    photo = Image.fromarray(Photo(file, bit_depth=bit_depth).pixels)
    x0, y0, x1, y1 = one.box
    margin = max(x1 - x0, y1 - y0) / 8
    left, top = math.floor(x0 - margin), math.floor(y0 - margin)
    window = (left, top, math.ceil(x1 + margin), math.ceil(y1 + margin))
    cut = photo.crop(window)
    tile = ImageOps.contain(cut, (_SIDE - 4, _SIDE - 4))
    zoom, pen = tile.width / cut.width, ImageDraw.Draw(tile)
    pen.rectangle((zoom * np.subtract(one.box, [left, top] * 2)).tolist(), outline="deepskyblue")
    inside = Image.fromarray(one.mask.to_array()).convert("L").crop(window).resize(tile.size, Image.Resampling.NEAREST)
    tile.paste("yellow", mask=ImageChops.subtract(inside.filter(ImageFilter.MaxFilter(5)), inside))
    return tile


def write_contact_sheet(file: Path, ranked: list[tuple[Path, Instance]], bit_depth: int | None) -> None:
    """The first of the objects, and an even sample of the others."""
    others = ranked[_WORST:]
    shown = ranked[:_WORST] + others[:: math.ceil(len(others) / _OTHERS) or 1]
    sheet = Image.new("RGB", (_COLUMNS * _SIDE, math.ceil(len(shown) / _COLUMNS) * (_SIDE + _CAPTION)))
    for place, (photo, one) in enumerate(shown):
        left, top = place % _COLUMNS * _SIDE, place // _COLUMNS * (_SIDE + _CAPTION)
        sheet.paste(_tile(photo, one, bit_depth), (left, top + _CAPTION))
        ImageDraw.Draw(sheet).text((left, top), f"{one.class_name[:30]}\n{photo.name[:30]}")
    with replacing(file) as stream:
        sheet.save(stream, "JPEG", quality=90)
