"""Steps 3 to 6 of docs/tutorial.md, with the demo's model and synthetic scenes."""

import re
import shutil
from pathlib import Path

from support.smtp import certificate, server

__all__ = ["certificate", "server"]


def test_the_tutorial_ends_with_one_mail(velours, example, scenes, server, tmp_path):
    page = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
    pipeline, login = re.findall(r"```yaml\n(.*?)```", page, re.DOTALL)
    check, draft, send = (line.split() for line in re.findall(r"^velours (\w+ belt/quality.*)", page, re.MULTILINE))
    (tmp_path / "belt").mkdir()
    shutil.copy(example / "models/detector.pt", tmp_path / "belt/model.pt")
    shutil.copytree(scenes, tmp_path / "lot-42", ignore=shutil.ignore_patterns("*[3-9].jpg"))
    (tmp_path / "belt/pipeline.yaml").write_text("steps: {detect: {type: mask_detect, model: model.pt}}")
    velours("run", "belt/pipeline.yaml", "lot-42", "--out", "trial", cwd=tmp_path)
    velours("evaluate", "trial", scenes / "truth.json", cwd=tmp_path)
    (tmp_path / "belt/quality.yaml").write_text(pipeline)
    velours(*check, cwd=tmp_path)
    assert "Verdict: " in velours(*draft, cwd=tmp_path).stdout
    assert (tmp_path / "job-42/report.html").exists() and (tmp_path / "job-42/mail.eml").exists()

    login = login.replace("smtp.example.org", server.step["server"]) + f"    ca_file: {server.step['ca_file']}\n"
    (tmp_path / "belt/quality.yaml").write_text(re.sub(r" *dry_run.*\n", login, pipeline))
    with server.running():
        for _ in range(2):
            assert "(2 in earlier runs)" in velours(*send, cwd=tmp_path).stdout
    [(_, message)] = server.inbox
    assert message["Subject"].endswith(": Line 2 [accuracy measured earlier]")
