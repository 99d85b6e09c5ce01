import json
import subprocess

import pytest


@pytest.fixture(scope="session")
def mask_probe():
    """A function from a list of photos to what Velours makes of their masks; see mask_probe.cpp."""

    def run(photos):
        result = subprocess.run(["mask_probe"], input=json.dumps(photos), capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run
