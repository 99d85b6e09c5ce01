"""Each package runs the main job outside the checkout, on synthetic scenes."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build"

# Nothing may lead back to the build.
OUTSIDE = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {
    "PATH": ":".join(folder for folder in os.environ["PATH"].split(":") if not Path(folder).is_relative_to(BUILD))
}


def run(*command, cwd, **variables):
    result = subprocess.run(command, cwd=cwd, env=OUTSIDE | variables, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result.stdout


@pytest.fixture(scope="module")
def plant(velours, example, tmp_path_factory):
    """A folder with the example and two photos, and in `expected/` what the built command makes of them."""
    later_photos = shutil.ignore_patterns("*[3-9].jpg")
    folder = shutil.copytree(example, tmp_path_factory.mktemp("plant") / "belt", ignore=later_photos)
    velours("run", "pipeline.yaml", "photos", "--out", "expected", cwd=folder)
    return folder


def assert_main_job(plant, out):
    for name in ("shares.json", "instances.json", "report.html"):
        assert (out / name).read_bytes() == (plant / "expected" / name).read_bytes()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("velours-*.tar.gz")
    with tarfile.open(archive) as contents:
        contents.extractall(folder / "opt", filter="data")
    (prefix,) = (folder / "opt").iterdir()
    return prefix


def test_the_archive_runs_the_main_job(installed, plant, tmp_path):
    assert f"libvelours.so.1 => {installed}" in run("ldd", installed / "bin/velours", cwd=plant)
    run(installed / "bin/velours", "run", "pipeline.yaml", "photos", "--out", tmp_path, cwd=plant)
    assert_main_job(plant, tmp_path)


def assert_demo(command, folder):
    assert "6 of 6 photos done" in run(command, "demo", cwd=folder)
    assert (folder / "velours-demo/job/report.html").exists()


def test_the_installed_command_has_its_demo(installed, tmp_path):
    assert_demo(installed / "bin/velours", tmp_path)


def test_a_separate_cmake_project_builds_against_the_installed_library(plant, tmp_path):
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "prefix", cwd=tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "project", ignore=shutil.ignore_patterns("paper_belt"))
    run("cmake", "-S", "project", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix", cwd=tmp_path)
    run("cmake", "--build", "build", cwd=tmp_path)
    assert "objects are whole" in run(
        tmp_path / "build/custom_step", "models/detector.pt", "photos/synthetic-001.jpg", cwd=plant
    )


def test_pkg_config_builds_a_c_program(installed, plant, tmp_path):
    (pc_file,) = installed.rglob("velours.pc")
    flags = run("pkg-config", "--cflags", "--libs", pc_file, cwd=tmp_path).split()
    run(os.environ["CC"], "-std=c99", ROOT / "examples/c/frames.c", *flags, "-o", "frames", cwd=tmp_path)
    script = f"head --bytes 300 /dev/zero | {tmp_path}/frames pipeline.yaml 10 10"
    assert '"done": 1' in run("sh", "-c", script, cwd=plant, LD_LIBRARY_PATH=str(pc_file.parents[1]))


@pytest.fixture(scope="module")
def git_url(tmp_path_factory):
    """A repository of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={folder}", "-c", "user.name=tests", "-c", "user.email=tests@example.invalid"]
    run(*git, "init", "--bare", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "--message=Snapshot", cwd=ROOT)
    return f"git+file://{folder}"


@pytest.mark.parametrize("way", ["wheel", "git URL"])
def test_pip_installs_the_module_and_the_command(way, git_url, plant, tmp_path):
    # This environment's torch stands in for PyPI's, which is a download of gigabytes.
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv", cwd=tmp_path)
    python = tmp_path / "venv/bin/python"
    # With ccache, and the same relative paths as in the checkout, most files need not be compiled again.
    options = [
        "--no-index",
        "--no-build-isolation",
        "-Cbuild-dir=build",
        "-Ccmake.define.CMAKE_COMPILE_WARNING_AS_ERROR=ON",
    ]
    (temporary := tmp_path / "pip").mkdir()
    variables = {"TMPDIR": str(temporary), "CCACHE_BASEDIR": str(temporary)}
    if way == "wheel":
        run(python, "-m", "pip", "wheel", "--no-deps", *options, git_url, cwd=tmp_path, **variables)
        (wheel,) = tmp_path.glob("velours-*.whl")
        assert "velours/py.typed" in zipfile.ZipFile(wheel).namelist()
        run(python, "-m", "pip", "install", "--no-index", wheel, cwd=tmp_path)
    else:
        run(python, "-m", "pip", "install", *options, git_url, cwd=tmp_path, **variables)

    run(tmp_path / "venv/bin/velours", "run", "pipeline.yaml", "photos", "--out", tmp_path / "command", cwd=plant)
    assert_main_job(plant, tmp_path / "command")
    assert_demo(tmp_path / "venv/bin/velours", tmp_path)
    code = """
import importlib.metadata, sys, velours
assert velours.__file__.startswith(sys.prefix) and velours.__version__ == importlib.metadata.version("velours")
velours.Job(velours.Pipeline("pipeline.yaml"), "photos", sys.argv[1]).run()
"""
    run(python, "-c", code, tmp_path / "module", cwd=plant)
    assert_main_job(plant, tmp_path / "module")
