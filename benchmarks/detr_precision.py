"""Box AP of facebook/detr-resnet-50 on a COCO data set: through Velours, and through the transformers pipeline."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import transformers
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import velours

MODEL = "facebook/detr-resnet-50"


def through_velours(labels: Path, photos: Path, scratch: Path) -> float:
    subprocess.run([sys.executable, "-m", "velours.export", MODEL, "--out", scratch / "detr.pt"], check=True)
    pipeline = velours.Pipeline({"detect": {"type": "box_detect", "model": scratch / "detr.pt", "min_score": 0}})
    velours.Job(pipeline, photos, scratch / "job").run()
    return float(velours.evaluate(scratch / "job", labels)["box"]["ap"])


def through_transformers(labels: Path, photos: Path) -> float:
    truth = COCO(labels)
    categories = {one["name"]: number for number, one in truth.cats.items()}
    detect = transformers.pipeline("object-detection", MODEL)
    results = []
    for number, image in truth.imgs.items():
        for one in detect(Image.open(photos / image["file_name"]), threshold=0):
            left, top, right, bottom = (one["box"][edge] for edge in ("xmin", "ymin", "xmax", "ymax"))
            found = {"image_id": number, "score": one["score"], "bbox": [left, top, right - left, bottom - top]}
            if one["label"] in categories:
                results.append(found | {"category_id": categories[one["label"]]})
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    return float(evaluation.stats[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path)
    parser.add_argument("photos", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        ours = through_velours(given.labels, given.photos, Path(scratch))
    theirs = through_transformers(given.labels, given.photos)
    print(f"Box AP: {ours:.4f} through Velours, {theirs:.4f} through transformers")


if __name__ == "__main__":
    main()
