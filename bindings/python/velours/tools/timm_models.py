"""timm's networks, with weights from the Hugging Face hub or from a file."""

import difflib
from typing import Any

import timm
from torch import nn

from ..errors import Error, InvalidArgument
from .command import first_line


def is_timm_model(name: str) -> bool:
    return timm.is_model(name.removeprefix("timm/").partition(".")[0])


def create_timm_model(name: str, *, pretrained: bool, **options: Any) -> nn.Module:
    """`name` is as on the hub, with or without `timm/`."""
    short = name.removeprefix("timm/")
    if not is_timm_model(name):
        nearest = difflib.get_close_matches(short.lower().partition(".")[0], timm.list_models(), 1)
        raise InvalidArgument(f"timm has no model {name!r}" + "".join(f"; did you mean {one}?" for one in nearest))
    try:
        return timm.create_model(short, pretrained=pretrained, scriptable=True, **options)
    except Exception as error:  # the hub's client has many
        remedy = "; without the hub, give a file with --weights" if pretrained else ""
        raise Error(f"cannot get {name}: {first_line(error)}{remedy}") from None
