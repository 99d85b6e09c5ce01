"""What a user chooses."""

from dataclasses import dataclass
from pathlib import Path

from .history import History

SMALL = "small"
"""The backbone that needs no download."""
RESNET = "timm/resnet18.a1_in1k"
DINOV2, DINOV2_BASE = "dinov2", "dinov2-base"
FROZEN = {DINOV2: "timm/vit_small_patch14_dinov2.lvd142m", DINOV2_BASE: "timm/vit_base_patch14_dinov2.lvd142m"}
"""The backbones that stay frozen under a linear head. The weights are those of facebook/dinov2-small and -base."""
SAM = "facebook/sam2.1-hiera-tiny"
NO_OUTLINER = "none"


@dataclass(frozen=True)
class Settings:
    """All that decides the weights, besides the photos. A training resumes only with the same."""

    backbone: str
    size: int
    batch: int
    epochs: int
    learning_rate: float
    hold_back: float
    upright: bool
    seed: int
    weights: Path | None = None
    start: Path | None = None
    """The model to go on from."""
    bit_depth: int | None = None
    tile: int | None = None
    crowds: str | None = None
    outliner: str = SAM
    unlabelled: Path | None = None
    teacher: str = DINOV2_BASE
    """Names the unlabelled crops. It runs only in training, so it may be slow."""

    @property
    def is_pretrained(self) -> bool:
        return self.backbone != SMALL or self.weights is not None

    @property
    def takes_earlier_weights(self) -> bool:
        """A head on DINOv2 has none that another network could use."""
        return self.start is not None and History.of(self.start).options.get("backbone") not in FROZEN
