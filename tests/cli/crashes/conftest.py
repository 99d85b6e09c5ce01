import os
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Run:
    status: int  # minus the signal, if one ended it
    output: str
    changes: list[str]  # such as "rename ./job.json"
    peak_bytes: int


@pytest.fixture(scope="session")
def faults_library(tmp_path_factory):
    library = tmp_path_factory.mktemp("faults") / "faults.so"
    source = Path(__file__).with_name("faults.cpp")
    subprocess.run([os.environ["CXX"], "-std=c++20", "-shared", "-fPIC", source, "-ldl", "-o", library], check=True)
    return library


@pytest.fixture
def faulty(faults_library, tmp_path):
    """Turns a command into a function that runs it, with a fault at the given change to its --out folder."""
    with ExitStack() as servers:

        def load(*words):
            variables = {"LD_PRELOAD": str(faults_library), "FAULTS_FOLDER": str(words[words.index("--out") + 1])}
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            server = subprocess.Popen(["velours", *words], cwd=tmp_path, env=os.environ | variables, **pipes)
            servers.enter_context(server)

            def run(fault=0, moment=0):
                print(int(fault), moment, file=server.stdin, flush=True)
                status, peak_bytes = map(int, server.stdout.readline().split())
                output, changes = ((tmp_path / name).read_text() for name in ("output", "changes"))
                return Run(os.waitstatus_to_exitcode(status), output, changes.splitlines(), peak_bytes)

            return run

        yield load
