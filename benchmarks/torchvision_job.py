"""The peer's side of the benchmark: photos to COCO results with torchvision and pycocotools.

usage: torchvision_job.py MODEL RESULTS PHOTO...
"""

import json
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from pycocotools import mask as coco_mask
from torchvision.io import ImageReadMode, decode_image


def main() -> None:
    model_file, results_file, *photos = sys.argv[1:]
    model = torch.jit.load(model_file)  # type: ignore[no-untyped-call]
    warnings.filterwarnings("ignore", "RCNN always returns")
    results = []
    # The profiling executor recompiles for several photos and gains nothing here.
    with torch.inference_mode(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        for photo in photos:
            _, (found,) = model([decode_image(photo, ImageReadMode.RGB) / 255])
            for label, mask in zip(found["labels"], found["masks"], strict=True):
                rle = coco_mask.encode(np.asfortranarray((mask[0] > 0.5).numpy()))
                results.append({"category_id": int(label), "segmentation": {**rle, "counts": rle["counts"].decode()}})
    Path(results_file).write_text(json.dumps({"annotations": results}))


if __name__ == "__main__":
    main()
