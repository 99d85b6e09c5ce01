"""A plant acts on a final `pass`, so none may be stale. The limit is 5% of metal."""

import json
import os
import shutil
from datetime import timedelta

import pytest
from support.lot import MORNING
from support.mistaken import write_coco

import velours as library

A_DAY = 24 * 60
HOUR = "2026-06-01 06:00,2026-06-01 07:00"
NEXT_DAYS_HOUR = HOUR.replace("06-01", "06-02")


def morning(lot, metal=0, day=0):
    return [lot.add(f"{day}_{minute}.png", metal, minute=day * A_DAY + minute).name for minute in range(60)]


def close(line, periods):
    line.until(lambda: line.metric("periods_closed_total") == periods)


def watch_lots(lot, watched, names, *rows):
    write_lots(lot, *rows)
    line = watched(periods={"lots": "lots.csv"})
    line.upload(*names)
    line.start()
    close(line, len(rows))
    return line


def write_lots(lot, *rows):
    (lot.folder / "lots.csv").write_text("\n".join(["id,start,end", *rows]))


def answer(line, name=None):
    status = line.status(name)
    return status["verdict"], status["is_final"]


def test_a_pass_is_not_final_while_a_late_photo_waits_or_after_a_batch(lot, watched, velours):
    names = morning(lot)
    late = [lot.add(f"late{minute}.png", 20, minute=minute + 0.5).name for minute in range(20)]
    line = watched()
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 1)
    assert line.status("2026-06-01")["is_final"]
    (line.photos / late[0]).touch()
    os.utime(line.photos / late[0], (MORNING.timestamp(),) * 2)
    line.until(lambda: line.status()["waiting"] == 1)
    assert not line.status("2026-06-01")["is_final"]
    line.stop()
    line.upload(*late)
    velours(*line.command)
    velours("status", lot.out, "--lot=2026-06-01", "--exit-code", status=5)
    assert [one["is_final"] for one in line.history() if one["kind"] == "day"] == [False]


def test_a_lot_that_was_renamed_or_whose_id_is_taken_again_has_no_final_pass(lot, watched):
    line = watch_lots(lot, watched, morning(lot), f"A,{HOUR}")
    assert line.status("A")["is_final"]

    write_lots(lot, f"A,{HOUR.replace('07:', '17:')}")  # a slip, which is mended at once
    assert not line.status("A")["is_final"]
    line.let_pass(1)
    write_lots(lot, f"A,{HOUR}")
    line.until(lambda: line.status("A")["is_final"])

    now = line.clock.now()
    write_lots(lot, f"Z,{HOUR}", f"A,{now:%F %T},{now + timedelta(hours=1):%F %T}")
    line.until(lambda: line.metric("periods_closed_total") == 2)
    with pytest.raises(library.Error, match="no verdict for"):
        line.status("A")
    assert [line.status(name)["is_final"] for name in ("lot A of 2026-06-01", "Z")] == [False, True]


def test_a_rename_that_is_undone_withdraws_the_other_name(lot, watched):
    line = watch_lots(lot, watched, morning(lot), f"A,{HOUR}")
    write_lots(lot, f"Z,{HOUR}")
    close(line, 2)
    write_lots(lot, f"A,{HOUR}")
    line.until(lambda: answer(line, "A") == ("pass", True))
    assert answer(line, "Z") == ("pass", False)


def test_a_lot_whose_date_is_mended_has_the_verdict_of_the_right_day(lot, watched):
    line = watch_lots(lot, watched, morning(lot, 3) + morning(lot, 0, day=1), f"A,{NEXT_DAYS_HOUR}")
    assert answer(line, "A") == ("pass", True)
    write_lots(lot, f"A,{HOUR}")
    close(line, 2)
    line.until(lambda: answer(line, "A") == ("fail", True))
    assert [(one["verdict"], one["is_final"]) for one in line.history()] == [("fail", True), ("pass", False)]
    write_lots(lot, f"A,{NEXT_DAYS_HOUR}")
    line.until(lambda: answer(line, "A") == ("pass", True))


@pytest.mark.parametrize("news", ["correction", "late photo", "late photo in a batch"])
def test_a_lot_that_has_left_the_lots_file_is_final_until_it_has_news(lot, watched, velours, news):
    names, late = morning(lot) + morning(lot, day=1), lot.add("late.png", 20, minute=0.5).name
    line = watch_lots(lot, watched, names, f"A,{HOUR}", f"B,{NEXT_DAYS_HOUR}")
    write_lots(lot, f"B,{NEXT_DAYS_HOUR}")
    line.wait_for_refreshes(3)
    assert answer(line, "A") == ("pass", True)
    if news == "correction":
        review = library.Review(lot.out)
        review.rename(names[0], review.objects(names[0])[0]["id"], "metal")
    elif news == "late photo":
        line.upload(late)
    else:
        line.stop()
        line.upload(late)
        velours(*line.command)
        line.start()
    line.wait_for_refreshes(8)
    assert [answer(line, name) for name in "AB"] == [("pass", False), ("pass", True)]


def test_a_lot_that_has_left_the_lots_file_stays_final_when_its_photos_are_done_again(lot, watched):
    line = watch_lots(lot, watched, morning(lot) + morning(lot, day=1), f"A,{HOUR}", f"B,{NEXT_DAYS_HOUR}")
    write_lots(lot, f"B,{NEXT_DAYS_HOUR}")
    line.stop()
    line.start("--restart")
    line.wait_for_refreshes(8)
    assert [answer(line, name) for name in "AB"] == [("pass", True)] * 2


@pytest.mark.parametrize("news", ["correction", "late photo"])
@pytest.mark.parametrize("name", ["2026-06-01", "A"])
def test_a_change_between_days_and_lots_leaves_no_stale_pass(lot, watched, pipeline, name, news):
    names, late = morning(lot), lot.add("late.png", 20, minute=0.5).name
    write_lots(lot, f"A,{HOUR}")
    before, after = ({"lots": "lots.csv"}, {}) if name == "A" else ({}, {"lots": "lots.csv"})
    line = watched(periods=before)
    line.upload(*names)
    line.start()
    close(line, 1)
    line.stop()
    pipeline(**lot.steps(periods=after))
    line.start()
    line.wait_for_refreshes(8)
    assert answer(line, name) == ("pass", True)
    if news == "correction":
        review = library.Review(lot.out)
        review.rename(names[0], review.objects(names[0])[0]["id"], "metal")
    else:
        line.upload(late)
    line.wait_for_refreshes(8)
    assert answer(line, name) == ("pass", False)


def test_a_closed_day_is_judged_again_when_the_labels_of_its_photos_change(lot, watched):
    names = morning(lot)
    labels = {name: lot.labels[name] for name in names[:20]}
    line = watched(shares={"audit": write_coco(lot.folder / "checked.json", labels)})
    line.upload(*names)
    line.start()
    close(line, 1)
    line.stop()
    assert answer(line, "2026-06-01") == ("pass", True)
    as_metal = {name: (size, [("metal", box) for _, box in objects]) for name, (size, objects) in labels.items()}
    write_coco(lot.folder / "checked.json", as_metal)
    line.start()
    line.until(lambda: answer(line, "2026-06-01") == ("fail", True))


def test_a_later_lot_without_photos_is_not_answered_by_the_pass_before_it(lot, watched):
    names = morning(lot)
    line = watch_lots(lot, watched, names, f"A,{HOUR}")
    assert answer(line) == ("pass", True)
    now = line.clock.now() + timedelta(seconds=1)
    write_lots(lot, f"A,{now:%F %T},{now + timedelta(seconds=5):%F %T}")
    close(line, 2)
    line.wait_for_refreshes(3)
    assert answer(line) != ("pass", True)
    assert answer(line, "A") == ("inconclusive", True)


def test_the_last_day_with_photos_does_not_answer_for_the_days_since(lot, watched):
    names = morning(lot)
    line = watched()
    line.upload(*names)
    line.start()
    close(line, 1)
    assert [answer(line), answer(line, "2026-06-01")] == [("pass", False), ("pass", True)]


def test_a_replaced_photo_holds_the_pass_back_and_a_file_that_never_rests_does_not(lot, watched):
    names = morning(lot)
    line = watched()
    line.upload(*names)
    line.start(grace=8)
    close(line, 1)
    (line.photos / names[0]).write_bytes((line.camera / names[1]).read_bytes()[:200])
    line.until(lambda: line.status()["waiting"] == 1)
    assert answer(line, "2026-06-01") == ("pass", False)
    line.upload(names[0])
    line.until(lambda: answer(line, "2026-06-01") == ("pass", True))

    for size in range(40):
        (line.photos / "live.png").write_bytes(bytes(size))
        os.utime(line.photos / "live.png", (MORNING.timestamp(),) * 2)
        line.let_pass(0.5)
    assert (line.status()["waiting"], answer(line, "2026-06-01")) == (1, ("pass", True))


def test_requested_lots_are_final_for_a_reader_that_knows_the_job_by_another_path(lot, watched, tmp_path):
    names = morning(lot)
    line = watched(periods={"lots_by_request": True})
    lot.out.mkdir()
    edges = {"start": MORNING.isoformat(), "end": (MORNING + timedelta(hours=1)).isoformat()}
    (lot.out / "job.lots.json").write_text(json.dumps([{"id": "A"} | edges]))
    line.upload(*names)
    line.start()
    close(line, 1)
    line.stop()
    assert library.Line(shutil.move(lot.out, tmp_path / "mounted")).status("A")["is_final"]
