"""Jobs on disks that cannot be written, or that are another machine's."""

import json
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

# Root would write whatever the rights say.
WITHOUT_RIGHTS = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
ON_A_SHARE = {"LD_PRELOAD": str(Path(__file__).parents[2] / "build/lib/libnetwork_disk.so")}


def files_in(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.fixture
def job(lot, pipeline):
    for minute in range(30):
        lot.add(f"{minute}.png", minute=minute)
    return ["run", pipeline(**lot.steps()), lot.photos, "--out", lot.folder / "100% of #1?"]


@pytest.mark.parametrize("has_log", [False, True])
def test_a_finished_job_is_read_without_the_right_to_write(velours, job, tmp_path, has_log):
    velours(*job)
    folder = job[-1]
    if has_log:  # as a kill leaves it
        with closing(sqlite3.connect(folder / "job.sqlite", isolation_level=None)) as record:
            record.execute("UPDATE latest_run SET device = 'the log'")
            folder = shutil.copytree(folder, tmp_path / "killed", ignore=shutil.ignore_patterns("*-shm"))
    before = files_in(folder)
    for path in [*folder.iterdir(), folder]:
        path.chmod(0o555)

    def run(*words, status=0):
        result = subprocess.run([*WITHOUT_RIGHTS, "velours", *words], capture_output=True, text=True, check=False)
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    assert run("status", folder).startswith(f"finished: 30 of 30 photos done, on {'the log' if has_log else 'cpu'}")
    assert "name another with --out" in run("evaluate", folder, tmp_path / "labels.json", status=1)
    run("evaluate", folder, tmp_path / "labels.json", "--out", tmp_path / "judged")
    assert json.loads((tmp_path / "judged/evaluation.json").read_text())["recall"] == 1
    assert "Verdict: pass" in run("merge", job[1], folder, "--out", tmp_path / "merged")
    assert files_in(folder) == before


def test_a_share_gets_no_write_ahead_log_and_a_running_jobs_log_is_left_alone(velours, job):
    def journal():
        with closing(sqlite3.connect(job[-1] / "job.sqlite")) as record:
            return record.execute("PRAGMA journal_mode").fetchone()[0]

    remote = os.environ | ON_A_SHARE
    velours(*job)
    assert journal() == "wal"
    before = files_in(job[-1])
    assert "Verdict: pass" in velours("status", job[-1], env=remote).stdout
    assert files_in(job[-1]) == before
    assert "(30 in earlier runs)" in velours(*job, env=remote).stdout
    assert journal() == "delete"

    for writer, answer in ((remote, "running: "), (None, "read it there")):
        with subprocess.Popen(["velours", *job, "--watch"], env=writer, stderr=subprocess.PIPE) as watch:
            watch.stderr.readline()
            status = subprocess.run(
                ["velours", "status", job[-1]], env=remote, capture_output=True, text=True, check=False
            )
            watch.terminate()
        assert answer in status.stdout + status.stderr
