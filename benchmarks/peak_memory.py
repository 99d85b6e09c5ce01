"""peak_memory.py COMMAND…: prints its peak in MB. A child of a large process inherits its peak."""

import resource
import subprocess
import sys

if __name__ == "__main__":
    result = subprocess.run(sys.argv[1:], stderr=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
