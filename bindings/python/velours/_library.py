"""Loads libvelours, and the LibTorch that it was built with."""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path

from . import _abi

# The library and the command, for each series of PyTorch that this package is built for, such as 2.13.
_BUILDS = {
    folder.name.removeprefix("torch-"): folder for folder in sorted(Path(__file__).parent.glob("native/torch-*"))
}
_LIBTORCH = "libtorch_cpu.so"


def libtorch_folder() -> Path | None:
    """Where the installed torch keeps LibTorch. torch is not imported, which would take seconds."""
    spec = find_spec("torch")
    file = Path(spec.origin).parent / "lib" / _LIBTORCH if spec and spec.origin else None
    return file.resolve().parent if file and file.exists() else None


def _load_libtorch() -> ctypes.CDLL | None:
    """A process can hold one LibTorch only, so it must be the one that `import torch` has loaded, or would load."""
    try:
        return ctypes.CDLL(_LIBTORCH, os.RTLD_NOLOAD)
    except OSError:
        folder = libtorch_folder()
    if folder is None:
        return None
    if (dependencies := folder / "libtorch_global_deps.so").exists():
        ctypes.CDLL(str(dependencies), os.RTLD_GLOBAL)  # as torch does
    return ctypes.CDLL(str(folder / _LIBTORCH))


def _version_of(libtorch: ctypes.CDLL) -> str:
    if not hasattr(libtorch, "aoti_torch_abi_version"):
        return "an older one"
    libtorch.aoti_torch_abi_version.restype = ctypes.c_uint64
    return ".".join(map(str, libtorch.aoti_torch_abi_version().to_bytes(8, "big")[:3]))


def _build_for(libtorch: ctypes.CDLL | None) -> Path:
    if libtorch is None:  # a build from source may know where its LibTorch is
        return _BUILDS[max(_BUILDS)]
    found = _version_of(libtorch)
    if (series := found.rpartition(".")[0]) not in _BUILDS:
        raise ImportError(
            f"Velours was built with LibTorch {', '.join(_BUILDS)}, but this Python has {found}; "
            f"install 'torch=={max(_BUILDS)}.*', or build Velours again with this torch"
        )
    return _BUILDS[series]


def _load() -> tuple[Path, ctypes.CDLL]:
    try:
        folder = _build_for(_load_libtorch())
        library = ctypes.CDLL(str(folder / "libvelours.so.1"))  # a CDLL releases the GIL during each call
    except OSError as error:
        raise ImportError(f"Velours, built with LibTorch {', '.join(_BUILDS)}, cannot be loaded: {error}") from None

    with_status = {name: (_abi.i32, arguments) for name, arguments in _abi.FUNCTIONS.items()}
    for name, (result, arguments) in (with_status | _abi.PLAIN_FUNCTIONS).items():
        function = getattr(library, f"velours_{name}")
        function.restype, function.argtypes = result, arguments
    return folder, library


NATIVE, lib = _load()
