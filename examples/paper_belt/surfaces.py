"""What every synthetic item is made with: outlines, creases, lettering and a shadow.

Lengths are in belt units, one texel each; the camera sees 1920 x 1080 of them.
"""

from functools import cache
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter, ImageFont

T = TypeVar("T")
Colour = tuple[int, int, int]
Size = tuple[int, int]
Field = NDArray[np.floating]  # one value per texel

SOLID = 128  # alpha from here up is the item itself; below, only its shadow
SHADOW_ALPHA = SOLID - 8


def pick(rng: Generator, *choices: T) -> T:
    return choices[rng.integers(len(choices))]


def size_between(rng: Generator, smallest: Size, largest: Size) -> Size:
    width, height = rng.integers(smallest, largest)
    return int(width), int(height)


def vary(rng: Generator, colour: Colour, brightness: float = 0.07) -> Colour:
    varied = np.array(colour) * (1 + rng.uniform(-brightness, brightness)) + rng.uniform(-3, 3, 3)
    red, green, blue = varied.clip(0, 255)
    return int(red), int(green), int(blue)


def coordinates(size: Size) -> tuple[Field, Field]:
    """x as a row and y as a column, each from -1 to 1."""
    width, height = size
    return np.linspace(-1, 1, width, dtype=np.float32)[None], np.linspace(-1, 1, height, dtype=np.float32)[:, None]


def noise(rng: Generator, size: Size, cell: int) -> Field:
    """Smooth noise of about unit spread that changes over `cell` texels."""
    coarse = rng.standard_normal((size[1] // cell + 2, size[0] // cell + 2), dtype=np.float32)
    return np.asarray(Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC))


def creases(rng: Generator, size: Size, cell: int) -> Field:
    """The light, of about unit spread, on a sheet crumpled into flat facets of about `cell` texels."""
    columns, rows = size[0] // cell + 4, size[1] // cell + 4
    corners = (np.indices((columns, rows)).transpose(1, 2, 0) - 1 + rng.uniform(-0.48, 0.48, (columns, rows, 2))) * cell
    heights = rng.normal(0, 22, (columns, rows))
    facets = Image.new("L", size, 128)
    pen = ImageDraw.Draw(facets)
    for i, j in product(range(columns - 1), range(rows - 1)):
        a, b, c, d = np.roll([(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)], rng.integers(2), axis=0)
        for triangle in ((a, b, c), (c, d, a)):
            vertices = tuple(np.transpose(triangle))
            slope = heights[vertices][0] - heights[vertices][1]
            pen.polygon(corners[vertices].ravel().tolist(), fill=int(np.clip(128 + slope, 0, 255)))
    return (np.asarray(facets.filter(ImageFilter.BoxBlur(1)), dtype=np.float32) - 128) / 32


def ragged(rng: Generator, size: Size, corners: NDArray[np.float64], roughness: float) -> Image.Image:
    """The mask of a polygon (corners from 0 to 1) whose edges wander by about `roughness` texels."""
    points = corners * size
    for level in range(5):
        midpoints = (points + np.roll(points, -1, axis=0)) / 2 + rng.normal(0, roughness / 1.8**level, points.shape)
        points = np.stack([points, midpoints], axis=1).reshape(-1, 2)
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).polygon(points.ravel().tolist(), fill=255)
    return mask


def worn_rectangle(rng: Generator, size: Size, roughness: float) -> Image.Image:
    corners = np.abs(np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) - rng.uniform(0.01, 0.045, (4, 2)))
    return ragged(rng, size, corners, roughness)


def lump(rng: Generator, size: Size) -> Image.Image:
    angles = (np.arange(8) + rng.uniform(-0.3, 0.3, 8)) * np.pi / 4
    corners = 0.5 + rng.uniform(0.41, 0.5, (8, 1)) * np.stack([np.cos(angles), np.sin(angles)], axis=1)
    return ragged(rng, size, corners, roughness=7)


def turned(size: Size, profile: list[tuple[float, float]]) -> tuple[Image.Image, Field]:
    """A round body lying along y, from (y, radius) pairs: its mask, and each texel's place across it (-1 to 1)."""
    x, y = coordinates(size)
    heights, radii = np.transpose(profile)
    across = (x / np.interp(y, heights, radii)).astype(np.float32)
    return Image.fromarray((np.abs(across) <= 1).astype(np.uint8) * 255), across.clip(-1, 1)


@cache
def font(height: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(height)


def write(image: Image.Image, centre: tuple[float, float], text: str, height: int, ink: Colour) -> None:
    ImageDraw.Draw(image).text(centre, text, ink, font(height), anchor="mm", stroke_width=height / 45)


def lit(image: Image.Image, light: Field, gloss: Field | None = None) -> Image.Image:
    """The image made brighter or darker by the fraction `light`, then washed out by `gloss` (0 to 1)."""
    pixels = np.asarray(image, dtype=np.float32) * (1 + light)[..., None]
    if gloss is not None:
        pixels += (255 - pixels) * gloss.clip(0, 1)[..., None]
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def cut_out(image: Image.Image, opacity: Image.Image, thickness: int) -> Image.Image:
    """A premultiplied sprite with its shadow, which falls all round, as under a ring light, so it may be turned."""
    margin = 3 * thickness
    with_margin = (-margin, -margin, image.width + margin, image.height + margin)
    item = image.copy()
    item.putalpha(opacity)
    item = item.crop(with_margin)
    blurred = opacity.crop(with_margin).filter(ImageFilter.GaussianBlur(thickness))
    shadow = Image.new("RGBA", item.size, (14, 12, 14))
    shadow.putalpha(blurred.point(lambda alpha: min(alpha, SHADOW_ALPHA)))
    return Image.alpha_composite(shadow, item).convert("RGBa")
