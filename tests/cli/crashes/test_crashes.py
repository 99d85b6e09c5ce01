import json
import os
import random
import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from signal import SIGINT, SIGKILL, SIGTERM

import pytest
from PIL import Image

FULL_DISK, WAIT_AT_GATE = -1, -2
STAGES = ["restarting", "creating the record", "a photo's files", "a photo's results", "summarising"]


def stages_of(changes):
    """What the run was about at each of its changes."""
    stage = "restarting" if "remove ./job.sqlite" in changes else "creating the record"
    for change in changes:
        if "./sorted" in change and not change.startswith("remove"):
            stage = "a photo's files"
        elif re.match(r"(write|sync) \./\.(shares|report)", change):
            stage = "summarising"
        yield stage
        if change == "remove ./job.sqlite":
            stage = "creating the record"
        elif re.match(r"rename \./sorted/paper/", change):  # a photo's last file
            stage = "a photo's results"


def cropped(changes):
    """The photos that a run wrote crops of."""
    return {found[1] for change in changes if (found := re.match(r"create \./sorted/\w+/\.(\d+)-", change))}


class Job:
    """A job of photos named 0.png, 1.png…, each with a crop of metal and then one of paper."""

    def __init__(self, lot, faulty, folder, count):
        self.folder, self.out = folder, folder / "out"
        self.command = lot({f"{number}.png": {"metal": 1 + number, "paper": 5} for number in range(count)})
        pipeline = json.loads(self.command[1].read_text())
        pipeline["steps"]["instances"] = {"type": "save_coco", "in": {"instances": "unique"}}
        self.command[1].write_text(json.dumps(pipeline))
        self.run = faulty(*self.command)
        self.whole = set()
        self.learn_results()

    def paint(self, number, colour):
        Image.new("RGB", (20, 10), colour).save(self.folder / f"photos/{number}.png")

    def files(self):
        """All but the record, and job.json without its times and memory. Folders are None."""
        files = {
            str(path.relative_to(self.out)): path.read_bytes() if path.is_file() else None
            for path in self.out.rglob("*")
            if path.name != "job.sqlite"
        }
        if "job.json" in files:
            status = json.loads(files["job.json"])
            files["job.json"] = status | {"steps": list(status["steps"])}
        return files

    def copy(self, source, target):
        shutil.rmtree(self.folder / target, ignore_errors=True)
        if (self.folder / source).exists():
            shutil.copytree(self.folder / source, self.folder / target)

    def learn_results(self, start="nothing"):
        """Notes what an undisturbed run makes of the photos as they are now."""
        self.copy("out", "saved")
        self.copy(start, "out")
        assert self.run().status == 0
        self.results = self.files()
        self.whole |= {item for item in self.results.items() if item[0] != "job.json"}
        self.copy("saved", "out")

    def rehearse(self, run):
        """The changes that `run` would make from here."""
        self.copy("out", "saved")
        changes = run().changes
        self.copy("saved", "out")
        return changes

    def each_moment(self, run, naming=""):
        """Puts the folder back as it is now before each moment. A stretch of writes to one file is met at its ends."""
        changes = self.rehearse(run)
        for moment, change in enumerate(changes):
            if naming in change and changes[moment - 1 : moment + 2] != [change] * 3:
                self.copy("saved", "out")
                yield moment

    def done(self):
        """Read from a copy, as opening the record would repair it."""
        copy = self.folder / "record"
        shutil.rmtree(copy, ignore_errors=True)
        copy.mkdir()
        for file in self.out.glob("job.sqlite*"):
            shutil.copy(file, copy)
        with closing(sqlite3.connect(copy / "job.sqlite")) as record:
            if not record.execute("SELECT * FROM sqlite_schema").fetchall():
                return set()
            rows = record.execute("SELECT name FROM photos WHERE state = 'done'")
            return {name.removesuffix(".png") for (name,) in rows}

    def expect_whole_files(self):
        for name, contents in self.files().items():
            assert name.startswith("job.") or name.endswith(".part") or (name, contents) in self.whole, name

    def expect_nothing_lost(self, stopped):
        """Only the photo in hand may be unfinished."""
        self.expect_whole_files()
        assert self.done() >= set(sorted(cropped(stopped.changes))[:-1])

    def expect_to_finish(self):
        done = self.done()
        finishing = self.run()
        assert finishing.status == 0, finishing.output
        assert not done & cropped(finishing.changes)
        assert not done or f"({len(done)} in earlier runs)" in finishing.output
        assert self.files() == self.results


@pytest.fixture
def job(lot, faulty, tmp_path, request):
    return Job(lot, faulty, tmp_path, count=getattr(request, "param", 2))


@pytest.mark.parametrize("job", [9], indirect=True)
def test_50_kills_at_random_moments_lose_nothing(job, faulty):
    """Each run finds what the kills before it left, and every fifth kill is followed by a run to the end."""
    chance = random.Random(50)
    restart = faulty(*job.command, "--restart")
    job.run()
    struck = []
    while len(struck) < 50:
        for stage in STAGES:
            run = restart if stage in STAGES[:2] else job.run
            done = job.done() if run is job.run else set()
            changes = job.rehearse(run)
            stages = list(stages_of(changes))
            if stage not in stages:  # no photo was left
                continue
            moment = chance.choice([moment for moment, about in enumerate(stages) if about == stage])
            killed = run(SIGKILL, moment)
            assert (killed.status, killed.changes) == (-SIGKILL, changes[: moment + 1])
            struck.append(stage)
            job.expect_nothing_lost(killed)
            assert done <= job.done()
            assert not done & cropped(killed.changes)
        job.expect_to_finish()
    assert all(struck.count(stage) >= 8 for stage in STAGES)


def test_a_kill_at_any_moment_loses_nothing(job):
    for moment in job.each_moment(job.run):
        killed = job.run(SIGKILL, moment)
        assert killed.status == -SIGKILL
        job.expect_nothing_lost(killed)
        job.expect_to_finish()
    assert set(stages_of(killed.changes)) == set(STAGES[1:])


def test_a_full_disk_at_any_moment_is_one_sentence_and_loses_nothing(job):
    refused = set()
    for moment in job.each_moment(job.run):
        stopped = job.run(FULL_DISK, moment)
        if stopped.status == 0:  # SQLite was only tidying up
            assert job.files()["job.json"]["state"] == "finished"
        else:
            assert stopped.status == 1
            assert re.fullmatch(r".*/out.*: no space left on device; free some space and run again\n", stopped.output)
            refused.add(list(stages_of(stopped.changes))[moment])
        assert not list(job.out.rglob("*.part"))
        job.expect_nothing_lost(stopped)
        job.expect_to_finish()
    assert refused == set(STAGES[1:])


@pytest.mark.parametrize("fault", [SIGKILL, FULL_DISK])
def test_a_restart_that_is_cut_short_deletes_only_its_own_files(job, faulty, fault):
    restart = faulty(*job.command, "--restart")
    job.run()
    theirs = {"notes.txt": b"mine", "sorted/metal/best.jpg": b"mine too"}
    for name, contents in theirs.items():
        (job.out / name).write_bytes(contents)
    job.whole |= theirs.items()
    stages = list(stages_of(job.rehearse(restart)))
    for moment in job.each_moment(restart):
        if stages[moment] != "restarting":
            break
        assert restart(fault, moment).status == (1 if fault == FULL_DISK else -SIGKILL)
        job.expect_whole_files()
        # Whoever comes next may or may not ask for a restart again.
        assert (restart, job.run)[moment % 2]().status == 0
        assert job.files() == job.results | theirs
    assert moment > len(job.results)


def test_a_kill_leaves_no_crop_of_what_a_photo_no_longer_shows(job):
    """One photo is gone. The other is changed for the killed run, and then changed back."""
    job.paint(1, "blue")
    job.learn_results()
    job.run()
    (job.folder / "photos/1.png").unlink()
    for colour in ("red", "grey"):
        job.paint(0, colour)
        job.learn_results(start="saved")
    assert job.results["job.json"]["unlisted_photos"] == 1
    job.paint(0, "red")
    for moment in job.each_moment(job.run, naming="./sorted"):
        job.paint(0, "red")
        assert job.run(SIGKILL, moment).status == -SIGKILL
        job.expect_whole_files()
        job.paint(0, "grey")
        assert job.run().status == 0
        assert job.files() == job.results


@pytest.mark.parametrize("signal", [SIGINT, SIGTERM])
def test_a_request_to_stop_leaves_the_folder_tidy(job, signal):
    changes = job.rehearse(job.run)
    for stage in STAGES[1:]:
        job.copy("nothing", "out")
        stopped = job.run(signal, list(stages_of(changes)).index(stage))
        if stage == "summarising":
            assert (stopped.status, job.files()) == (0, job.results)
            continue
        assert stopped.status == 1
        assert re.fullmatch(
            r".*: stopped with \d of 2 photos done; the same command goes on from there\n", stopped.output
        )
        assert job.files()["job.json"]["state"] == "stopped"
        assert job.done() == cropped(stopped.changes)
        assert not list(job.out.rglob("*.part"))
        job.expect_to_finish()


def test_a_second_run_is_told_so_and_changes_nothing(job, velours):
    moment = list(stages_of(job.rehearse(job.run))).index("a photo's results")
    os.mkfifo(job.folder / "gate")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(job.run, WAIT_AT_GATE, moment)
        with (job.folder / "gate").open("w"):
            before = job.files()
            told = velours(*job.command, "--restart", status=1).stderr
            assert told == f"{job.out}: another run is working in this folder; wait for it, or choose another\n"
            assert job.files() == before
    assert (first.result().status, job.files()) == (0, job.results)
