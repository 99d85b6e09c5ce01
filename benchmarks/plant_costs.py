"""What a plant pays for each photo besides its networks: the record, a refresh of the summaries, and a merge."""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from many_photos import measure

EXAMPLE = Path(__file__).parents[1] / "examples" / "paper_belt"
sys.path.insert(0, str(EXAMPLE))
from scenes import demo_scene  # noqa: E402

SCENES, FEW, MANY = 6, 60, 1260
STEPS = {
    "detect": {"type": "mask_detect", "model": str(EXAMPLE / "models/detector.pt")},
    "unique": {"type": "priority_nms", "in": {"instances": "detect"}},
    "shares": {"type": "composition", "in": {"instances": "unique"}, "stills": "count_all"},  # the photos are copies
    "report": {"type": "report", "in": {"composition": "shares", "instances": "unique"}, "photos": 0, "crops": 0},
}


def costs_of(folder: Path, count: int, rounds: int) -> dict[str, float]:
    """Seconds and bytes for a whole lot of so many photos."""
    (photos := folder / f"photos-{count}").mkdir()
    for number in range(count):
        os.link(folder / f"{number % SCENES}.jpg", photos / f"{number}.jpg")
    job, merged = folder / f"job-{count}", folder / "merged"
    run: list[str | Path] = ["velours", "run", folder / "pipeline.yaml", photos, "--out", job]
    measure(run)

    def merge() -> float:
        shutil.rmtree(merged, ignore_errors=True)
        return measure(["velours", "merge", folder / "pipeline.yaml", job, "--out", merged]).seconds

    return {
        "objects": sum(one["count"] for one in json.loads((job / "shares.json").read_text())["classes"].values()),
        "record, kB": (job / "job.sqlite").stat().st_size / 1e3,
        "summarising again, ms": 1e3 * statistics.median(measure(run).seconds for _ in range(rounds)),
        "merging, ms": 1e3 * statistics.median(merge() for _ in range(rounds)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "pipeline.yaml").write_text(json.dumps({"steps": STEPS}))
        for number in range(SCENES):
            demo_scene(0, number + 1).photograph((3840, 2160)).image.save(folder / f"{number}.jpg", quality=90)
        print(f"JPEG, kB: {statistics.mean(file.stat().st_size for file in folder.glob('*.jpg')) / 1e3:.0f}")
        few, many = (costs_of(folder, count, rounds) for count in (FEW, MANY))
    for cost in few:
        print(f"{cost}: {(many[cost] - few[cost]) / (MANY - FEW):.3g} for each further photo")


if __name__ == "__main__":
    main()
