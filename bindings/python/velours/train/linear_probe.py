"""A classifier from a few examples: a linear head on frozen DINOv2."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot
from tqdm import tqdm

from ..photo import Photo
from ..tools.timm_models import create_timm_model
from .networks import colours_of, fast_precision
from .settings import FROZEN
from .views import plain_crop

PATCH = 14
_BLOCKS_READ = 2  # the last ones
_BATCH = 16
_ENOUGH_VIEWS = 1500
_PENALTY = 0.3  # times the number of features
_FOLDS = 5


class LinearProbe(nn.Module):
    def __init__(self, backbone: str, class_count: int, size: int, weights: Path | None) -> None:
        super().__init__()
        source = {"pretrained_cfg_overlay": {"file": str(weights)}} if weights else {}
        body: Any = create_timm_model(FROZEN[backbone], pretrained=True, img_size=size, **source)
        self.body = body
        self.head = nn.Linear(4 * _BLOCKS_READ * body.num_features, class_count)
        self.first_block_read = len(body.blocks) - _BLOCKS_READ
        self.eval()

    def describe(self, crops: Tensor) -> Tensor:
        """The class token tells what an object is, and the patches' statistics what it is made of."""
        tokens = self.body._pos_embed(self.body.patch_embed(crops))
        parts: list[Tensor] = []
        for place, block in enumerate(self.body.blocks):
            tokens = block(tokens)
            if place >= self.first_block_read:
                normalised = self.body.norm(tokens)
                patches = normalised[:, 1:]
                parts += [normalised[:, 0], patches.mean(1), patches.amax(1), patches.std(1)]
        return torch.cat(parts, 1)

    def forward(self, crops: Tensor) -> Tensor:
        logits: Tensor = self.head(self.describe(crops))
        return logits


def describe_files(
    probe: LinearProbe, files: Sequence[Path], turns: int, bit_depth: int | None, device: torch.device
) -> Tensor:
    """A row for each file in each of its first `turns` mirror images and quarter turns."""
    size, colours = probe.body.patch_embed.img_size[0], colours_of(probe.body)
    views = [(file, turn) for file in files for turn in range(turns)]
    pixels_of = lru_cache(1)(lambda file: Photo(file, bit_depth=bit_depth).pixels)  # a file's turns follow each other
    rows = []
    probe.to(device)
    for first in tqdm(range(0, len(views), _BATCH), unit="batch", disable=None):
        crops = [
            colours.normalise(plain_crop(pixels_of(file), size, turn)) for file, turn in views[first : first + _BATCH]
        ]
        with torch.no_grad(), fast_precision(device):
            rows.append(probe.describe(torch.stack(crops).to(device)).float().cpu())
    probe.cpu()
    return torch.cat(rows)


def turns_for(examples: int, upright: bool) -> int:
    """A few examples are seen in more ways, which costs little."""
    return min(-(-_ENOUGH_VIEWS // examples), 2 if upright else 8)


@torch.no_grad()
def fit_head(head: nn.Linear, rows: Tensor, labels: Tensor) -> None:
    """Ridge regression on the rows of `describe_files`, which beats a logistic one when examples are few.

    Rare classes weigh more, as in training a network. Cross-validation scales the answers to logits.
    """
    turns = len(rows) // len(labels)
    targets, folds = labels.repeat_interleave(turns), (torch.arange(len(labels)) % _FOLDS).repeat_interleave(turns)
    weights = labels.bincount().rsqrt()[targets, None]
    weights /= weights.mean()
    wanted = one_hot(targets, head.out_features).float()
    mean, usual = (weights * rows).mean(0), (weights * wanted).mean(0)
    spread = rows.std(0) + 1e-6
    scaled = (rows - mean) / spread
    penalty = _PENALTY * head.in_features * torch.eye(head.in_features)

    def solve(some: Tensor) -> Tensor:
        weighted = (weights * scaled)[some].T
        solution: Tensor = torch.linalg.solve(weighted @ scaled[some] + penalty, weighted @ (wanted - usual)[some])
        return solution

    unseen = torch.empty_like(wanted)
    for fold in range(_FOLDS):
        unseen[folds == fold] = scaled[folds == fold] @ solve(folds != fold) + usual
    scale = min(range(1, 21), key=lambda factor: float(cross_entropy(factor * unseen, targets)))
    head.weight.copy_(scale * solve(folds >= 0).T / spread)
    head.bias.copy_(scale * usual - head.weight @ mean)
