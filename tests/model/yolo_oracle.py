"""yolo_oracle.py PHOTOS OUT: exports small YOLO models, and writes what `predict` makes of each.

One segmenter and the classifier are trained for some steps. The others have random weights.
It is a program of its own, as importing Ultralytics changes PyTorch, Pillow and the environment.
"""

import json
import os
import sys
from pathlib import Path

import torch
from PIL import Image
from support.annotations import annotation
from support.brief_training import ellipses_in
from torch.nn.functional import cross_entropy

SIZE = 160
MODELS = {
    "segment": ("yolo11n-seg.yaml", {}),
    "detect": ("yolov8n.yaml", {"imgsz": [128, SIZE]}),
    "dynamic": ("yolo11n-seg.yaml", {"dynamic": True}),
    "with_nms": ("yolo11n-seg.yaml", {"nms": True}),
    "end_to_end": ("yolo26n-seg.yaml", {}),
    "trained": ("yolo11n-seg.yaml", {}),
    "mono": ("yolov8n.yaml", {}),
}
NAMES = {label: f"thing {label}" for label in range(78)} | {78: 'it\'s "thin", (grey): é\u200b', 79: "thing 79"}


@torch.no_grad()
def take_statistics(network, images):
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    network.train()(images)


def bring_to_life(network, images, size=SIZE):
    """Real statistics keep random features in range. Then the scores are shifted, so that 40 anchors have enough.

    From 50 objects on, Ultralytics rounds boxes up to cut masks, and no longer to the nearest pixel.
    """
    head = network.model[-1]
    last_layers = [branch[-1] for branch in (head.one2one_cv3 if head.end2end else head.cv3)]
    logits = []
    for layer in last_layers:
        layer.bias.data.zero_()
    hooks = [layer.register_forward_hook(lambda _, __, out: logits.append(out)) for layer in last_layers]
    with torch.no_grad():
        take_statistics(network, torch.cat([torch.nn.functional.interpolate(image, size) for image in images]))
        logits.clear()
        for image in images:
            network.eval()(image)
    scored = torch.cat([(one if head.end2end else one.amax(1)).flatten() for one in logits])
    for layer, hook in zip(last_layers, hooks, strict=True):
        layer.bias.data += torch.tensor(0.25).logit() - scored.topk(41).values[-2:].mean()
        hook.remove()


def train(network, images, loss, steps):
    optimiser = torch.optim.Adam(network.train().requires_grad_().parameters(), 2e-3)
    for _ in range(steps):
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
    take_statistics(network, images)


def train_segmenter(network, images):
    """To find six made-up ellipses in each image."""
    from ultralytics.cfg import get_cfg

    network.args = get_cfg(overrides={"overlap_mask": False})
    centres = torch.cartesian_prod(torch.tensor([0.2, 0.5, 0.8]), torch.tensor([0.37, 0.63])).repeat(len(images), 1)
    boxes = torch.cat([centres, 0.15 + 0.1 * torch.rand(centres.shape)], 1)
    labels = {"batch_idx": torch.arange(len(boxes)) // 6, "cls": torch.arange(len(boxes))[:, None] % 3, "bboxes": boxes}
    batch = labels | {"img": images, "masks": ellipses_in(boxes, (SIZE // 4, SIZE // 4))}
    train(network, images, lambda: network.loss(batch)[0].sum(), 70)
    network.args = vars(network.args)


def annotations(result):
    return [
        annotation(label, score, box, None if result.masks is None else result.masks.data[index])
        for index, (*box, score, label) in enumerate(result.boxes.data.tolist())
        if box[2] > box[0] and box[3] > box[1]
    ]


def exports_of(model, name, **options):
    """Each format's file, as Ultralytics loads it."""
    from ultralytics import YOLO

    for kind, own in {"torchscript": {}, "onnx": {"simplify": False, "opset": 17}}.items():
        exported = Path(model.export(**{"format": kind, "imgsz": SIZE} | own | options)).rename(f"{name}.{kind}")
        yield exported, YOLO(exported, task=model.task)


def export_classifier(files):
    from ultralytics import YOLO
    from ultralytics.data.augment import classify_transforms

    torch.manual_seed(0)
    model = YOLO("yolo11n-cls.yaml")
    model.model.names = {label: f"thing {label}" for label in range(model.model.yaml["nc"])}
    images = torch.stack([classify_transforms(SIZE)(Image.open(file).convert("RGB")) for file in files])
    train(
        model.model,
        images,
        lambda: cross_entropy(model.model(images), torch.arange(len(files)), label_smoothing=0.3),
        10,
    )
    for exported, loaded in exports_of(model, "classify"):
        found = {file.name: loaded.predict(file, imgsz=SIZE)[0].probs.data.tolist() for file in files}
        Path(f"{exported}.json").write_text(json.dumps(found))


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
    from ultralytics.nn.tasks import DetectionModel
    from ultralytics.utils import DEFAULT_CFG_DICT

    settings.update(sync=False)
    files = sorted(photos.iterdir())
    for name, (architecture, options) in MODELS.items():
        torch.manual_seed(0)
        model = YOLO(architecture)
        if name == "mono":
            model.model = DetectionModel(model.model.yaml | {"channels": 1}, ch=1, verbose=False)
            model.model.args, model.model.task = DEFAULT_CFG_DICT, "detect"
        model.model.names = NAMES
        imgsz = options.get("imgsz", SIZE)
        fit = LetterBox(imgsz, auto=name == "dynamic")
        own_files = [file for file in files if (file.stem == "grey") == (name == "mono")]
        images = [torch.from_numpy(fit(image=cv2.imread(str(file)))) for file in own_files]
        channels = model.model.yaml["channels"]
        inputs = [image.flip(2).permute(2, 0, 1)[None, :channels] / 255 for image in images]
        if name == "trained":
            train_segmenter(model.model, torch.cat(inputs))
        else:
            bring_to_life(model.model, inputs)
        for exported, loaded in exports_of(model, name, **options):
            found = {
                file.name: annotations(loaded.predict(file, retina_masks=True, imgsz=imgsz)[0]) for file in own_files
            }
            Path(f"{exported}.json").write_text(json.dumps(found))
    export_classifier(files)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
