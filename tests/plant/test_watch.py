"""velours run --watch, with photos that are copied in slowly."""

import json
import os
import shutil
import signal
import subprocess
import threading
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from PIL import Image
from prometheus_client.parser import text_string_to_metric_families
from support.clock import RealClock, wait_until

import velours as library

PERIODS = {"type": "time_split", "in": {"composition": "shares"}, "zone": "UTC", "name_pattern": "%Y%m%d_%H%M"}
REPORT = {"in": {"composition": "shares", "instances": "unique", "slices": "periods"}, "title": "Line 2"}
DRAFT = {
    "type": "send_mail",
    "in": {"report": "report"},
    "from": "a@example.org",
    "to": "b@example.org",
    "dry_run": True,
}
CROPS = {
    "crops": {"type": "crop", "in": {"instances": "unique"}},
    "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
}


def photos_at(*times):
    return {f"{time}.jpg": {"metal": 2 + number, "paper": 50} for number, time in enumerate(times)}


@pytest.fixture
def plant(make_plant, belt, tmp_path):
    def make(photos, **steps):
        return make_plant(belt(photos, **{"periods": PERIODS, "report": REPORT} | steps), tmp_path)

    return make


def test_slow_copies_and_a_kill_give_the_figures_of_a_batch_and_one_mail(plant, velours, server, figures, tmp_path):
    photos = photos_at(*(f"20260601_{hour:02}{minute}0" for hour in (6, 7, 8) for minute in range(4)))
    names = list(photos)
    line = plant(photos, mail=server.step, shares={"limits": {"metal": {"max": 0}}}, **CROPS)
    with server.running():
        line.start(grace=5)
        line.upload(*names[6:10], pause=0.1)
        line.upload(names[0], pause=3.5)  # long enough to be tried while it is cut
        line.until(lambda: line.figures().get("done") == 5)
        cut = (line.camera / names[1]).read_bytes()[:900]
        (line.photos / names[1]).write_bytes(cut)
        line.stop(signal.SIGKILL)
        line.upload(names[10])
        line.start(grace=5)
        line.upload(*names[1:7], names[11], pause=0.3)  # one of them for the second time
        line.until(lambda: server.inbox)
        line.until(lambda: line.metric("periods_closed_total") == 1)
        assert (line.metric("photos_done_total"), line.metric("photos_failed_total")) == (7, 0)
        share = json.loads((line.out / "shares.json").read_text())["classes"]["metal"]["area_share"]
        assert line.metric("area_share", step="shares", name="metal") == share
        assert line.metric("verdict", step="shares", verdict="fail") == 1
        line.stop(signal.SIGKILL)
        line.start("--restart", grace=1)
        line.until(lambda: line.metric("photos_done_total") == 12)
        line.wait_for_refreshes(4)
        line.stop()

    velours(*line.command[:-1], tmp_path / "batch", "--set=mail.dry_run=true")
    assert figures(line.out) == figures(tmp_path / "batch")
    assert line.log("warning") == line.log("error") == []
    [(_, message)] = server.inbox
    assert message["Subject"] == "FAIL: Line 2, 2026-06-01 [model never checked]"
    [page] = message.iter_attachments()
    assert page.get_payload(decode=True) == (line.out / "closed/2026-06-01/report.html").read_bytes()
    assert (line.out / "closed/2026-06-01/shares.json").read_text() == (tmp_path / "batch/shares.json").read_text()
    assert not (line.out / "closed/2026-06-01/sorted").exists()


def test_a_late_photo_goes_to_its_day_and_a_day_that_is_not_over_stays_open(plant, server):
    tomorrow = (datetime.now(UTC) + timedelta(days=1)).strftime("%Y%m%d_1200")
    photos = photos_at("20260601_0600", "20260601_0900", "20260602_0600", tomorrow, "20260601_0730")
    *early, late = photos
    line = plant(photos, mail=server.step | {"to": ["left@example.org", "quality@example.org"]})
    server.unknown.add("left@example.org")
    line.upload(*early)
    line.start()
    line.until(lambda: line.metric("undelivered") == 2)  # the server is down
    with server.running():
        line.until(lambda: line.metric("periods_closed_total") == 2)
        line.upload(late)
        line.until(lambda: line.metric("photos_late_total") == 1)
        line.wait_for_refreshes(3)
        line.stop()
    assert sorted(message["Subject"][-10:] for _, message in server.inbox) == ["2026-06-01", "2026-06-02"]
    assert [line.figures(folder)["done"] for folder in (".", "closed/2026-06-01", "closed/2026-06-02")] == [1, 2, 1]
    assert [(one["name"], one["photos"]) for one in library.Line(line.out).history()] == [
        ("2026-06-02", 1),
        ("2026-06-01", 3),
    ]
    assert f"{late} came after 2026-06-01 had closed" in line.log("warning")[-1]


def test_lots_close_as_the_file_names_them_and_photos_that_have_left_still_count(plant, tmp_path):
    photos = photos_at("20260601_0600", "20260601_0630", "20260601_0800", "20260601_0830", "20260601_0845")
    names = list(photos)
    lots = "id,start,end\nA/1,2026-06-01 06:00,2026-06-01 07:00\n"
    (tmp_path / "lots.csv").write_text(lots)
    line = plant(photos, periods=PERIODS | {"lots": "lots.csv"}, mail=DRAFT)
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 1)
    line.stop()
    (line.photos / names[2]).unlink()
    (line.photos / "seen").mkdir()
    (line.photos / names[3]).rename(line.photos / "seen" / names[3])

    line.start()
    line.until(lambda: any("watching" in message for message in line.log("info")[2:]))
    (tmp_path / "lots.csv").write_text(lots + "B,2026-06-01 08:00,\n")
    line.until(lambda: any("no lot closes" in message for message in line.log("warning")))
    (tmp_path / "lots.csv").write_text(lots + "B,2026-06-01 08:00,2026-06-01 09:00\n")
    line.until(lambda: (line.out / "closed/2026-06-01_B/mail.eml").exists())
    line.stop()
    first, second = sorted((line.out / "closed").iterdir())
    assert first.name.startswith("2026-06-01_A_1-")
    assert [line.figures(folder)["done"] for folder in (".", first, second)] == [3, 2, 3]
    assert [one["name"] for one in json.loads((second / "periods.json").read_text())["slices"]] == ["B"]
    assert "B" in [one["name"] for one in json.loads((line.out / "periods.json").read_text())["slices"]]
    assert not (line.out / "mail.eml").exists()


def test_a_lot_that_was_never_photographed_is_mailed_and_uploads_again_hold_nothing_up(plant, tmp_path):
    lots = "id,start,end\nA,2026-06-01 06:00,2026-06-01 07:00\nold,2026-06-01 08:00,2026-06-01 09:00\n"
    (tmp_path / "lots.csv").write_text(lots)
    limits = {"limits": {"metal": {"max": "50%"}}}
    line = plant(photos_at("20260601_0600"), periods=PERIODS | {"lots": "lots.csv"}, mail=DRAFT, shares=limits)
    line.upload("20260601_0600.jpg")
    line.start(grace=5)
    line.until(lambda: line.figures().get("done") == 1)
    start, end = (f"{line.clock.now() + timedelta(seconds=ahead):%Y-%m-%d %H:%M:%S}" for ahead in (1, 2))
    (tmp_path / "lots.csv").write_text(f"{lots}unseen,{start},{end}\n")

    def upload_again_until_closed():
        line.upload("20260601_0600.jpg")
        line.let_pass(3.5)
        return line.metric("periods_closed_total") == 2

    line.until(upload_again_until_closed)
    line.stop()
    first, second = sorted((line.out / "closed").iterdir())
    assert (first.name, second.name) == ("2026-06-01_A", f"{start[:10]}_unseen")
    assert "Subject: INCONCLUSIVE" in (second / "mail.eml").read_text()


def test_a_failed_photo_without_a_time_counts_against_its_neighbours_days_even_after_it_has_left(plant):
    photos = {f"{name}.jpg": {"metal": 2} for name in ("1_20260601_0600", "2", "3_20260602_0600", "4_20260603_0600")}
    line = plant(photos)
    (line.photos / "2.jpg").touch()
    line.start(grace=1)
    line.until(lambda: line.figures().get("failed") == 1)
    line.stop()
    (line.photos / "2.jpg").unlink()
    line.upload(*(name for name in photos if name != "2.jpg"))
    line.start(grace=1)
    line.until(lambda: line.metric("periods_closed_total") == 3)
    line.stop()
    assert [line.figures(f"closed/2026-06-0{day}")["failed"] for day in (1, 2, 3)] == [1, 1, 0]


def test_a_night_shift_closes_with_its_day_and_a_file_that_stays_cut_fails_once(plant):
    photos = photos_at("20260601_2300", "20260602_0500", "20260602_0700", "20260602_0800")
    *whole, cut = photos
    line = plant(photos, periods=PERIODS | {"shifts": {"day": "06:00-22:00", "night": "22:00-06:00"}})
    line.upload(*whole)
    (line.photos / cut).write_bytes((line.camera / cut).read_bytes()[:900])
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    counts = [line.figures(f"closed/2026-06-0{day}") for day in (1, 2)]
    assert [(one["done"], one["failed"]) for one in counts] == [(2, 0), (1, 1)]
    line.upload(cut)
    line.until(lambda: line.figures()["done"] == 2)
    line.stop()
    assert len([message for message in line.log("warning") if message.startswith(f"{cut}: ")]) == 1


def test_a_photo_that_is_being_uploaded_again_as_its_day_closes_is_in_the_mail(plant):
    line = plant(photos_at("20260601_0600", "20260601_0700"))
    line.upload("20260601_0600.jpg", "20260601_0700.jpg")
    line.start(grace=4)
    line.until(lambda: line.figures().get("done") == 2)

    def touch_until_closed():
        (line.photos / "20260601_0700.jpg").touch()
        return line.metric("periods_closed_total") == 1

    line.until(touch_until_closed)
    line.stop()
    assert line.figures("closed/2026-06-01")["done"] == 2


def test_refreshes_do_not_starve_a_backlog(plant):
    photos = {f"{number}.png": {"metal": 3} for number in range(300)}
    line = plant(photos)
    line.clock = RealClock()
    line.upload(*photos)
    line.start()
    line.until(lambda: line.figures().get("done") == len(photos))
    line.stop()


def test_a_folder_that_vanishes_is_waited_for_and_a_second_run_is_turned_away(plant, velours):
    line = plant(photos_at("20260601_0600", "20260601_0700"))
    line.upload("20260601_0600.jpg")
    line.start(grace=600)
    line.until(lambda: line.figures().get("done") == 1)
    assert "another run is working" in velours(*line.command, "--watch", status=1).stderr
    assert velours("status", line.out).stdout.startswith("running: 1 of 1 photo done")
    shutil.rmtree(line.photos)
    line.until(lambda: line.log("warning"))
    line.photos.mkdir()
    line.upload("20260601_0600.jpg", "20260601_0700.jpg")
    line.until(lambda: line.figures().get("done") == 2)
    line.stop()
    assert (line.metric("photos_done_total"), len(line.log("warning"))) == (2, 1)
    assert not (line.out / "closed").exists()


def test_python_watches_undated_photos_by_the_day_of_their_files(belt, tmp_path):
    _, file, photos, _, out = belt({"a.png": {"metal": 3}, "b.png": {"metal": 5}})
    for day, name in enumerate(["a.png", "b.png"], 1):
        os.utime(photos / name, (datetime(2026, 6, day, 12).timestamp(),) * 2)
    closed = []

    @library.step
    class Post:
        def add(self) -> None:
            pass

        def finish(self, lot: library.Lot) -> None:
            closed.extend([] if lot.is_open else [(lot.period, lot.done)])

    steps = json.loads(file.read_text())["steps"] | {"post": {"type": "post"}}
    pipeline = library.Pipeline(steps, steps=[Post], settings={"labels.file": tmp_path / "labels.json"})
    job = library.Job(pipeline, photos, out)

    def cancel_once_closed():
        try:
            wait_until((out / "closed/2026-06-02/report.html").exists)
        finally:
            job.cancel()

    threading.Thread(target=cancel_once_closed).start()
    assert job.watch(refresh=1, grace=1).summaries["shares"].classes["metal"].area == 250
    assert json.loads((out / "closed/2026-06-01/shares.json").read_text())["area"] == 150
    assert closed == [("2026-06-01", 1), ("2026-06-02", 1)]


def test_short_memory_is_waited_out_and_one_greedy_photo_holds_up_no_other(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    tries = []

    def add(name):
        Image.new("RGB", (4, 4)).save(photos / name)

    @library.step(version=1)
    def hungry(photo: library.Photo) -> None:
        if photo.name == "a.png" or not (tmp_path / "out/enough").exists():
            raise MemoryError
        tries.append(photo.name)
        add(f"c{len(tries)}.png") if len(tries) < 3 else job.cancel()

    add("a.png")
    add("b.png")
    job = library.Job(library.Pipeline({"hungry": {"type": "hungry"}}, steps=[hungry]), photos, tmp_path / "out")
    threading.Timer(4, (tmp_path / "out/enough").touch).start()
    watchdog = threading.Timer(90, job.cancel)
    watchdog.start()
    lot = job.watch(refresh=1).lot
    watchdog.cancel()
    assert (tries, [photo.name for photo in lot.failed]) == (["b.png", "c1.png", "c2.png"], ["a.png"])


def test_a_slow_backlog_is_read_once_though_the_watch_takes_breaks(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for shade in range(4):
        Image.new("RGB", (2000, 1000), (shade, 0, 0)).save(photos / f"{shade}.bmp")
    bytes_read = []

    @library.step(version=1)
    def slow(photo: library.Photo) -> None:
        time.sleep(1.1)
        bytes_read.append(int(Path("/proc/self/io").read_text().split()[1]))
        if photo.name == "3.bmp":
            job.cancel()

    job = library.Job(library.Pipeline({"slow": {"type": "slow"}}, steps=[slow]), photos, tmp_path / "out")
    job.watch()
    assert len(bytes_read) == 4
    assert bytes_read[-1] - bytes_read[0] < 4 * (photos / "0.bmp").stat().st_size


def test_what_cannot_be_watched_or_written_over_is_refused(velours, belt, tmp_path):
    run, file, photos, *out = belt({"a.png": {"metal": 3}})
    for place in (photos / "a.png", "https://127.0.0.1:1/a.jpg?token=secret"):
        refusal = velours(run, file, place, *out, "--watch", status=1).stderr
        assert "only folders can be watched" in refusal and "secret" not in refusal
    assert "requires --watch" in velours(run, file, photos, *out, "--grace=5", status=2).stderr
    before = file.read_text()
    [line] = velours(run, file, photos, *out, "--metrics", file, "--log=json", status=1).stderr.splitlines()
    assert json.loads(line)["level"] == "error" and "will not be written over" in line
    assert file.read_text() == before


def test_names_stay_text_in_the_metrics_of_a_batch(velours, belt, tmp_path):
    name = 'a"} 1\nb\\'
    velours(*belt({"a.png": {name: 3}}), "--metrics", tmp_path / "m.prom")
    families = {one.name: one.samples for one in text_string_to_metric_families((tmp_path / "m.prom").read_text())}
    assert [(one.labels["name"], one.value) for one in families["velours_area_share"]] == [(name, 1)]
    assert families["velours_photos_done"][0].value == 1


@pytest.mark.parametrize("name", ["velours.service", "velours.cron"])
def test_the_shipped_commands_start_a_watch(belt, example, tmp_path, name):
    _, file, photos, *_ = belt({"a.png": {"metal": 3}})
    text = (example.parents[1] / "deploy" / name).read_text().replace("\\\n", "")
    words = text[text.index("/opt/velours/bin/velours") :].splitlines()[0].partition(" 2>>")[0]
    for shipped, own in {"/opt/velours/bin/": "", "/etc/velours/belt.yaml": file, "/srv/belt/photos": photos}.items():
        words = words.replace(shipped, str(own))
    with subprocess.Popen(words.replace("/var/lib/velours", str(tmp_path)).split(), stderr=subprocess.PIPE) as process:
        first = json.loads(process.stderr.readline())
        process.terminate()
        assert process.wait(60) == 0
    assert first["message"].startswith("watching")
