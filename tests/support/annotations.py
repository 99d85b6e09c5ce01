import numpy as np
from pycocotools import mask as coco_mask


def annotation(label, score, box, bitmap=None):
    """An object as COCO has it. `label` counts from 0."""
    x0, y0, x1, y1 = map(float, box)
    one = {"category_id": int(label) + 1, "score": float(score), "bbox": [x0, y0, x1 - x0, y1 - y0]}
    if bitmap is not None:
        runs = coco_mask.encode(np.asfortranarray(np.asarray(bitmap), np.uint8))
        one["segmentation"] = runs | {"counts": runs["counts"].decode()}
    return one
