"""Reads and changes shared libraries, through patchelf and nm."""

import subprocess
from pathlib import Path


def patchelf(file: Path, *words: str) -> str:
    return subprocess.check_output(["patchelf", *words, file], text=True)


def needed(file: Path) -> list[str]:
    return patchelf(file, "--print-needed").split()


def soname(file: Path) -> str:
    return patchelf(file, "--print-soname").strip() or file.name


def imports(file: Path) -> set[tuple[str, str]]:
    """The versioned symbols that it takes from other libraries, such as ("memcpy", "GLIBC_2.14")."""
    command = ["x86_64-conda-linux-gnu-nm", "--dynamic", "--undefined-only", "--format=just-symbols", str(file)]
    symbols = (line.partition("@") for line in subprocess.check_output(command, text=True).split())
    return {(name, version) for name, _, version in symbols if version}
