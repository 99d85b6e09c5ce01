"""Pastes objects of rare classes into other photos (Ghiasi and others, 2021)."""

from collections import Counter
from collections.abc import Callable, Sequence

from numpy.random import Generator
from PIL import Image

from ..instances import Instance
from ..photo import Photo
from .photos import LabelledPhoto
from .views import Shown, View

_RARE = 0.2  # of the commonest class's objects
_CHANCE = 0.5
_MOST_HIDDEN = 0.1  # of another object, whose box then still holds


def _is_whole(one: Instance, photo: LabelledPhoto) -> bool:
    x0, y0, x1, y1 = one.mask.bounds
    return min(x0, y0, photo.size[0] - x1, photo.size[1] - y1) > 1


class RareObjects:
    def __init__(self, photos: Sequence[LabelledPhoto], bit_depth: int | None) -> None:
        self._bit_depth = bit_depth
        counts = Counter(one.class_name for photo in photos for one in photo.objects)
        self._by_class: dict[str, list[tuple[LabelledPhoto, Instance]]] = {}
        for photo in photos:
            for one in photo.objects:
                if counts[one.class_name] <= _RARE * max(counts.values()) and _is_whole(one, photo):
                    self._by_class.setdefault(one.class_name, []).append((photo, one))

    def paste_into(
        self, image: Image.Image, shown: list[Shown], view_of: Callable[[LabelledPhoto], View], rng: Generator
    ) -> list[Shown]:
        """Sometimes changes `image`, and gives the objects that it then shows."""
        if not self._by_class or rng.random() > _CHANCE:
            return shown
        donors = list(self._by_class.values())[rng.integers(len(self._by_class))]
        photo, one = donors[rng.integers(len(donors))]
        view = view_of(photo).showing(one.mask, rng.uniform(0.1, 0.9, 2) * image.size, image.size)
        if (seen := view.of_mask(one.mask)) is None:
            return shown
        box, cover = seen
        left = [other._replace(cover=other.cover.minimum(255 - cover)) for other in shown]
        if any(now.cover.sum() < (1 - _MOST_HIDDEN) * was.cover.sum() for now, was in zip(left, shown, strict=True)):
            return shown
        pixels = Photo(photo.file, bit_depth=self._bit_depth).pixels
        image.paste(view.of_pixels(pixels), mask=Image.fromarray(cover.numpy()))
        return [*left, Shown(one.class_name, box, cover)]
