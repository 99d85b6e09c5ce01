"""long_belt.py STEP: the resident bytes of a session after 10,000 and 100,000 frames of a synthetic moving belt."""

import resource
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

import velours

WIDTH, HEIGHT, STEP, SIDE = 192, 108, 48, 18
BARE_BELT = 60


@velours.step(classes=["metal"], disjoint=True, version=1)
def squares(photo: velours.Photo) -> velours.Instances:
    """One in each step's length of belt."""
    found = []
    for left in range(0, WIDTH, STEP):
        top = int(np.argmax(photo.pixels[:, left + SIDE, 0] == 255))
        box = x0, y0, x1, y1 = left + SIDE // 2, top, left + SIDE // 2 + SIDE, top + SIDE
        mask = velours.Mask.from_runs(photo.size, [(y, x0, x1) for y in range(y0, y1)])
        found.append(velours.Instance(left, "metal", 1, box, mask))
    return velours.Instances(photo.size, tuple(found))


def main() -> None:
    last = {"type": sys.argv[1], "in": {"instances": "found"}}
    pipeline = velours.Pipeline({"found": {"type": "squares"}, "last": last}, steps=[squares])
    session = velours.Session(pipeline, device="cpu")
    random, start = np.random.default_rng(0), datetime(2026, 6, 1, tzinfo=UTC)
    frame = np.zeros((HEIGHT, WIDTH), np.uint8)
    for number in range(-WIDTH // STEP, 100_001):
        strip = random.integers(BARE_BELT, 2 * BARE_BELT, (HEIGHT // 6, STEP // 6), np.uint8).repeat(6, 0).repeat(6, 1)
        top = random.integers(4, HEIGHT - SIDE - 4)
        strip[top : top + SIDE, SIDE // 2 : SIDE // 2 + SIDE] = 255
        frame = np.hstack([frame[:, STEP:], strip])
        if number > 0:
            results = session.process(frame, time=start + timedelta(seconds=number))
        if number in (10_000, 100_000):
            print(int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize())
    is_tracked = sys.argv[1] == "track"
    count = results["last"].track_ids.max() if is_tracked else session.finish()["last"].classes["metal"].count
    if abs(count - 100_003) > 100:
        sys.exit(f"{count} objects were counted, of 100,003")


if __name__ == "__main__":
    main()
