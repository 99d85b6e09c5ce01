"""Measures a watch that has run for long, on synthetic photos: a refresh, the history, and what open pages cost."""

import argparse
import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import threading
import time
import timeit
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

EXAMPLE = Path(__file__).parents[1] / "examples/paper_belt"
WIDTH, HEIGHT = 64, 48
CLASSES = ["paper", "metal", "plastic"]
LOTS, PHOTOS_PER_LOT = 1_000, 10
NEW_PER_REFRESH = 60
TURN_SECONDS, TURNS_PER_ROUND = 6, 4
FIRST_LOT = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=LOTS // 4 + 5)
OPEN_LOT = FIRST_LOT + timedelta(hours=6 * LOTS)
STEPS = {
    "labels": {"type": "load_coco", "file": "labels.json"},
    "unique": {"type": "priority_nms", "in": {"instances": "labels"}},
    "shares": {"type": "composition", "in": {"instances": "unique"}, "limits": {"metal": {"max": "50%"}}},
    "lots": {
        "type": "time_split",
        "in": {"composition": "shares"},
        "zone": "UTC",
        "lots": "lots.csv",
        "name_pattern": "%c_%Y%m%d_%H%M/%S",
    },
    "report": {"type": "report", "in": {"composition": "shares", "instances": "unique", "slices": "lots"}},
}
chance = random.Random(0)
browser = build_opener(ProxyHandler({}))


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 1800
    while not holds():
        if time.monotonic() > deadline:
            sys.exit("the watch did not get there in half an hour")
        time.sleep(0.05)


@contextmanager
def running(*words: str | Path) -> Iterator["subprocess.Popen[str]"]:
    with subprocess.Popen(["velours", *words], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def watching(pipeline: Path, folder: Path, *options: str) -> Iterator[Callable[[str], float]]:
    """Gives the watch's counters by name."""
    file = folder / "counters.prom"
    file.unlink(missing_ok=True)

    def counter(name: str) -> float:
        lines = file.read_text().splitlines() if file.exists() else []
        return next((float(line.split()[-1]) for line in lines if line.startswith(f"velours_{name}{{")), 0)

    with running("run", pipeline, folder / "photos", "--out", folder / "out", "--watch", "--metrics", file, *options):
        yield counter


@contextmanager
def serving(folder: Path) -> Iterator[Callable[[str], bytes]]:
    """Gives a function that fetches one of the server's paths."""
    with running("serve", folder / "out", "--port=0") as server:
        assert server.stdout
        url = server.stdout.readline().split()[-1]

        def fetch(path: str) -> bytes:
            with browser.open(url + path) as reply:
                return bytes(reply.read())

        yield fetch


def add_photos(folder: Path, start: datetime, count: int) -> None:
    """One a second. A minute's folder repeats the names of the others, so that the label file does not grow."""
    for second in range(count):
        file = folder / f"photos/belt_{start + timedelta(seconds=second):%Y%m%d_%H%M/%S}.ppm"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(f"P6 {WIDTH} {HEIGHT} 255\n".encode() + chance.randbytes(WIDTH * HEIGHT * 3))


def make_history(folder: Path) -> None:
    """A watch closes the lots, and their photos are then moved away."""
    starts = [FIRST_LOT + timedelta(hours=6 * number) for number in range(LOTS + 1)]
    rows = [
        f"L{number},supplier {number % 7},{start:%F %T},{start + timedelta(hours=5):%F %T}"
        for number, start in enumerate(starts[:-1])
    ]
    open_lot = f"open,supplier 0,{OPEN_LOT:%F %T},{OPEN_LOT + timedelta(days=30):%F %T}"
    folder.mkdir()
    (folder / "lots.csv").write_text("\n".join(["id,supplier,start,end", *rows, open_lot]))
    images = [{"id": second, "file_name": f"{second:02}.ppm", "width": WIDTH, "height": HEIGHT} for second in range(60)]
    annotations = [
        {
            "image_id": image["id"],
            "category_id": name,
            "bbox": [*chance.choices(range(28), k=2), *chance.choices(range(8, 20), k=2)],
        }
        for image in images
        for name in CLASSES
    ]
    categories = [{"id": name, "name": name} for name in CLASSES]
    (folder / "labels.json").write_text(
        json.dumps({"images": images, "annotations": annotations, "categories": categories})
    )
    (folder / "pipeline.yaml").write_text(json.dumps({"steps": STEPS}))
    for start in starts[:-1]:
        add_photos(folder, start, PHOTOS_PER_LOT)
    with watching(folder / "pipeline.yaml", folder, "--refresh=1", "--grace=1") as counter:
        wait_until(lambda: counter("periods_closed_total") == LOTS)
    shutil.rmtree(folder / "photos")


def multiply_record(folder: Path, times: int) -> None:
    """Gives each closed lot as many times its photos, by copying their rows under other names and checksums."""
    with closing(sqlite3.connect(folder / "out/job.sqlite")) as record, record:
        [(count,)] = record.execute("SELECT max(id) FROM photos")
        columns = [name for _, name, *_ in record.execute("PRAGMA table_info(photos)")]
        changed = {
            "id": "id + :shift",
            "path": "path || :shift",
            "checksum": "lower(hex(randomblob(16)))",
            "state": "'unlisted'",
        }
        for copy in range(1, times):
            given = {"shift": copy * count, "count": count}
            values = ", ".join(changed.get(name, name) for name in columns)
            record.execute(f"INSERT INTO photos SELECT {values} FROM photos WHERE id <= :count", given)
            record.execute(
                "INSERT INTO results SELECT photo + :shift, step, port, type, value FROM results "
                "WHERE photo BETWEEN 1 AND :count",
                given,
            )


def time_refreshes(folder: Path, photos_so_far: int, rounds: int) -> float:
    """The median, with a minute's new photos before each."""
    add_photos(folder, OPEN_LOT, photos_so_far)
    os.sync()

    def has_counted(count: int) -> bool:
        file = folder / "out/shares.json"
        return bool(file.exists() and json.loads(file.read_text())["photos"]["done"] == count)

    seconds = []
    with watching(folder / "pipeline.yaml", folder, "--refresh=4") as counter:
        wait_until(lambda: has_counted(photos_so_far))
        for count in range(photos_so_far, photos_so_far + rounds * NEW_PER_REFRESH, NEW_PER_REFRESH):
            add_photos(folder, OPEN_LOT + timedelta(seconds=count), NEW_PER_REFRESH)
            wait_until(partial(has_counted, count + NEW_PER_REFRESH))
            time.sleep(2)  # until the counters have that refresh
            seconds.append(counter("refresh_seconds"))
    return statistics.median(seconds)


def measure_record(folder: Path, rounds: int, day: int) -> None:
    make_history(small := folder / "small")
    for name in ("large", "day"):
        shutil.copytree(small, folder / name)
    multiply_record(folder / "large", 100)
    few, many = (time_refreshes(folder / name, 600, rounds) for name in ("small", "large"))
    print(
        f"a refresh, 10,000 photos in the record: {1000 * few:.1f} ms; 1,000,000: {1000 * many:.1f} ms; "
        f"ratio {many / few:.2f} (target: 2 at most)"
    )

    with serving(folder / "large") as fetch:
        for path in ("api/history", "api/history?field.supplier=supplier+3", "api/history.csv"):
            assert len(json.loads(fetch("api/history"))["entries"]) == LOTS
            seconds = timeit.repeat(partial(fetch, path), number=1, repeat=rounds)
            print(f"{path} over {LOTS:,} lots: {statistics.median(seconds):.3f} s (target: under 1)")
    print(f"a refresh with {day:,} photos in the open lot: {time_refreshes(folder / 'day', day, rounds):.2f} s")


def open_page(fetch: Callable[[str], bytes], closed: threading.Event) -> None:
    """Asks what the page's Now view does."""
    # A plant's browsers run on other machines, so this thread takes only the time that is left.
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    shown = None
    closed.wait(chance.random())
    while not closed.wait(1):
        for camera in json.loads(fetch("api/status"))["cameras"]:
            if (photo := camera["photo"]["checksum"]) != shown:
                fetch(f"api/photo?photo={photo}")
                fetch(f"api/photo.jpg?photo={photo}")
                shown = photo


def photos_per_second(folder: Path, fetch: Callable[[str], bytes], pages: int) -> float:
    def done() -> int:
        with closing(sqlite3.connect(folder / "out/job.sqlite")) as record:
            return int(record.execute("SELECT count(*) FROM photos WHERE state = 'done'").fetchone()[0])

    closed = threading.Event()
    with ThreadPoolExecutor(max(pages, 1)) as pool:
        opened = [pool.submit(open_page, fetch, closed) for _ in range(pages)]
        time.sleep(2 if pages else 0.5)
        before, start = done(), time.perf_counter()
        time.sleep(TURN_SECONDS)
        rate = (done() - before) / (time.perf_counter() - start)
        closed.set()
    for page in opened:
        page.result()
    return rate


def measure_pages(folder: Path, rounds: int) -> None:
    """The demo's watch works through a backlog, so it never waits for a photo."""
    subprocess.run([sys.executable, EXAMPLE / "draw_scenes.py", folder / "scenes"], check=True)
    scenes = [file.read_bytes() for file in sorted((folder / "scenes").glob("*.jpg"))]
    (folder / "photos").mkdir()
    for number in range(count := 1500 * (rounds + 1)):
        (folder / f"photos/{1_780_000_000 + number}.jpg").write_bytes(scenes[number % len(scenes)] + b"%d" % number)
    os.sync()
    # A refresh would fall in some turns and not in others.
    settings = ["--refresh=3600", "--set=periods.name_pattern=epoch_s", "--set=periods.every=1h"]
    with watching(EXAMPLE / "pipeline.yaml", folder, *settings) as counter, serving(folder) as fetch:
        wait_until(lambda: counter("photos_done_total") > 300)
        # The order turns, so that a drift favours neither.
        rates = [
            {pages: photos_per_second(folder, fetch, pages) for pages in (0, 20)[:: (-1) ** turn]}
            for turn in range(TURNS_PER_ROUND * rounds)
        ]
        assert counter("photos_done_total") < count, "the backlog ran out"
    alone = statistics.mean(rate[0] for rate in rates)
    losses = [100 * (rate[0] - rate[20]) / alone for rate in rates]
    print(
        f"20 open pages slow a watch of {alone:.1f} photos/s by {statistics.mean(losses):.1f}%, with a standard error "
        f"of {statistics.stdev(losses) / len(losses) ** 0.5:.1f} (target: under 5)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--day", type=int, default=86_400, help="the photos of the largest open lot")
    parser.add_argument("--only", choices=["record", "pages"])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if given.only != "pages":
            measure_record(Path(folder), given.rounds, given.day)
        if given.only != "record":
            measure_pages(Path(folder), given.rounds)


if __name__ == "__main__":
    main()
