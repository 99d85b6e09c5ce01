"""Sprites of everything that is not good paper, by detector class."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw

from surfaces import (
    Field,
    coordinates,
    creases,
    cut_out,
    lit,
    lump,
    noise,
    pick,
    size_between,
    turned,
    vary,
    worn_rectangle,
    write,
)

WHITE = (240, 240, 236)
STEEL = (150, 155, 163)


def streak(across: Field, at: float, width: float) -> Field:
    return np.exp(-(((across - at) / width) ** 2))


def translucent(mask: Image.Image, opacity: Field) -> Image.Image:
    return Image.fromarray((np.asarray(mask) * opacity.clip(0.6, 1)).astype(np.uint8))


def box_panel(rng: Generator) -> Image.Image:
    width, height = size = size_between(rng, (330, 250), (480, 350))
    panel = Image.new("RGB", size, vary(rng, (158, 114, 74)))
    marking = pick(rng, "FRAGILE", "THIS SIDE UP", "KEEP DRY", "24 x 500 g")
    write(panel, (width * 0.55, height * 0.24), marking, 32, pick(rng, (55, 40, 32), (140, 40, 32)))
    pen = ImageDraw.Draw(panel, "RGBA")
    seam = height * rng.uniform(0.45, 0.58)
    pen.line((0, seam, width, seam), (45, 28, 15), 4)
    pen.rectangle((0, seam - 24, width, seam + 24), pick(rng, (105, 62, 26, 190), (215, 180, 120, 160)))
    if rng.random() < 0.6:
        left, top = width * rng.uniform(0.3, 0.6), seam + 36
        pen.rectangle((left, top, left + 96, top + 48), WHITE)
        for bar in range(8, 86, 5):
            pen.line((left + bar, top + 8, left + bar, top + 38), (30, 30, 30), int(rng.integers(1, 4)))

    x, y = coordinates(size)
    flutes = np.sin(x * width / 4)
    liner_torn_off = x * pick(rng, -1, 1) + y * pick(rng, -0.6, 0.6) + 0.12 * noise(rng, size, 36) > 0.85
    fold = x - rng.uniform(-0.7, -0.4)
    light = np.where(liner_torn_off, 0.26 * flutes - 0.1, 0.035 * flutes).astype(np.float32)
    light += 0.05 * np.sign(fold) - 0.3 * streak(fold, 0, 0.012)
    light += 0.03 * noise(rng, size, 90) + 0.02 * noise(rng, size, 2)
    return cut_out(lit(panel, light), worn_rectangle(rng, size, roughness=4), thickness=11)


def kraft_bag(rng: Generator) -> Image.Image:
    width, height = size = size_between(rng, (230, 310), (310, 410))
    bag = Image.new("RGB", size, vary(rng, (203, 164, 108)))
    pen = ImageDraw.Draw(bag, "RGBA")
    fold, base = (90, 58, 22, 90), height - 0.3 * width
    pen.rectangle((0, 0, width, 44), (90, 58, 22, 45))
    pen.line((0, height, 0.3 * width, base, 0.7 * width, base, width, height), fold, 3)
    pen.line((0, base, width, base), fold, 2)
    pen.arc((0.28 * width, -50, 0.72 * width, 100), 0, 180, (128, 90, 48), 8)
    if rng.random() < 0.7:
        ink = pick(rng, (62, 88, 52), (92, 52, 34))
        pen.circle((width / 2, height * 0.52), 56, outline=ink, width=4)
        write(bag, (width / 2, height * 0.52), pick(rng, "Bakery", "Market", "Grocer", "Deli"), 27, ink)
    light = 0.075 * creases(rng, size, 75) + 0.045 * creases(rng, size, 32) + 0.015 * noise(rng, size, 2)
    return cut_out(lit(bag, light), worn_rectangle(rng, size, roughness=8), thickness=10)


def can(rng: Generator) -> Image.Image:
    width, height = size = size_between(rng, (140, 230), (175, 290))
    waist = [(float(y), rng.uniform(0.88, 1)) for y in (-0.4, 0, 0.4)]
    mask, across = turned(size, [(-1, 0.8), (-0.92, 0.8), (-0.8, 1), *waist, (0.88, 1), (1, 0.84)])
    _, y = coordinates(size)
    body = Image.new("RGB", size, vary(rng, STEEL))
    if rng.random() < 0.6:
        paint = vary(rng, pick(rng, (200, 28, 36), (228, 96, 20), (36, 36, 42)))
        print_along = Image.new("RGB", (int(height * 0.74), width), paint)
        write(print_along, (print_along.width / 2, width / 2), pick(rng, "FIZZ", "Soda", "TONIC"), 52, WHITE)
        body.paste(print_along.transpose(Image.Transpose.ROTATE_90), (0, int(height * 0.14)))
        ribs = 0.0
    else:
        ribs = 0.16
    light = 0.15 - 0.7 * across**4 + 0.09 * creases(rng, size, 55)
    light += ribs * np.sin(y * height / 5) * (np.abs(y) < 0.65) - 0.45 * streak(np.abs(y), 0.92, 0.015)
    gloss = 0.7 * streak(across + 0.06 * noise(rng, size, 50), rng.uniform(-0.5, 0.5), 0.13)
    return cut_out(lit(body, light, gloss), mask, thickness=11)


def foil(rng: Generator) -> Image.Image:
    size = size_between(rng, (260, 230), (360, 300))
    facets = 0.6 * creases(rng, size, 52) + 0.8 * creases(rng, size, 20)
    sheet = Image.new("RGB", size, vary(rng, STEEL))
    return cut_out(lit(sheet, 0.27 * facets, 0.7 * (facets - 0.7)), lump(rng, size), thickness=11)


def bottle(rng: Generator) -> Image.Image:
    width, height = size = size_between(rng, (140, 360), (180, 450))
    neck = [(-1, 0.36), (-0.87, 0.36), (-0.86, 0.3), (-0.8, 0.32), (-0.68, 0.66), (-0.55, 0.9), (-0.42, 1)]
    mask, across = turned(size, [*neck, (0.15, 0.97), (0.35, rng.uniform(0.8, 0.95)), (0.6, 1), (0.92, 1), (1, 0.75)])
    _, y = coordinates(size)
    body = Image.new("RGB", size, vary(rng, pick(rng, (70, 160, 225), (40, 165, 95), (95, 195, 215))))
    pen = ImageDraw.Draw(body)
    pen.rectangle((0, 0, width, 0.065 * height), pick(rng, (25, 70, 180), (210, 40, 40), (240, 200, 40)))
    pen.rectangle((0, 0.36 * height, width, 0.56 * height), pick(rng, (22, 78, 165), (16, 110, 84)))
    write(body, (width / 2, 0.46 * height), pick(rng, "Aqua", "Spring", "Lime"), 36, WHITE)
    printed = (y < -0.87) | (np.abs(y + 0.08) < 0.2)
    light = 0.1 - 0.45 * across**4 + 0.07 * creases(rng, size, 55) + 0.1 * np.sin(y * height / 8) * (y > 0.15)
    gloss = 0.75 * streak(across + 0.07 * noise(rng, size, 40), pick(rng, -0.5, 0.5), 0.09)
    return cut_out(lit(body, light, gloss), translucent(mask, 0.7 + 0.3 * across**2 + printed + gloss), thickness=11)


def film(rng: Generator) -> Image.Image:
    size = size_between(rng, (300, 250), (420, 340))
    sheet = Image.new("RGB", size, vary(rng, pick(rng, (50, 135, 220), (60, 180, 160), (215, 90, 165))))
    folds = noise(rng, size, 70) + 0.3 * creases(rng, size, 60)
    gloss = 0.55 * streak(folds, 0.5, 0.13) * (0.6 + 0.4 * noise(rng, size, 50))
    light = 0.1 * folds + 0.06 * creases(rng, size, 34)
    return cut_out(lit(sheet, light, gloss), translucent(lump(rng, size), 0.78 - 0.1 * folds), thickness=8)


def machine_guard(rng: Generator) -> Image.Image:
    """A bolted plate whose lower edge, the striped one, reaches over the belt."""
    width, height = size = size_between(rng, (420, 230), (600, 260))
    plate = Image.new("RGB", size, vary(rng, pick(rng, (62, 70, 80), (52, 76, 74))))
    pen = ImageDraw.Draw(plate)
    stripes = height - 48
    pen.rectangle((0, stripes, width, height), vary(rng, (232, 186, 30)))
    for left in range(-48, width, 72):
        pen.polygon((left, height, left + 48, stripes, left + 84, stripes, left + 36, height), (28, 28, 30))
    for left in range(90, width - 90, 26):
        pen.rounded_rectangle((left, stripes - 100, left + 10, stripes - 26), 5, (20, 22, 26))
    for centre in (44, width - 44):
        pen.circle((centre, stripes - 42), 20, (34, 38, 42))
        pen.regular_polygon((centre, stripes - 42, 14), 6, rng.uniform(0, 60), STEEL)
    mask = Image.new("L", size)
    ImageDraw.Draw(mask).rounded_rectangle((0, 0, width, height), 22, 255)
    return cut_out(lit(plate, 0.06 * noise(rng, size, 110) + 0.03 * noise(rng, size, 3)), mask, thickness=16)


DRAWINGS: dict[str, tuple[Callable[[Generator], Image.Image], ...]] = {
    "cardboard": (box_panel,),
    "kraft": (kraft_bag,),
    "metal": (can, foil),
    "plastic": (bottle, film),
    "environment": (machine_guard,),
}


def draw_object(rng: Generator, class_name: str) -> Image.Image:
    return pick(rng, *DRAWINGS[class_name])(rng)
