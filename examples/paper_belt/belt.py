"""A synthetic belt that moves under a fixed camera."""

import math
from collections.abc import Iterator
from dataclasses import replace

from scenes import (
    VIEW_HEIGHT,
    VIEW_WIDTH,
    Item,
    Photo,
    Purpose,
    Scene,
    Stock,
    deal_classes,
    drop,
    mount_guard,
    random_stream,
    spread_paper,
)
from surfaces import Size

STEPS = (880, 840, 620, 900, 860)  # in belt units from photo to photo: the belt slows down now and then


def moved(item: Item, distance: float) -> Item:
    return replace(item, x=item.x + distance)


def is_in_view(item: Item) -> bool:
    reach = abs(math.cos(item.angle)) * item.sprite.width / 2 + abs(math.sin(item.angle)) * item.sprite.height / 2
    return -reach + 1 < item.x < VIEW_WIDTH + reach - 1


def demo_belt(seed: int, photos: int, size: Size) -> Iterator[Photo]:
    """Each section of the belt has a random stream of its own, so more photos only make the belt longer."""
    rng = random_stream(Purpose.DEMO_BELT, seed)
    guard = replace(mount_guard(rng, Stock(rng, sprites_per_kind=1)), y=40, angle=0)
    sheets: list[Item] = []
    objects: list[Item] = []
    place = sections = 0
    for index in range(photos):
        while sections * VIEW_WIDTH < place + VIEW_WIDTH + VIEW_HEIGHT / 2:
            start, sections = sections * VIEW_WIDTH, sections + 1
            rng = random_stream(Purpose.DEMO_BELT, seed, sections)
            stock = Stock(rng, sprites_per_kind=20)
            sheets += [moved(sheet, start) for sheet in spread_paper(rng, stock)]
            for class_name in deal_classes(rng):
                others = [moved(other, -start) for other in objects[-20:]]
                objects.append(moved(drop(rng, class_name, stock.take(class_name), others), start))
        shown = {number: moved(item, -place) for number, item in enumerate(objects, start=2)}
        shown = {number: item for number, item in reversed(shown.items()) if is_in_view(item)} | {1: guard}
        paper = [sheet for sheet in (moved(sheet, -place) for sheet in sheets) if is_in_view(sheet)]
        photo = Scene(paper, list(shown.values())).photograph(size)
        yield replace(photo, numbers=list(shown), belt_x=place * size[0] // VIEW_WIDTH)
        place += STEPS[index % len(STEPS)]
