"""Draws synthetic scenes, and trains the example's three models on them with `python -m velours.train`."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from draw_scenes import JPEG_QUALITY, write_photos
from samples import material_crops
from scenes import MATERIALS, Photo, Purpose, Stock, arrange_scene, random_stream

TRAINING_SIZE = (960, 540)
SCENES_WITH_CROPS = 200
# What each classifier calls each material.
SPELLINGS = {
    "paper_or_reject": {"paper": "paper"} | dict.fromkeys(MATERIALS, "reject"),
    "material": {
        "cardboard": "corrugated",
        "kraft": "kraft_bag",
        "metal": "can_or_foil",
        "paper": "newsprint",
        "plastic": "polymer",
    },
}


def training_photos(folder: Path, count: int, seed: int) -> Iterator[Photo]:
    """On the way, it sorts crops into each classifier's folders."""
    rng = random_stream(Purpose.TRAINING, seed)
    stock = Stock(rng, sprites_per_kind=150)
    for number in range(count):
        photo = arrange_scene(rng, stock).photograph(TRAINING_SIZE)
        for index, (crop, material) in enumerate(material_crops(rng, photo) if number < SCENES_WITH_CROPS else []):
            for classifier, spelling in SPELLINGS.items():
                (folder / classifier / spelling[material]).mkdir(parents=True, exist_ok=True)
                crop.save(folder / classifier / spelling[material] / f"{number}-{index}.jpg", quality=JPEG_QUALITY)
        yield photo


def train(model: Path, *words: object) -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "velours.train", *words, "--backbone=small", "--learning-rate=2e-3"]
        subprocess.run([*map(str, command), "--out", folder], check=True)
        shutil.copyfile(Path(folder, "model.pt"), model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "models", help="folder for the models")
    parser.add_argument("--scenes", type=int, default=400, help="how many to draw")
    parser.add_argument("--epochs", type=int, default=10, help="for each model")
    parser.add_argument("--seed", type=int, default=0, help="for the scenes and the training")
    given = parser.parse_args()

    given.out.mkdir(parents=True, exist_ok=True)
    shared = (f"--epochs={given.epochs}", f"--seed={given.seed}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        photos = folder / "photos"
        write_photos(photos, training_photos(folder, given.scenes, given.seed), given.seed)
        train(given.out / "detector.pt", "detector", photos / "truth.json", photos, "--size=384", "--upright", *shared)
        for classifier in SPELLINGS:
            train(given.out / f"{classifier}.pt", "classifier", folder / classifier, "--size=64", "--batch=32", *shared)


if __name__ == "__main__":
    main()
