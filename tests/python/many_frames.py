"""Prints the resident bytes after 1,000 and 10,000 frames, in a process whose heap has no holes for a leak to fill."""

import dataclasses
import resource
from pathlib import Path

import numpy as np

import velours


@velours.data_type
@dataclasses.dataclass
class Brightness:
    mean: float


@velours.step
def measure(photo: velours.Photo, instances: velours.Instances) -> Brightness:
    return Brightness(float(photo.pixels.mean()) + len(instances))


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


steps = {
    "detect": {"type": "mask_detect", "model": "tiny.pt", "classes": list("abcde"), "min_score": 0, "max_objects": 1},
    "unique": {"type": "priority_nms", "in": {"instances": "detect"}},
    "light": {"type": "measure", "in": {"instances": "unique"}},
    "shares": {"type": "composition", "in": {"instances": "unique"}, "rest": "paper"},
}
session = velours.Session(velours.Pipeline(steps, steps=[measure]))
frames = np.load("frames.npy")
objects = 0
for number in range(1, 10_001):
    results = session.process(frames[number % len(frames)].copy(), f"frame {number}")
    objects += len(results["detect"].to_coco())
    if number in (1_000, 10_000):
        print(resident())
print(objects)
