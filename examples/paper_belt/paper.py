"""Sprites of good paper: newsprint, magazine pages and office sheets."""

from functools import cache

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageOps

from surfaces import (
    Colour,
    Size,
    coordinates,
    creases,
    cut_out,
    font,
    lit,
    noise,
    pick,
    size_between,
    vary,
    worn_rectangle,
    write,
)

INK = (38, 38, 42)
MARGIN = 26
HEADLINES = ("Rain at last", "Bridge opens", "Harvest is in", "Late winner", "Markets calm", "New ferry line")
MASTHEADS = ("The Daily Fibre", "Evening Pulp", "Morning Ream", "The Broadsheet")
MAGAZINES = ("TRAVEL", "Outdoors", "HORIZON", "Weekend", "ATLAS", "Seasons")
SKIES_AND_LANDS = (
    ((250, 190, 130), (110, 60, 110)),
    ((170, 205, 230), (70, 105, 60)),
    ((245, 200, 205), (170, 60, 80)),
    ((245, 225, 150), (50, 90, 100)),
    ((205, 195, 230), (50, 55, 110)),
)


@cache
def galley() -> Image.Image:
    """A mask of body text. Pages take cuttings of it, because setting type is slow."""
    rng = np.random.default_rng(0)
    words = " ".join(HEADLINES + MASTHEADS + MAGAZINES).lower().split()
    text = Image.new("L", (520, 640))
    for y in range(0, text.height, 10):
        ImageDraw.Draw(text).text((0, y), " ".join(rng.choice(words, 28)), 235, font(9))
    return text


def print_text(rng: Generator, page: Image.Image, top: int, bottom: int, columns: int) -> None:
    gutter = 10
    pitch = (page.width - 2 * MARGIN + gutter) // columns
    for column in range(columns):
        x, y = int(rng.integers(galley().width - pitch)), 10 * int(rng.integers(10))
        cutting = galley().crop((x, y, x + pitch - gutter, y + (bottom - top) // 10 * 10))
        page.paste(INK, (MARGIN + column * pitch, top), cutting)


def landscape(rng: Generator, size: Size, sky: Colour, land: Colour) -> Image.Image:
    x, y = coordinates(size)
    gradient = Image.linear_gradient("L").resize(size)
    picture = ImageOps.colorize(gradient, vary(rng, sky), (255, 250, 235))
    pen = ImageDraw.Draw(picture)
    pen.circle((rng.uniform(0.2, 0.8) * size[0], 0.3 * size[1]), 0.11 * min(size), (255, 248, 225))
    for nearness in (0.35, 0.65, 1.0):
        ridge = nearness - 0.45 + 0.13 * noise(rng, (x.size, 1), 70) + 0.02 * noise(rng, (x.size, 1), 12)
        picture.paste(land, mask=Image.fromarray(((y > ridge) * 230 * nearness).astype(np.uint8)))
    return picture


def newsprint(rng: Generator) -> Image.Image:
    width, height = size_between(rng, (390, 500), (450, 570))
    page = Image.new("RGB", (width, height), vary(rng, (214, 211, 201), 0.05))
    write(page, (width / 2, 52), pick(rng, *MASTHEADS), 42, INK)
    ImageDraw.Draw(page).line((MARGIN, 82, width - MARGIN, 82), INK, 2)
    write(page, (width / 2, 108), pick(rng, *HEADLINES), 30, pick(rng, INK, INK, (160, 50, 45)))
    print_text(rng, page, 132, height - MARGIN, columns=4)
    picture = landscape(rng, size_between(rng, (170, 110), (200, 170)), (165, 168, 168), (60, 62, 64))
    page.paste(picture, (pick(rng, MARGIN, width - MARGIN - picture.width), int(rng.integers(135, height - 200))))
    return page


def magazine_page(rng: Generator) -> Image.Image:
    width, height = size_between(rng, (310, 410), (350, 460))
    page = Image.new("RGB", (width, height), vary(rng, (232, 231, 228), 0.03))
    sky, land = pick(rng, *SKIES_AND_LANDS)
    picture = landscape(rng, (width - 2 * MARGIN, int(rng.integers(130, 230))), sky, land)
    write(page, (width / 2, 48), pick(rng, *MAGAZINES), 40, land)
    page.paste(picture, (MARGIN, 78))
    print_text(rng, page, picture.height + 88, height - MARGIN, columns=3)
    return page


def office_sheet(rng: Generator) -> Image.Image:
    width, height = 320, 440
    page = Image.new("RGB", (width, height), vary(rng, (234, 235, 238), 0.03))
    write(page, (width / 3, 52), pick(rng, "Invoice", "Minutes", "Quarterly report", "Memo"), 18, (45, 70, 125))
    print_text(rng, page, 84, int(rng.integers(170, 270)), columns=1)
    if rng.random() < 0.6:
        for left in range(50, 260, 32):
            ImageDraw.Draw(page).rectangle((left, int(rng.integers(290, 370)), left + 18, 390), (115, 140, 180))
    return page


def draw_sheet(rng: Generator) -> Image.Image:
    page = pick(rng, newsprint, newsprint, magazine_page, office_sheet)(rng)
    light = rng.uniform(0.01, 0.035) * creases(rng, page.size, 130) + 0.025 * noise(rng, page.size, 150)
    return cut_out(lit(page, light), worn_rectangle(rng, page.size, roughness=3), thickness=6)
