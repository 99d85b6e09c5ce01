"""Loads libvelours, and the LibTorch that it was built with."""

import ctypes
import os
from importlib.util import find_spec
from pathlib import Path

from . import _abi

NATIVE = Path(__file__).parent / "native"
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


def _load() -> ctypes.CDLL:
    built_with = (NATIVE / "libtorch-version").read_text()
    try:
        libtorch = _load_libtorch()
        if libtorch and (found := _version_of(libtorch)) != built_with:
            raise ImportError(
                f"Velours was built with LibTorch {built_with}, but this Python has {found}; "
                f"install torch=={built_with}, or build Velours again with this torch"
            )
        library = ctypes.CDLL(str(NATIVE / "libvelours.so.1"))  # a CDLL releases the GIL during each call
    except OSError as error:
        raise ImportError(f"Velours, built with LibTorch {built_with}, cannot be loaded: {error}") from None

    with_status = {name: (_abi.i32, arguments) for name, arguments in _abi.FUNCTIONS.items()}
    for name, (result, arguments) in (with_status | _abi.PLAIN_FUNCTIONS).items():
        function = getattr(library, f"velours_{name}")
        function.restype, function.argtypes = result, arguments
    return library


lib = _load()
