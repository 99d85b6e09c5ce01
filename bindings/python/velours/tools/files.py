"""Model files, in and out."""

import io
import json
import os
import zipfile
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import timm
import torch
from torch import Tensor, nn

from ..errors import Error

CARD_NAME = "velours.json"
_WRAPPERS = ("model.", "module.", "net.", "_orig_mod.")


@contextmanager
def replacing(file: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def save_model(
    scripted: nn.Module, file: Path, card: Mapping[str, Any], others: Mapping[str, Any] | None = None
) -> None:
    """`card` travels in the file, so that a pipeline need not repeat class names or preprocessing. So do `others`."""
    archive = io.BytesIO()
    records = {CARD_NAME: card, **(others or {})}
    torch.jit.save(scripted, archive, _extra_files={name: json.dumps(one) for name, one in records.items()})
    with zipfile.ZipFile(archive) as source, replacing(file) as stream, zipfile.ZipFile(stream, "w") as target:
        for record in source.infolist():
            # Debug records only serve stack traces, and hold the paths of the machine that did the scripting.
            if not record.filename.endswith(".debug_pkl"):
                target.writestr(zipfile.ZipInfo(record.filename), source.read(record), record.compress_type)


def read_weights(file: Path) -> dict[str, Tensor]:
    """A state_dict, alone or in a checkpoint, from PyTorch or safetensors. No code in the file is run."""
    if not file.is_file():
        raise Error(f"{file}: there is no such file")
    refusal = f"{file}: it holds no plain weights; save them with torch.save(model.state_dict(), file)"
    try:
        found = timm.models.load_state_dict(str(file), weights_only=True)
    except Exception:  # each format has its own
        raise Error(refusal) from None
    weights = {name: one for name, one in found.get("model_state_dict", found).items() if isinstance(one, Tensor)}
    if not weights:
        raise Error(refusal)
    # A wrapper, such as Lightning's or torch.compile's, puts its own name before every key.
    while len({name.partition(".")[0] for name in weights}) == 1 and next(iter(weights)).startswith(_WRAPPERS):
        weights = {name.partition(".")[2]: one for name, one in weights.items()}
    return weights


def load_weights(
    model: nn.Module, weights: Mapping[str, Tensor], source: object, network: str, *, spare: bool = False
) -> None:
    """Fills every part of the model. With `spare`, the weights may also be for parts that it lacks."""
    own = model.state_dict()
    spellings = {name.replace(".", "_"): name for name in own}  # timm's feature extractors flatten their stages
    fitted = OrderedDict((spellings.get(name.replace(".", "_"), name), one) for name, one in weights.items())
    # Unversioned, old names in torchvision's heads are translated and frozen batch norms pass. MNASNet needs one.
    fitted._metadata = {"": own._metadata[""]}  # type: ignore[attr-defined]
    try:
        missing, unexpected = model.load_state_dict(fitted, strict=False)
    except RuntimeError as error:
        reason = str(error).splitlines()[1].strip()
    else:
        if not missing and (spare or not unexpected):
            return
        reason = f"it lacks {missing[0]}" if missing else f"the network has no {unexpected[0]}"
    raise Error(f"{source}: these weights are not for {network}: {reason}")
