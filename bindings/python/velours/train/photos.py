"""Finds photos, and reads their labels as a pipeline would."""

import json
from dataclasses import dataclass
from pathlib import Path

from ..errors import Error, InvalidArgument, PhotoError
from ..instances import Instance
from ..mask import Size
from ..photo import Photo, find_photos
from ..pipeline import Pipeline
from ..session import Session
from ..tools.command import say


@dataclass(frozen=True)
class LabelledPhoto:
    file: Path
    size: Size
    objects: list[Instance]


def read_labelled(coco: Path, folder: Path) -> tuple[list[LabelledPhoto], list[str]]:
    """The photos that the file lists, and the classes that occur in them. Crowds are left out."""
    pipeline = Pipeline({"labels": {"type": "load_coco", "file": coco}})
    session = Session(pipeline, device="cpu")
    photos: list[LabelledPhoto] = []
    unlisted = 0
    for file in find_photos(folder):
        try:
            found = session.process(file).instances()
        except PhotoError as error:
            if not str(error).endswith("does not list this photo"):
                raise Error(f"{file}: {error}") from None
            unlisted += 1
        else:
            photos.append(LabelledPhoto(file, found.size, [one for one in found if one.mask.area and not one.crowd]))

    listed = len(json.loads(coco.read_bytes())["images"])
    if len(photos) != listed:
        raise InvalidArgument(
            f"{coco} lists {listed} photos, but {len(photos)} files in {folder} match them; "
            "give the folder that holds each of them once"
        )
    if unlisted:
        say(f"Left out, as {coco.name} does not list them: {unlisted} of the photos in {folder}.")

    shown = {one.class_name for photo in photos for one in photo.objects}
    if not shown:
        raise Error(f"{coco}: it labels no object")
    named = pipeline.outputs["labels.instances"].classes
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
