"""Makes the archive and the wheel in dist/. `./dev package` sets up the environments that it takes libraries from."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

from bundle import GCC_RUNTIME, PLATFORM, Bundle
from conda_packages import package_of, write_licences

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
WORK = ROOT / ".package"  # as deep as build/, so that ccache has the same objects for both
DEVELOPMENT = ROOT / ".conda"
FFMPEG, LIBTORCH = DEVELOPMENT / "ffmpeg", DEVELOPMENT / "libtorch"
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

# The last release of each series. A build serves its whole series.
TORCH_RELEASES = ["2.11.0", "2.12.1", "2.13.0", "2.14.1", "2.15.0", "2.16.0"]
FROM_TORCH = ["libtorch_cpu.so", "libc10.so", "libgomp.so.1"]
LOADED_ON_DEMAND = ["libcurl.so.4", "libcrypto.so.3", "libmosquitto.so.1", "libonnxruntime.so.1"]
OPTIONAL_PARTS = ["CUDA", "MAIL", "MQTT", "ONNX", "SERVE", "URLS", "VIDEO", "WEBHOOKS"]
# A file of each package that is compiled in or copied, so that no list of linked libraries shows it.
ALSO_INCLUDED = [
    "include/CLI/CLI.hpp",
    "include/httplib.h",
    "include/inja/inja.hpp",
    "include/nlohmann/json.hpp",
    "include/fmt/format.h",
    "include/torch/script.h",
    "include/xxhash.h",
    "share/zoneinfo/UTC",
    "targets/x86_64-linux/include/cccl/cub/cub.cuh",
    "targets/x86_64-linux/lib/libcudart_static.a",
]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True)


def series_of(release: str) -> str:
    return release.rpartition(".")[0]


def fresh_folder(name: str) -> Path:
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def fetch_torch(release: str) -> Path:
    """The headers and the two libraries of PyPI's torch. Its copy of fmt is left out, since that would hide ours."""
    folder = WORK / f"torch-{release}"
    if not folder.exists():
        download = fresh_folder("download")
        run(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", download, f"torch=={release}")
        wanted = re.compile(r"torch/(include/(?!fmt/)|lib/lib(torch_cpu|c10)\.so$)")
        with zipfile.ZipFile(next(download.glob("*.whl"))) as wheel:
            wheel.extractall(download, [name for name in wheel.namelist() if wanted.match(name)])
        (download / "torch").rename(folder)
        shutil.rmtree(download)
    return folder


def build_and_install(torch: Path, prefix: Path) -> None:
    """One build folder serves each LibTorch in turn, so only the files that use it are compiled again."""
    settings = {f"VELOURS_{part}": "ON" for part in OPTIONAL_PARTS} | {
        "CMAKE_COMPILE_WARNING_AS_ERROR": "ON",
        "CMAKE_INSTALL_LIBDIR": "lib",
        "LibTorch_INCLUDE_DIR": torch / "include",
        "LibTorch_CPU_LIBRARY": torch / "lib/libtorch_cpu.so",
        "LibTorch_C10_LIBRARY": torch / "lib/libc10.so",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run("cmake", "-S", ROOT, "-B", WORK, "-G", "Ninja", "--log-level=WARNING", *definitions)
    run("cmake", "--build", WORK, "--parallel", str(len(os.sched_getaffinity(0))))
    subprocess.run(["cmake", "--install", WORK, "--strip", "--prefix", prefix], stdout=subprocess.DEVNULL, check=True)


def adopt_build(bundle: Bundle, command: Path, libraries: Path) -> None:
    bundle.adopt(libraries / "libvelours.so.1")
    bundle.adopt(libraries / "libvelours_video.so")
    bundle.adopt(command, neighbours=[libraries / "libvelours.so.1"])


def complete(bundle: Bundle, share: Path, licences: Path) -> None:
    for name in LOADED_ON_DEMAND:
        bundle.add_library(name)
    bundle.finish()
    shutil.copytree(DEVELOPMENT / "share/zoneinfo", share / "velours/zoneinfo")
    write_licences([*bundle.sources, *(DEVELOPMENT / file for file in ALSO_INCLUDED)], licences)
    linker = package_of((DEVELOPMENT / "bin/x86_64-conda-linux-gnu-ld").resolve())  # only for its copy of that text
    shutil.copy(linker.folder / "info/licenses/COPYING3", licences / "GPL-3.0.txt")


def make_archive() -> None:
    prefix = fresh_folder("archive") / f"velours-{VERSION}-linux-x86_64"
    build_and_install(DEVELOPMENT, prefix)
    bundle = Bundle(prefix / "lib/velours", [LIBTORCH, FFMPEG, DEVELOPMENT])
    adopt_build(bundle, prefix / "bin/velours", prefix / "lib")
    complete(bundle, prefix / "share", prefix / "share/doc/velours/licenses")
    run("tar", "--create", "--gzip", "--owner=0", "--group=0", f"--file={DIST / prefix.name}.tar.gz",
        f"--directory={prefix.parent}", prefix.name)  # fmt: skip


def unpacked_python_package(releases: list[str]) -> Path:
    """The wheel as it is without any native file, but for this platform and these releases of torch."""
    folder = fresh_folder("wheel")
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--no-build-isolation"]
    run(*pip, "--config-settings=wheel.cmake=false", "--config-settings=wheel.platlib=true", "-w", folder, ROOT)
    run(sys.executable, "-m", "wheel", "tags", "--remove", f"--platform-tag={PLATFORM}", next(folder.glob("*.whl")))
    run(sys.executable, "-m", "wheel", "unpack", "--dest", folder, next(folder.glob("*.whl")))
    package = folder / f"velours-{VERSION}"

    major, minor = series_of(releases[-1]).split(".")
    requirement = f"Requires-Dist: torch>={series_of(releases[0])},<{major}.{int(minor) + 1}"
    metadata = package / f"velours-{VERSION}.dist-info/METADATA"
    metadata.write_text(re.sub(r"(?m)^Requires-Dist: torch\b.*$", requirement, metadata.read_text()))
    return package


def make_wheel(releases: list[str]) -> None:
    package = unpacked_python_package(releases)
    native = package / "velours/native"
    bundle = Bundle(native / "lib", [FFMPEG, DEVELOPMENT], provided=[*GCC_RUNTIME, *FROM_TORCH])
    for release in releases:
        build_and_install(fetch_torch(release), prefix := fresh_folder("installed"))
        (folder := native / f"torch-{series_of(release)}").mkdir()
        for file in ("bin/velours", "lib/libvelours.so.1", "lib/libvelours_video.so"):
            shutil.copy(prefix / file, folder)
        adopt_build(bundle, folder / "velours", folder)
        shutil.copytree(prefix / "share/velours", native / "share/velours", dirs_exist_ok=True)
    complete(bundle, native / "share", package / f"velours-{VERSION}.dist-info/licenses/bundled")
    run(sys.executable, "-m", "wheel", "pack", "--dest-dir", DIST, package)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev package", description="Makes the archive and the wheel in dist/.")
    parser.add_argument("--only", choices=["archive", "wheel"], help="make just this one")
    parser.add_argument("--torch", choices=TORCH_RELEASES, help="make the wheel for this release's series alone")
    given = parser.parse_args()
    DIST.mkdir(exist_ok=True)
    if given.only != "wheel":
        make_archive()
    if given.only != "archive":
        make_wheel([given.torch] if given.torch else TORCH_RELEASES)


if __name__ == "__main__":
    main()
