import json
import subprocess

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO


@pytest.fixture(scope="module")
def photo(scenes, tmp_path_factory):
    file = tmp_path_factory.mktemp("photo") / "scene.png"
    Image.open(scenes / "synthetic-001.jpg").resize((641, 397)).save(file)
    return file


@pytest.fixture
def detect(velours, pipeline, device, tmp_path):
    """The annotations by file name, from a run of a detector with these settings. `tiles` are a tile step's."""

    def run(photos, step_type="mask_detect", tiles=None, **settings):
        steps = {"detect": {"type": step_type, **settings}}
        if tiles is not None:
            steps = {
                "tiles": {"type": "tile", **tiles},
                "fragments": steps["detect"] | {"in": {"tiles": "tiles"}},
                "detect": {"type": "glue", "in": {"instances": "fragments"}},
            }
        file = pipeline(
            **steps,
            found={"type": "save_coco", "in": {"instances": "detect"}},
            unique={"type": "priority_nms", "in": {"instances": "detect"}},
            shares={"type": "composition", "in": {"instances": "unique"}},
        )
        stderr = velours("run", file, photos, "--out", tmp_path / "out", "--restart").stderr
        job = json.loads((tmp_path / "out/job.json").read_text())
        assert job["device"] == device
        assert stderr == "".join(f"{warning['file']}: {warning['message']}\n" for warning in job["warnings"])
        coco = COCO(tmp_path / "out/found.json")
        return {image["file_name"]: coco.imgToAnns[number] for number, image in coco.imgs.items()}

    return run


@pytest.fixture
def probabilities_of(pipeline, device):
    """What a classifier makes of a whole photo."""

    def ask(photo, model):
        file = pipeline(
            whole={"type": "whole_photo"},
            crops={"type": "crop", "in": {"instances": "whole"}},
            labels={"type": "classify", "in": {"crops": "crops"}, "model": model},
        )
        result = json.loads(subprocess.check_output(["model_probe", file, photo]))
        assert result["device"] == device
        return np.array(result["labels"][0]["probabilities"])

    return ask


@pytest.fixture(scope="session")
def assert_same_objects():
    """For lists of COCO annotations. Masks are compared if `theirs` have any."""

    def check(ours, theirs):
        assert len(ours) == len(theirs)
        unmatched = list(ours)
        for expected in theirs:
            # Scores that differ by a rounding error may swap places.
            same_class = [found for found in unmatched if found["category_id"] == expected["category_id"]]
            found = min(same_class, key=lambda found: np.abs(np.subtract(found["bbox"], expected["bbox"])).sum())
            unmatched.remove(found)
            assert found["score"] == pytest.approx(expected["score"], abs=1e-3)
            assert found["bbox"] == pytest.approx(expected["bbox"], abs=0.05)
            if "segmentation" in expected and (found["area"] or coco_mask.area(expected["segmentation"])):
                assert coco_mask.iou([found["segmentation"]], [expected["segmentation"]], [0])[0, 0] > 0.995

    return check


@pytest.fixture
def mistake(velours, pipeline):
    """The one line that the check has for a step with this model."""

    def check(step_type, model, **settings):
        steps = {"model": {"type": step_type, "model": model, **settings}}
        if step_type == "classify":
            steps["model"]["in"] = {"crops": "crops"}
            steps["crops"] = {"type": "crop", "in": {"instances": "whole"}}
            steps["whole"] = {"type": "whole_photo"}
        (line,) = velours("check", pipeline(**steps), status=2).stderr.splitlines()
        assert len(line) < 500
        return line

    return check
