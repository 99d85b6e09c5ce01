"""The commands of docs/tutorial.md, as they stand, on a synthetic belt. Only the training is made smaller."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
from support.moving_belt import COLOURS, HEIGHT, WIDTH, SyntheticBelt, save
from support.shapes import SMALL
from support.smtp import certificate, server

__all__ = ["certificate", "server"]

BRIEFLY = " ".join([*SMALL, "--epochs=1", "--hold-back=0.3"])


def export_like_roboflow(shots, folder):
    """Neighbouring frames go to different parts. Two photos have boxes and the rest outlines, as SAM takes seconds."""
    for number, shot in enumerate(shots):
        part = folder / ("train" if number % 4 else "valid")
        shot.name = f"{number}_png.rf.{hash(shot.time) % 16**8:08x}.png"
        save([shot], part / "images")
        rows = []
        for _, kind, mask in shot.objects:
            x0, y0, x1, y1 = mask.bounds
            box = [((x0 + x1) / 2, (y0 + y1) / 2), (x1 - x0, y1 - y0)]
            points = np.divide(box if number < 2 else max(mask.to_polygons(), key=len), (WIDTH, HEIGHT))
            rows.append(" ".join(map(str, [list(COLOURS).index(kind), *points.ravel().clip(0, 1)])))
        (part / "labels").mkdir(exist_ok=True)
        (part / "labels" / shot.name).with_suffix(".txt").write_text("\n".join(rows))
    parts = "train: ../train/images\nval: ../valid/images\ntest: ../test/images\n"
    (folder / "data.yaml").write_text(f"{parts}names: {list(COLOURS)}")
    (folder / "README.roboflow.txt").write_text("An export of a synthetic belt.")


def test_the_tutorial_goes_from_boxes_to_one_mail_and_a_second_model(server, tmp_path):
    def shell(command):
        result = subprocess.run(["bash", "-ec", command], cwd=tmp_path, capture_output=True, text=True, check=False)
        assert result.returncode == 0, result.stderr
        return result.stdout

    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    pipeline, login = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    train, check, draft, send, pick, improve = re.findall(r"```sh\n(.*?)\n```", page, re.DOTALL)
    shots = SyntheticBelt(frames=22, objects_per_frame=4, sizes=(15, 30)).shoot([140] * 45)
    export_like_roboflow(shots[:40], tmp_path / "labelled")
    save(shots[43:], tmp_path / "lot-42")

    said = shell(f"{train} {BRIEFLY}")
    assert "40 photos: " in said and "Held back: 12." in said and "Held back, through Velours" in said
    assert (tmp_path / "belt/outlines.jpg").exists()
    (tmp_path / "belt/quality.yaml").write_text(pipeline)
    shell(check)
    assert "Verdict: inconclusive" in shell(draft), "so weak a model passes nothing"
    assert (tmp_path / "job-42/report.html").exists() and (tmp_path / "job-42/mail.eml").exists()

    login = login.replace("smtp.example.org", server.step["server"]) + f"    ca_file: {server.step['ca_file']}\n"
    (tmp_path / "belt/quality.yaml").write_text(re.sub(r" *dry_run.*\n", login, pipeline))
    with server.running():
        for _ in range(2):
            assert "(3 in earlier runs)" in shell(send.replace("…", repr(os.environ["VELOURS_SMTP_PASSWORD"])))
    [(_, message)] = server.inbox
    assert message["Subject"].endswith(": Line 2 [accuracy measured earlier]")

    shell(pick)
    shutil.copy(tmp_path / "picked/labels.json", tmp_path / "checked.json")
    said = shell(f"{improve} {BRIEFLY}")
    assert "43 photos: " in said and "Held back: 12." in said and "The earlier model, on the same photos" in said
