"""Saves a model as the TorchScript file that Velours loads."""

import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import nn


def save_model(model: nn.Module, path: Path, settings: Mapping[str, object]) -> None:
    """`settings` travel in the file, so a pipeline need not repeat class names or normalisation."""
    scripted = io.BytesIO()
    torch.jit.save(torch.jit.script(model.eval()), scripted, _extra_files={"velours.json": json.dumps(settings)})
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(scripted) as source, zipfile.ZipFile(path, "w") as target:
        for record in source.infolist():
            # Debug records only serve stack traces, and hold the paths of the machine that did the scripting.
            if not record.filename.endswith(".debug_pkl"):
                target.writestr(zipfile.ZipInfo(record.filename), source.read(record), record.compress_type)
