"""What a model remembers of its training, so that another can go on from it."""

import hashlib
import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import InvalidArgument

HISTORY_NAME = "training.json"


def checksum_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:16]


@dataclass(frozen=True)
class History:
    """Photos are known by their checksums. A model from elsewhere has an empty history."""

    options: dict[str, Any] = field(default_factory=dict)
    """Those that shape the network."""
    trained_on: list[str] = field(default_factory=list)
    """With those that were left out beside the ones held back. None of them may measure a later model."""
    held_back: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Path | None) -> "History":
        return cls() if model is None else cls(**read_record(model, HISTORY_NAME))


def read_record(model: Path, name: str) -> dict[str, Any]:
    """A JSON file in a TorchScript archive. Empty if it has none."""
    try:
        with zipfile.ZipFile(model) as archive:
            paths = [path for path in archive.namelist() if path.endswith(f"/extra/{name}")]
            return dict(json.loads(archive.read(paths[0]))) if paths else {}
    except (zipfile.BadZipFile, ValueError):
        raise InvalidArgument(f"{model} is no model that `velours.train` wrote") from None
