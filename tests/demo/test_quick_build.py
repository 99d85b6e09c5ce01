"""`./dev demo` compiles each part as one translation unit, where the private names of two files could meet."""

import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_demos_own_build_gives_the_same_files(velours, tmp_path):
    build = tmp_path / "build"
    for words in (["-C", ROOT / "cmake/Demo.cmake", "-S", ROOT, "-B", build, "-G", "Ninja"], ["--build", build, "-j2"]):
        subprocess.run(["cmake", *words], env=os.environ | {"CCACHE_BASEDIR": str(tmp_path)}, check=True)
    said = subprocess.run([build / "bin/velours", "demo", tmp_path / "quick"], capture_output=True, check=True)
    assert said.stderr[:1000] == b""
    velours("demo", tmp_path / "usual")
    for name in ("shares.json", "instances.json", "report.html"):
        assert (tmp_path / "quick/job" / name).read_bytes() == (tmp_path / "usual/job" / name).read_bytes()


def test_the_demos_environment_pins_what_the_development_one_does():
    def pins(file):
        lines = (line.partition("#")[0].strip() for line in (ROOT / file).read_text().splitlines())
        return {tuple(line.split("=")[:2]) for line in lines if "=" in line}

    assert pins("examples/paper_belt/environment.yml") < pins("environment.yml")
    assert {pin for pin in pins("release/libtorch.yml") if "libtorch" in pin[0]} < pins("environment.yml")
