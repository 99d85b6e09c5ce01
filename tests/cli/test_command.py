import json
import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]


def test_a_run_prints_the_table_and_status_repeats_it(velours, lot, tmp_path):
    command = lot({"a.jpg": {"metal": 1, "paper": 9}, "b.png": {"paper": 10}}, limits={"metal": {"max": 0}})
    result = velours(*command)
    assert result.stderr == ""
    for output in (result.stdout, velours("status", tmp_path / "out").stdout):
        assert "2 of 2 photos done" in output
        assert re.search(r"metal +1 +5\.00% +0\.00% to [\d.]+% +at most 0%: fail", output)
        assert str(tmp_path / "out/report.html") in output

    again = velours(*command[:2], "--set", "shares.limits.metal.max=100%", *command[2:]).stdout
    assert "(2 in earlier runs)" in again
    assert "Verdict: pass" in again
    assert "--restart" in velours(*command, "--set", "unique.iou=0.1", status=1).stderr
    assert "earlier" not in velours(*command, "--set", "unique.iou=0.1", "--restart").stdout


def test_an_empty_photo_is_a_result_and_an_unreadable_one_is_listed(velours, example, scenes, tmp_path):
    photos = tmp_path / "photos"
    photos.mkdir()
    whole = (scenes / "synthetic-001.jpg").read_bytes()
    (photos / "a-cut.jpg").write_bytes(whole[: len(whole) // 2])
    Image.new("RGB", (640, 360), (225, 222, 215)).save(photos / "b-empty.jpg")
    (photos / "c-good.jpg").write_bytes(whole)
    command = [
        "run",
        example / "pipeline.yaml",
        "--set",
        "shares.limits={metal: {max: 100%}}",
        "--out",
        tmp_path / "out",
    ]

    velours(*command, photos / "b-empty.jpg")
    assert json.loads((tmp_path / "out/instances.json").read_text())["annotations"] == []

    assert velours(*command, photos, status=3).stderr == "a-cut.jpg: the JPEG is cut short\n"
    failed = [{"file": "a-cut.jpg", "reason": "the JPEG is cut short"}]
    assert json.loads((tmp_path / "out/job.json").read_text())["photos"] == {"total": 3, "done": 2, "failed": failed}
    assert json.loads((tmp_path / "out/shares.json").read_text())["verdict"] == "inconclusive"
    assert "the JPEG is cut short" in (tmp_path / "out/report.html").read_text()


def test_check_gives_every_mistake_with_its_line(velours, example, tmp_path):
    (tmp_path / "p.yaml").write_text(f"""\
steps:
  detect:
    type: mask_detect
    model: {example}/models/detector.pt
    min_scor: 0.3
  crops:
    type: crop_condition
  material:
    type: classify
    in: {{crops: detect}}
    model: {example}/models/material.pt
    classes: [a, b]
  unique:
    type: priority_nms
    in: {{instances: detect}}
    iou: 150
    priority:
      - metal
      - plastik
  shares:
    type: composition
    in: {{instances: detect}}
  loop:
    type: priority_nms
    in: {{instances: loop}}
""")
    expected = {
        5: 'did you mean "min_score"?',
        7: 'did you mean "crop"?',
        10: "takes crops, but detect gives instances",
        12: "the model has 5 outputs",
        16: "from 0 to 1",
        19: 'did you mean "plastic"?',
        22: "priority_nms",
        25: "loop needs loop",
    }
    lines = velours("check", "p.yaml", status=2, cwd=tmp_path).stderr.splitlines()
    for line, (number, hint) in zip(lines, expected.items(), strict=True):
        assert line.startswith(f"p.yaml:{number}: ")
        assert hint in line
    velours("run", "p.yaml", ".", "--out", "out", status=2, cwd=tmp_path)
    assert not (tmp_path / "out").exists()


def test_exit_statuses(velours, lot, tmp_path):
    run, file, photos, *out = lot({"a.jpg": {"metal": 1}})
    for wrong_usage in (
        [],
        ["walk"],
        [run, file, photos],
        [run, file, photos, *out, "--device", "gpu"],
        ["steps", "x"],
    ):
        assert velours(*wrong_usage, status=2).stderr
    (tmp_path / "nothing").mkdir()
    assert "no photos" in velours(run, file, tmp_path / "nothing", *out, status=1).stderr
    assert "absent" in velours(run, file, tmp_path / "absent", *out, status=1).stderr
    assert "cannot create" in velours(run, file, photos, "--out", file, status=1).stderr
    assert "no job here" in velours("status", tmp_path, status=1).stderr
    assert ": ok (" in velours("check", file).stdout


def test_a_terminal_gets_a_progress_bar(lot):
    ours, theirs = pty.openpty()
    subprocess.run(["velours", *lot({"a.jpg": {"metal": 1}, "b.jpg": {}})], stderr=theirs, check=True)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    os.close(theirs)
    assert re.search(r"█+░+ 1/2 photos", shown)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_where_it_was(velours, lot, tmp_path, stop):
    command = lot({f"{i:03}.jpg": {"metal": 1 + i % 7, "paper": 5} for i in range(400)})
    with subprocess.Popen(["velours", *command], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not any(tmp_path.glob("out/sorted/metal/003-*")):
            time.sleep(0.001)
        process.send_signal(stop)
    assert process.returncode == (1 if stop == signal.SIGINT else -stop)
    assert velours("status", tmp_path / "out").stdout.startswith("stopped")
    assert "in earlier runs" in velours(*command).stdout

    velours(*command[:-1], tmp_path / "undisturbed")
    resumed, undisturbed = (
        {file.relative_to(out): file.read_bytes() for file in out.rglob("*.*") if "job" not in file.name}
        for out in (tmp_path / "out", tmp_path / "undisturbed")
    )
    assert resumed == undisturbed


def test_the_step_reference_is_the_schemas(velours):
    assert (ROOT / "docs/steps.md").read_text() == velours("steps", "--markdown").stdout
    assert "priority_nms" in velours("steps").stdout
    assert "priority_score: a number from 0 to 1; default 0.5" in velours("steps", "priority_nms").stdout
