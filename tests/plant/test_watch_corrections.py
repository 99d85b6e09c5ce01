"""A watch loses nothing, corrects itself, and tells of its cameras. The limit is 5% of metal."""

import json
import os
import shutil
from datetime import UTC, datetime, timedelta

import pytest
from support.lot import MORNING, UNCHECKED

DAY = "closed/2026-06-01"


@pytest.fixture
def watch(watched, server):
    """Gives a plant on the lot's photos, with a mail server that is up."""

    def make(when="not_pass", steps=None, **settings):
        return watched(steps, mail=server.step | {"when": when}, **settings)

    with server.running():
        yield make


def add(lot, minutes, metal=0, folder=""):
    return [lot.add(f"{folder}{minute}.png", metal, minute=minute).name for minute in minutes]


def subjects(server):
    return [
        message["Subject"].removesuffix(UNCHECKED).removesuffix(": Composition report, 2026-06-01")
        for _, message in server.inbox
    ]


def remove(line, names):
    for name in names:
        (line.photos / name).unlink()


def test_late_photos_bring_one_correction_and_only_if_they_change_the_verdict(lot, watch, server):
    clean, harmless, dirty = add(lot, range(40)), add(lot, [40]), add(lot, range(41, 60), metal=8)
    line = watch(when="always")
    line.upload(*clean)
    line.start()
    line.until(lambda: server.inbox)
    remove(line, clean)
    line.upload(*harmless)
    line.until(lambda: line.metric("photos_late_total") == 1)
    line.wait_for_refreshes(4)
    assert (subjects(server), line.figures(DAY)["done"]) == (["PASS"], 40)

    line.upload(*dirty, pause=0.1)
    line.until(lambda: line.metric("corrections_total") == 1)
    line.stop()
    line.start("--restart", grace=1)
    line.until(lambda: line.metric("photos_done_total") == 20)
    line.wait_for_refreshes(4)
    line.stop()
    assert (subjects(server), line.figures(DAY)["done"]) == (["PASS", "FAIL (correction)"], 60)
    assert "the earlier verdict, which was pass" in server.inbox[1][1].get_body(["plain"]).get_content()


def test_a_mended_lots_file_corrects_each_lot_whose_verdict_it_changes(lot, watch, server):
    names = add(lot, range(60)) + add(lot, range(60, 80), metal=8) + add(lot, range(80, 140))
    lots = "id,start,end\nA,2026-06-01 06:00,2026-06-01 {0}\nB,2026-06-01 {0},2026-06-01 08:20\n"
    (lot.folder / "lots.csv").write_text(lots.format("07:20"))
    line = watch(periods={"lots": "lots.csv"})
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    remove(line, names)
    line.wait_for_refreshes(2)
    (lot.folder / "lots.csv").write_text(lots.format("07:00"))
    line.until(lambda: line.metric("corrections_total") == 2)
    line.wait_for_refreshes(3)
    line.stop()
    told = [("FAIL", "A"), ("PASS (correction)", "A"), ("FAIL (correction)", "B")]
    assert subjects(server) == [f"{verdict}: Composition report, lot {name} of 2026-06-01" for verdict, name in told]


@pytest.mark.parametrize("left", [True, False])
def test_a_restart_keeps_the_open_day_or_says_that_it_is_incomplete(lot, watch, server, left):
    dirty, clean = add(lot, range(20), metal=8), add(lot, range(20, 60))
    line = watch()
    line.upload(*dirty)
    line.start(grace=600)
    line.until(lambda: line.figures().get("done") == 20)
    line.stop()
    if left:
        remove(line, dirty)
    else:
        (line.photos / "seen").mkdir()
        (line.photos / dirty[0]).rename(line.photos / "seen" / dirty[0])
    line.upload(*clean)
    line.start("--restart", "--set=unique.iou=0.4")
    line.until(lambda: server.inbox)
    line.stop()
    assert subjects(server) == ["INCONCLUSIVE (20 photos not measured)" if left else "FAIL"]


def test_a_day_keeps_photos_that_were_moved_or_whose_names_were_used_again(lot, watch, server, example):
    for number in range(10):
        lot.add(f"am/{number}.png", minute=number)
        lot.add(f"pm/{number}.png", minute=10 + number)
    line = watch(steps={"found": {"type": "mask_detect", "model": example / "models/detector.pt", "size": 64}})
    shutil.copytree(line.camera / "am", line.photos, dirs_exist_ok=True)
    line.start(grace=600)
    line.until(lambda: line.figures().get("done") == 10)
    shutil.copytree(line.camera / "pm", line.photos, dirs_exist_ok=True)
    line.until(lambda: line.figures().get("done") == 20)
    (line.photos / "seen").mkdir()
    (line.photos / "3.png").rename(line.photos / "seen/3.png")
    line.until(lambda: "seen/3.png" in (line.out / "shares.photos.csv").read_text())
    line.stop()
    assert line.metric("photos_done_total") == 20
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 1)
    line.stop()
    assert (line.figures(DAY)["done"], line.figures(DAY)["copies"]) == (20, 0)


def test_a_camera_that_falls_silent_is_told_once_and_one_in_a_new_folder_is_not(lot, watch, server):
    now = (datetime.now(UTC) - MORNING) / timedelta(minutes=1)
    for second in range(-20, 0):
        lot.add(f"a/{second // 10}/{-second}.png", minute=now + second / 60)
    line = watch()
    shutil.copytree(line.camera, line.photos, dirs_exist_ok=True)
    line.start()

    def alerts():
        return [message for _, message in server.inbox if message["Subject"].startswith("CAMERA SILENT")]

    line.until(lambda: alerts() and line.metric("cameras_silent") == 1)
    line.wait_for_refreshes(3)
    line.stop()
    [warning] = line.log("warning")
    assert 'camera "a/-1' in warning and "has been silent since" in warning
    line.start()
    line.until(lambda: len(line.log("info")) == 3 and line.metric("cameras_silent") == 0)
    line.until(lambda: line.metric("cameras_silent") == 1)
    line.stop()
    [alert] = alerts()
    assert warning.removeprefix("the ") in alert.get_body(["plain"]).get_content()


@pytest.mark.parametrize("year", [2000, 2062])
def test_photos_from_a_wrong_clock_go_by_their_arrival(lot, watch, server, velours, year):
    start = (MORNING.replace(year=year) - MORNING) // timedelta(minutes=1)
    names = add(lot, range(start, start + 30), metal=8)
    line = watch()
    line.upload(*names)
    arrival = (datetime.now(UTC) - timedelta(days=2)).replace(hour=6)
    for number, name in enumerate(names):
        os.utime(line.photos / name, (arrival.timestamp() + 60 * number,) * 2)
    line.start()
    line.until(lambda: server.inbox)
    line.stop()
    assert subjects(server) == [f"FAIL (wrong clock): Composition report, {arrival:%F}"]
    [warning] = line.log("warning")
    assert f"is dated {year}-06-01, so the clock of the camera" in warning
    velours(*line.command, "--set=mail.dry_run=true")
    assert json.loads((line.out / "periods.json").read_text())["slices"][0]["start"].startswith(f"{arrival:%F}")


def restart_and_wait(line, *more):
    line.stop()
    (line.folder / "belt.prom").unlink()
    line.start(*more, grace=1)
    line.until(lambda: line.metric("photos_waiting") == 0)
    line.wait_for_refreshes(5)
    line.stop()


def cut_short(file, source):
    file.write_bytes(source.read_bytes()[:-200])


def test_failed_photos_stay_in_their_day_when_they_have_left(lot, watch, server):
    names = [lot.add(f"{'cd' if minute < 60 else 'ab'}{minute}ef01.jpg", minute=minute).name for minute in range(70)]
    line = watch()
    line.upload(*names[:60])
    for name in names[60:]:
        cut_short(line.photos / name, line.camera / name)
    line.start()
    line.until(lambda: server.inbox)
    remove(line, names)
    restart_and_wait(line)
    assert subjects(server) == ["INCONCLUSIVE (10 photos not measured)"]


def test_a_cut_upload_under_a_used_name_takes_nothing_from_the_earlier_day(lot, watch, server):
    names = add(lot, range(10), metal=10) + add(lot, range(10, 60))
    line = watch()
    line.upload(*names)
    line.start(grace=1)
    line.until(lambda: server.inbox)
    for name in names[:10]:
        (line.photos / name).write_bytes(b"")
        os.utime(line.photos / name, (datetime.now(UTC).timestamp() + 5,) * 2)
    line.until(lambda: line.metric("photos_failed_total") == 10)
    restart_and_wait(line)
    assert subjects(server) == ["FAIL"]


def test_an_undated_photo_that_is_uploaded_again_stays_in_its_day(lot, watch, server):
    names = [lot.add(f"{number}.png", 10 * (number < 10)).name for number in range(60)]
    line = watch()
    line.upload(*names)
    for name in names:
        os.utime(line.photos / name, (MORNING.timestamp(),) * 2)
    line.start(grace=1)
    line.until(lambda: server.inbox)
    line.upload(*names[:10])
    restart_and_wait(line)
    assert (subjects(server), line.log("warning")) == (["FAIL"], [])


def test_a_restart_withdraws_no_fail_and_lets_no_batch_or_merge_pass(lot, watch, server, velours, tmp_path):
    dirty, clean = add(lot, range(20), metal=8), add(lot, range(20, 60))
    line = watch()
    line.upload(*dirty)
    line.start(grace=1)
    line.until(lambda: server.inbox)
    remove(line, dirty)
    line.upload(*clean)
    restart_and_wait(line, "--restart")
    assert subjects(server) == ["FAIL"]
    merged = velours("merge", line.command[1], line.out, "--out", tmp_path / "m", "--set=mail.dry_run=true", status=3)
    assert "Verdict: inconclusive" in merged.stdout
    assert "Verdict: inconclusive" in velours(*line.command, "--set=mail.dry_run=true").stdout


def test_a_late_hour_that_fails_is_mailed_though_its_day_still_passes(lot, watch, server):
    clean = [lot.add(f"{minute}.png", 0, 40, minute=minute).name for minute in range(0, 180, 3)]
    late = add(lot, range(180, 240, 3), metal=3)
    line = watch()
    line.upload(*clean)
    line.start(grace=1)
    line.until(lambda: line.metric("periods_closed_total") == 1)
    line.upload(*late)
    line.until(lambda: server.inbox)
    line.stop()
    assert subjects(server) == ["PASS (correction, 1 period out of limits)"]


def test_a_lot_misses_a_camera_that_was_dead_throughout(lot, watch, server):
    add(lot, range(80), folder="left/")
    add(lot, range(40), folder="right/")
    (lot.folder / "lots.csv").write_text("id,date,start,end\nA,2026-06-01,6:00,6:40\nB,2026-06-01,6:40,7:20\n")
    line = watch(periods={"lots": "lots.csv"})
    shutil.copytree(line.camera, line.photos, dirs_exist_ok=True)
    line.start(grace=1)
    line.until(lambda: line.metric("periods_closed_total") == 2)
    line.stop()
    assert subjects(server) == ["INCONCLUSIVE (only 0% of the time seen): Composition report, lot B of 2026-06-01"]
    assert 'The camera "right, ' in server.inbox[0][1].get_body(["plain"]).get_content()


def test_an_old_archive_has_no_wrong_clock(lot, watch):
    then = MORNING.replace(year=2008)
    names = add(lot, [(then - MORNING) // timedelta(minutes=1)])
    line = watch()
    line.upload(*names)
    os.utime(line.photos / names[0], (then.timestamp(),) * 2)
    line.start(grace=1)
    line.until((line.out / "closed/2008-06-01/shares.json").exists)
    line.stop()
    assert line.log("warning") == []


def test_a_corrected_object_reaches_a_running_watch_and_a_day_that_has_closed(lot, watch, server, velours):
    names = add(lot, range(30))
    line = watch(when="always")
    line.upload(*names)
    line.start()
    line.until(lambda: subjects(server) == ["PASS"])
    velours("correct", lot.out, names[1], "--add=metal", "--outline=0,0,192,112")
    line.until(lambda: len(server.inbox) == 2)
    assert subjects(server) == ["PASS", "FAIL (correction)"]
    assert lot.read("shares")["classes"]["metal"]["count"] == 1
    assert len(lot.read(f"{DAY}/shares")["corrections"]) == 1
