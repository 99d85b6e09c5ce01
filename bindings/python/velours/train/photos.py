"""Finds photos, and reads their labels as a pipeline would."""

import json
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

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


def _plain_name(path: str) -> str:
    return unicodedata.normalize("NFC", PureWindowsPath(path).name).lower()


def _expect_outlines(coco: Path, annotations: list[dict[str, Any]]) -> None:
    """A pipeline takes a box for its mask. A model would learn that every object is a rectangle."""
    if boxes := sum(not any(one.get("segmentation") or ()) for one in annotations):
        raise InvalidArgument(
            f"{coco}: {boxes} of its {len(annotations)} annotations have only a box; a Mask R-CNN needs outlines"
        )


def read_labelled(coco: Path, folder: Path, crowds: str | None) -> tuple[list[LabelledPhoto], list[str]]:
    """The photos that the file lists, and the classes that occur in them."""
    pipeline = Pipeline({"labels": {"type": "load_coco", "file": coco}})
    document = json.loads(coco.read_bytes())
    _expect_outlines(coco, document["annotations"])
    listed = Counter(_plain_name(image["file_name"]) for image in document["images"])
    del document

    session = Session(pipeline, device="cpu")
    photos: list[LabelledPhoto] = []
    unlisted = 0
    for file in find_photos(folder):
        try:
            found = session.process(file).instances()
        except PhotoError as error:
            if _plain_name(file.name) in listed and not str(error).endswith("does not list this photo"):
                raise Error(f"{file}: {error}") from None
            unlisted += 1
            continue
        if crowds is None and any(one.crowd for one in found):
            raise InvalidArgument(
                f"{coco}: {file.name} has an annotation with iscrowd, which COCO sets on heaps and some tools on any "
                "painted mask; add --crowds ignore or --crowds objects"
            )
        objects = [one for one in found if one.mask.area and not (one.crowd and crowds == "ignore")]
        photos.append(LabelledPhoto(file, found.size, objects))

    present = Counter(_plain_name(photo.file.name) for photo in photos)
    if missing := listed - present:
        raise InvalidArgument(f"{folder} lacks {missing.total()} of the photos in {coco}, such as {min(missing)!r}")
    if doubled := present - listed:
        raise InvalidArgument(f"{folder} has several photos that could be {min(doubled)!r} in {coco}")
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
