"""Holds what `velours plan` says of one photo against `velours run` on a whole folder."""

import argparse
import re
import statistics
import subprocess
import tempfile
from pathlib import Path

from many_photos import measure


def compare(pipeline: Path, photos: list[Path]) -> tuple[float, float, float, float]:
    """The planned and the real seconds for a photo, then the planned and the real peak in MB."""
    plan = subprocess.run(["velours", "plan", pipeline, photos[0]], capture_output=True, text=True, check=True).stdout
    seconds, peak = map(float, re.findall(r"(?:Each photo|Peak memory): +([\d.]+)", plan))
    with tempfile.TemporaryDirectory() as folder:
        one = measure(["velours", "run", pipeline, photos[0], "--out", f"{folder}/one"])
        whole = measure(["velours", "run", pipeline, *photos, "--out", f"{folder}/all"])
    return seconds, (whole.seconds - one.seconds) / (len(photos) - 1), peak, whole.peak_mb


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pipeline", type=Path)
    parser.add_argument("photos", type=Path, nargs="+", help="two or more files")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    rounds = [compare(arguments.pipeline, arguments.photos) for _ in range(arguments.rounds)]
    seconds, real_seconds, peak, real_peak = map(statistics.median, zip(*rounds, strict=True))
    print(f"a photo: planned {seconds:.3f} s, took {real_seconds:.3f} s ({seconds / real_seconds - 1:+.0%})")
    print(f"peak:    planned {peak:.0f} MB, took {real_peak:.0f} MB ({peak / real_peak - 1:+.0%})")


if __name__ == "__main__":
    main()
