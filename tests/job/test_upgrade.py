"""records/mailed-1.sql and watched-1.sql are dumps of what the release with format 1 left of `old_plant`'s lot.

The first is a batch whose report was mailed. The second is a watch that closed and mailed 1 June with three photos, and
was stopped while 2 June was open with two.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.watch import Plant

NAMES = [f"202606{day}_06{minute}0.bmp" for day in ("01", "02") for minute in range(3)]
LATE = "20260601_0630.bmp"


@pytest.fixture
def old_plant(lot, pipeline, server):
    for name in NAMES:
        lot.add(name, 0, 3)
    lot.add(LATE, 2, 1)
    settings = {"shares": {"limits": {"metal": {"max": 0}}}, "periods": {"name_pattern": "%Y%m%d_%H%M"}}
    line = Plant(["run", pipeline(**lot.steps(**settings, mail=server.step)), lot.photos, "--out", lot.out], lot.folder)
    with server.running():
        yield line
    if line.process:
        line.process.kill()
        line.process.wait()


def restore(line, dump):
    line.out.mkdir()
    with closing(sqlite3.connect(line.out / "job.sqlite")) as record:
        record.execute("PRAGMA journal_mode = WAL")
        record.executescript((Path(__file__).parent / "records" / dump).read_text().replace("FOLDER", str(line.folder)))


def test_a_report_that_was_mailed_is_not_mailed_again(old_plant, velours, server):
    restore(old_plant, "mailed-1.sql")
    old_plant.upload(*NAMES[:3], LATE)
    for _ in range(2):
        assert "(4 in earlier runs)" in velours(*old_plant.command).stdout
    assert server.inbox == []
    velours(*old_plant.command, "--set=report.title=Another")
    assert [message["Subject"] for _, message in server.inbox] == ["FAIL: Another [model never checked]"]


def test_a_watch_goes_on_with_its_open_day_and_corrects_its_closed_one(old_plant, server):
    line = old_plant
    restore(line, "watched-1.sql")
    (line.out / "closed/2026-06-01").mkdir(parents=True)
    (line.out / "closed/2026-06-01/shares.json").write_text(json.dumps({"verdict": "inconclusive"}))
    line.upload(NAMES[0], *NAMES[4:])
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 1)
    line.wait_for_refreshes(3)
    assert (line.metric("photos_done_total"), line.figures("closed/2026-06-02")["done"]) == (1, 3)
    line.upload(LATE)
    line.until(lambda: line.metric("corrections_total") == 1)
    line.stop()
    assert [message["Subject"] for _, message in server.inbox] == [
        "INCONCLUSIVE: Composition report, 2026-06-02 [model never checked]",
        "FAIL (correction): Composition report, 2026-06-01 [model never checked]",
    ]
    assert line.figures("closed/2026-06-01")["done"] == 4
