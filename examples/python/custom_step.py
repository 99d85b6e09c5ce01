"""Adds a step written in Python, and feeds NumPy frames through a session.

usage: custom_step.py MODEL PHOTO...
"""

import sys

import numpy as np
from PIL import Image

import velours


@velours.step
def drop_dark(instances: velours.Instances, photo: velours.Photo, min_brightness: float = 40) -> velours.Instances:
    """Drops objects whose box is mostly dark."""
    views = (photo.pixels[y0 : y1 + 1, x0 : x1 + 1] for x0, y0, x1, y1 in instances.boxes.astype(int))
    return instances[[view.mean() >= min_brightness for view in views]]


def main() -> None:
    model, *files = sys.argv[1:]
    pipeline = velours.Pipeline(
        {
            "detect": {"type": "mask_detect", "model": model},
            "bright": {"type": "drop_dark", "in": {"instances": "detect"}, "min_brightness": 120},
            "unique": {"type": "priority_nms", "in": {"instances": "bright"}},
            "shares": {"type": "composition", "in": {"instances": "unique"}},
        },
        steps=[drop_dark],
    )
    session = velours.Session(pipeline)
    for file in files:
        results = session.process(np.asarray(Image.open(file)), name=file)
        print(f"{file}: {len(results['bright'])} of {len(results['detect'])} objects are bright")
    for name, share in session.finish().composition().classes.items():
        print(f"{name} {share.area_share or 0:.2%}")


if __name__ == "__main__":
    main()
