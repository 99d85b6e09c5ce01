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


def bring_to_life(network, images, size=SIZE):
    """Real statistics keep random features in range. Then the scores are shifted, so that 40 anchors have enough.

    From 50 objects on, Ultralytics rounds boxes up to cut masks, and no longer to the nearest pixel.
    """
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    head = network.model[-1]
    last_layers = [branch[-1] for branch in (head.one2one_cv3 if head.end2end else head.cv3)]
    logits = []
    for layer in last_layers:
        layer.bias.data.zero_()
    hooks = [layer.register_forward_hook(lambda _, __, out: logits.append(out)) for layer in last_layers]
    with torch.no_grad():
        network.train()(torch.cat([torch.nn.functional.interpolate(image, size) for image in images]))
        logits.clear()
        for image in images:
            network.eval()(image)
    scored = torch.cat([(one if head.end2end else one.amax(1)).flatten() for one in logits])
    for layer, hook in zip(last_layers, hooks, strict=True):
        layer.bias.data += torch.tensor(0.25).logit() - scored.topk(41).values[-2:].mean()
        hook.remove()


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
    for name, (architecture, options) in MODELS.items():
        torch.manual_seed(0)
        model = YOLO(architecture)
        model.model.names = {label: f"thing {label}" for label in range(80)}
        imgsz = options.get("imgsz", SIZE)
        fit = LetterBox(imgsz, auto=name == "dynamic")
        images = [torch.from_numpy(fit(image=cv2.imread(str(file)))) for file in files]
        bring_to_life(model.model, [image.flip(2).permute(2, 0, 1)[None] / 255 for image in images])
        exported = Path(model.export(**{"format": "torchscript", "imgsz": SIZE} | options)).rename(
            out / f"{name}.torchscript"
        )
        loaded = YOLO(exported, task=model.task)
        found = {file.name: annotations(loaded.predict(file, retina_masks=True, imgsz=imgsz)[0]) for file in files}
        (out / f"{name}.json").write_text(json.dumps(found))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
