"""Velours inside other programs: each test is a process of its own."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image

from velours import Pipeline, Session
from velours._library import NATIVE, libtorch_folder


def python(code, *arguments, **options):
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False, **options
    )


def test_c_python_and_the_command_give_identical_results(velours, pipeline, data, tmp_path):
    belt = data / "belt-hdpe"
    photos = sorted(belt.glob("test/*.jpg"))
    file = pipeline(
        detect={"type": "mask_detect", "model": belt / "maskrcnn.pt", "classes": ["hdpe", "contamination"]},
        unique={"type": "priority_nms", "in": {"instances": "detect"}},
        shares={"type": "composition", "in": {"instances": "unique"}},
        found={"type": "save_coco", "in": {"instances": "unique"}},
    )
    velours("run", file, belt / "test", "--out", tmp_path / "out")
    annotations = json.loads((tmp_path / "out/found.json").read_text())["annotations"]
    shares = (tmp_path / "out/shares.json").read_text()
    assert len(annotations) == 29

    frames = [np.asarray(Image.open(photo)) for photo in photos]
    session = Session(Pipeline(file))
    from_python = [
        one for number, frame in enumerate(frames, 1) for one in session.process(frame).instances().to_coco(number)
    ]
    assert [{"id": number, **one} for number, one in enumerate(from_python, 1)] == annotations
    assert session.finish().composition().json == json.loads(shares)

    def line(one):
        x, y, width, height = one["bbox"]
        numbers = " ".join(f"{number:.9g}" for number in (one["score"], x, y, x + width, y + height))
        name = ["hdpe", "contamination"][one["category_id"] - 1]
        return f"{one['image_id']} {name} {numbers} {one['segmentation']['counts']}\n"

    from_c = subprocess.run(
        ["frames", file, "1920", "1080"], input=b"".join(frames), stdout=subprocess.PIPE, check=True
    )
    assert from_c.stdout.decode() == "".join(map(line, annotations)) + shares


RUN_A_MODEL = """
import velours
found = velours.Session(velours.Pipeline(sys.argv[1])).process(sys.argv[2]).instances()
print(len(found), found.areas.sum())
"""
USE_TORCHVISION = """
import torch, torchvision
assert torchvision.ops.nms(torch.tensor([[0.0, 0, 2, 2]] * 2), torch.tensor([0.1, 0.9]), 0.5).tolist() == [1]
"""


def test_torch_may_be_imported_before_after_or_not_at_all(example, scenes):
    orders = [
        [RUN_A_MODEL, "assert 'torch' not in sys.modules"],
        [USE_TORCHVISION, RUN_A_MODEL, USE_TORCHVISION],
        [RUN_A_MODEL, USE_TORCHVISION, RUN_A_MODEL],
    ]
    runs = [
        python("\n".join(["import sys", *order]), example / "pipeline.yaml", scenes / "synthetic-001.jpg")
        for order in orders
    ]
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 3
    (line,) = {line for run in runs for line in run.stdout.splitlines()}
    assert int(line.split()[0]) > 3


def test_the_hosts_torch_settings_are_left_alone(example, scenes):
    getters = [
        "get_num_threads()",
        "is_grad_enabled()",
        "_C._get_graph_executor_optimize()",
        "get_rng_state().tolist()",
    ]
    state = f"[{', '.join(f'torch.{getter}' for getter in getters)}]"
    code = f"import sys, torch\ntorch.set_num_threads(1)\nbefore = {state}\n{RUN_A_MODEL}\nassert before == {state}"
    assert python(code, example / "pipeline.yaml", scenes / "synthetic-001.jpg").stderr == ""


def test_another_libtorch_is_a_clear_error(velours, example, tmp_path):
    """The other LibTorch is a stand-in that only tells its version."""
    stand_in = tmp_path / "torch/lib/libtorch_cpu.so"
    stand_in.parent.mkdir(parents=True)
    (tmp_path / "torch/__init__.py").touch()
    source = "unsigned long aoti_torch_abi_version(void) { return 2UL << 56 | 99UL << 48; }"
    subprocess.run(
        [os.environ["CC"], "-shared", "-fPIC", "-xc", "-", "-o", stand_in], input=source, text=True, check=True
    )

    result = python("import velours", cwd=tmp_path)
    assert result.returncode == 1
    assert re.search(
        r"ImportError: Velours was built with LibTorch [\d.]+, but this Python has 2\.99\.0", result.stderr
    )
    command = velours("check", example / "pipeline.yaml", status=2, env=os.environ | {"LD_PRELOAD": str(stand_in)})
    assert "but 2.99.0 is loaded" in command.stderr


def test_ctrl_c_cancels_a_job_that_has_no_python_in_it(velours, example, scenes, tmp_path):
    code = """
import signal, sys, velours
signal.signal(signal.SIGINT, signal.default_int_handler)
velours.Job(velours.Pipeline(sys.argv[1]), *sys.argv[2:]).run()
"""
    with subprocess.Popen(
        [sys.executable, "-c", code, example / "pipeline.yaml", scenes, tmp_path], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and not (tmp_path / "sorted").exists():
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("KeyboardInterrupt\n")
    assert re.match(r"stopped: [1-5] of 6 photos done", velours("status", tmp_path).stdout)


def test_the_python_example(example, scenes):
    command = [
        sys.executable,
        example.parent / "python/custom_step.py",
        example / "models/detector.pt",
        scenes / "synthetic-002.jpg",
    ]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    bright, found = map(int, re.search(r"(\d+) of (\d+) objects", output).groups())
    assert 0 < bright < found


@pytest.mark.skipif(not shutil.which("php") and "CI" not in os.environ, reason="PHP is not installed")
def test_the_php_page_lists_objects_and_says_a_failure_in_one_sentence(example, scenes, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {
        "VELOURS_HEADER": str(example.parents[1] / "capi/velours.h"),
        "VELOURS_LIBRARY": str(NATIVE / "libvelours.so.1"),
        "VELOURS_PIPELINE": str(example / "pipeline.yaml"),
        "LD_PRELOAD": str(libtorch_folder() / "libstdc++.so.6"),  # PHP would bring the system's older one
    }
    photo = scenes / "synthetic-001.jpg"
    (tmp_path / "cut.jpg").write_bytes(photo.read_bytes()[:50_000])

    def upload(file):
        command = [
            "curl",
            "--silent",
            "--fail",
            "--noproxy",
            "*",
            "--retry",
            "5",
            "--retry-connrefused",
            "--form",
            f"photo=@{file}",
            address,
        ]
        return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout

    command = [
        "php",
        "-d",
        "ffi.enable=true",
        "-d",
        "upload_max_filesize=8M",
        "-S",
        address,
        example.parent / "php/index.php",
    ]
    with subprocess.Popen(command, env=environment) as server:
        try:
            pages = [upload(file) for file in (photo, tmp_path / "cut.jpg", photo)]
        finally:
            server.terminate()
    expected = [
        f"{one.class_name} {one.score:.2f}"
        for one in Session(Pipeline(example / "pipeline.yaml")).process(photo)["unique"]
    ]
    assert [re.findall("<li>(.*)</li>", page) for page in pages] == [expected, [], expected]
    assert re.findall('<p role="alert">(.*)</p>', "".join(pages)) == [
        "The photo could not be checked: the JPEG is cut short."
    ]
