"""A watch's alarms. The limit is 5% of metal, and a photo comes each second."""

import signal
from datetime import UTC, datetime, timedelta

import pytest
from receivers import SECRET, Hook
from support.lot import MORNING

import velours as library

ALARMS = {"type": "alarms", "in": {"composition": "shares", "instances": "unique"}, "window": "20s"}


def live(lot, metals, folder=""):
    """From ten minutes ago."""
    start = (datetime.now(UTC) - MORNING) // timedelta(minutes=1) - 10
    return [
        lot.add(f"{folder}{second}.png", metal, 40, minute=start + second / 60).relative_to(lot.photos)
        for second, metal in enumerate(metals)
    ]


def feed(line, names):
    """Gives how many alarms are raised after each photo."""
    counts = []
    for name in names:
        line.upload(name)
        line.let_pass(1)
        counts.append(sum(not alarm["cleared"] for alarm in line.status().get("alarms", [])))
    return counts


def test_a_belt_that_turns_to_metal_raises_an_alarm_by_default_and_yesterday_dilutes_nothing(lot, watched):
    yesterday = (datetime.now(UTC) - MORNING) // timedelta(minutes=1) - 30 * 60
    names = [lot.add(f"old{number}.png", 0, 80, minute=yesterday + number / 60).name for number in range(100)]
    names += [lot.add(f"{number}.png", 10, 0, minute=yesterday + 30 * 60 - 1 + number / 60).name for number in range(8)]
    line = watched()
    line.upload(*names)
    line.start(grace=600)
    line.until(lambda: line.metric("alarms") == 1 and line.metric("area_share", step="shares", name="metal") == 1)
    status = line.status()
    assert (status["verdict"], status["is_final"], status["lot"]["photos"]) == ("fail", False, 8)
    assert status["recent"]["limits"][0]["state"] == status["cameras"][0]["recent"][0]["state"] == "out"
    [draft] = (lot.out / "alerts").glob("*.eml")
    assert "Subject: ALARM: metal out of its limit" in draft.read_text()


def test_an_alarm_rises_once_outlasts_a_kill_and_clears_without_flapping(lot, watched, server, monkeypatch):
    hovering = [1] * 6 + [4] * 6  # 2% and 9%, so that the window's share keeps crossing the limit
    names = live(lot, [0] * 20 + [10] * 15 + hovering * 4 + [0] * 40)
    monkeypatch.setenv("VELOURS_WEBHOOK_SECRET", SECRET)
    hook = Hook()
    line = watched({"alarms": ALARMS, "erp": hook.step}, mail=server.step)
    with server.running(), hook.running():
        line.start(grace=600)
        counts = feed(line, names[:50])
        line.stop(signal.SIGKILL)
        line.start(grace=600)
        counts += feed(line, names[50:])
        line.stop()
    rise, end = counts.index(1), len(counts) - counts[::-1].index(1)
    assert 20 < rise < 35 and 83 < end < 110 and set(counts[rise:end]) == {1}
    assert [mail["Subject"] for _, mail in server.inbox] == [
        f"ALARM{word}: metal out of its limit" for word in ("", " CLEARED")
    ]
    assert [one["type"] for one in hook.messages] == ["alarm.raised", "alarm.cleared"]
    assert len({one["id"] for one in hook.messages}) == 2
    assert {one["data"]["alarm"] for one in hook.messages} == {line.status()["alarms"][0]["alarm"]}


def test_one_object_by_chance_or_an_old_archive_raises_none(lot, watched):
    old = [lot.add(f"old{minute}.png", 30, minute=minute / 60).name for minute in range(20)]
    names = live(lot, [3, 0, 0, 0, 0, 0])
    line = watched({"alarms": ALARMS})
    line.upload(*old)
    line.start(grace=600)
    line.until(lambda: line.status().get("recent"))
    assert line.status()["recent"]["limits"][0]["state"] == "out"
    feed(line, names)
    assert line.status()["alarms"] == []


def test_a_named_class_raises_one_at_once_and_a_restart_does_not_repeat_it(lot, watched, server):
    names = live(lot, [0, 0, 1, 1] + [0] * 25 + [1])
    line = watched({"alarms": ALARMS | {"at_once": ["metal"]}}, mail=server.step | {"alarms": False})
    with server.running():
        line.start(grace=600, refresh=600)
        counts = feed(line, names[:-1])
        line.stop()
        assert (counts.index(1), counts[-1]) == (3, 0)  # a file stands still for a second before it is taken
        line.start("--restart", grace=600)
        line.until(lambda: line.figures().get("done") == len(names) - 1)
        assert len(line.status()["alarms"]) == 1
        line.upload(names[-1])
        line.until(lambda: line.metric("alarms") == 1)
    assert [(alarm["kind"], alarm["photo"]) for alarm in line.status()["alarms"]] == [
        ("object", "29.png"),
        ("object", "2.png"),
    ]
    assert server.inbox == []


def test_each_camera_has_its_own_figures(lot, watched):
    left, right = live(lot, [0] * 29, "left/"), live(lot, [10] * 10, "right/")
    line = watched({"alarms": ALARMS})
    for folder in ("left", "right"):
        (line.photos / folder).mkdir()
    line.upload(*left[:10], *right)
    line.start(grace=600)
    feed(line, left[10:])
    cameras = line.status()["cameras"]
    assert [(one["recent"][0]["share"], one["lot"][0]["share"]) for one in cameras] == [(0, 0), (0.2, 0.2)]
    assert cameras[1]["photo"]["name"] == "right/9.png"


@pytest.mark.parametrize(
    ("change", "mistake"),
    [
        ({"window": "5"}, "is not a duration from 5s to 1h"),
        ({"at_once": ["metl"]}, 'did you mean "metal"'),
        ({"at_once": ["metal"], "in": {"composition": "shares"}}, "at_once needs the input `instances`"),
    ],
)
def test_the_check_refuses_rules_that_would_never_ring(lot, pipeline, velours, change, mistake):
    lot.add("a.png")
    assert mistake in velours("check", pipeline(**lot.steps(), alarms=ALARMS | change), status=2).stderr


def test_a_clock_that_is_set_back_does_not_blind_the_alarms(lot, watched):
    ahead = (datetime.now(UTC) - MORNING) // timedelta(minutes=1) + 60
    names = [lot.add(f"ahead{second}.png", 0, 40, minute=ahead + second / 60).name for second in range(3)]
    names += live(lot, [30] * 20)
    line = watched({"alarms": ALARMS})
    line.start(grace=600)
    assert feed(line, names)[-1] == 1


def test_an_object_that_stays_in_view_is_one_alarm_though_another_cameras_clock_is_ahead(lot, watched):
    ahead = (datetime.now(UTC) - MORNING) // timedelta(minutes=1)
    right = [f"right/{lot.add(f'right/{second}.png', minute=ahead + second / 60).name}" for second in range(25)]
    left = live(lot, [1] * 25, "left/")
    line = watched({"alarms": ALARMS | {"at_once": ["metal"]}})
    for folder in ("left", "right"):
        (line.photos / folder).mkdir()
    line.start(grace=600)
    feed(line, [name for pair in zip(left, right, strict=True) for name in pair])
    assert [alarm["cleared"] for alarm in line.status()["alarms"]] == [None]


def test_an_objects_alarm_stays_while_the_cameras_are_silent(lot, watched):
    names = live(lot, [0, 0, 1])
    line = watched({"alarms": ALARMS | {"at_once": ["metal"]}})
    line.start(grace=600)
    feed(line, names)
    line.wait_for_refreshes(25)
    review = library.Review(lot.out)
    review.remove("0.png", review.objects("0.png")[0]["id"])
    line.wait_for_refreshes(5)
    line.stop()
    line.start(grace=600)
    line.wait_for_refreshes(25)
    assert [alarm["cleared"] for alarm in line.status()["alarms"]] == [None]


def test_a_few_late_photos_do_not_clear_an_alarm(lot, watched):
    names = live(lot, [30] * 15 + [0] * 2)
    an_hour_ago = (datetime.now(UTC) - MORNING) // timedelta(minutes=1) - 60
    late = [lot.add(f"late{second}.png", 0, 40, minute=an_hour_ago + second / 60).name for second in range(4)]
    line = watched({"alarms": ALARMS})
    line.start(grace=600)
    assert feed(line, names[:15])[-1] == 1
    feed(line, late)
    line.wait_for_refreshes(3)
    feed(line, names[15:])
    line.wait_for_refreshes(3)
    assert [alarm["cleared"] for alarm in line.status()["alarms"]] == [None]
