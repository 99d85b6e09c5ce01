"""Backbones, and a stock torchvision Mask R-CNN whose heads are as wide as its backbone calls for."""

from collections import OrderedDict
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.ops import FeaturePyramidNetwork
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from ..errors import InvalidArgument
from ..tools.files import load_weights, read_weights
from ..tools.timm_models import create_timm_model
from .settings import SMALL, Settings
from .views import Colours

STRIDES = [4, 8, 16, 32]
USUAL_MIN_SCORE = 0.5
SAMPLED_BOXES = 96
POSITIVE_BOXES = 24
"""Of those sampled in a photo, the most that lie on an object."""
_FROZEN_SHARE = 0.015  # a ResNet's stem and first stage


def fast_precision(device: torch.device) -> torch.autocast:
    """bf16 where the processor has it. Weights stay in float32."""
    if device.type == "cuda":
        return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.autocast("cpu", torch.bfloat16, enabled=bool(torch.cpu.get_capabilities().get("avx512_bf16")))


def create_backbone(settings: Settings, **options: Any) -> Any:
    """A timm network. The first layers of a pretrained one are frozen: they know edges, and cost the most to train."""
    if settings.backbone == SMALL:
        narrow = {"channels": (32, 48, 80, 112), "stem_width": 16, "zero_init_last": False}
        network = create_timm_model("resnet10t", pretrained=False, **narrow, **options)
    else:
        network = create_timm_model(
            settings.backbone, pretrained=not (settings.weights or settings.takes_earlier_weights), **options
        )
    if settings.weights is not None:
        load_weights(network, read_weights(settings.weights), settings.weights, settings.backbone, spare=True)
    if settings.is_pretrained:
        left = _FROZEN_SHARE * sum(weights.numel() for weights in network.parameters())
        for weights in network.parameters():
            left -= weights.numel()
            weights.requires_grad = left < 0
    return network


def colours_of(backbone: Any) -> Colours:
    return Colours(tuple(backbone.pretrained_cfg["mean"]), tuple(backbone.pretrained_cfg["std"]))


class Pyramid(nn.Module):
    """A backbone with its FPN, as torchvision's detectors take it."""

    def __init__(self, body: Any) -> None:
        super().__init__()
        channels = body.feature_info.channels()
        self.out_channels = min(max(channels[0], 48), 256)
        self.body = body
        self.fpn = FeaturePyramidNetwork(channels, self.out_channels, LastLevelMaxPool())

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        levels: dict[str, Tensor] = OrderedDict()
        for level, features in enumerate(self.body(images)):
            levels[str(level)] = features
        pyramid: dict[str, Tensor] = self.fpn(levels)
        return pyramid


def create_mask_rcnn(settings: Settings, class_count: int, most_objects: int) -> Any:
    body = create_backbone(settings, features_only=True, out_indices=range(-len(STRIDES), 0))
    if body.feature_info.reduction() != STRIDES:
        raise InvalidArgument(f"{settings.backbone} has no feature maps at strides of 4 to 32; take a ResNet")
    backbone = Pyramid(body)
    width, colours = backbone.out_channels, colours_of(body)
    smallest_anchor = max(16, settings.size // 40)
    max_objects = max(100, 2 * most_objects)
    proposals = 2 * max_objects
    return MaskRCNN(
        backbone,
        min_size=settings.size,
        max_size=settings.size,
        image_mean=list(colours.mean),
        image_std=list(colours.std),
        rpn_anchor_generator=AnchorGenerator(tuple((smallest_anchor << i,) for i in range(5)), ((0.5, 1.0, 2.0),) * 5),
        rpn_pre_nms_top_n_train=proposals,
        rpn_post_nms_top_n_train=proposals,
        rpn_pre_nms_top_n_test=proposals,
        rpn_post_nms_top_n_test=proposals,
        box_head=TwoMLPHead(width * 7 * 7, 4 * width),
        box_predictor=FastRCNNPredictor(4 * width, class_count + 1),
        box_batch_size_per_image=SAMPLED_BOXES,
        box_positive_fraction=POSITIVE_BOXES / SAMPLED_BOXES,
        box_score_thresh=USUAL_MIN_SCORE,
        box_detections_per_img=max_objects,
        mask_head=MaskRCNNHeads(width, [width] * 4, dilation=1),
        mask_predictor=MaskRCNNPredictor(width, width // 2, class_count + 1),
    )
