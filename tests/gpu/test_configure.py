"""The build that ./gpu-check makes, on a host that has little."""

import os
import re
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("has_toolkit", [False, True])
def test_an_old_nvcc_is_passed_over_and_the_engine_needs_only_the_packed_headers(tmp_path, has_toolkit):
    old = tmp_path / "old/nvcc"
    old.parent.mkdir()
    old.write_text("#!/bin/sh\necho \"Value 'c++20' is not defined for option 'std'\" >&2\nexit 1\n")
    old.chmod(0o755)
    environment = os.environ.copy()
    toolkit = Path(environment.pop("CUDACXX")).parent
    options = ["-DVELOURS_ENGINE_ONLY=ON", "-DVELOURS_TESTS=ON", f"-DCMAKE_PROGRAM_PATH={old.parent}"]
    if not has_toolkit:
        others = [toolkit, *(folder for folder in os.get_exec_path() if Path(folder, "nvcc").exists())]
        options.append("-DCMAKE_IGNORE_PATH=" + ";".join(map(str, [*others, "/usr/local/cuda/bin", "/opt/cuda/bin"])))
    command = ["cmake", "-S", Path(__file__).parents[2], "-B", tmp_path / "build", *options]
    assert str(old) in subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stderr

    cache = (tmp_path / "build/CMakeCache.txt").read_text()
    assert ("VELOURS_CUDA:BOOL=ON" in cache) == has_toolkit
    assert set(re.findall(r"^([a-z]+)_\w+_FOLDER:", cache, re.MULTILINE)) == {"doctest", "fmt", "nlohmann"}
    if not has_toolkit:
        subprocess.run(["cmake", "--build", tmp_path / "build", "--target", "velours_cuda"], check=True)
