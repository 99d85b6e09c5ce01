import runpy
import sys
import warnings

import pytest
from support.shapes import crops, shapes

__all__ = ["crops", "shapes"]


@pytest.fixture
def tool(monkeypatch, capsys):
    """Runs `python -m velours.NAME` in this process, which has PyTorch loaded. Gives stdout, or stderr on failure."""

    def run(name, *words, status=0):
        monkeypatch.setattr(sys, "argv", [name, *map(str, words)])
        capsys.readouterr()
        found = 0
        with warnings.catch_warnings():
            try:
                runpy.run_module(f"velours.{name}", run_name="__main__")
            except SystemExit as stop:
                found = stop.code
        out, error = capsys.readouterr()
        assert found == status, error
        return error if status else out

    return run
