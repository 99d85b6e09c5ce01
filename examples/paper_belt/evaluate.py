"""Measures the example's models, through PyTorch alone, on synthetic 4K JPEGs that they were not trained on."""

import argparse
import io
import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from PIL import Image
from torchvision.transforms.functional import pil_to_tensor

from draw_scenes import JPEG_QUALITY
from samples import CLASSIFIER_SPELLINGS, material_crops
from scenes import MATERIALS, PHOTO_SIZE, Photo, demo_scene


class SavedModel:
    def __init__(self, path: Path) -> None:
        extra_files = {"velours.json": ""}
        self.network = torch.jit.load(path, _extra_files=extra_files)  # type: ignore[no-untyped-call]
        self.classes: list[str] = json.loads(extra_files["velours.json"])["classes"]


class DetectorScore:
    def __init__(self, path: Path) -> None:
        self._model = SavedModel(path)
        self._true_areas: Counter[str] = Counter()
        self._detected_areas: Counter[str] = Counter()
        self._objects = self._detections = self._found = 0

    def add(self, truth: Photo) -> None:
        detected = self._detect(truth.image)
        self._true_areas += areas(truth)
        self._detected_areas += areas(detected)
        detections = detected.visible_objects()
        self._detections += len(detections)
        for true_class, true_mask in truth.visible_objects():
            self._objects += 1
            self._found += any(
                class_name == true_class and np.count_nonzero(mask & true_mask) > np.count_nonzero(mask | true_mask) / 2
                for class_name, mask in detections
            )

    def report(self) -> None:
        false = self._detections - self._found
        print(f"detector: found {self._found} of {self._objects} objects (class right, mask IoU > 0.5), {false} false")
        for name in (*MATERIALS, "paper"):
            true, detected = (pool[name] / pool.total() for pool in (self._true_areas, self._detected_areas))
            print(f"  {name:10} true {true:6.2%}  detected {detected:6.2%}  {100 * (detected - true):+.2f} points")

    def _detect(self, image: Image.Image) -> Photo:
        _, (detections,) = self._model.network([pil_to_tensor(image) / 255])
        owners = np.zeros((image.height, image.width), np.uint8)
        for owner, mask in enumerate(detections["masks"], start=1):  # best score first
            owners[(mask[0].numpy() > 0.5) & (owners == 0)] = owner
        return Photo(image, owners, [self._model.classes[label] for label in detections["labels"]])


class ClassifierScore:
    def __init__(self, path: Path, rng: Generator) -> None:
        self._name = path.stem
        self._model = SavedModel(path)
        self._rng = rng
        self._crops = self._right = 0

    def add(self, truth: Photo) -> None:
        for crop, material in material_crops(self._rng, truth, box_error=0):
            answer = self._model.classes[self._model.network(crop[None]).argmax()]
            self._crops += 1
            self._right += answer == CLASSIFIER_SPELLINGS[self._name][material]

    def report(self) -> None:
        print(f"{self._name}: {self._right} of {self._crops} crops right ({self._right / self._crops:.1%})")


def areas(photo: Photo) -> Counter[str]:
    """Pixels per class. The environment counts for nothing, and what no object covers is paper."""
    pixels: Counter[str] = Counter()
    for class_name, count in zip(["paper", *photo.classes], np.bincount(photo.owners.ravel()).tolist(), strict=False):
        pixels[class_name] += count
    del pixels["environment"]
    return pixels


def through_jpeg(photo: Photo) -> Photo:
    file = io.BytesIO()
    photo.image.save(file, "JPEG", quality=JPEG_QUALITY)
    return replace(photo, image=Image.open(file))


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--models", type=Path, default=Path(__file__).parent / "models", help="the models' folder")
    parser.add_argument("--count", type=int, default=6, help="how many photos")
    parser.add_argument("--seed", type=int, default=0, help="as for draw_scenes.py")
    arguments = parser.parse_args()

    rng = np.random.default_rng(arguments.seed)
    scores: list[DetectorScore | ClassifierScore] = [DetectorScore(arguments.models / "detector.pt")]
    scores += [ClassifierScore(arguments.models / f"{name}.pt", rng) for name in CLASSIFIER_SPELLINGS]
    for index in range(1, arguments.count + 1):
        truth = through_jpeg(demo_scene(arguments.seed, index).photograph(PHOTO_SIZE))
        for score in scores:
            score.add(truth)
    for score in scores:
        score.report()


if __name__ == "__main__":
    main()
