"""The logged job of a paper-sorting plant, with random weights."""

import json
import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from PIL import Image
from python_job import CLASSES, CLASSIFIERS
from torch import Tensor, nn
from torchvision.models import resnet18
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone
from torchvision.models.resnet import Bottleneck
from torchvision.transforms.functional import pil_to_tensor

sys.path.insert(0, str(Path(__file__).parents[1] / "examples" / "paper_belt"))
from scenes import demo_scene

WIDTH, HEIGHT = 3840, 2160
PHOTOS, OBJECTS_PER_PHOTO = 6, 5
GRID = 28
MASK_AREAS = [
    *(443927, 90987, 193635, 156439, 102815, 28596, 93950, 274752, 61721, 91027, 100435, 456156, 348757, 704280),
    *(164025, 220646, 118410, 14638, 1917110, 300693, 177528, 17306, 131668, 119933, 122433, 38410, 58809),
    *(5564541, 891760, 18662),
]


@dataclass(frozen=True)
class Workload:
    photos: list[Tensor]
    """Bytes in host memory, by row, column and channel."""
    detector: nn.Module
    classifiers: dict[str, nn.Module]
    grids: Tensor
    boxes: Tensor


def settled(model: nn.Module, features: nn.Module, sample: Tensor) -> nn.Module:
    """Real statistics and weak branches keep a deep random network in range, and its rounding errors small."""
    for module in features.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
        if isinstance(module, Bottleneck):
            nn.init.constant_(module.bn3.weight, 0.1)
    features.to(sample.device).train()(sample)
    return model.to(sample.device).eval()


def random_detector(sample: Tensor) -> nn.Module:
    """No score is too low, so every photo has as many objects as the cap allows."""
    model = MaskRCNN(
        resnet_fpn_backbone(backbone_name="resnet101", weights=None, norm_layer=nn.BatchNorm2d, trainable_layers=5),
        num_classes=len(CLASSES) + 1,
        min_size=640,
        max_size=640,
        rpn_anchor_generator=AnchorGenerator(((16,), (32,), (64,), (128,), (256,)), ((0.5, 1.0, 2.0),) * 5),
        box_score_thresh=0.0,
        box_nms_thresh=0.3,
        box_detections_per_img=OBJECTS_PER_PHOTO,
    )
    model.roi_heads.box_predictor.cls_score.weight *= 10
    model.roi_heads.mask_predictor.mask_fcn_logits.bias += 1.5  # masks with holes, not noise
    return settled(model, model.backbone, sample)


def blobs() -> tuple[Tensor, Tensor]:
    """Mask grids and boxes that paste to about the logged areas."""
    y, x = torch.meshgrid(*[torch.linspace(-1, 1, GRID)] * 2, indexing="ij")
    grids, boxes = [], []
    for area in MASK_AREAS:
        phase, left, top = torch.rand(3).tolist()
        grids.append(torch.sigmoid(12 * (0.95 + 0.08 * torch.sin(5 * torch.atan2(y, x) + 6 * phase) - x.hypot(y))))
        height = math.sqrt(area / float((grids[-1] > 0.5).float().mean()) * HEIGHT / WIDTH)
        width = height * WIDTH / HEIGHT
        x0, y0 = left * (WIDTH - width), top * (HEIGHT - height)
        boxes.append([x0, y0, x0 + width, y0 + height])
    return torch.stack(grids), torch.tensor(boxes)


@torch.no_grad()
def write_workload(folder: Path, device: str, pictures: Sequence[Image.Image] = ()) -> Workload:
    """The same as files: photos as PPM, scripted models, and the grids and boxes as JSON. Synthetic by default."""
    torch.manual_seed(0)
    pictures = pictures or [demo_scene(0, n + 1).photograph((WIDTH, HEIGHT)).image for n in range(PHOTOS)]
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{number}.ppm")
    sample = (pil_to_tensor(pictures[0].resize((640, 360)))[None].to(device) / 255 - 0.45) / 0.225

    detector = random_detector(sample)
    networks = {name: resnet18(num_classes=len(classes)) for name, classes in CLASSIFIERS.items()}
    classifiers = {name: settled(network, network, sample) for name, network in networks.items()}
    for name, model in {"detector": detector, **classifiers}.items():
        card = json.dumps({"classes": CLASSIFIERS.get(name, CLASSES)})
        torch.jit.script(model).save(folder / f"{name}.pt", _extra_files={"velours.json": card})  # type: ignore[no-untyped-call]

    grids, boxes = blobs()
    (folder / "masks.json").write_text(json.dumps({"grids": grids.flatten().tolist(), "boxes": boxes.tolist()}))
    photos = [pil_to_tensor(picture).permute(1, 2, 0).contiguous() for picture in pictures]
    return Workload(photos, detector, classifiers, grids.to(device), boxes.to(device))
