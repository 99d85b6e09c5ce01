"""Labelled photos as a COCO file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from ..tools.files import replacing
from .photos import LabelledPhoto, classes_in


def write_coco(file: Path, photos: list[LabelledPhoto], outliner: str | None = None) -> None:
    """With an `outliner`, the masks are polygons for labelling tools, and those that it drew are marked."""
    root = os.path.commonpath([photo.file.absolute().parent for photo in photos])
    classes = sorted(classes_in(photos))
    images = []
    annotations: list[dict[str, Any]] = []
    for number, photo in enumerate(photos, 1):
        name = os.path.relpath(photo.file, root)
        images.append({"id": number, "file_name": name, "width": photo.size[0], "height": photo.size[1]})
        for place, one in enumerate(photo.objects):
            x0, y0, x1, y1 = one.box
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": classes.index(one.class_name) + 1,
                    "bbox": [x0, y0, x1 - x0, y1 - y0],
                    "area": one.mask.area,
                    "iscrowd": 0,
                    "segmentation": [ring.ravel().tolist() for ring in one.mask.to_polygons()]
                    if outliner
                    else one.mask.to_coco(),
                }
                | ({"attributes": {"model_labelled": place in photo.boxes_only}} if outliner else {})
            )
    info = {"description": f"Model-labelled: {outliner} drew the outlines from boxes"} if outliner else {}
    categories = [{"id": number, "name": name} for number, name in enumerate(classes, 1)]
    whole = {"info": info, "images": images, "annotations": annotations, "categories": categories}
    info["checksum"] = _checksum(whole)
    with replacing(file) as stream:
        stream.write(json.dumps(whole).encode())


def is_as_written(file: Path) -> bool:
    """Whether nobody has mended it since `write_coco`."""
    try:
        whole = json.loads(file.read_bytes())
        return bool(whole["info"]["checksum"] == _checksum(whole))
    except (ValueError, LookupError, TypeError):
        return False


def _checksum(whole: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([whole["annotations"], whole["categories"]]).encode()).hexdigest()
