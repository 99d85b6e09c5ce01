"""rf_detr_oracle.py PHOTO OUT: trains small RF-DETRs for some steps, exports them, and writes what `predict` finds."""

import json
import sys
from pathlib import Path

import torch
from PIL import Image
from rfdetr import RFDETRNano, RFDETRSegNano
from support.annotations import annotation
from support.brief_training import CLASSES, train_queries
from torchvision.transforms.functional import normalize, resize, to_tensor


def main(photo, out):
    for name, family, size in (("detect", RFDETRNano, 128), ("segment", RFDETRSegNano, 120)):
        torch.manual_seed(0)
        small = {"resolution": size, "dec_layers": 1, "num_queries": 20, "num_select": 20, "group_detr": 1}
        model = family(pretrain_weights=None, num_classes=len(CLASSES), device="cpu", **small)
        model.model.class_names = CLASSES
        network = model.model.model.eval()
        image = normalize(resize(to_tensor(Image.open(photo)), [size, size], antialias=False), model.means, model.stds)

        def answer(network=network, image=image):
            found = network(image[None])
            return found["pred_logits"][0], found["pred_boxes"][0], found.get("pred_masks")

        train_queries(answer, [weights for part, weights in network.named_parameters() if "backbone" not in part])
        found = model.predict(Image.open(photo))
        masks = [None] * len(found) if found.mask is None else found.mask
        objects = list(map(annotation, found.class_id, found.confidence, found.xyxy, masks))
        (out / f"{name}.json").write_text(json.dumps(objects))
        Path(model.export(output_dir=str(out), verbose=False)).rename(out / f"{name}.onnx")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
