"""yolo_oracle.py PHOTOS OUT: exports small YOLO models with random weights, and writes what `predict` makes of each.

It is a program of its own, as importing Ultralytics changes PyTorch, Pillow and the environment.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
import torch
from pycocotools import mask as coco_mask

SIZE = 160
MODELS = {
    "segment": ("yolo11n-seg.yaml", {}),
    "detect": ("yolov8n.yaml", {"imgsz": [128, SIZE]}),
    "dynamic": ("yolo11n-seg.yaml", {"dynamic": True}),
    "with_nms": ("yolo11n-seg.yaml", {"nms": True}),
    "end_to_end": ("yolo26n-seg.yaml", {}),
}


def bring_to_life(network, images):
    """Real statistics keep random features in range, and a dozen anchors of each photo then score enough."""
    head = network.model[-1]
    for name, module in head.named_modules():
        if (
            name.startswith(("cv3", "one2one_cv3"))
            and getattr(module, "bias", None) is not None
            and hasattr(module, "stride")
        ):
            module.bias.data.fill_(-2.0)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(images)
    network.eval()


def annotations(result):
    found = []
    for index, (x0, y0, x1, y1, score, label) in enumerate(result.boxes.data.tolist()):
        one = {"category_id": int(label) + 1, "score": score, "bbox": [x0, y0, x1 - x0, y1 - y0]}
        if result.masks is not None:
            runs = coco_mask.encode(np.asfortranarray(result.masks.data[index].numpy().astype(np.uint8)))
            one["segmentation"] = runs | {"counts": runs["counts"].decode()}
        if x1 > x0 and y1 > y0:
            found.append(one)
    return found


def main(photos, out):
    os.environ |= {
        "YOLO_OFFLINE": "true",
        "YOLO_AUTOINSTALL": "false",
        "YOLO_CONFIG_DIR": str(out),
        "YOLO_VERBOSE": "false",
    }
    os.chdir(out)
    import cv2
    from ultralytics import YOLO, settings
    from ultralytics.data.augment import LetterBox

    settings.update(sync=False)
    files = sorted(photos.iterdir())
    images = np.stack([LetterBox((SIZE, SIZE))(image=cv2.imread(str(file)))[..., ::-1] for file in files])
    for name, (architecture, options) in MODELS.items():
        torch.manual_seed(0)
        model = YOLO(architecture)
        model.model.names = {label: f"thing {label}" for label in range(80)}
        bring_to_life(model.model, torch.from_numpy(images).permute(0, 3, 1, 2) / 255)
        exported = Path(model.export(**{"format": "torchscript", "imgsz": SIZE} | options)).rename(
            out / f"{name}.torchscript"
        )
        loaded = YOLO(exported, task=model.task)
        imgsz = options.get("imgsz", SIZE)
        found = {file.name: annotations(loaded.predict(file, retina_masks=True, imgsz=imgsz)[0]) for file in files}
        (out / f"{name}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
