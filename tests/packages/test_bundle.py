"""The bundling of `./dev package`, on a few libraries of the development environment."""

import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ENVIRONMENT = Path(sys.prefix).resolve()


@pytest.fixture
def bundle(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "release")
    return importlib.import_module("bundle")


@pytest.fixture
def conda_packages(bundle):
    return importlib.import_module("conda_packages")


def test_a_bundle_loads_with_the_systems_cxx_runtime_and_keeps_no_path_of_the_build(bundle, tmp_path):
    made = bundle.Bundle(tmp_path / "lib", [ENVIRONMENT], provided=bundle.GCC_RUNTIME)
    libraries = [tmp_path / "lib" / made.add_library(name) for name in ("libcurl.so.4", "libonnxruntime.so.1")]
    made.finish()

    listing = subprocess.run(["/usr/bin/ldd", "-r", *libraries], env={}, capture_output=True, text=True, check=True)
    assert not re.search(f"not found|undefined|{re.escape(str(ENVIRONMENT))}", listing.stdout + listing.stderr)
    assert "velours-libssl.so.3" in listing.stdout
    assert [file.name for file in (tmp_path / "lib").iterdir() if bytes(ENVIRONMENT) in file.read_bytes()] == []
    assert b"\0/etc/ssl/certs/ca-certificates.crt\0" in libraries[0].read_bytes()
    assert all(name.startswith("bundled_") for name in bundle.elf.exports(libraries[0]))


def test_a_library_that_needs_more_than_the_baseline_and_its_additions_is_refused(bundle, tmp_path, capfd):
    source = "#include <chrono>\nauto& zones() { return std::chrono::get_tzdb(); }"
    command = [os.environ["CXX"], "-std=c++20", "-shared", "-fPIC", "-xc++", "-", "-o", tmp_path / "new.so"]
    subprocess.run(command, input=source, text=True, check=True)
    made = bundle.Bundle(tmp_path / "lib", [ENVIRONMENT], provided=bundle.GCC_RUNTIME)
    made.adopt(tmp_path / "new.so")
    with pytest.raises(subprocess.CalledProcessError):
        made.finish()
    assert "get_tzdb" in capfd.readouterr().err


def test_licences_are_copied_and_a_gpl_library_is_refused(conda_packages, tmp_path):
    curl, x264 = (next(ENVIRONMENT.glob(f"lib/{name}.so.*")).resolve() for name in ("libcurl", "libx264"))
    conda_packages.write_licences([curl], tmp_path / "good")
    assert "Daniel Stenberg" in (tmp_path / "good/libcurl/COPYING").read_text()
    with pytest.raises(SystemExit, match=r"licences: x264 \(GPL"):
        conda_packages.write_licences([curl, x264], tmp_path / "bad")


@pytest.mark.parametrize(
    ("licence", "is_allowed"),
    [
        ("LGPL-2.1-or-later", True),
        ("GPL-3.0-only WITH GCC-exception-3.1", True),
        ("AGPL-3.0-only", False),
        ("LGPL-2.1-only AND GPL-2.0-only", False),
        ("GNU General Public License v2", False),
        ("", False),
    ],
)
def test_which_licences_may_be_bundled(conda_packages, licence, is_allowed):
    assert conda_packages.is_allowed(licence) == is_allowed
