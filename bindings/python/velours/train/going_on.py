"""Starts a training from an earlier model's weights."""

from pathlib import Path

import torch
from torch import nn

from ..errors import InvalidArgument
from ..tools.files import CARD_NAME, load_weights
from .history import read_record


def classes_after(earlier: Path | None, labelled: list[str]) -> list[str]:
    """The earlier model's classes in their order, and then the new ones."""
    if earlier is None:
        return labelled
    known = [name for name in read_record(earlier, CARD_NAME).get("classes", []) if name != "background"]
    if not known:
        raise InvalidArgument(f"{earlier} does not name its classes, as a model of `velours.train` does")
    if lacking := [name for name in known if name not in labelled]:
        raise InvalidArgument(
            f"these photos have no {' or '.join(lacking)}, so what {earlier} knows of it would be forgotten; "
            "train on its photos too"
        )
    return known + [name for name in labelled if name not in known]


def take_weights(model: nn.Module, earlier: Path, class_layers: list[nn.Module]) -> None:
    """In `class_layers`, the rows of the new classes come last, and stay as they are."""
    weights = torch.jit.load(earlier, map_location="cpu").state_dict()  # type: ignore[no-untyped-call]
    growing = {id(own) for layer in class_layers for own in layer.parameters()}
    for name, own in model.named_parameters():
        if id(own) in growing and name in weights and weights[name].shape[1:] == own.shape[1:]:
            weights[name] = torch.cat([weights[name], own.detach()[len(weights[name]) :]])
    load_weights(model, weights, earlier, "this kind of model and this --backbone")
