import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from velours._library import NATIVE


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["VELOURS_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if "VELOURS_DATA" not in os.environ:
        pytest.skip("VELOURS_DATA is not set")
    return Path(os.environ["VELOURS_DATA"]).resolve()


@pytest.fixture(scope="session")
def velours():
    """Runs the command, and fails the test on any other exit status than `status`."""

    def run(*words, status=0, **options):
        result = subprocess.run(["velours", *map(str, words)], capture_output=True, text=True, check=False, **options)
        assert result.returncode == status, result.stderr
        return result

    return run


@pytest.fixture(scope="session")
def gpu_library():
    """The library with an emulated GPU in place of CUDA. With VELOURS_TEST_GPU set, the one for the machine's GPU."""
    if "VELOURS_TEST_GPU" in os.environ:
        return NATIVE / "libvelours.so.1"
    return Path(__file__).parents[1] / "build/emulated/libvelours.so.1"


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request, gpu_library, monkeypatch):
    """Runs a test twice. The second time, the programs that it starts find a GPU."""
    if request.param == "cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    else:
        monkeypatch.setenv("LD_PRELOAD", str(gpu_library))
    return request.param


@pytest.fixture
def pipeline(tmp_path):
    """Writes steps as a pipeline file. JSON is YAML."""

    def write(**steps):
        file = tmp_path / "pipeline.yaml"
        file.write_text(json.dumps({"steps": steps}, indent=1, default=str, ensure_ascii=False))
        return file

    return write


@pytest.fixture(scope="session")
def example():
    """The folder of the demo."""
    return Path(__file__).parents[1] / "examples" / "paper_belt"


@pytest.fixture(scope="session")
def scenes(example, tmp_path_factory):
    """The demo's synthetic photos, which its models never saw, and their truth.json."""
    folder = tmp_path_factory.mktemp("scenes")
    subprocess.run([sys.executable, example / "draw_scenes.py", folder], check=True)
    return folder
