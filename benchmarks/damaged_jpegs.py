"""Damages real JPEGs in seeded ways, and counts how many each build's photo_probe refuses."""

import argparse
import io
import random
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from PIL import Image

END = b"\xff\xd9"
Change = Callable[[bytes, int, random.Random], bytes]
"""From a file, and a place in its pixel data."""


def without_markers(count: int, rng: random.Random) -> bytes:
    return rng.randbytes(count).replace(b"\xff", b"\x7f")


DAMAGE: dict[str, Change] = {
    "cut short": lambda file, at, _: file[:at],
    "cut, then zeros to its length": lambda file, at, _: file[:at].ljust(len(file), b"\0"),
    "cut, then zeros and an end marker": lambda file, at, _: file[:at].ljust(4 * len(file), b"\0") + END,
    "cut, then an earlier frame's data": lambda file, at, _: file[:at] + file[len(file) // 10 : -100],
    "512 bytes zeroed": lambda file, at, _: file[:at] + bytes(512) + file[at + 512 :],
    "512 bytes overwritten": lambda file, at, rng: file[:at] + without_markers(512, rng) + file[at + 512 :],
    "512 bytes lost": lambda file, at, _: file[:at] + file[at + 512 :],
    "512 bytes repeated": lambda file, at, _: file[: at + 512] + file[at:],
    "one bit flipped": lambda file, at, rng: file[:at] + bytes([file[at] ^ 1 << rng.randrange(8)]) + file[at + 1 :],
}
HARMLESS: dict[str, Change] = {
    "whole, with no end marker": lambda file, _, rng: file[:-2] + bytes(rng.choice([0, 512])),
    "whole, with a maker's bytes": lambda file, _, rng: file[:-2] + without_markers(rng.randrange(40, 1000), rng) + END,
}


def progressive(file: bytes) -> bytes:
    saved = io.BytesIO()
    Image.open(io.BytesIO(file)).save(saved, "JPEG", quality=85, progressive=True)
    return saved.getvalue()


def count_refusals(probes: list[str], files: list[bytes], change: Change) -> list[int]:
    rng, refused = random.Random(0), Counter[str]()
    with tempfile.NamedTemporaryFile() as changed:
        for file in files:
            Path(changed.name).write_bytes(change(file, rng.randrange(len(file) // 10, len(file) - 600), rng))
            for probe in probes:
                refused[probe] += subprocess.run([probe, changed.name], capture_output=True).returncode == 1
    return [refused[probe] for probe in probes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder with JPEGs, of which the first 200 are taken")
    parser.add_argument("probes", nargs="+", help="the photo_probe of each build")
    arguments = parser.parse_args()
    files = [file.read_bytes() for file in sorted(arguments.photos.rglob("*.jpg"))[:200]]
    print(f"Refused of {len(files)}, by each build: as they are, and saved as progressive")
    kinds = files, [progressive(file) for file in files]
    for name, change in (DAMAGE | HARMLESS).items():
        counts = [count for kind in kinds for count in count_refusals(arguments.probes, kind, change)]
        print(f"| {name} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
