"""A watch on an RTSP camera."""

import json
import time
from datetime import UTC, datetime, timedelta
from itertools import pairwise

import pytest
from PIL import Image
from receivers import PASSWORD, Camera
from support.clock import RealClock

import velours as library

WHOLE = {"found": {"type": "whole_photo"}}
SETTINGS = {
    "shares": {"limits": {"unclassified": {"min": "10%"}}, "min_seen": "90%"},
    "periods": {"lots_by_request": True},
}


@pytest.fixture
def camera(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("VELOURS_RTSP_USER", "viewer")
    monkeypatch.setenv("VELOURS_RTSP_PASSWORD", "that of the other cameras")
    monkeypatch.setenv("VELOURS_RTSP_PASSWORD_LEFT", PASSWORD)
    return Camera(tmp_path_factory.mktemp("camera"))


def watching(watched, *places):
    line = watched(WHOLE, **SETTINGS)
    line.command[2:3] = places
    return line


def frames_of(line):
    return sorted((line.out / "frames").rglob("*.jpg"))


def seconds_of(frame):
    return int(frame.name.split(".")[1]) / 1000


def test_a_dropped_stream_resumes_and_its_gap_shows_as_unseen(watched, camera):
    line = watching(watched, camera.url + "#left")
    line.clock = RealClock()
    requests = library.Line(line.out)

    def wait_for_frames(count):
        wanted = len(frames_of(line)) + count
        line.until(lambda: len(frames_of(line)) >= wanted, seconds=200)

    with camera.running():
        line.start("--every=0.2", grace=1)
        wait_for_frames(5)
        requests.open_lot("cut")
        wait_for_frames(20)
    line.until(lambda: line.status()["cameras"][0]["is_alive"] is False, seconds=200)
    with camera.running():
        wait_for_frames(20)
        requests.close_lot()
        line.until(
            lambda: line.metric("periods_closed_total") == 1 and line.status()["cameras"][0]["is_alive"], seconds=200
        )
        line.stop()

    [lot] = line.history()
    start, end = (datetime.fromisoformat(lot[edge]).timestamp() for edge in ("start", "end"))
    times = [seconds for seconds in map(seconds_of, frames_of(line)) if start <= seconds <= end]
    # A usual pause is at least a second. Up to five of them count as seen, and one of each longer gap.
    gaps = [later - earlier for earlier, later in pairwise([start, *times, end]) if later - earlier > 5]
    assert max(gaps) > 9 and lot["seen"] == pytest.approx(1 - sum(gap - 1 for gap in gaps) / (end - start), abs=0.1)
    shares = json.loads((line.out / f"closed/{lot['day']}_cut/shares.json").read_text())
    assert lot["verdict"] == "inconclusive" and "unseen" in shares["doubts"]
    assert {name: one["seen"] for name, one in shares["cameras"].items()} == {"left": lot["seen"]}
    assert Image.open(frames_of(line)[0]).size == (192, 108)
    assert 'the camera "left": its stream has dropped; trying again' in line.log("warning")
    assert 'the camera "left" is streaming' in line.log("info")
    kept = b"".join(file.read_bytes() for file in [line.folder / "log", *line.out.glob("job.*")])
    assert b"ssword" not in kept and b"rtsp:" not in kept


def test_a_wrong_login_is_named_and_its_camera_is_missed(watched, camera):
    line = watching(watched, camera.url + "#left", camera.url + "#right")
    line.clock = RealClock()
    with camera.running():
        line.start("--every=0.2", grace=1)
        line.until(
            lambda: frames_of(line) and any("refused the login" in text for text in line.log("warning")), seconds=200
        )
        library.Line(line.out).open_lot("half")
        time.sleep(3)
        library.Line(line.out).close_lot()
        line.until(lambda: line.metric("periods_closed_total") == 1, seconds=200)
        assert [(one["name"], one["is_alive"]) for one in line.status()["cameras"]] == [
            ("left", True),
            ("right", False),
        ]
        line.stop()
    assert [(lot["verdict"], lot["seen"]) for lot in line.history()] == [("inconclusive", 0)]


def test_old_frames_are_deleted_unless_their_day_is_open_or_a_person_worked_on_them(lot, watched):
    line = watched(WHOLE, shares={"limits": {}})
    noon = datetime.now(UTC).replace(hour=12)
    for days in (6, 5, 4):
        for second in range(3):
            moment = noon - timedelta(days=days, seconds=second)
            (folder := line.out / f"frames/left/{moment:%F}").mkdir(parents=True, exist_ok=True)
            Image.new("L", (8, 8), 10 * days + second).save(folder / f"left.{moment.timestamp() * 1000:.0f}.frame.jpg")
    before = frames_of(line)
    line.start("--keep-frames=30", grace=1)
    line.until(lambda: line.metric("periods_closed_total") == 3)
    line.stop()
    assert frames_of(line) == before
    library.Review(line.out).remove(before[0].name, 1)
    line.start(grace=1)
    line.until(lambda: len(frames_of(line)) < len(before))
    line.wait_for_refreshes(3)
    line.stop()
    assert frames_of(line) == [before[0], *before[6:]]
    assert [one["photos"] for one in line.history()] == [3, 3, 3]


@pytest.mark.parametrize(
    ("places", "mistake"),
    [
        (["rtsp://me:hidden@127.0.0.1:1/a"], "set VELOURS_RTSP_USER and VELOURS_RTSP_PASSWORD"),
        (["rtsp://127.0.0.1:1/hidden", "rtsp://127.0.0.1:1/b"], 'two cameras are called "127.0.0.1_1"'),
        (["rtsp://127.0.0.1:1/hidden#../up"], "name the camera"),
    ],
)
def test_an_unfit_address_is_refused_and_not_repeated(watched, velours, places, mistake):
    said = velours(*watching(watched, *places).command, "--watch", status=1).stderr
    assert mistake in said and "hidden" not in said
