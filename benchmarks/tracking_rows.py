"""Following the lab belt's labelled objects, beside Ultralytics' trackers."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bench import Bench
from numpy.typing import NDArray
from timing import Row, in_turns, rows_against, timed

import velours

PEERS = {"ByteTrack": "bytetrack.yaml", "BoT-SORT": "botsort.yaml"}


class Frame(NamedTuple):
    name: str
    time: datetime
    pixels: NDArray[np.uint8]
    boxes: NDArray[np.float32]
    """Rows of the corners, the score and the class."""


def read_runs(photos: Path, labels: Path) -> list[list[Frame]]:
    """Names are like labtrash1_Color_1637516538688-….jpg."""
    session = velours.Session(velours.Pipeline({"found": {"type": "load_coco", "file": labels}}))
    runs: dict[str, list[Frame]] = {}
    for file in sorted(photos.glob("*/images/*.jpg"), key=lambda file: file.name):
        run, _, milliseconds = file.name.split("-")[0].split("_")
        photo = velours.Photo(file)
        found = session.process(photo)["found"]
        boxes = np.column_stack([found.boxes, found.scores, found.class_ids]).astype(np.float32)
        time = datetime.fromtimestamp(int(milliseconds) / 1000, UTC)
        runs.setdefault(run, []).append(Frame(file.name, time, np.array(photo.pixels), boxes))
    return list(runs.values())


def count_with_velours(labels: Path, runs: list[list[Frame]]) -> int:
    steps: dict[str, Any] = {
        "found": {"type": "load_coco", "file": labels},
        "tracks": {"type": "track", "in": {"instances": "found"}},
    }
    session, count = velours.Session(velours.Pipeline(steps)), 0
    for run in runs:
        results = (session.process(frame.pixels, frame.name, time=frame.time) for frame in run)
        count += len({number for one in results for number in one["tracks"].track_ids.tolist()})
        session.finish()
    return count


def count_with_peer(settings_file: str, runs: list[list[Frame]]) -> int:
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.track import TRACKER_MAP
    from ultralytics.utils import ROOT, YAML, IterableSimpleNamespace

    settings: Any = IterableSimpleNamespace(**YAML.load(ROOT / "cfg/trackers" / settings_file))  # type: ignore[no-untyped-call]
    count = 0
    for run in runs:
        tracker = TRACKER_MAP[settings.tracker_type](settings)
        tracks = (tracker.update(Boxes(frame.boxes, frame.pixels.shape[:2]), frame.pixels) for frame in run)
        count += len({row[4] for rows in tracks for row in rows})
    return count


def tracking(bench: Bench) -> Iterator[Row]:
    folder, labels = bench.data / "belt-moving", bench.folder / "belt-moving.json"
    velours.convert_labels(folder / "data.yaml", folder, labels)
    runs = read_runs(folder, labels)
    truth = sum(sum(run["objects"]) for run in json.loads((folder / "counts.json").read_text())["runs"].values())
    counters: dict[str, Callable[[], int]] = {"Velours": partial(count_with_velours, labels, runs)}
    counters |= {name: partial(count_with_peer, file, runs) for name, file in PEERS.items()}

    errors = {name: [100 * abs(count() - truth) / truth] for name, count in counters.items()}
    for name in PEERS:
        yield Row("tracking, the error of the count", errors["Velours"], name, errors[name], "%")
    frames = sum(map(len, runs))
    sides = {name: timed(count, frames) for name, count in counters.items()}
    yield from rows_against("tracking, a frame", in_turns(sides, bench.rounds))

    for step in ("track", "composition"):
        output = subprocess.check_output([sys.executable, Path(__file__).with_name("long_belt.py"), step])
        early, late = ([int(word) / 1e6] for word in output.split())
        yield Row(f"memory of `{step}`, after 10,000 frames", early, "after 100,000", late, "MB")
