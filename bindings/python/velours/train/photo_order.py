"""What the names of labelled photos tell of their order, once a labelling tool has exported them."""

import re
from collections.abc import Sequence
from os.path import commonprefix
from pathlib import Path

_ROBOFLOW_SUFFIX = re.compile(r"\.rf\.[0-9A-Za-z]+$")
_LABEL_STUDIO_PREFIX = re.compile(r"^[0-9a-f]{8}-")


def are_hashes(names: Sequence[str]) -> bool:
    """Whether most of them first differ in a hash, so that their order means nothing."""
    start = len(commonprefix(list(names)))
    heads = {name[start : start + 8].lower() for name in names}
    return 2 * sum(bool(re.fullmatch(r"(?=.*[a-f])[0-9a-f-]{8}", head)) for head in heads) > len(set(names))


def original_names(files: Sequence[Path]) -> list[str]:
    """Augmented copies of a photo get one name. Folders count only if they must, as tools deal neighbours out."""
    stems = [file.stem for file in files]
    names = [_ROBOFLOW_SUFFIX.sub("", stem) for stem in stems]
    if are_hashes(names):
        names = [_LABEL_STUDIO_PREFIX.sub("", name) for name in names]
    if len(set(stems)) > 0.9 * len(stems):
        return names
    return [f"{file.parent}/{name}" for file, name in zip(files, names, strict=True)]


def name_order(name: str) -> list[str | int]:
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))]
