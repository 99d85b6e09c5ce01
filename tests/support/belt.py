import json

import numpy as np
import pytest
from PIL import Image

WIDTH, HEIGHT = 96, 54


@pytest.fixture
def belt(pipeline, tmp_path):
    """Makes photos of noise, with boxes of each given class and width, and a pipeline on their labels.

    `steps` add to the pipeline's steps, or to their settings. It gives the words of the command.
    """

    def make(photos, exif=None, **steps):
        random = np.random.default_rng(0)
        classes = sorted({name for objects in photos.values() for name in objects})
        labels = {"images": [], "annotations": [], "categories": [{"id": name, "name": name} for name in classes]}
        for file_name, objects in photos.items():
            file = tmp_path / "photos" / file_name
            file.parent.mkdir(parents=True, exist_ok=True)
            image = Image.fromarray(random.integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8))
            image.save(file, exif=(exif or {}).get(file_name, b""))
            labels["images"].append({"id": file_name, "file_name": file_name, "width": WIDTH, "height": HEIGHT})
            left = 0
            for name, width in objects.items():
                for top in range(0, 50, 10):
                    box = [left, top, width, 10]
                    labels["annotations"].append({"image_id": file_name, "category_id": name, "bbox": box})
                left += width
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        usual = {
            "labels": {"type": "load_coco", "file": "labels.json"},
            "unique": {"type": "priority_nms", "in": {"instances": "labels"}},
            "shares": {"type": "composition", "in": {"instances": "unique"}},
            "report": {"type": "report", "in": {"composition": "shares", "instances": "unique"}},
        }
        merged = {name: usual.get(name, {}) | steps.get(name, {}) for name in usual | steps}
        return ["run", pipeline(**merged), tmp_path / "photos", "--out", tmp_path / "out"]

    return make


@pytest.fixture
def written(tmp_path):
    """Reads a JSON file of the job."""
    return lambda name: json.loads((tmp_path / "out" / f"{name}.json").read_text())
