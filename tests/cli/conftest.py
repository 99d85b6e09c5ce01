import json

import pytest
from PIL import Image


@pytest.fixture
def lot(pipeline, tmp_path):
    """Makes photos of 20x10 pixels with a box of each given class and width, and a pipeline that reads those labels."""

    def make(photos, **settings):
        classes = sorted({name for objects in photos.values() for name in objects})
        labels = {"images": [], "annotations": [], "categories": [{"id": name, "name": name} for name in classes]}
        (tmp_path / "photos").mkdir(exist_ok=True)
        for file_name, objects in photos.items():
            Image.new("RGB", (20, 10), "grey").save(tmp_path / "photos" / file_name)
            labels["images"].append({"id": file_name, "file_name": file_name, "width": 20, "height": 10})
            left = 0
            for name, width in objects.items():
                labels["annotations"].append({"image_id": file_name, "category_id": name, "bbox": [left, 0, width, 10]})
                left += width
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        file = pipeline(
            labels={"type": "load_coco", "file": "labels.json"},
            unique={"type": "priority_nms", "in": {"instances": "labels"}},
            crops={"type": "crop", "in": {"instances": "unique"}},
            sorted={"type": "sort_by_class", "in": {"crops": "crops"}},
            shares={"type": "composition", "in": {"instances": "unique"}, **settings},
            report={"type": "report", "in": {"composition": "shares", "instances": "unique"}},
        )
        return ["run", file, tmp_path / "photos", "--out", tmp_path / "out"]

    return make
