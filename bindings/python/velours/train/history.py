"""What a model remembers of its training, so that another can go on from it."""

import json
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._calls import bytes_in, new
from ..errors import InvalidArgument

HISTORY_NAME = "training.json"


def checksum_of(file: Path) -> str:
    """The start of that by which a job knows the photo."""
    return bytes_in(new("file_checksum", file)).decode()[:16]


@dataclass(frozen=True)
class History:
    """Photos are known by their checksums. A model from elsewhere has an empty history."""

    options: dict[str, Any] = field(default_factory=dict)
    """Those that shape the network."""
    trained_on: list[str] = field(default_factory=list)
    """With those that were left out beside the ones held back. None of them may measure a later model."""
    held_back: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)
    """Of a detector's photos."""

    @classmethod
    def of(cls, model: Path | None) -> "History":
        return cls() if model is None else cls(**read_record(model, HISTORY_NAME))

    def among(self, names: dict[str, str]) -> "History":
        """For these photos. A new export may have saved them anew, so one that is not there goes by its name."""
        known = {*self.trained_on, *self.held_back}

        def found(checksums: list[str]) -> set[str]:
            gone = {self.names.get(one) for one in checksums if one not in names}
            return {one for one, name in names.items() if one not in known and name in gone} | (
                names.keys() & checksums
            )

        learnt = found(self.trained_on)
        return History(self.options, sorted(learnt), sorted(found(self.held_back) - learnt))


def read_record(model: Path, name: str) -> dict[str, Any]:
    """A JSON file in a TorchScript archive. Empty if it has none."""
    try:
        with zipfile.ZipFile(model) as archive:
            paths = [path for path in archive.namelist() if path.endswith(f"/extra/{name}")]
            return dict(json.loads(archive.read(paths[0]))) if paths else {}
    except FileNotFoundError:
        raise InvalidArgument(f"{model}: there is no such file") from None
    except (zipfile.BadZipFile, ValueError):
        raise InvalidArgument(f"{model} is no model that `velours.train` wrote") from None
