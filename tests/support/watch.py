"""A watch in a process of its own."""

import json
import signal
import subprocess
from datetime import datetime, timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from support.clock import STEP, MovedClock

import velours


class Plant:
    """The belt's photos wait in a camera, and a watch runs on the folder that they were made in."""

    def __init__(self, command, folder):
        self.command, self.folder, self.process = [str(word) for word in command], folder, None
        self.camera, self.photos, self.out = (
            (folder / "photos").rename(folder / "camera"),
            folder / "photos",
            folder / "out",
        )
        self.photos.mkdir()
        self.clock = MovedClock(folder)

    def start(self, *more, grace=2, refresh=1):
        options = [
            "--watch",
            f"--refresh={refresh}",
            f"--grace={grace}",
            "--log=json",
            f"--metrics={self.folder}/belt.prom",
        ]
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                ["velours", *self.command, *options, *more], stderr=log, env=self.clock.environment()
            )

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.until(lambda: self.process.poll() is not None)
        assert self.process.returncode == (0 if number == signal.SIGTERM else -number), self.log()

    def let_pass(self, seconds):
        if seconds:
            self.clock.let_pass(seconds, self.process)

    def until(self, holds, seconds=60):
        """Lets the watch's time pass."""
        deadline = self.clock.now() + timedelta(seconds=seconds)
        while not holds():
            assert self.process.poll() is None or holds(), (self.folder / "log").read_text()
            assert self.clock.now() < deadline, "it did not happen in time"
            self.let_pass(STEP)

    def upload(self, *names, pause=0):
        for name in names:
            whole = (self.camera / name).read_bytes()
            with (self.photos / name).open("wb", buffering=0) as file:
                file.write(whole[: len(whole) // 2])
                self.let_pass(pause)
                file.write(whole[len(whole) // 2 :])

    def log(self, level=None):
        lines = [json.loads(line) for line in (self.folder / "log").read_text().splitlines()]
        assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
        return [line["message"] for line in lines if level in (None, line["level"])]

    def metric(self, name, /, **labels):
        file = self.folder / "belt.prom"
        for family in text_string_to_metric_families(file.read_text() if file.exists() else ""):
            for sample in family.samples:
                if (sample.name, sample.labels) == (f"velours_{name}", {"folder": str(self.out), **labels}):
                    return sample.value
        return None

    def figures(self, folder="."):
        file = self.out / folder / "shares.json"
        return json.loads(file.read_text())["photos"] if file.exists() else {}

    def status(self, lot=None):
        """Empty until the job has begun."""
        return velours.Line(self.out).status(lot) if (self.out / "job.json").exists() else {}

    def history(self):
        """The oldest first."""
        return velours.Line(self.out).history()[::-1]

    def wait_for_refreshes(self, seconds):
        """Long enough for what must not happen."""
        end = self.clock.now().timestamp() + seconds
        self.until(lambda: (self.metric("update_timestamp_seconds") or 0) > end)


@pytest.fixture
def make_plant():
    """Takes a Plant's arguments. A watch that is left running is killed after the test."""
    made = []

    def make(command, folder):
        made.append(Plant(command, folder))
        return made[-1]

    yield make
    for one in made:
        if one.process:
            one.process.kill()
            one.process.wait()


@pytest.fixture
def watched(make_plant, lot, pipeline):
    """Makes a Plant of the lot's photos. `steps` add to the lot's, or take one out with None."""

    def make(steps=None, **settings):
        chosen = {name: step for name, step in (lot.steps(**settings) | (steps or {})).items() if step}
        return make_plant(["run", pipeline(**chosen), lot.photos, "--out", lot.out], lot.folder)

    return make
