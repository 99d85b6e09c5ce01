"""A torchvision R-CNN as an archive of ONNX networks, which needs no TorchScript. docs/formats.md has the format."""

import io
import json
import warnings
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .files import CARD_NAME, replacing

RCNN_SUFFIX = ".rcnn"
_NUMBERS = {
    "transform": ["min_size", "max_size", "size_divisible", "image_mean", "image_std", "fixed_size"],
    "rpn": ["score_thresh", "min_size", "nms_thresh", "box_coder.weights", "box_coder.bbox_xform_clip"],
    "roi_heads": ["score_thresh", "nms_thresh", "detections_per_img", "box_coder.weights", "box_coder.bbox_xform_clip"],
}
_POOLER_NUMBERS = ["output_size", "sampling_ratio", "canonical_scale", "canonical_level"]


class _OnLevels(nn.Module):
    """The proposal head takes a list, and an ONNX graph only tensors."""

    def __init__(self, head: nn.Module) -> None:
        super().__init__()
        self.head = head

    def forward(self, *levels: Tensor) -> Any:
        return self.head(list(levels))


def _level_name(name: str) -> str:
    return f"level_{name}"  # a bare number could be the name of a value inside the graph


def _settings(model: Any) -> dict[str, Any]:
    poolers = [f"roi_heads.{kind}_roi_pool" for kind in (["box", "mask"] if model.roi_heads.has_mask() else ["box"])]
    parts = _NUMBERS | dict.fromkeys(poolers, _POOLER_NUMBERS)
    values = {f"{part}.{name}": attrgetter(f"{part}.{name}")(model) for part, names in parts.items() for name in names}
    values |= {
        f"rpn.{name}.testing": getattr(model.rpn, name)["testing"] for name in ("_pre_nms_top_n", "_post_nms_top_n")
    }
    values |= {f"{one}.featmap_names": list(map(_level_name, attrgetter(one)(model).featmap_names)) for one in poolers}
    values["rpn.anchor_generator.cell_anchors"] = [level.tolist() for level in model.rpn.anchor_generator.cell_anchors]
    lists = {path: one if isinstance(one, Sequence) else [one] for path, one in values.items() if one is not None}
    return {"format": 1, **lists}


def _as_onnx(
    network: nn.Module, inputs: Sequence[Tensor], outputs: list[str] | None = None, *, any_size: bool = False
) -> bytes:
    names = [f"input_{place}" for place in range(len(inputs))]
    axes = {name: {0: "count"} | ({2: f"{name}_height", 3: f"{name}_width"} if any_size else {}) for name in names}
    stream: Any = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(inputs),
            stream,
            input_names=names,
            output_names=outputs,
            dynamic_axes=axes,
            opset_version=17,
            dynamo=False,
        )
    return bytes(stream.getvalue())


def _networks(model: Any) -> Iterator[tuple[str, bytes]]:
    image, heads = torch.zeros(1, 3, 256, 320), model.roi_heads
    levels = model.backbone(image)
    levels = {"0": levels} if isinstance(levels, Tensor) else levels
    yield "backbone", _as_onnx(model.backbone, [image], list(map(_level_name, levels)), any_size=True)
    yield "rpn.head", _as_onnx(_OnLevels(model.rpn.head), list(levels.values()), any_size=True)
    for kind in ["box", "mask"] if heads.has_mask() else ["box"]:
        pooled = torch.zeros(2, model.backbone.out_channels, *getattr(heads, f"{kind}_roi_pool").output_size)
        head = getattr(heads, f"{kind}_head")
        yield f"roi_heads.{kind}_head", _as_onnx(head, [pooled])
        yield f"roi_heads.{kind}_predictor", _as_onnx(getattr(heads, f"{kind}_predictor"), [head(pooled)])


@torch.no_grad()
def save_rcnn_bundle(model: Any, file: Path, card: Mapping[str, Any]) -> None:
    """`model` is on the CPU, and in evaluation mode."""
    texts = {"version": "3\n", "extra/rcnn.json": json.dumps(_settings(model)), f"extra/{CARD_NAME}": json.dumps(card)}
    with replacing(file) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, text in texts.items():
            archive.writestr(zipfile.ZipInfo(f"rcnn/{name}"), text)
        for path, network in _networks(model):
            archive.writestr(zipfile.ZipInfo(f"rcnn/{path}.onnx"), network)
