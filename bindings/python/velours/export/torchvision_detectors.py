"""Mask R-CNN, Faster R-CNN, RetinaNet and SSD, with COCO's weights or a user's."""

from functools import partial
from typing import Any

import torch
import torchvision
from torch import Tensor
from torchvision.models import detection

from ..errors import Error, InvalidArgument
from ..tools.command import first_line
from ..tools.files import load_weights, read_weights
from .conversion import Conversion, Request, without_background
from .one_stage import RetinaNet, Ssd

NAMES = torchvision.models.list_models(detection, include=["maskrcnn*", "fasterrcnn*", "retinanet*", "ssd*"])


def _pretrained(request: Request) -> tuple[Any, list[str]]:
    weights = torchvision.models.get_model_weights(request.model).DEFAULT
    classes = request.classes_or(weights.meta["categories"][1:])
    try:
        return torchvision.models.get_model(request.model, weights=weights), classes
    except (OSError, RuntimeError) as error:
        raise Error(
            f"cannot get {weights.url} ({first_line(error)}); put it in {torch.hub.get_dir()}/checkpoints"
        ) from None


def _widen_tail(model: Any, label_count: int) -> None:
    """An SSDlite that began from ImageNet's backbone has 960 channels at its end. Any other has half as many."""
    norm = partial(torch.nn.BatchNorm2d, eps=0.001)
    body = torchvision.models.mobilenet_v3_large(norm_layer=norm)
    model.backbone = detection.ssdlite._mobilenet_extractor(body, 6, norm)
    channels = detection._utils.retrieve_out_channels(model.backbone, model.transform.fixed_size)
    anchors = model.anchor_generator.num_anchors_per_location()
    model.head = detection.ssdlite.SSDLiteHead(channels, anchors, label_count, norm)


def _from_state_dict(request: Request, weights: dict[str, Tensor]) -> tuple[Any, list[str], int]:
    """Also the label of the first class. A RetinaNet has no need of a background, and only some keep a label for it."""
    given = request.need_classes()
    classes = without_background(given)
    first_label = 1
    if (logits := weights.get("head.classification_head.cls_logits.bias")) is not None and classes == given:
        anchors = len(weights.get("head.regression_head.bbox_reg.bias", ())) // 4
        first_label = 0 if len(logits) == anchors * len(classes) else 1
    options = {"weights": None, "weights_backbone": None, "num_classes": first_label + len(classes)}
    model = torchvision.models.get_model(request.model, **options)
    if request.model.startswith("ssdlite") and any(
        len(one) == 960 for name, one in weights.items() if name.startswith("backbone.") and one.dim()
    ):
        _widen_tail(model, first_label + len(classes))
    load_weights(model, weights, request.weights, f"{request.model} with {len(classes)} classes")
    return model, classes, first_label


def _as_r_cnn(model: Any, classes: list[str], request: Request) -> Conversion:
    model.roi_heads.score_thresh = request.min_score
    scripted = torch.jit.script(model)

    def original(pixels: Tensor) -> dict[str, Tensor]:
        scripted.roi_heads.score_thresh = 0.0
        scripted.roi_heads.detections_per_img = 30  # each has a bitmap as large as the photo
        found: dict[str, Tensor] = scripted([pixels / 255])[1][0]
        return found

    step_type: Any = "mask_detect" if model.roi_heads.has_mask() else "box_detect"
    return Conversion(scripted, {"classes": ["background", *classes]}, step_type, original, model)


def _as_one_stage(model: Any, classes: list[str], first_label: int, request: Request) -> Conversion:
    transform = model.transform
    if isinstance(model, detection.RetinaNet):
        scripted = torch.jit.script(RetinaNet(model, first_label).eval())
        sizes = {"size": transform.min_size[-1], "max_size": transform.max_size, "stride": transform.size_divisible}
        resizing = {"resize": "short_side", **sizes}
    else:
        width, height = transform.fixed_size
        example = torch.zeros(1, 3, height, width)
        scripted = torch.jit.trace(Ssd(model, example).eval(), example, check_trace=False)  # type: ignore[no-untyped-call]
        resizing = {"resize": "stretch", "size": [width, height]}
    limits = {"min_score": request.min_score, "max_objects": model.detections_per_img, "nms_iou": model.nms_thresh}
    card = {"classes": classes, "mean": transform.image_mean, "std": transform.image_std, "detector": resizing | limits}
    model.score_thresh = 0.0

    def original(pixels: Tensor) -> dict[str, Tensor]:
        found = model([pixels / 255])[0]
        found["labels"] -= first_label
        return {name: values[found["labels"] >= 0] for name, values in found.items()}

    return Conversion(scripted, card, "box_detect", original)


def convert(request: Request) -> Conversion:
    if request.weights is None:
        model, classes, first_label = *_pretrained(request), 1
    else:
        model, classes, first_label = _from_state_dict(request, read_weights(request.weights))
    model.eval()
    if fixed := model.transform.fixed_size:
        if request.size not in (None, max(fixed)):
            raise InvalidArgument(f"{request.model} cannot take a size of {request.size}; the nearest is {max(fixed)}")
    elif request.size is not None:
        model.transform.min_size, model.transform.max_size = (request.size,), request.size
    if isinstance(model, detection.FasterRCNN):
        return _as_r_cnn(model, classes, request)
    return _as_one_stage(model, classes, first_label, request)
