"""Choosing a device, and the GPU path through the command and Python."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest
import torch

import velours as package
from velours._library import NATIVE

without_a_gpu = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@without_a_gpu
def test_without_a_gpu_auto_is_the_cpu_and_cuda_is_one_sentence(velours, example, scenes, tmp_path):
    run = ("run", example / "pipeline.yaml", scenes / "synthetic-001.jpg", "--out", tmp_path / "out")
    assert re.fullmatch(r"cannot use cuda:1: this [^\n]{10,80}\n", velours(*run, "--device", "cuda:1", status=1).stderr)
    assert not (tmp_path / "out").exists()
    done = velours(*run)
    assert done.stderr == ""
    assert "\nDevice:  cpu\n" in done.stdout
    assert json.loads((tmp_path / "out/job.json").read_text())["device"] == "cpu"


@without_a_gpu
def test_a_machine_with_a_driver_is_told_why_it_works_on_the_cpu(velours, example, scenes, tmp_path):
    subprocess.run([os.environ["CC"], "-shared", "-xc", os.devnull, "-o", tmp_path / "libcuda.so.1"], check=True)
    with_driver = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    run = ("run", example / "pipeline.yaml", scenes / "synthetic-001.jpg", "--out", tmp_path / "out")
    reason = "this LibTorch was built without CUDA"
    assert velours(*run, env=with_driver).stderr.startswith(f"cannot use the GPU: {reason}")
    assert reason in velours("doctor", env=with_driver, status=1).stdout
    assert velours(*run, "--device", "cpu", env=with_driver).stderr == ""
    assert velours(*run, env=with_driver | {"CUDA_VISIBLE_DEVICES": "-1"}).stderr == ""


def test_doctor_shows_versions_and_parts(velours):
    lines = velours("doctor", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).stdout.splitlines()
    found = dict(re.split(r"\s{2,}", line) for line in lines)
    assert found["LibTorch"] == torch.__version__.partition("+")[0]
    assert (found["mail"], found["URLs"], found["video"]) == ("ready",) * 3
    assert re.fullmatch(r"1\.\d+\.\d+, (for the CPU alone|with CUDA)", found["ONNX"])
    assert found["GPU"] == "CUDA_VISIBLE_DEVICES hides every GPU"


@without_a_gpu
@pytest.mark.parametrize("kernel", ["PastedRows", "ChooseGrids"])
def test_a_wrong_kernel_gives_the_cpus_results_until_doctor_finds_it_mended(
    velours, example, scenes, gpu_library, tmp_path, kernel
):
    sound = os.environ | {"LD_PRELOAD": str(gpu_library), "VELOURS_CACHE": str(tmp_path / "cache")}
    wrong = sound | {"VELOURS_TEST_SABOTAGE": kernel}
    pipeline, photo = example / "pipeline.yaml", scenes / "synthetic-001.jpg"

    def run(*words, **options):
        result = velours("run", pipeline, photo, "--out", tmp_path / "out", "--restart", *words, **options)
        return result, result.returncode == 0 and json.loads((tmp_path / "out/shares.json").read_text())["classes"]

    _, expected = run("--device", "cpu")
    assert "other results than the CPU" in run("--device", "cuda", env=wrong, status=1)[0].stderr
    examined = velours("doctor", pipeline, photo, env=wrong, status=1)
    assert "other results than the CPU" in examined.stdout + examined.stderr
    for environment in (wrong | {"VELOURS_CACHE": str(tmp_path / "new")}, sound):
        result, classes = run(env=environment)
        assert classes == expected
        assert "Device:  cpu" in result.stdout
        assert "other results than the CPU" in result.stderr
    assert "the models agree with the CPU" in velours("doctor", pipeline, photo, env=sound).stdout
    assert "Device:  cuda:0" in run(env=sound)[0].stdout


class OnTheGpu:
    def __init__(self, **interface):
        self.__cuda_array_interface__ = {"shape": (4, 6, 3), "typestr": "|u1", "data": (4096, False), **interface}


@pytest.mark.parametrize(
    ("interface", "message"),
    [
        ({"typestr": "<f4"}, "must be uint8"),
        ({"shape": (3, 4, 6)}, "must be uint8 of shape"),
        ({"strides": (6, 1, 24)}, "make it contiguous"),
        ({"strides": (17, 3, 1)}, "one row takes 18"),
        ({}, "no NVIDIA driver|no GPU|not in a GPU's memory"),
    ],
)
def test_a_frame_that_no_gpu_could_read_is_refused(interface, message):
    with pytest.raises(package.Error, match=message):
        package.Photo(OnTheGpu(**interface))


def test_the_library_holds_every_kernel_for_every_gpu_and_needs_no_driver(example):
    library = NATIVE / "libvelours.so.1"
    assert "libcuda" not in subprocess.run(["readelf", "-d", library], capture_output=True, text=True).stdout

    def listing(option):
        return subprocess.run(["cuobjdump", option, library], capture_output=True, text=True, check=True).stdout

    header = (example.parents[1] / "src/device/gpu/kernels/kernel.hpp").read_text()
    kernels = re.search(r"std::variant<(.*)>\s*body;", header, re.DOTALL)[1].count(",") + 1
    compiled = re.findall(r"for_each_thread\S*?\.sm_(\d+)\.elf", listing("--list-text"))
    assert sorted(compiled) == sorted(["75", "80", "86", "90", "100", "120"] * kernels)
    assert "sm_90.ptx" in listing("--list-ptx")


def test_the_demo_gives_the_cpus_composition(velours, example, scenes, gpu_library, tmp_path):
    shutil.copytree(scenes, tmp_path / "photos")
    (tmp_path / "photos/synthetic-002-cut.jpg").write_bytes((scenes / "synthetic-002.jpg").read_bytes()[:9999])
    shares = {}
    for device in ("cpu", "cuda"):
        words = ("run", example / "pipeline.yaml", tmp_path / "photos", "--out", tmp_path / device, "--device", device)
        velours(*words, status=3, env=os.environ | {"LD_PRELOAD": str(gpu_library)})
        job = json.loads((tmp_path / device / "job.json").read_text())
        assert (job["device"].removesuffix(":0"), job["photos"]["done"]) == (device, 6)
        classes = json.loads((tmp_path / device / "shares.json").read_text())["classes"]
        shares[device] = {name: share["area_share"] for name, share in classes.items()}
        assert len(list((tmp_path / device / "sorted").rglob("*.jpg"))) > 20
    assert shares["cuda"] == pytest.approx(shares["cpu"], abs=1e-5)


HOST = """
import os, sys, numpy, velours

class OnTheGpu:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__array_interface__
        if "VELOURS_TEST_GPU" in os.environ:
            import torch
            self.array = torch.tensor(array, device="cuda")
            self.__cuda_array_interface__ = self.array.__cuda_array_interface__

pipeline = velours.Pipeline(sys.argv[1])
cpu, gpu = velours.Session(pipeline, device="cpu"), velours.Session(pipeline)
assert (cpu.device, gpu.device) == ("cpu", "cuda:0")
pixels = [velours.Photo(file).pixels[:, :3000] for file in sys.argv[2:]]
bgr = numpy.ascontiguousarray(pixels[1][..., ::-1])
photos = [velours.Photo(OnTheGpu(pixels[0])), velours.Photo(OnTheGpu(bgr), format="bgr"), velours.Photo(pixels[2])]
for number, photo in enumerate(photos):
    found, expected = gpu.process(photo, upcoming=photos[number + 1 :])["unique"], cpu.process(pixels[number])["unique"]
    assert len(found) == len(expected) > 2
    assert velours.iou_matrix([one.mask for one in found], [one.mask for one in expected]).max(axis=0).min() > 0.995
    assert (photo.pixels == pixels[number]).all()

import torch
exact = [session.process(pixels[0])["detect"].scores for session in (cpu, gpu)]
torch.backends.cuda.matmul.allow_tf32 = True
with torch.autocast("cpu"), torch.autocast("cuda", enabled=torch.cuda.is_available()):
    assert numpy.array_equal(cpu.process(pixels[0])["detect"].scores, exact[0])
    with torch.profiler.profile(record_shapes=True) as profile:
        assert numpy.array_equal(gpu.process(pixels[0])["detect"].scores, exact[1])
convolutions = [event.concrete_inputs for event in profile.events() if event.name == "aten::_convolution"]
assert convolutions and not any(allow_tf32 for *_, allow_tf32 in convolutions)
products = [event.input_shapes for event in profile.events() if event.name == "aten::linear"]
assert products and not any(bias for *_, bias in products)
"""


def test_a_python_host_gives_frames_on_the_gpu_and_ahead_and_keeps_float32(example, scenes, gpu_library, tmp_path):
    copy = shutil.copytree(NATIVE.parents[1], tmp_path / "velours", symlinks=True)
    library = copy / "native" / NATIVE.name / "libvelours.so.1"
    library.unlink()
    library.symlink_to(gpu_library)
    command = [sys.executable, "-c", HOST, example / "pipeline.yaml", *sorted(scenes.glob("*.jpg"))[:3]]
    subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, check=True)
