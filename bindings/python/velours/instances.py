"""A photo's objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, overload

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._calls import Handle, c_array, decode, encode, new, outputs, value, view
from .mask import Mask, Size
from .photo import Photo

if TYPE_CHECKING:
    import supervision


class Opinion(NamedTuple):
    """What one detector or classifier took an object for."""

    step: str
    class_name: str
    score: float


class Track(NamedTuple):
    """What the step `track` knows of an instance's object, from this photo and the earlier ones."""

    id: int
    """From 1, and the same in every photo of the lot that shows the object."""
    sightings: int = 1
    best_photo: str = ""
    """The name of the photo with its best view."""
    best_instance_id: int = 0


@dataclass(frozen=True)
class Instance:
    """One object. Its `id` is unique in the photo, and its `box` is (x0, y0, x1, y1)."""

    id: int
    class_name: str
    score: float
    box: tuple[float, float, float, float]
    mask: Mask
    opinions: tuple[Opinion, ...] = ()
    crowd: bool = False
    track: Track | None = None


@dataclass(frozen=True)
class Instances:
    """A photo's objects. Index it by a number for one, or by a slice, booleans or numbers for fewer."""

    size: Size
    """The photo's width and height."""
    items: tuple[Instance, ...] = ()
    capped: bool = False
    """The detector found more objects than it may return."""
    classes: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Every class that the step can give, which numbers them in conversions."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "items", tuple(self.items))
        object.__setattr__(self, "classes", tuple(dict.fromkeys([*self.classes, *(one.class_name for one in self)])))

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Instance]:
        return iter(self.items)

    @overload
    def __getitem__(self, which: int) -> Instance: ...
    @overload
    def __getitem__(self, which: slice | NDArray[Any] | list[Any]) -> Instances: ...
    def __getitem__(self, which: Any) -> Instance | Instances:
        chosen = np.arange(len(self))[which]
        if chosen.ndim == 0:
            return self.items[int(chosen)]
        return self.with_items(self.items[i] for i in chosen)

    def with_items(self, items: Iterable[Instance]) -> Instances:
        """Other objects in the same photo."""
        return replace(self, items=tuple(items))

    @property
    def boxes(self) -> NDArray[np.float32]:
        """Rows of (x0, y0, x1, y1)."""
        return np.array([one.box for one in self], np.float32).reshape(-1, 4)

    @property
    def scores(self) -> NDArray[np.float32]:
        """One for each object."""
        return np.array([one.score for one in self], np.float32)

    @property
    def areas(self) -> NDArray[np.int64]:
        """The masks' pixels."""
        return np.array([one.mask.area for one in self], np.int64)

    @property
    def class_names(self) -> NDArray[np.str_]:
        """One for each object."""
        return np.array([one.class_name for one in self], np.str_)

    @property
    def class_ids(self) -> NDArray[np.int64]:
        """Indices into `classes`."""
        return np.array([self.classes.index(one.class_name) for one in self], np.int64)

    @property
    def track_ids(self) -> NDArray[np.int64]:
        """One for each object, or 0 if it has no track."""
        return np.array([one.track.id if one.track else 0 for one in self], np.int64)

    def to_coco(self, image_id: int = 1) -> list[dict[str, Any]]:
        """COCO results with compressed RLE. Categories count from 1 through `classes`, as in save_coco's files."""
        return [
            {
                "image_id": image_id,
                "category_id": int(class_id) + 1,
                "score": one.score,
                "area": one.mask.area,
                "bbox": [*one.box[:2], one.box[2] - one.box[0], one.box[3] - one.box[1]],
                "iscrowd": int(one.crowd),
                "segmentation": one.mask.to_coco(),
            }
            | ({"track_id": one.track.id} if one.track else {})
            for one, class_id in zip(self, self.class_ids, strict=True)
        ]

    def to_supervision(self) -> supervision.Detections:
        """For the supervision package. The masks stay runs, as a CompactMask."""
        import supervision

        inclusive_bounds = np.reshape([one.mask.bounds for one in self], (-1, 4)) - [0.0, 0.0, 1.0, 1.0]
        masks = supervision.CompactMask.from_coco_rle(
            [one.mask.to_coco() for one in self], inclusive_bounds, self.size[::-1]
        )
        return supervision.Detections(
            xyxy=self.boxes,
            mask=masks,
            confidence=self.scores,
            class_id=self.class_ids,
            tracker_id=self.track_ids if self.track_ids.any() else None,
            data={"class_name": self.class_names},
        )

    def draw(self, photo: Photo) -> str:
        """An SVG picture of the photo with these objects outlined."""
        svg = new("draw", photo._handle, self._to_value())
        return str(value("bytes_read", svg).decode())

    @classmethod
    def _from_value(cls, handle: Handle) -> Instances:
        found = view("value_instances", handle)
        tracks = outputs("value_tracks", handle)[0][: found.count]
        items = tuple(map(_from_c, found.items[: found.count], tracks))
        return cls((found.width, found.height), items, bool(found.capped))

    def _to_c(self) -> Any:
        array = c_array(_abi.Instance, map(_to_c, self))
        return _abi.Instances(*self.size, array, len(array), bool(self.capped))

    def _to_value(self) -> Handle:
        tracks = c_array(_abi.Track, (_track_to_c(one.track or Track(0)) for one in self))
        return new("value_from_tracked_instances", self._to_c(), tracks)


def _from_c(one: Any, track: Any) -> Instance:
    heard = one.opinions[: one.opinion_count]
    opinions = tuple(Opinion(decode(each.step), decode(each.class_name), each.score) for each in heard)
    box = one.box.x0, one.box.y0, one.box.x1, one.box.y1
    known = Track(track.id, track.sightings, decode(track.best_photo), track.best_instance_id) if track.id else None
    mask = Mask(new("mask_share", one.mask))
    return Instance(one.id, decode(one.class_name), one.score, box, mask, opinions, bool(one.crowd), known)


def _track_to_c(track: Track) -> Any:
    return _abi.Track(track.id, track.sightings, encode(track.best_photo), track.best_instance_id)


def _to_c(one: Instance) -> Any:
    opinions = c_array(
        _abi.Opinion, (_abi.Opinion(encode(step), encode(name), score) for step, name, score in one.opinions)
    )
    return _abi.Instance(
        one.id,
        encode(one.class_name),
        one.score,
        _abi.Box(*one.box),
        one.mask._handle.address,
        opinions,
        len(opinions),
        bool(one.crowd),
    )
