"""ultralytics_job.py MODEL PHOTO: from a JPEG to COCO strings through Ultralytics. It prints how many there are."""

import os
import sys
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

SIZE = 384, 640
OBJECTS = 30


def load(model: Path) -> Any:
    os.environ |= {"ORT_DISABLE_TELEMETRY": "1", "YOLO_AUTOINSTALL": "false"}
    from ultralytics.models import YOLO

    return YOLO(model, task="segment")


def coco_masks(model: Any, photo: Path) -> list[Any]:
    """At the photo's size, as COCO needs them."""
    (found,) = model.predict(photo, imgsz=SIZE, retina_masks=True, conf=0.01, max_det=OBJECTS)
    return [coco_mask.encode(np.asfortranarray(one.numpy(), np.uint8)) for one in found.masks.data]


if __name__ == "__main__":
    print(len(coco_masks(load(Path(sys.argv[1])), Path(sys.argv[2]))))
