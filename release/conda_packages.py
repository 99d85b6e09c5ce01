"""The conda packages that bundled files come from, and their licences."""

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# Where a package's own statement offers a choice, or differs from what its library says.
CHOSEN_LICENCES = {"libfreetype6": "FTL", "ffmpeg": "LGPL-3.0-or-later"}
TEXTS_OF_SIBLING = {"libfreetype6": "freetype"}
WITHOUT_TEXT = {"libsqlite"}  # it is in the public domain
# GCC's runtime libraries may go with any program that GCC has compiled.
GCC_EXCEPTION = re.compile(r"GPL-3\.0-(only|or-later) WITH GCC-exception-3\.1")
GPL = re.compile(r"(?<!L)GPL|(?<!Lesser )General Public", re.IGNORECASE)


@dataclass(frozen=True, order=True)
class Package:
    name: str
    version: str
    build: str
    licence: str
    folder: Path  # where the package manager has unpacked it


@cache
def _contents(environment: Path) -> dict[Path, Package]:
    owners: dict[Path, Package] = {}
    for record_file in (environment / "conda-meta").glob("*.json"):
        record = json.loads(record_file.read_text())
        licence = CHOSEN_LICENCES.get(record["name"], record.get("license", ""))
        folder = Path(record["extracted_package_dir"])
        package = Package(record["name"], record["version"], record["build"], licence, folder)
        owners |= {environment / file: package for file in record["files"]}
    return owners


def environment_of(file: Path) -> Path:
    return next(folder for folder in file.parents if (folder / "conda-meta").is_dir())


def package_of(file: Path) -> Package:
    return _contents(environment_of(file))[file]


def is_allowed(licence: str) -> bool:
    return bool(licence) and not GPL.search(GCC_EXCEPTION.sub("", licence))


def _texts_of(package: Package) -> list[Path]:
    if sibling := TEXTS_OF_SIBLING.get(package.name):
        return list(package.folder.parent.glob(f"{sibling}-{package.version}-*/info/licenses"))
    return [folder for part in ("info", "share") if (folder := package.folder / part / "licenses").exists()]


def write_licences(files: Iterable[Path], folder: Path) -> None:
    """Writes a list of the files' packages, and each one's licence texts and the recipe that names its source."""
    packages = sorted({package.name: package for package in map(package_of, sorted(files))}.values())
    if refused := [f"{package.name} ({package.licence})" for package in packages if not is_allowed(package.licence)]:
        raise SystemExit(f"These may not be bundled, for their licences: {', '.join(refused)}")

    lines = [
        "These packages of conda-forge are bundled, or compiled in. Each one's folder has its licence texts, and the",
        "recipe that says where its source is. The libraries are separate files, which you may replace.",
        "The LGPL 3 and GCC's exception build on GPL-3.0.txt. libgcc's libquadmath is under the LGPL 2.1, in ffmpeg/.",
        "",
    ]
    for package in packages:
        if not package.folder.exists():
            raise SystemExit(f"The package cache no longer has {package.name} and its licence; delete .conda")
        lines.append(f"{package.name} {package.version} ({package.build}): {package.licence}")
        shutil.copytree(package.folder / "info/recipe", folder / package.name / "recipe")
        if not (texts := _texts_of(package)) and package.name not in WITHOUT_TEXT:
            raise SystemExit(f"{package.name} has no licence text in {package.folder}")
        for text in texts:
            shutil.copytree(text, folder / package.name, dirs_exist_ok=True)
    (folder / "README.txt").write_text("\n".join(lines) + "\n")
