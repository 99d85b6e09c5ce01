"""The folders of src/ are the layers of docs/architecture.md."""

import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = re.findall(r"^\| `(\w+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE)
BUILT_IN_TYPES = {
    f"velours/{name}.hpp" for name in ("composition", "frame_signature", "instances", "report", "velours")
}


@pytest.fixture(scope="module")
def includes():
    """Pairs of a file and one of ours that it includes, both from src/ or include/."""
    return [
        (file.relative_to(top), Path(header))
        for top in (ROOT / "src", ROOT / "include")
        for file in top.rglob("*")
        if file.suffix in (".cpp", ".hpp", ".cu")
        for header in re.findall(r'^#include "(.+/.+)"', file.read_text(), re.MULTILINE)
    ]


def breaches(includes):
    found = []
    folders = TopologicalSorter()
    for file, header in includes:
        own, other = file.parts[0], header.parts[0]
        if other == "velours":
            is_allowed = own != "engine" or str(header) not in BUILT_IN_TYPES
        elif own in ("velours", "serve", "cli"):  # the public headers and the command use nothing else
            is_allowed = other == own or (own, other) == ("cli", "serve")
        else:
            is_allowed = LAYERS.index(other) <= LAYERS.index(own)
        if not is_allowed:
            found.append(f"{file} includes {header}")
        elif file.parent != header.parent:
            folders.add(str(file.parent), str(header.parent))
    try:
        folders.prepare()
    except CycleError as cycle:
        found.append(f"a cycle: {sorted(set(cycle.args[1]))}")
    return found


def test_each_folder_is_a_layer():
    assert sorted(LAYERS) == sorted(folder.name for folder in (ROOT / "src").iterdir())


def test_no_file_includes_a_higher_layer(includes):
    assert breaches(includes) == []


@pytest.mark.parametrize(
    ("file", "header", "expected"),
    [
        ("device/gpu/masks.cpp", "models/rcnn.hpp", "includes"),
        ("io/remote/cache.cpp", "jobs/record.hpp", "includes"),
        ("engine/session.cpp", "velours/instances.hpp", "includes"),
        ("cli/main.cpp", "base/text.hpp", "includes"),
        ("serve/server.cpp", "jobs/record.hpp", "includes"),
        ("velours/step.hpp", "base/text.hpp", "includes"),
        ("jobs/batch.cpp", "jobs/watch/inbox.hpp", "a cycle"),
    ],
)
def test_one_such_include_would_be_refused(includes, file, header, expected):
    [breach] = breaches([*includes, (Path(file), Path(header))])
    assert expected in breach
