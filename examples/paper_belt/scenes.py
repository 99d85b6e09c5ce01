"""Synthetic scenes of a paper-sorting belt: what lies where, and its photo at any resolution."""

import math
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from itertools import product

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from objects import WHITE, draw_object
from paper import draw_sheet
from surfaces import SOLID, Size, pick, write

MATERIALS = ("cardboard", "kraft", "metal", "plastic")
CLASSES = (*MATERIALS, "environment")
VIEW_WIDTH, VIEW_HEIGHT = 1920, 1080  # belt units
PHOTO_SIZE = (3840, 2160)
PAPER_IN_SHADE = (176, 174, 168)


class Purpose(IntEnum):
    TRAINING = 0
    DEMO = 1
    DEMO_BELT = 2


def random_stream(purpose: Purpose, seed: int, index: int = 0) -> Generator:
    """The purpose is part of the key, so no seed gives a demo scene that was trained on."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose, index)))


class Stock:
    """Sprites, drawn when first asked for. Scenes that share a stock cost little more than their pixels."""

    def __init__(self, rng: Generator, sprites_per_kind: int) -> None:
        self._rng = rng
        self._sprites_per_kind = sprites_per_kind
        self._sprites: dict[str, list[Image.Image]] = {}

    def take(self, kind: str) -> Image.Image:
        sprites = self._sprites.setdefault(kind, [])
        if len(sprites) == self._sprites_per_kind:
            return pick(self._rng, *sprites)
        sprites.append(draw_sheet(self._rng) if kind == "paper" else draw_object(self._rng, kind))
        return sprites[-1]


@dataclass(frozen=True)
class Item:
    """A sprite whose centre lies at (x, y) on the belt."""

    kind: str
    sprite: Image.Image
    x: float
    y: float
    angle: float

    def crowds(self, other: "Item") -> bool:
        mean_sides = (sum(self.sprite.size) + sum(other.sprite.size)) / 4
        return math.hypot(self.x - other.x, self.y - other.y) < 0.72 * mean_sides

    def project(self, size: Size) -> tuple[Image.Image, tuple[int, int]]:
        """The item as a photo of `size` shows it: a patch, and where its corner goes."""
        step = VIEW_WIDTH / size[0]
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        half_width, half_height = self.sprite.width / 2, self.sprite.height / 2
        reach_x = abs(cos) * half_width + abs(sin) * half_height
        reach_y = abs(sin) * half_width + abs(cos) * half_height
        left, right = max(0, int((self.x - reach_x) / step)), min(size[0], math.ceil((self.x + reach_x) / step))
        top, bottom = max(0, int((self.y - reach_y) / step)), min(size[1], math.ceil((self.y + reach_y) / step))
        dx, dy = left * step - self.x, top * step - self.y
        to_sprite_x = (cos * step, sin * step, cos * dx + sin * dy + half_width)
        to_sprite_y = (-sin * step, cos * step, cos * dy - sin * dx + half_height)
        patch = self.sprite.transform(
            (right - left, bottom - top), Image.Transform.AFFINE, to_sprite_x + to_sprite_y, Image.Resampling.BILINEAR
        )
        return patch, (left, top)


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    owners: NDArray[np.uint8]  # per pixel: 0 for paper, or 1 + the index of the object seen there
    classes: list[str]  # per object
    numbers: list[int] | None = None  # on a moving belt: per object, the same in every photo
    belt_x: int = 0  # how many pixels the belt has moved to the left

    def visible_objects(self) -> list[tuple[int, str, NDArray[np.bool_]]]:
        """Each with its index."""
        masks = [(index, class_name, self.owners == index + 1) for index, class_name in enumerate(self.classes)]
        return [(index, class_name, mask) for index, class_name, mask in masks if mask.any()]


@dataclass(frozen=True)
class Scene:
    sheets: list[Item]
    objects: list[Item]  # from the bottom up

    def photograph(self, size: Size) -> Photo:
        """Samples without antialiasing, so a small photo looks like a large one shrunk by a torchvision detector."""
        image = self._paper_layer(size)
        owners = Image.new("L", size)
        for owner, item in [*enumerate(self.objects, start=1), (0, caption())]:
            patch, corner = item.project(size)
            image.paste(patch, corner, patch)
            owners.paste(owner, corner, Image.fromarray(np.asarray(patch.getchannel(3)) >= SOLID))
        return Photo(image, np.asarray(owners), [item.kind for item in self.objects])

    def _paper_layer(self, size: Size) -> Image.Image:
        # Sprites hold no detail beyond a pixel per belt unit, and enlarging once is far quicker than per sheet.
        layer = Image.new("RGB", min(size, (VIEW_WIDTH, VIEW_HEIGHT)), PAPER_IN_SHADE)
        for sheet in self.sheets:
            patch, corner = sheet.project(layer.size)
            layer.paste(patch, corner, patch)
        return layer.resize(size, Image.Resampling.LANCZOS)


@cache
def caption() -> Item:
    label = Image.new("RGB", (124, 34), (30, 30, 34))
    write(label, (62, 16), "synthetic", 23, WHITE)
    return Item("caption", label.convert("RGBA").convert("RGBa"), 76, VIEW_HEIGHT - 30, 0)


def spread_paper(rng: Generator, stock: Stock) -> list[Item]:
    """A shaken grid, tight enough to hide the belt."""
    places = np.array(list(product(np.linspace(60, VIEW_WIDTH - 60, 8), np.linspace(50, VIEW_HEIGHT - 50, 5))))
    places = rng.permutation(places) + rng.uniform(-50, 50, places.shape)
    return [Item("paper", stock.take("paper"), x, y, rng.uniform(0, math.tau)) for x, y in places]


def mount_guard(rng: Generator, stock: Stock) -> Item:
    x, overhang = rng.uniform(420, VIEW_WIDTH - 320), rng.uniform(20, 80)
    y, angle = pick(rng, (overhang, 0.0), (VIEW_HEIGHT - overhang, math.pi))
    return Item("environment", stock.take("environment"), x, y, angle)


def drop(rng: Generator, class_name: str, sprite: Image.Image, others: list[Item]) -> Item:
    """Looks for a place where the object may overlap the others but buries none."""
    for _ in range(200):
        x, y = rng.uniform(110, VIEW_WIDTH - 110), rng.uniform(110, VIEW_HEIGHT - 110)
        item = Item(class_name, sprite, x, y, rng.uniform(0, math.tau))
        if not any(item.crowds(other) for other in others):
            break
    return item


def deal_classes(rng: Generator) -> list[str]:
    """Dealing from a deck, with more cards for the smaller objects, keeps the shares of a short lot even."""
    deck = [*MATERIALS, *MATERIALS, "metal", "metal", "plastic"]
    return list(rng.permutation(deck)[: rng.integers(4, 11)].tolist())


def arrange_scene(rng: Generator, stock: Stock) -> Scene:
    objects = [mount_guard(rng, stock)] if rng.random() < 0.6 else []
    for class_name in deal_classes(rng):
        objects.insert(0, drop(rng, class_name, stock.take(class_name), objects))
    return Scene(spread_paper(rng, stock), objects)


def demo_scene(seed: int, index: int) -> Scene:
    """A scene with sprites of its own, so it does not depend on the scenes before it."""
    rng = random_stream(Purpose.DEMO, seed, index)
    return arrange_scene(rng, Stock(rng, sprites_per_kind=20))
