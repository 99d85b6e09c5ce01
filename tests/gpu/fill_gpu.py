"""fill_gpu.py COMMAND...: runs the command while this process holds all but about 60 MB of the GPU."""

import contextlib
import subprocess
import sys

import torch

LEFT = 60_000_000
held = []
for size in (2**30, 2**25, 2**24):
    with contextlib.suppress(torch.OutOfMemoryError):
        while torch.cuda.mem_get_info()[0] > LEFT + size:
            held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
print(f"{torch.cuda.mem_get_info()[0] / 1e6:.0f} MB of the GPU is left", flush=True)
sys.exit(subprocess.run(sys.argv[1:], check=False).returncode)
