"""records/format-N.sql is a dump of what `run` left under that format. It must open in every later release."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import velours

RECORDS = sorted((Path(__file__).parent / "records").glob("format-*.sql"))
STEPS = {
    "found": {"type": "find"},
    "unique": {"type": "priority_nms", "in": {"instances": "found"}},
    "crops": {"type": "crop", "in": {"instances": "unique"}, "background": "blank"},
    "labels": {"type": "name", "in": {"crops": "crops"}},
    "shares": {"type": "composition", "in": {"instances": "unique"}, "limits": {"metal": {"max": 0}}},
    "seen": {"type": "seen", "in": {"crops": "crops", "labels": "labels"}},
}


def run(folder, may_detect):
    seen = []

    @velours.step(classes=["metal", "paper"], version=1)
    def find(photo: velours.Photo) -> velours.Instances:
        assert may_detect
        bitmap = np.tri(4, dtype=bool)
        name = "metal" if photo.name == "a.bmp" else "paper"
        found = velours.Instance(1, name, 0.75, (0, 0, 4, 4), velours.Mask.from_array(bitmap))
        return velours.Instances(photo.size, [found])

    @velours.step(classes=["can", "sheet"], version=1)
    def name(crops: velours.Crops) -> velours.Labels:
        return velours.Labels(["can", "sheet"], [1], [[0.25, 0.75]], [[2.5]])

    @velours.step
    class Seen:
        def add(self, crops: velours.Crops, labels: velours.Labels) -> None:
            seen.append((crops[0].foreground.area, labels.probabilities.tolist(), labels.descriptors.tolist()))

        def finish(self) -> None:
            pass

    (folder / "photos").mkdir(exist_ok=True)
    for file, colour in {"a.bmp": "red", "b.bmp": "blue"}.items():
        Image.new("RGB", (4, 4), colour).save(folder / "photos" / file)
    return velours.Job(velours.Pipeline(STEPS, steps=[find, name, Seen]), folder / "photos", folder / "out").run(), seen


@pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.stem)
def test_a_stored_job_opens_whole_and_no_photo_is_done_again(record, tmp_path):
    (tmp_path / "out").mkdir()
    with closing(sqlite3.connect(tmp_path / "out/job.sqlite")) as database:
        database.executescript(record.read_text().replace("FOLDER", str(tmp_path)))
    stored = velours.job_status(tmp_path / "out")
    assert (stored.state, stored.lot.done) == ("finished", 2)
    assert stored.summaries["shares"].verdict == "fail"
    assert stored.summaries["shares"].classes["metal"].area == 10
    low, high = stored.summaries["shares"].classes["metal"].area_interval
    assert 0 <= low < 0.5 < high <= 1

    again, seen = run(tmp_path, may_detect=False)
    assert again.lot == stored.lot
    for key in ("verdict", "area", "photos", "measures"):
        assert again.summaries["shares"].json[key] == stored.summaries["shares"].json[key]
    assert seen == [(10, [[0.25, 0.75]], [[2.5]])] * 2


def test_a_videos_start_of_format_1_still_dates_its_frames(tmp_path):
    (tmp_path / "old").mkdir()
    with closing(sqlite3.connect(tmp_path / "old/job.sqlite")) as database:
        database.executescript(RECORDS[0].read_text().replace("FOLDER", str(tmp_path)))
        database.executescript("""
            DELETE FROM recipe;
            UPDATE photos SET path = '/v1.mp4#t=' || id || '.250', name = 'v1.mp4#t=' || id || '.250';
            INSERT INTO notes VALUES ('start of /v1.mp4', '1780000000000')""")
    times = []

    @velours.step
    class Clock:
        def add(self, photo: velours.Photo) -> None:
            times.append(photo.time.timestamp())

        def finish(self) -> None:
            pass

    velours.merge(velours.Pipeline({"clock": {"type": "clock"}}, steps=[Clock]), [tmp_path / "old"], tmp_path / "new")
    assert times == [1_780_000_001.25, 1_780_000_002.25]


def test_the_present_format_has_its_record(tmp_path):
    run(tmp_path, may_detect=True)
    with closing(sqlite3.connect(tmp_path / "out/job.sqlite")) as database:
        [(application,)], [(version,)] = (
            database.execute(f"PRAGMA {key}") for key in ("application_id", "user_version")
        )
        lines = [f"PRAGMA application_id = {application};", f"PRAGMA user_version = {version};", *database.iterdump()]
        tables = [sql for (sql,) in database.execute("SELECT sql FROM sqlite_schema WHERE name NOT LIKE 'sqlite%'")]
    dump = tmp_path / f"format-{version}.sql"
    dump.write_text("\n".join(lines).replace(str(tmp_path), "FOLDER") + "\n")
    assert RECORDS and RECORDS[-1].name == dump.name, f"copy {dump} into records/"
    assert all(table in RECORDS[-1].read_text() for table in tables), "a changed table needs a new format"
