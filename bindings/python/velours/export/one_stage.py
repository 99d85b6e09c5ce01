"""torchvision's SSD and RetinaNet, wrapped so that they follow the tensor contract of docs/models.md."""

from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection.image_list import ImageList


class Ssd(nn.Module):
    """For tracing: its input has one size, so its anchors are constants."""

    anchors: Tensor

    def __init__(self, model: Any, example: Tensor) -> None:
        super().__init__()
        self.backbone, self.head, self.coder = model.backbone, model.head, model.box_coder
        images = ImageList(example, [tuple(example.shape[2:])])
        self.register_buffer("anchors", model.anchor_generator(images, list(self.backbone(example).values()))[0])
        self.best_per_class = min(model.topk_candidates, len(self.anchors))

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        answer = self.head(list(self.backbone(image).values()))
        boxes = self.coder.decode_single(answer["bbox_regression"][0], self.anchors)
        scores, chosen = answer["cls_logits"][0].softmax(1)[:, 1:].t().topk(self.best_per_class)
        labels = torch.ones_like(chosen).cumsum(0) - 1
        return boxes[chosen.flatten()], scores.flatten(), labels.flatten()


class RetinaNet(nn.Module):
    """For scripting. Only the best anchors of each level are placed and decoded."""

    shapes: Tensor

    def __init__(self, model: Any, first_label: int) -> None:
        super().__init__()
        self.backbone, self.head = model.backbone, model.head
        self.register_buffer("shapes", torch.stack(model.anchor_generator.cell_anchors))
        self.best_per_level = int(model.topk_candidates)
        self.max_log_scale = float(model.box_coder.bbox_xform_clip)
        self.first_label = first_label

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        levels = list(self.backbone(image).values())
        answer = self.head(levels)
        logits, deltas = answer["cls_logits"][0], answer["bbox_regression"][0]
        per_cell, label_count = self.shapes.size(1), logits.size(1)
        boxes, scores, labels = [], [], []
        start = 0
        for level, features in enumerate(levels):
            rows, columns = features.size(2), features.size(3)
            own = logits[start : start + rows * columns * per_cell].flatten()
            best, chosen = own.topk(min(self.best_per_level, own.numel()))
            anchors = chosen // label_count
            cells = anchors // per_cell
            across, down = cells % columns * (image.size(3) // columns), cells // columns * (image.size(2) // rows)
            corners = self.shapes[level][anchors % per_cell] + torch.stack([across, down, across, down], 1)
            boxes.append(self._moved(corners, deltas[start + anchors]))
            scores.append(best.sigmoid())
            labels.append(chosen % label_count - self.first_label)
            start += rows * columns * per_cell
        kept = torch.cat(labels) >= 0
        return torch.cat(boxes)[kept], torch.cat(scores)[kept], torch.cat(labels)[kept]

    def _moved(self, corners: Tensor, deltas: Tensor) -> Tensor:
        sides = corners[:, 2:] - corners[:, :2]
        centres = corners[:, :2] + sides * (0.5 + deltas[:, :2])
        halves = sides * deltas[:, 2:].clamp(max=self.max_log_scale).exp() / 2
        return torch.cat([centres - halves, centres + halves], 1)
