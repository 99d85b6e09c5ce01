"""Draws synthetic 4K photos of a moving paper-sorting belt, and their truth as a COCO file."""

import argparse
import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image
from pycocotools import mask as coco_mask

from belt import demo_belt
from scenes import CLASSES, PHOTO_SIZE, Photo

JPEG_QUALITY = 88
FIRST_TIME, TIME_STEP = datetime(2026, 6, 1, 6, 5), timedelta(seconds=2)
CATEGORY_IDS = {name: number for number, name in enumerate(CLASSES, start=1)}


def describe_object(class_name: str, mask: NDArray[np.bool_]) -> dict[str, Any]:
    runs = coco_mask.encode(np.asfortranarray(mask, dtype=np.uint8))
    return {
        "category_id": CATEGORY_IDS[class_name],
        "area": int(coco_mask.area(runs)),
        "bbox": coco_mask.toBbox(runs).astype(int).tolist(),
        "iscrowd": 0,
        "segmentation": {"size": runs["size"], "counts": runs["counts"].decode("ascii")},
    }


def dated(time: datetime) -> Image.Exif:
    exif = Image.Exif()
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"{time:%Y:%m:%d %H:%M:%S}"}
    return exif


def write_photos(folder: Path, photos: Iterable[Photo], seed: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for image_id, photo in enumerate(photos, start=1):
        file_name = f"synthetic-{image_id:03}.jpg"
        photo.image.save(folder / file_name, quality=JPEG_QUALITY, exif=dated(FIRST_TIME + (image_id - 1) * TIME_STEP))
        width, height = photo.image.size
        images.append(
            {"id": image_id, "file_name": file_name, "width": width, "height": height, "belt_x": photo.belt_x}
        )
        for index, class_name, mask in photo.visible_objects():
            annotations.append({"id": len(annotations) + 1, "image_id": image_id, **describe_object(class_name, mask)})
            if photo.numbers:
                annotations[-1]["track_id"] = photo.numbers[index]
    truth = {
        "info": {"description": f"Visible pixels of the objects in synthetic scenes of a paper belt (seed {seed})"},
        "images": images,
        "categories": [{"id": number, "name": name} for name, number in CATEGORY_IDS.items()],
        "annotations": annotations,
    }
    (folder / "truth.json").write_text(json.dumps(truth) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path, help="gets synthetic-001.jpg, ... and truth.json")
    parser.add_argument("--count", type=int, default=6, help="how many photos (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="no seed gives a training scene (default: %(default)s)")
    parser.add_argument("--width", type=int, default=PHOTO_SIZE[0], help="in pixels (default: %(default)s)")
    arguments = parser.parse_args()
    if arguments.count < 1 or arguments.seed < 0 or arguments.width < 16:
        parser.error("--count must be at least 1, --seed at least 0, and --width at least 16")
    size = arguments.width, arguments.width * PHOTO_SIZE[1] // PHOTO_SIZE[0]
    write_photos(arguments.out_dir, demo_belt(arguments.seed, arguments.count, size), arguments.seed)


if __name__ == "__main__":
    main()
