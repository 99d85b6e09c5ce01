"""Trains the example's detector and its two classifiers on synthetic scenes."""

import argparse
import math
from collections.abc import Iterator
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import cross_entropy

from archive import save_model
from fitting import fit
from networks import CROP_MEAN, CROP_SIZE, CROP_STD, DETECTOR_INPUT, small_classifier, small_mask_rcnn
from samples import CLASSIFIER_SPELLINGS, DETECTOR_CLASSES, detection_sample, material_crops
from scenes import Photo, Purpose, Stock, arrange_scene, random_stream
from surfaces import Size, pick

MIRRORINGS: tuple[list[int], ...] = ([], [-1], [-2], [-2, -1])
CROPPED_PHOTO_SIZE = (960, 540)  # the smallest object still has more pixels than its crop


def training_photos(rng: Generator, count: int, size: Size) -> Iterator[Photo]:
    stock = Stock(rng, sprites_per_kind=150)
    for _ in range(count):
        yield arrange_scene(rng, stock).photograph(size)


def train_detector(rng: Generator, steps: int, folder: Path) -> None:
    photos = list(training_photos(rng, count=math.ceil(steps / 2), size=DETECTOR_INPUT))
    model = small_mask_rcnn(len(DETECTOR_CLASSES))

    def next_loss() -> Tensor:
        batch = [detection_sample(pick(rng, *photos), pick(rng, *MIRRORINGS)) for _ in range(2)]
        losses = model([image for image, _ in batch], [target for _, target in batch])
        return torch.stack(list(losses.values())).sum()

    fit("detector", model, next_loss, steps, peak_learning_rate=2e-3)
    save_model(model, folder / "detector.pt", {"classes": DETECTOR_CLASSES})


def train_classifier(rng: Generator, name: str, samples: list[tuple[Tensor, str]], steps: int, folder: Path) -> None:
    spelling = CLASSIFIER_SPELLINGS[name]
    classes = list(dict.fromkeys(spelling.values()))
    crops = torch.stack([crop for crop, _ in samples])
    labels = torch.tensor([classes.index(spelling[material]) for _, material in samples])
    model = small_classifier(len(classes))

    def next_loss() -> Tensor:
        batch = torch.randint(len(crops), (32,))
        images = crops[batch].flip(pick(rng, *MIRRORINGS)).transpose(-1, pick(rng, -1, -2))
        return cross_entropy(model(images), labels[batch], label_smoothing=0.02)

    fit(name, model, next_loss, steps, peak_learning_rate=4e-3)
    settings = {"classes": classes, "size": CROP_SIZE, "mean": CROP_MEAN, "std": CROP_STD}
    save_model(model, folder / f"{name}.pt", settings)


def train_classifiers(rng: Generator, steps: int, folder: Path) -> None:
    photos = training_photos(rng, count=math.ceil(steps / 4), size=CROPPED_PHOTO_SIZE)
    samples = [sample for photo in photos for sample in material_crops(rng, photo, box_error=0.08)]
    for name in CLASSIFIER_SPELLINGS:
        train_classifier(rng, name, samples, steps, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "models", help="folder for the models")
    parser.add_argument("--detector-steps", type=int, default=3600, help="batches of 2 scenes; 0 skips it")
    parser.add_argument("--classifier-steps", type=int, default=1200, help="batches of 32 crops; 0 skips them")
    parser.add_argument("--threads", type=int, default=1, help="CPU threads")
    parser.add_argument("--seed", type=int, default=0, help="for the scenes, the batches and the first weights")
    arguments = parser.parse_args()

    torch.set_num_threads(arguments.threads)
    jobs = [(train_detector, arguments.detector_steps), (train_classifiers, arguments.classifier_steps)]
    for index, (train, steps) in enumerate(jobs):
        if steps > 0:
            torch.manual_seed(arguments.seed)
            train(random_stream(Purpose.TRAINING, arguments.seed, index), steps, arguments.out)


if __name__ == "__main__":
    main()
