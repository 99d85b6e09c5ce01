"""Finds photos, and reads their labels as a pipeline would."""

from dataclasses import dataclass
from pathlib import Path

from .._calls import Handle, new, outputs, texts_at, view
from ..errors import Error, InvalidArgument, PhotoError
from ..instances import Instance, Instances
from ..mask import Size
from ..photo import Photo, find_photos
from ..tools.command import say


@dataclass(frozen=True)
class LabelledPhoto:
    file: Path
    size: Size
    objects: list[Instance]


def _look_up(labels: Handle, file: Path) -> tuple[int, Instances] | None:
    """The photo's place among the labels' photos, and its objects. None if they do not list it."""
    try:
        index, found = outputs("label_file_find", labels, Photo(file)._handle)
    except Error as error:
        raise Error(f"{file}: {error}") from None
    return (index.value, Instances._from_value(Handle(found.value))) if found else None


def read_labelled(coco: Path, folder: Path, crowds: str | None) -> tuple[list[LabelledPhoto], list[str]]:
    """The photos that the file lists, and the classes that occur in them."""
    labels = new("label_file_open", coco)
    contents = view("label_file_read", labels)
    # A pipeline takes a box for its mask. A model would learn that every object is a rectangle.
    if boxes := contents.box_only_count:
        raise InvalidArgument(
            f"{coco}: {boxes} of its {contents.annotation_count} annotations have only a box; "
            "a Mask R-CNN needs outlines"
        )

    listed = texts_at(contents.paths, contents.photo_count)
    by_index: dict[int, LabelledPhoto] = {}
    unlisted = 0
    for file in find_photos(folder):
        if (entry := _look_up(labels, file)) is None:
            unlisted += 1
            continue
        index, found = entry
        if index in by_index:
            raise InvalidArgument(f"{folder} has several photos that could be {listed[index]!r} in {coco}")
        if crowds is None and any(one.crowd for one in found):
            raise InvalidArgument(
                f"{coco}: {file.name} has an annotation with iscrowd, which COCO sets on heaps and some tools on any "
                "painted mask; add --crowds ignore or --crowds objects"
            )
        objects = [one for one in found if one.mask.area and not (one.crowd and crowds == "ignore")]
        by_index[index] = LabelledPhoto(file, found.size, objects)

    photos = list(by_index.values())
    if missing := [path for index, path in enumerate(listed) if index not in by_index]:
        raise InvalidArgument(f"{folder} lacks {len(missing)} of the photos in {coco}, such as {min(missing)!r}")
    if unlisted:
        say(f"Left out, as {coco.name} does not list them: {unlisted} of the photos in {folder}.")

    shown = {one.class_name for photo in photos for one in photo.objects}
    if not shown:
        raise Error(f"{coco}: it labels no object")
    named = texts_at(contents.classes, contents.class_count)
    if unused := [name for name in named if name not in shown]:
        say(f"Left out, as they have no objects: the classes {', '.join(unused)}.")
    return photos, [name for name in named if name in shown]


def read_class_folders(folder: Path) -> dict[str, list[Path]]:
    """The photos in each sub-folder that has any. Each is decoded once, so that a bad one stops the training now."""
    sub_folders = sorted(one for one in folder.iterdir() if one.is_dir() and not one.name.startswith("."))
    classes = {one.name: files for one in sub_folders if (files := find_photos(one))}
    if len(classes) < 2:
        raise InvalidArgument(f"{folder} needs a sub-folder of photos for each class, and has {len(classes)}")
    spellings: dict[str, str] = {}
    for name, files in classes.items():
        if (twin := spellings.setdefault(name.strip().lower(), name)) != name:
            raise InvalidArgument(f"{folder}: {twin!r} and {name!r} look like one class; join the two folders")
        for file in files:
            try:
                _ = Photo(file).pixels
            except PhotoError as error:
                raise Error(f"{file}: {error}") from None
    return classes
