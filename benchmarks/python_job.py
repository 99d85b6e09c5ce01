"""The reference job in PyTorch, torchvision and pycocotools.

As a program: python_job.py FOLDER PHOTO [OBJECTS]. With OBJECTS it runs only the detector, which keeps so many.
"""

import json
import math
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from pycocotools import mask as coco_mask
from torch import Tensor
from torchvision.io import ImageReadMode, decode_image
from torchvision.transforms.v2 import functional

CLASSES = ["brown", "grey", "thin", "kraft", "dyed", "metal", "plastic", "reject", "environment"]
CLASSIFIERS = {"sorter": ["paper", "reject"], "material": [*CLASSES, "paper"]}

Detector = Callable[[list[Tensor]], list[dict[str, Tensor]]]


def encode(bitmaps: Tensor) -> list[dict[str, Any]]:
    """PyTorch puts the bytes in pycocotools' order, as it does that faster."""
    return list(coco_mask.encode(bitmaps.transpose(1, 2).contiguous().view(torch.uint8).cpu().numpy().T))


def detect(detector: Detector, photo: Tensor) -> tuple[dict[str, Tensor], Tensor, list[dict[str, Any]]]:
    (found,) = detector([photo / 255])
    bitmaps = found["masks"][:, 0] > 0.5
    return found, bitmaps, encode(bitmaps)


def class_areas(detector: Detector, classifiers: Mapping[str, Any], photo: Tensor) -> Counter[str]:
    """Detect, crop, classify twice, merge, and give each pixel to one object."""
    found, bitmaps, encoded = detect(detector, photo)
    crops = [
        functional.resize(photo[:, int(y0) : math.ceil(y1), int(x0) : math.ceil(x1)], [224, 224])
        for x0, y0, x1, y1 in found["boxes"].tolist()
    ]
    batch = functional.normalize(torch.stack(crops) / 255, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
    answers = [(found["scores"], found["labels"] - 1, CLASSES)]
    answers += [(*model(batch).softmax(1).max(1), CLASSIFIERS[name]) for name, model in classifiers.items()]
    opinions = [zip(scores.tolist(), [names[i] for i in best.tolist()], strict=True) for scores, best, names in answers]
    merged = [max(heard) for heard in zip(*opinions, strict=True)]

    overlaps = coco_mask.iou(encoded, encoded, [0] * len(encoded))
    free = torch.ones_like(bitmaps[0])
    kept: list[int] = []
    areas: Counter[str] = Counter()
    for i in sorted(range(len(merged)), key=lambda i: -merged[i][0]):
        if all(overlaps[i, other] <= 0.5 for other in kept):
            kept.append(i)
            areas[merged[i][1]] += int((bitmaps[i] & free).count_nonzero())
            free &= ~bitmaps[i]
    return areas


def read_photo(file: Path) -> Tensor:
    photo: Tensor = decode_image(str(file), ImageReadMode.RGB)
    return photo


def load(file: Path) -> Any:
    return torch.jit.load(file).to(memory_format=torch.channels_last)  # type: ignore[no-untyped-call]


def as_detector(scripted: Any) -> Detector:
    warnings.filterwarnings("ignore", "RCNN always returns")
    return lambda photos: scripted(photos)[1]


def main(folder: str, photo: str, objects: str | None = None) -> None:
    detector = load(Path(folder, "detector.pt"))
    # The profiling executor recompiles for several photos and gains nothing here.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        if objects is None:
            classifiers = {name: load(Path(folder, f"{name}.pt")) for name in CLASSIFIERS}
            print(json.dumps(class_areas(as_detector(detector), classifiers, read_photo(Path(photo)))))
        else:
            detector.roi_heads.detections_per_img = int(objects)
            print(len(detect(as_detector(detector), read_photo(Path(photo)))[2]))


if __name__ == "__main__":
    main(*sys.argv[1:])
