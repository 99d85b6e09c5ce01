"""What `./dev package` made, in a Debian from debootstrap with no compiler. See docs/development.md."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from support.ffmpeg import ffmpeg
from support.smtp import PASSWORD

ROOT = Path(__file__).parents[2]
TRUST_STORE = "etc/ssl/certs/ca-certificates.crt"
HAS_DATA = "VELOURS_DATA" in os.environ
COMMAND = "/opt/velours/bin/velours"

pytestmark = pytest.mark.skipif("VELOURS_DIST" not in os.environ, reason="VELOURS_DIST is not set")


def package(pattern):
    (file,) = Path(os.environ["VELOURS_DIST"]).glob(pattern)
    return file


class Debian:
    def __init__(self, root):
        self.root, self.plant = root, root / "plant"

    def run(self, *command, status=0):
        """In /plant, with nothing of this machine's environment."""
        isolated = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", f"--root={self.root}", "--wd=/plant"]
        variables = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "VELOURS_SMTP_PASSWORD": PASSWORD}
        result = subprocess.run([*isolated, *command], env=variables, capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout + result.stderr

    def install(self, *packages):
        self.run("apt-get", "install", "--yes", "--no-install-recommends", *packages)
        assert not list(self.root.glob("usr/bin/*cc"))

    def trust(self, certificates):
        (self.root / TRUST_STORE).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(certificates, self.root / TRUST_STORE)


@pytest.fixture(scope="module")
def plant(velours, example, tmp_path_factory):
    """A belt as photos and as a video, and in `expected/` what the built command makes of each. It is the HDPE belt, or
    without the public data, the synthetic one."""
    folder = tmp_path_factory.mktemp("plant")
    belt = Path(os.environ.get("VELOURS_DATA", ""), "belt-hdpe")
    shutil.copytree(belt / "test" if HAS_DATA else example / "photos", folder / "photos")
    shutil.copy(belt / "maskrcnn.pt" if HAS_DATA else example / "models/detector.pt", folder / "model.pt")
    ffmpeg("-r", 1, "-pattern_type", "glob", "-i", folder / "photos/*.jpg", "-pix_fmt", "yuv420p", folder / "belt.mp4")
    write_pipeline(folder)
    write_onnx_pipeline(folder)
    for source in ("photos", "belt.mp4"):
        velours("run", "belt.yaml", source, "--out", f"expected/{source}", cwd=folder)
    return folder


def write_onnx_pipeline(folder):
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 8), torch.nn.Flatten()).eval()
    torch.onnx.export(network, (torch.zeros(1, 3, 8, 8),), folder / "tiny.onnx", dynamo=False)
    steps = {
        "whole": {"type": "whole_photo"},
        "crops": {"type": "crop", "in": {"instances": "whole"}},
        "labels": {"type": "classify", "in": {"crops": "crops"}, "model": "tiny.onnx"},
    }
    card = {"classes": ["a", "b"], "size": 8, "mean": [0] * 3, "std": [1] * 3}
    (folder / "tiny.velours.json").write_text(json.dumps(card))
    (folder / "onnx.yaml").write_text(json.dumps({"steps": steps}))


def write_pipeline(folder, server=None):
    classes, reject = ({"classes": ["hdpe", "contamination"]}, "contamination") if HAS_DATA else ({}, "metal")
    steps = {
        "detect": {"type": "mask_detect", "model": "model.pt"} | classes,
        "unique": {"type": "priority_nms", "in": {"instances": "detect"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}, "limits": {reject: {"max": "3%"}}},
        "report": {"type": "report", "in": {"composition": "shares", "instances": "unique"}},
    }
    if server:
        steps["mail"] = {name: value for name, value in server.step.items() if name != "ca_file"}
    (folder / "belt.yaml").write_text(json.dumps({"steps": steps}))


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    root = tmp_path_factory.mktemp("debian")
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], stdout=subprocess.DEVNULL, check=True)
    shutil.rmtree(root / "usr/share/zoneinfo")  # as in many containers
    return root


@pytest.fixture
def debian(bare, plant, server, tmp_path):
    subprocess.run(["cp", "--archive", bare, root := tmp_path / "root"], check=True)
    write_pipeline(shutil.copytree(plant, root / "plant"), server)
    yield Debian(root)
    shutil.rmtree(root)


@pytest.fixture
def with_archive(debian):
    shutil.copy(package("*.tar.gz"), debian.plant / "velours.tar.gz")
    (command,) = re.findall(r"(?m)^tar .*", (ROOT / "docs/installing.md").read_text())
    debian.run("sh", "-c", command.replace("dist/velours-*", "velours"))
    return debian


def assert_as_expected(debian, out, source):
    found, expected = (
        json.loads((debian.plant / job / "shares.json").read_text()) for job in (out, f"expected/{source}")
    )
    assert (found["verdict"], found["photos"]["done"]) == (expected["verdict"], expected["photos"]["done"])
    assert len(expected["classes"]) >= 2
    for name, share in expected["classes"].items():
        assert found["classes"][name]["sightings"] == share["sightings"] > 0
        assert found["classes"][name]["area_share"] == pytest.approx(share["area_share"], abs=1e-4)


def assert_main_job_video_and_mail(debian, command, server, certificate):
    debian.trust(certificate)
    with server.running():
        for source in ("photos", "belt.mp4"):
            debian.run(command, "run", "belt.yaml", source, "--out", f"out/{source}")
            assert_as_expected(debian, f"out/{source}", source)
    assert len(server.inbox) == 2
    debian.run(command, "run", "onnx.yaml", "photos", "--out", "out/onnx")
    assert "6 of 6 photos done" in debian.run(command, "demo")
    doctor = debian.run(command, "doctor")
    assert len(re.findall(r"(?m)^(mail|webhooks|MQTT|URLs|video|serve) +ready|^ONNX +1\.\d+", doctor)) == 7, doctor
    assert "no NVIDIA driver" in doctor, "it has the kernels"


def test_the_archive_runs_the_main_job_a_video_and_a_mail(with_archive, server, certificate):
    assert_main_job_video_and_mail(with_archive, COMMAND, server, certificate)


def test_the_archive_takes_nothing_but_glibc_from_the_system(with_archive):
    of_glibc = {Path(file).name for file in with_archive.run("dpkg", "--listfiles", "libc6").split()}
    files = [f"/{file.relative_to(with_archive.root)}" for file in with_archive.root.glob("opt/velours/lib/**/*.so*")]
    listing = with_archive.run("ldd", "-r", COMMAND, *files)
    assert "undefined symbol" not in listing
    assert "not found" not in listing
    outside = {Path(file).name for file in re.findall(r"=> (\S+)", listing) if not file.startswith("/opt/velours/")}
    assert {"libc.so.6"} <= outside <= of_glibc


def test_hosts_build_against_the_archive_with_the_systems_compilers(with_archive, tmp_path):
    """They are built outside, and run inside."""
    prefix, system = with_archive.root / "opt/velours", {"PATH": "/usr/bin"}
    script = f"""
        cmake -S {ROOT}/examples -B build -DCMAKE_PREFIX_PATH={prefix} && cmake --build build &&
        cc {ROOT}/examples/c/frames.c $(pkg-config --cflags --libs {prefix}/lib/pkgconfig/velours.pc) -o frames &&
        cp build/custom_step frames {with_archive.plant}"""
    subprocess.run(["sh", "-c", script], cwd=tmp_path, env=system, check=True)
    start = "export LD_LIBRARY_PATH=/opt/velours/lib; cd /opt/velours/share/velours/demo"
    said = with_archive.run("sh", "-c", f"{start}; /plant/custom_step models/detector.pt photos/synthetic-001.jpg")
    assert "objects are whole" in said
    said = with_archive.run("sh", "-c", f"{start}; head --bytes 300 /dev/zero | /plant/frames pipeline.yaml 10 10")
    assert '"done": 1' in said


def test_the_archive_sends_no_mail_to_a_server_that_the_system_does_not_trust(with_archive, server):
    with_archive.trust(Path("/", TRUST_STORE))
    with server.running():
        assert "certificate" in with_archive.run(COMMAND, "run", "belt.yaml", "photos", "--out", "out", status=1)
    assert not server.logins


PHP = r"""
$header = file_get_contents('/opt/velours/include/velours.h');
$header = preg_replace('/^#ifdef __cplusplus.*?^#endif|^#.*?$/ms', '', $header);
$c = FFI::cdef($header, '/opt/velours/lib/libvelours.so.1');
[$spec, $pipeline, $sources] = [$c->new('velours_spec*'), $c->new('velours_pipeline*'), $c->new('const char*[1]')];
FFI::memcpy($source = $c->new('char[99]'), $argv[1], strlen($argv[1]));
$sources[0] = FFI::addr($source[0]);
if ($c->velours_spec_from_file('belt.yaml', FFI::addr($spec))
    || $c->velours_pipeline_new($spec, null, FFI::addr($pipeline))
    || $c->velours_job_run($pipeline, $sources, 1, "out/$argv[1]", null, null)) {
    throw new Exception($c->velours_last_error());
}
"""


def test_php_with_its_older_libstdcxx_openssl_and_libcurl_loads_the_archives_library(with_archive, server, certificate):
    with_archive.install("php-cli", "php-curl", "php-gd", "php-sqlite3")
    assert {"libssl.so.3", "libstdc++.so.6"} <= set(with_archive.run("ldd", "/usr/bin/php").split())
    with_archive.trust(certificate)
    with server.running():
        for source in ("photos", "belt.mp4"):
            with_archive.run("php", "-d", "ffi.enable=true", "-r", PHP, source)
            assert_as_expected(with_archive, f"out/{source}", source)
    assert len(server.inbox) == 2


PYTHON = """
import sys
for name in sys.argv[2:]:
    __import__(name)
import velours
velours.Job(velours.Pipeline("belt.yaml"), "photos", sys.argv[1]).run()
import ssl, torch
ssl.create_default_context()
assert torch.ones(9, 9).mm(torch.ones(9, 9)).sum() == 729
"""


@pytest.mark.parametrize("release", os.environ.get("VELOURS_TEST_TORCH", "torch==2.11.0 torch").split())
def test_the_wheel_runs_them_too(debian, release, server, certificate):
    debian.install("python3-venv")
    debian.trust(Path("/", TRUST_STORE))  # for pip's index
    wheel = Path(shutil.copy(package("*.whl"), debian.plant))
    debian.run("python3", "-m", "venv", "/venv")
    pip = ["/venv/bin/pip", "install", "--no-compile", "--no-cache-dir", f"--cert=/{TRUST_STORE}"]
    debian.run(*pip, release)  # first, so that the newest is PyPI's and not the wheel's
    assert "Uninstalling torch" not in debian.run(*pip, wheel.name)
    assert_main_job_video_and_mail(debian, "/venv/bin/velours", server, certificate)
    with server.running():
        for out, first in (("alone", []), ("second", ["torch", "ssl"])):
            debian.run("/venv/bin/python", "-c", PYTHON, out, *first)
            assert_as_expected(debian, out, "photos")


def test_auditwheel_agrees_with_the_wheels_tag(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path, "auditwheel==6.8.2"], check=True
    )
    wheel = package("*.whl")
    tag = wheel.stem.rpartition("-")[2]
    from_torch = [f"--exclude={name}" for name in ("libtorch_cpu.so", "libc10.so", "libgomp.so.1")]
    # As in the manylinux images from 2.34 on, glibc's start-up code is for x86-64-v2.
    options = [f"--plat={tag}", "--disable-isa-ext-check", *from_torch, "-w", tmp_path / "out"]
    repair = [sys.executable, "-m", "auditwheel", "repair", *options, wheel]
    subprocess.run(repair, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
    (repaired,) = (tmp_path / "out").iterdir()
    assert not any(name.startswith("velours.libs/") for name in zipfile.ZipFile(repaired).namelist()), "it lacked some"
