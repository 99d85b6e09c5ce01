import os
import subprocess
import sys
from pathlib import Path


def run_oracle(*words):
    """Runs Python with the packages of tests/oracles.txt, and gives what it prints."""
    path = os.pathsep.join([str(Path(sys.prefix) / "oracles"), str(Path(__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": path, "ORT_DISABLE_TELEMETRY": "1"}
    return subprocess.check_output([sys.executable, *map(str, words)], env=environment, text=True)
