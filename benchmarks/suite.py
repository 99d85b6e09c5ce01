"""Times Velours beside its peers. A run of every part rewrites the table in docs/benchmarks.md."""

import argparse
import json
import os
import re
import sys
import tempfile
import warnings
from dataclasses import asdict
from pathlib import Path

import job_rows
import mask_rows
import onnx_rows
import own_rows
import runtime_rows
import torch
import tracking_rows
import yolo_rows
from bench import Bench
from timing import Row

ROOT = Path(__file__).parents[1]
PARTS = {
    "job": job_rows.whole_job,
    "runtimes": runtime_rows.detector_alone,
    "small": job_rows.small_model,
    "pasting": mask_rows.pasting,
    "overlaps": mask_rows.overlaps,
    "processes": job_rows.processes,
    "bindings": own_rows.bindings,
    "growth": own_rows.growth,
    # Last, as importing Ultralytics holds the programs that start afterwards to one thread.
    "tracking": tracking_rows.tracking,
    "yolo": yolo_rows.segmenters,
    "onnx": onnx_rows.segmenter,
}


def describe_machine(rounds: int) -> str:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[0]
    threads, vectors = torch.get_num_threads(), torch.backends.cpu.get_cpu_capability()
    return f"{threads} threads of {processor} with {vectors}, PyTorch {torch.__version__}, {rounds} rounds."


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--json", type=Path, default=ROOT / "build/benchmarks.json", help="gets every round's figure")
    given = parser.parse_args()
    if "VELOURS_DATA" not in os.environ:
        sys.exit("set VELOURS_DATA to the folder of data sets that docs/development.md describes")
    warnings.simplefilter("ignore")

    rows: list[Row] = []
    print(Row.HEAD)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad(), torch.jit.optimized_execution(False):  # type: ignore[attr-defined]
        os.environ |= {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": folder, "YOLO_VERBOSE": "false"}
        bench = Bench.create(Path(os.environ["VELOURS_DATA"]).resolve(), Path(folder), given.rounds)
        for name in given.only or PARTS:
            for row in PARTS[name](bench):
                rows.append(row)
                print(row.markdown(), flush=True)

    machine = describe_machine(given.rounds)
    given.json.write_text(
        json.dumps({"machine": machine, "rows": [asdict(row) | {"ratio": row.ratio} for row in rows]})
    )
    if not given.only:
        page = ROOT / "docs/benchmarks.md"
        before, marker, rest = page.read_text().partition("<!-- ./dev bench writes from here -->")
        table = "\n".join([Row.HEAD, *(row.markdown() for row in rows)])
        page.write_text(f"{before}{marker}\n{machine}\n\n{table}\n\n{rest[rest.index('<!-- to here -->') :]}")


if __name__ == "__main__":
    main()
