"""The `velours` command of the wheel."""

import os
import sys

from ._library import NATIVE, libtorch_folder


def main() -> None:
    """Becomes the native command, with this environment's LibTorch."""
    folders = [libtorch_folder(), os.environ.get("LD_LIBRARY_PATH")]
    environment = os.environ | {"LD_LIBRARY_PATH": ":".join(str(folder) for folder in folders if folder)}
    os.execve(NATIVE / "velours", ["velours", *sys.argv[1:]], environment)


if __name__ == "__main__":
    main()
