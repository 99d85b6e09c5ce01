"""Finds photos, and reads their labels as a pipeline would."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._calls import Handle, new, outputs, texts_at, view
from ..errors import Error, InvalidArgument, PhotoError
from ..instances import Instance, Instances
from ..mask import Size
from ..photo import Photo, find_photos
from ..tools.command import say
from .history import checksum_of


@dataclass(frozen=True)
class LabelledPhoto:
    file: Path
    size: Size
    objects: list[Instance]
    boxes_only: list[int]
    """The places of the objects that were labelled without an outline."""
    checksum: str
    can_measure: bool
    """False if it was picked for being hard, or if only some of its objects were checked."""


def classes_in(photos: Iterable[LabelledPhoto]) -> set[str]:
    return {one.class_name for photo in photos for one in photo.objects}


def _is_box(one: Instance) -> bool:
    x0, y0, x1, y1 = one.mask.bounds
    return one.mask.area == (x1 - x0) * (y1 - y0)


def _can_measure(file: Path) -> bool:
    """`velours pick` and `velours training-set` leave a marker beside their photos."""
    marker = file.with_name(".velours-training-set")
    return not marker.exists() or b'"can_measure":true' in b"".join(marker.read_bytes().split())


def _expect_one_spelling(names: Iterable[str], place: object, remedy: str) -> None:
    spellings: dict[str, str] = {}
    for name in names:
        if (twin := spellings.setdefault(name.strip().lower(), name)) != name:
            raise InvalidArgument(f"{place}: {twin!r} and {name!r} look like one class; {remedy}")


def _look_up(labels: Handle, file: Path, bit_depth: int | None) -> tuple[int, Instances] | None:
    """The photo's place among the labels' photos, and its objects. None if they do not list it."""
    try:
        index, found = outputs("label_file_find", labels, Photo(file, bit_depth=bit_depth)._handle)
    except Error as error:
        raise Error(f"{file}: {error}") from None
    return (index.value, Instances._from_value(Handle(found.value))) if found else None


def read_labelled(
    source: Path, folder: Path, bit_depth: int | None, crowds: str | None
) -> tuple[list[LabelledPhoto], list[str]]:
    """The photos that the labels list, and the classes that they name."""
    labels = new("label_file_open", source)
    contents = view("label_file_read", labels)
    for remark in texts_at(contents.remarks, contents.remark_count):
        say(remark)
    listed = texts_at(contents.paths, contents.photo_count)
    by_index: dict[int, LabelledPhoto] = {}
    unlisted = 0
    for file in find_photos(folder):
        if (entry := _look_up(labels, file, bit_depth)) is None:
            unlisted += 1
            continue
        index, found = entry
        if index in by_index:
            raise InvalidArgument(f"{folder} has several photos that could be {listed[index]!r} in {source}")
        if crowds is None and any(one.crowd for one in found):
            raise InvalidArgument(
                f"{source}: {file.name} has an annotation with iscrowd, which COCO sets on heaps and some tools on any "
                "painted mask; add --crowds ignore or --crowds objects"
            )
        objects = [one for one in found if one.mask.area and not (one.crowd and crowds == "ignore")]
        boxes = [place for place, one in enumerate(objects) if contents.box_only_count and _is_box(one)]
        by_index[index] = LabelledPhoto(file, found.size, objects, boxes, checksum_of(file), _can_measure(file))

    photos = list(by_index.values())
    others = [path for index, path in enumerate(listed) if index not in by_index]
    # A data.yaml lists all its parts, and the folder may be one of them.
    if missing := [path for path in others if not (photos and Path(path).is_absolute() and Path(path).is_file())]:
        raise InvalidArgument(f"{folder} lacks {len(missing)} of the photos in {source}, such as {min(missing)!r}")
    if others:
        say(f"Left out, as they are outside {folder}: {len(others)} of the labelled photos.")
    if unlisted:
        say(f"Left out, as {source.name} does not list them: {unlisted} of the photos in {folder}.")
    return photos, texts_at(contents.classes, contents.class_count)


def read_sets(
    sets: Sequence[tuple[Path, Path]], bit_depth: int | None, crowds: str | None
) -> tuple[list[LabelledPhoto], list[str]]:
    """Each set is labels and their photos' folder. Later labels replace earlier ones, unless they may be a model's."""
    read = [read_labelled(labels, folder, bit_depth, crowds) for labels, folder in sets]
    latest: dict[str, LabelledPhoto] = {}
    for photo in (photo for some, _ in read for photo in some):
        if photo.can_measure or not latest.setdefault(photo.checksum, photo).can_measure:
            latest[photo.checksum] = photo
    photos = list(latest.values())
    named = list(dict.fromkeys(name for _, names in read for name in names))
    shown = classes_in(photos)
    _expect_one_spelling(sorted(shown), "the labels", "spell them alike")
    if not shown:
        raise Error(f"{sets[-1][0]}: it labels no object")
    if unused := [name for name in named if name not in shown]:
        say(f"Left out, as they have no objects: the classes {', '.join(unused)}.")
    return photos, [name for name in named if name in shown]


def readable_photos(folder: Path, bit_depth: int | None) -> list[Path]:
    """Each is decoded once, so that a bad one stops the training now."""
    files = find_photos(folder)
    for file in files:
        try:
            _ = Photo(file, bit_depth=bit_depth).pixels
        except PhotoError as error:
            raise Error(f"{file}: {error}") from None
    return files


def read_class_folders(folder: Path, bit_depth: int | None) -> dict[str, list[Path]]:
    """The photos in each sub-folder that has any."""
    sub_folders = sorted(one for one in folder.iterdir() if one.is_dir() and not one.name.startswith("."))
    classes = {one.name: files for one in sub_folders if (files := readable_photos(one, bit_depth))}
    if len(classes) < 2:
        raise InvalidArgument(f"{folder} needs a sub-folder of photos for each class, and has {len(classes)}")
    _expect_one_spelling(classes, folder, "join the two folders")
    return classes
