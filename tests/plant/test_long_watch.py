"""A watch works on its open lot alone, and keeps the others as history. The limit is 5% of metal."""

import json
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from support.lot import MORNING

import velours as library

A_DAY = 24 * 60


def days(lot, metals, photos=30):
    return [
        [lot.add(f"{day}_{minute}.png", metal, minute=day * A_DAY + minute).name for minute in range(photos)]
        for day, metal in enumerate(metals)
    ]


def in_record(line, sql):
    with closing(sqlite3.connect(line.out / "job.sqlite")) as record, record:
        return record.execute(sql).fetchall()


def damage_results(line, names):
    """Whatever reads one of these photos again ends the watch."""
    in_record(
        line, f"UPDATE results SET value = x'ff' WHERE photo IN (SELECT id FROM photos WHERE name IN {tuple(names)})"
    )


def remove(line, names):
    for name in names:
        (line.photos / name).unlink()


def test_a_lot_that_grows_from_refresh_to_refresh_writes_what_a_batch_would(
    example, scenes, velours, figures, make_plant, tmp_path
):
    shutil.copytree(scenes, tmp_path / "photos", ignore=shutil.ignore_patterns("*.json"))
    names = sorted(file.name for file in (tmp_path / "photos").iterdir())
    command = ["run", example / "pipeline.yaml", tmp_path / "photos", "--out"]
    line = make_plant([*command, tmp_path / "out"], tmp_path)
    line.start(grace=6000)
    for done in range(5, len(names) + 5, 5):
        line.upload(*names[done - 5 : done])
        line.until(lambda done=done: line.figures().get("done") == min(done, len(names)))
    line.stop()
    velours(*command, tmp_path / "batch")
    assert figures(line.out) == figures(tmp_path / "batch")


def test_neither_a_refresh_nor_a_start_reads_what_is_settled(lot, watched):
    first, second, third = days(lot, [0, 8, 0])
    line = watched({"alarms": {"type": "alarms", "in": {"composition": "shares"}, "window": "5s"}})
    line.upload(*first, *second)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    remove(line, first[:15])
    line.stop()
    damage_results(line, first)
    line.upload(*third[:20])
    line.start(grace=600)
    line.until(lambda: line.figures().get("done") == 20)
    damage_results(line, [*second, *third[:19]])
    line.upload(*third[20:])
    line.until(lambda: line.figures().get("done") == 30)
    line.stop()
    assert [(one["name"], one["verdict"]) for one in line.history()] == [("2026-06-01", "pass"), ("2026-06-02", "fail")]


def test_a_photo_out_of_order_and_one_that_has_left_are_in_the_open_lot(lot, watched, velours, tmp_path):
    [names] = days(lot, [1])
    line = watched()
    line.upload(*names[:10], *names[20:])
    line.start(grace=600)
    line.until(lambda: line.figures().get("done") == 20)
    remove(line, names[:5])
    line.upload(*names[10:20])
    line.until(lambda: line.figures().get("done") == 30)
    velours(*line.command[:2], line.camera, "--out", tmp_path / "batch")
    assert lot.read("shares") == json.loads((tmp_path / "batch/shares.json").read_text())


def test_a_late_photo_that_a_kill_cut_off_still_brings_its_correction(lot, watched):
    first, second = days(lot, [0, 0])
    late = [lot.add(f"late{minute}.png", 20, minute=minute + 0.5).name for minute in range(20)]
    line = watched()
    line.upload(*first, *second)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    remove(line, first)
    line.stop()
    assert line.status("2026-06-01")["is_final"]
    line.upload(*late)
    line.start(grace=600)
    line.until(lambda: line.metric("photos_done_total") == 20)
    line.stop(signal.SIGKILL)
    assert [line.status("2026-06-01")[key] for key in ("verdict", "is_final")] == ["pass", False]
    remove(line, late)
    line.start()
    line.until(lambda: line.metric("corrections_total") == 1)
    assert [line.status("2026-06-01")[key] for key in ("verdict", "is_final")] == ["fail", True]
    assert line.figures("closed/2026-06-01")["done"] == 50


def test_pruning_keeps_closed_figures_corrections_and_present_photos(lot, watched):
    first, second, third = days(lot, [8, 0, 0])
    late = lot.add("late.png", minute=40).name
    line = watched()
    line.upload(*first, *second, *third)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 3)
    library.Review(lot.out).remove(first[0], 1)
    line.until(lambda: not line.status()["lacks_review"] and line.status("2026-06-01")["is_final"])
    history = line.history()
    remove(line, [*first, *second[:10], *third])
    line.wait_for_refreshes(3)
    line.stop()
    assert in_record(line, "SELECT count(*) FROM photos") == [(90,)]

    line.start("--keep-days=30")
    line.until(lambda: in_record(line, "SELECT count(*) FROM photos") != [(90,)])
    line.upload(late)
    line.until(lambda: line.metric("photos_late_total") == 1)
    line.wait_for_refreshes(5)
    line.stop()
    kept = in_record(line, "SELECT DISTINCT name FROM results LEFT JOIN photos ON id = photo WHERE photo > 0")
    assert {name for (name,) in kept} == {first[0], *second[10:], *third, late}
    assert (line.history(), len(library.Review(lot.out).corrections())) == (history, 1)
    assert "older than --keep-days" in line.log("warning")[-1]


def test_a_lot_that_is_added_for_a_pruned_time_cannot_pass(lot, watched):
    first, second = days(lot, [0, 0], photos=60)
    lots = "id,start,end\nB,2026-06-02 06:00,2026-06-02 07:00\n"
    (lot.folder / "lots.csv").write_text(lots)
    line = watched(periods={"lots": "lots.csv"})
    line.upload(*first, *second)
    line.start("--keep-days=30")
    line.until(lambda: line.metric("periods_closed_total") == 1)
    remove(line, first[:5])
    line.until(lambda: in_record(line, "SELECT count(*) FROM photos") == [(115 + 1,)])
    (lot.folder / "lots.csv").write_text(lots + "A,2026-06-01 06:00,2026-06-01 07:00\n")
    line.until(lambda: line.metric("periods_closed_total") == 2)
    assert [(one["id"], one["verdict"]) for one in line.history()] == [("A", "inconclusive"), ("B", "pass")]


def test_the_history_has_shifts_and_outlasts_a_new_model(lot, watched):
    names = [lot.add(f"{minute}.png", 8 * (minute >= 60), minute=minute).name for minute in range(0, 120, 2)]
    line = watched(periods={"shifts": {"early": "06:00-07:00", "late": "07:00-08:00"}})
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 1)
    line.stop()
    remove(line, names)
    line.start("--restart", "--set=unique.iou=0.4")
    line.wait_for_refreshes(5)
    assert [(one["kind"], one["name"], one["verdict"]) for one in line.history()] == [
        ("day", "2026-06-01", "fail"),
        ("shift", "2026-06-01 early", "pass"),
        ("shift", "2026-06-01 late", "fail"),
    ]


def test_requests_open_and_close_lots_and_the_exit_code_is_only_of_a_final_verdict(lot, watched, velours):
    start = datetime.now(UTC) - timedelta(days=3)
    minute = (start - MORNING) // timedelta(minutes=1)
    names = [lot.add(f"{number}.png", 8 * (number >= 40), minute=minute + number).name for number in range(80)]
    line = watched(periods={"lots_by_request": True})
    edges = [(MORNING + timedelta(minutes=minute + number)).isoformat() for number in (0, 40, 80)]
    earlier = [{"id": name, "start": edges[index], "end": edges[index + 1]} for index, name in enumerate("78")]
    lot.out.mkdir()
    (lot.out / "job.lots.json").write_text(json.dumps(earlier))
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    line.stop()
    assert velours("status", lot.out, "--lot=7", "--exit-code").stdout.endswith(": pass\n")
    assert json.loads(velours("status", lot.out, "--json", "--exit-code", status=4).stdout)["lot"]["id"] == "8"
    assert "no verdict for" in velours("status", lot.out, "--lot=9", "--exit-code", status=1).stderr

    # The baler's counter has come round, and the watch has not yet seen that.
    requests = library.Line(lot.out)
    opened = requests.open_lot("7", {"supplier": "Nord"})
    assert requests.open_lot("7") == opened
    velours("status", lot.out, "--lot=7", "--exit-code", status=5)
    velours("status", lot.out, "--exit-code", status=5)
    line.start()
    line.until(lambda: line.status()["lot"]["end"] is None)
    assert velours("status", lot.out, "--lot=7", "--exit-code", status=5).stdout.endswith("so far\n")
    assert requests.open_lot("9")["start"] == requests.close_lot("7")["end"]
    with pytest.raises(library.Error, match="within the last two days"):
        requests.open_lot("7")
    line.until(lambda: line.metric("periods_closed_total") == 1, seconds=300)
    assert [line.history()[-1][key] for key in ("id", "verdict", "fields")] == [
        "7",
        "inconclusive",
        {"supplier": "Nord"},
    ]


def test_a_batch_or_a_merge_of_a_pruned_record_passes_nothing(lot, watched, velours, tmp_path):
    dirty = [lot.add(f"{minute}.png", 8, minute=minute).name for minute in range(0, 20)]
    clean = [lot.add(f"{minute}.png", minute=minute).name for minute in [*range(20, 60), A_DAY]]
    line = watched()
    line.upload(*dirty, *clean)
    line.start("--keep-days=30")
    line.until(lambda: line.metric("periods_closed_total") == 2)
    remove(line, [*dirty, clean[0]])
    line.until(lambda: in_record(line, "SELECT count(*) FROM photos WHERE name = '0.png'") == [(0,)])
    line.stop()
    remove(line, clean[-1:])
    merging = ["merge", line.command[1], lot.out, "--out", tmp_path / "all"]
    for command in (merging, line.command):
        said = velours(*command, "--exit-code", "--set=shares.min_seen=0", status=5)
        assert "Verdict: inconclusive" in said.stdout and "1 photo" in said.stdout
    with closing(sqlite3.connect(tmp_path / "all/job.sqlite")) as merged:
        names = {name for (name,) in merged.execute("SELECT name FROM photos")}
    assert names >= {"the photos that --keep-days deleted", *clean[1:-1]}


def test_pruning_a_night_shift_takes_nothing_from_the_next_day(lot, watched):
    night = [lot.add(f"a{minute}.png", minute=16 * 60 + minute).name for minute in range(0, 480, 10)]
    day = [lot.add(f"b{minute}.png", minute=A_DAY + minute).name for minute in range(0, 480, 10)]
    later = lot.add("c.png", minute=3 * A_DAY).name
    line = watched(periods={"shifts": {"day": "06:00-14:00", "night": "22:00-06:00"}})
    line.upload(*night, later)
    line.start("--keep-days=1")
    line.until(lambda: line.metric("periods_closed_total") == 2)
    remove(line, night)
    line.until(lambda: in_record(line, "SELECT count(*) FROM photos") == [(2,)])
    line.upload(*day)
    line.until(lambda: line.metric("periods_closed_total") == 3)
    assert line.status("2026-06-02")["verdict"] == "pass"


def test_a_correction_that_was_half_sent_is_finished_after_a_restart_even_if_it_is_undone(lot, watched, server):
    names = [lot.add(f"{minute}.png", 4, 40, minute=minute).name for minute in range(30)]
    line = watched(mail=server.step)
    line.upload(*names)
    with server.running():
        line.start()
        line.until(lambda: line.metric("periods_closed_total") == 1)
    review = library.Review(lot.out)
    made = [review.remove(name, one["id"]) for name in names for one in review.objects(name) if one["class"] == "metal"]
    line.until(lambda: line.metric("undelivered") == 1)
    line.stop()
    assert lot.read("closed/2026-06-01/shares")["verdict"] == "pass"
    for correction in made:
        review.undo(correction["number"])
    with server.running():
        line.start()
        line.until(lambda: line.status("2026-06-01")["is_final"])
    assert line.status("2026-06-01")["verdict"] == lot.read("closed/2026-06-01/shares")["verdict"] == "fail"
