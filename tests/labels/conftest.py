import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask

import velours as library


@pytest.fixture
def objects_in():
    """For each photo of a COCO file, by its stem: each object's class, and its bitmap by pycocotools."""

    def read(file):
        document = json.loads(file.read_text())
        names = {one["id"]: one["name"] for one in document["categories"]}
        images = {one["id"]: one for one in document["images"]}
        found = {number: [] for number in images}
        for one in document["annotations"]:
            shape = one.get("segmentation")
            height, width = images[one["image_id"]]["height"], images[one["image_id"]]["width"]
            if not shape:
                x, y, across, down = one["bbox"]
                left, top, right, bottom = (int(edge + 0.5) for edge in (x, y, x + across, y + down))
                shape = [[left, top, right, top, right, bottom, left, bottom]]
            runs = coco_mask.merge(coco_mask.frPyObjects(shape, height, width)) if isinstance(shape, list) else shape
            found[one["image_id"]].append((names[one["category_id"]], coco_mask.decode(runs).astype(bool)))
        return {images[number]["file_name"].rsplit(".", 1)[0]: objects for number, objects in found.items()}

    return read


@pytest.fixture
def convert(tmp_path, objects_in):
    """Writes label files beside a photo of 100 by 60, images/a.png, and gives what Velours makes of the first."""
    (tmp_path / "images").mkdir()
    Image.fromarray(np.zeros((60, 100, 3), np.uint8)).save(tmp_path / "images/a.png")

    def run(files, source=None):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
            text = content if isinstance(content, str | bytes) else json.dumps(content, indent=1)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        source = tmp_path / (next(iter(files)) if source is None else source)
        run.summary = library.convert_labels(source, tmp_path / "images", tmp_path / "out/coco.json")
        return objects_in(tmp_path / "out/coco.json")

    return run
