"""Reads and changes shared libraries, through patchelf and nm."""

import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile


def patchelf(file: Path, *words: str) -> str:
    return subprocess.check_output(["patchelf", *words, file], text=True)


def needed(file: Path) -> list[str]:
    return patchelf(file, "--print-needed").split()


def soname(file: Path) -> str:
    return patchelf(file, "--print-soname").strip() or file.name


def _symbols(file: Path, which: str) -> list[tuple[str, str, str]]:
    """The name, the version and nm's letter for the type of each."""
    command = ["x86_64-conda-linux-gnu-nm", "--dynamic", which, "--portability", str(file)]
    rows = (line.split() for line in subprocess.check_output(command, text=True).splitlines())
    return [(symbol.partition("@")[0], symbol.partition("@")[2].lstrip("@"), kind) for symbol, kind, *_ in rows]


def imports(file: Path) -> set[tuple[str, str]]:
    """The versioned symbols that it takes from other libraries, such as ("memcpy", "GLIBC_2.14")."""
    return {(name, version) for name, version, _ in _symbols(file, "--undefined-only") if version}


def exports(file: Path) -> set[str]:
    """Its functions and variables. The names of its versions, which nm calls absolute, are left out."""
    return {name for name, _, kind in _symbols(file, "--defined-only") if kind != "A"}


def rename_symbols(file: Path, new_names: Mapping[str, str]) -> None:
    with NamedTemporaryFile("w") as table:
        table.writelines(f"{old} {new}\n" for old, new in new_names.items())
        table.flush()
        patchelf(file, "--rename-dynamic-symbols", table.name)
