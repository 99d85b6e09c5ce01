"""Networks small enough to train from scratch on one core and to keep in git."""

from collections import OrderedDict

from torch import nn
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNPredictor, TwoMLPHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.resnet import BasicBlock
from torchvision.ops import Conv2dNormActivation, MultiScaleRoIAlign

DETECTOR_INPUT = (384, 216)
PYRAMID_CHANNELS = 48
CROP_SIZE = 64
CROP_MEAN = [0.65, 0.62, 0.58]
CROP_STD = [0.22, 0.22, 0.24]


def halve(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(*Conv2dNormActivation(in_channels, out_channels, stride=2))


def stage(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(halve(in_channels, out_channels), BasicBlock(out_channels, out_channels))


def feature_pyramid() -> BackboneWithFPN:
    stages: OrderedDict[str, nn.Module] = OrderedDict(
        stem=nn.Sequential(halve(3, 16), halve(16, 32)),
        stride8=stage(32, 48),
        stride16=stage(48, 80),
        stride32=stage(80, 112),
    )
    levels = {"stride8": "0", "stride16": "1", "stride32": "2"}
    return BackboneWithFPN(nn.Sequential(stages), levels, [48, 80, 112], PYRAMID_CHANNELS)


def small_mask_rcnn(class_count: int) -> nn.Module:
    """A stock torchvision Mask R-CNN with narrow parts; `class_count` includes the background."""
    levels, box_features, mask_features = ["0", "1", "2"], 192, 32
    model: nn.Module = MaskRCNN(
        feature_pyramid(),
        min_size=min(DETECTOR_INPUT),
        max_size=max(DETECTOR_INPUT),
        rpn_anchor_generator=AnchorGenerator(((44,), (72,), (112,), (176,)), ((0.5, 1.0, 2.0),) * 4),
        rpn_pre_nms_top_n_train=200,
        rpn_post_nms_top_n_train=150,
        rpn_pre_nms_top_n_test=200,
        rpn_post_nms_top_n_test=150,
        box_roi_pool=MultiScaleRoIAlign(levels, output_size=7, sampling_ratio=2),
        box_head=TwoMLPHead(PYRAMID_CHANNELS * 7 * 7, box_features),
        box_predictor=FastRCNNPredictor(box_features, class_count),
        box_batch_size_per_image=56,
        box_positive_fraction=0.35,
        box_score_thresh=0.5,
        box_nms_thresh=0.3,
        mask_roi_pool=MultiScaleRoIAlign(levels, output_size=14, sampling_ratio=2),
        mask_head=MaskRCNNHeads(PYRAMID_CHANNELS, [mask_features] * 3, dilation=1),
        mask_predictor=MaskRCNNPredictor(mask_features, mask_features // 2, class_count),
    )
    return model


def small_classifier(class_count: int) -> nn.Module:
    """Normalised crops in, logits out."""
    features = [halve(3, 16), halve(16, 32), stage(32, 48), halve(48, 96)]
    return nn.Sequential(*features, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(96, class_count))
