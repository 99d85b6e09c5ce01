"""Verdicts by webhook and MQTT. The limit is 5% of metal."""

import signal
import threading

import pytest
from receivers import PASSWORD, SECRET, Broker, Hook
from support.clock import RealClock, wait_until

import velours as library

LOTS = "Lot;Supplier;Start;End\n" + "".join(
    f"{name};{supplier};2026-06-01 0{hour}:00;2026-06-01 0{hour + 1}:00\n"
    for hour, name, supplier in [(6, "A", "Nord"), (7, "B", "Süd"), (8, "C", "Nord")]
)


@pytest.fixture(autouse=True)
def secrets(monkeypatch):
    monkeypatch.setenv("VELOURS_WEBHOOK_SECRET", SECRET)
    monkeypatch.setenv("VELOURS_MQTT_PASSWORD", PASSWORD)


@pytest.fixture
def hook():
    return Hook()


@pytest.fixture
def broker(tmp_path_factory, certificate):
    return Broker(tmp_path_factory.mktemp("broker"), certificate)


def three_lots(lot):
    """B fails."""
    (lot.folder / "lots.csv").write_text(LOTS)
    return [lot.add(f"{minute}.png", 8 * (60 <= minute < 120), minute=minute).name for minute in range(0, 180, 2)]


def verdicts(messages):
    """Without the repeats, as a receiver would drop them."""
    return [(one["data"]["lot"]["id"], one["data"]["verdict"]) for one in {one["id"]: one for one in messages}.values()]


def test_with_the_receivers_down_and_the_watch_killed_every_verdict_arrives(lot, watched, hook, broker):
    names = three_lots(lot)
    line = watched({"erp": hook.step | {"line": "Line 2"}, "scada": broker.step}, periods={"lots": "lots.csv"})
    line.clock = RealClock()
    line.upload(*names)
    line.start(grace=1)
    line.until(lambda: line.metric("periods_closed_total") == 3 and line.metric("undelivered") == 6, seconds=200)
    line.stop(signal.SIGKILL)

    # The second kill comes when the receiver has a message, and the watch does not know that yet.
    was_killed = threading.Event()
    hook.answer = lambda message: was_killed.wait() and 204
    with hook.running():
        line.start(grace=1)
        line.until(lambda: hook.attempts, seconds=200)
        line.stop(signal.SIGKILL)
        was_killed.set()
        line.start("--restart", grace=1)
        line.until(lambda: len(verdicts(hook.messages)) == 3, seconds=200)
        with broker.running():
            line.until(lambda: len(verdicts(broker.messages)) == 3 and line.metric("undelivered") == 0, seconds=200)
            line.stop()

    assert verdicts(hook.messages) == verdicts(broker.messages) == [("A", "pass"), ("B", "fail"), ("C", "pass")]
    assert (len(hook.attempts), hook.attempts[0]) == (4, hook.attempts[1])
    assert {(one["type"], one["topic"]) for one in broker.messages} == {("verdict", "plant/2/verdict")}
    failed = hook.messages[2]
    assert (failed["line"], failed["data"]["lot"]["fields"]) == ("Line 2", {"Supplier": "Süd"})
    assert (
        failed["data"]["limits"][0]["share"] == lot.read("closed/2026-06-01_B/shares")["classes"]["metal"]["area_share"]
    )
    kept = b"".join(file.read_bytes() for file in [lot.folder / "log", *lot.out.glob("job.*")])
    assert not [secret for secret in (SECRET[6:], PASSWORD) if secret.encode() in kept]


def test_a_refused_verdict_holds_up_only_its_own_correction(lot, watched, hook):
    names = three_lots(lot)
    late = [lot.add(f"late{minute}.png", 20, minute=minute).name for minute in range(1, 60, 2)]
    line = watched({"erp": hook.step}, periods={"lots": "lots.csv"})
    line.clock = RealClock()
    hook.answer = lambda message: 422 if verdicts([message]) == [("A", "pass")] else 200
    with hook.running():
        line.upload(*names)
        line.start(grace=1)
        line.until(lambda: len(hook.messages) == 2, seconds=200)
        line.upload(*late)
        line.until(lambda: line.metric("corrections_total") == 1, seconds=200)
        line.stop()
        assert (verdicts(hook.messages), line.metric("undelivered")) == ([("B", "fail"), ("C", "pass")], 2)
        hook.answer = lambda message: 200
        line.start(grace=1)
        line.until(lambda: len(hook.messages) == 4, seconds=200)
        line.stop()
    assert verdicts(hook.messages)[2:] == [("A", "pass"), ("A", "fail")]
    assert [one["data"]["is_correction"] for one in hook.messages] == [False, False, False, True]


def test_a_batch_sends_each_verdict_once_and_says_when_it_could_not(lot, pipeline, velours, hook, monkeypatch):
    three_lots(lot)
    monkeypatch.setenv("ERP_URL", hook.step["url"] + "?token=hidden")
    step = {"type": "send_webhook", "in": {"composition": "shares", "slices": "periods"}, "url_env": "ERP_URL"}
    command = ["run", pipeline(**lot.steps(), erp=step), lot.photos, "--out", lot.out]
    complaint = velours(*command, status=1).stderr
    assert "erp: 1 message not sent" in complaint and "hidden" not in complaint
    with hook.running():
        velours(*command)
        velours(*command)
        velours(*command, "--set=shares.limits.metal.max=60%")
    assert [(one["data"]["verdict"], one["data"]["lot"]) for one in hook.attempts] == [("fail", None), ("pass", None)]
    assert hook.messages[0]["data"]["failing_slices"] == ["2026-06-01 07:00"]


def test_a_session_sends_at_once(lot, hook):
    photo = lot.add("a.png", 3)
    session = library.Session(library.Pipeline(lot.steps() | {"erp": hook.step}))
    session.process(photo)
    with hook.running():
        session.finish()
    assert hook.messages[0]["data"]["shares"] == {"metal": 3 / 13, "paper": 10 / 13}


@pytest.mark.parametrize(
    ("change", "password", "complaint"),
    [
        ({"topic": "other"}, PASSWORD, "the broker refused it: Not authorized"),
        ({}, "another password", "the broker refused the connection"),
        ({"protocol": "3.1.1"}, "another password", "the broker refused the connection"),
        ({"ca_file": None}, PASSWORD, "not sent"),
    ],
)
def test_a_message_that_the_broker_would_not_take_is_kept(
    lot, pipeline, velours, broker, monkeypatch, change, password, complaint
):
    lot.add("a.png")
    words = [lot.photos, "--out", lot.out]
    with broker.running():
        monkeypatch.setenv("VELOURS_MQTT_PASSWORD", password)
        said = velours("run", pipeline(**lot.steps(), scada=broker.step | change), *words, status=1).stderr
        assert complaint in said and password not in said
        monkeypatch.setenv("VELOURS_MQTT_PASSWORD", PASSWORD)
        velours("run", pipeline(**lot.steps(), scada=broker.step | {"protocol": change.get("protocol", "5")}), *words)
        wait_until(lambda: broker.messages)
    assert [one["topic"] for one in broker.messages] == ["plant/2/verdict"]


def test_mqtt_leaves_the_hosts_signals_alone(lot, broker):
    photo = lot.add("a.png")
    session = library.Session(library.Pipeline(lot.steps() | {"scada": broker.step}))
    session.process(photo)
    calls = []
    earlier = signal.signal(signal.SIGPIPE, lambda *_: calls.append("pipe"))
    try:
        with broker.running():
            session.finish()
            wait_until(lambda: broker.messages)
        signal.raise_signal(signal.SIGPIPE)
    finally:
        signal.signal(signal.SIGPIPE, earlier)
    assert calls == ["pipe"]


@pytest.mark.parametrize(
    ("step", "secret", "mistake"),
    [
        ({"type": "send_webhook"}, SECRET, "set one of url and url_env"),
        ({"type": "send_webhook", "url": "file:///hidden"}, SECRET, "must start with https:// or http://"),
        ({"type": "send_webhook", "url": "http://me:hidden@127.0.0.1"}, SECRET, "a login does not belong"),
        ({"type": "send_webhook", "url_env": "hidden"}, SECRET, "must name an environment variable"),
        (
            {"type": "send_webhook", "url": "http://127.0.0.1:1"},
            "",
            "set the environment variable VELOURS_WEBHOOK_SECRET",
        ),
        ({"type": "send_webhook", "url": "http://127.0.0.1:1"}, "hidden", "at least 24 bytes in Base64"),
        ({"type": "send_mqtt", "broker": "mqtt://me:hidden@127.0.0.1"}, SECRET, "HOST or HOST:PORT"),
        ({"type": "send_mqtt", "broker": "127.0.0.1", "topic": "a/#"}, SECRET, "no + or #"),
        ({"type": "send_mqtt", "broker": "127.0.0.1", "security": "none", "user": "a"}, SECRET, "could be read"),
    ],
)
def test_the_check_names_a_mistake_and_no_secret(lot, pipeline, velours, monkeypatch, step, secret, mistake):
    lot.add("a.png")
    monkeypatch.setenv("VELOURS_WEBHOOK_SECRET", secret)
    said = velours("check", pipeline(**lot.steps(), out=step | {"in": {"composition": "shares"}}), status=2).stderr
    assert mistake in said and "hidden" not in said


def test_a_watch_warns_of_messages_whose_step_was_renamed(lot, watched, pipeline, velours, hook):
    lot.add("a.png")
    velours("run", pipeline(**lot.steps(), old=hook.step), lot.photos, "--out", lot.out, status=1)
    line = watched({"new": hook.step})
    line.start(grace=600)
    line.until(lambda: any('1 message that the step "old" never sent' in text for text in line.log("warning")))
