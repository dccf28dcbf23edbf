"""Stands in for a DAQ's program: writes a file of float32 rows, looped, in blocks of 5 ms.

Arguments: the file, its rate and its channel count. Beside the file it logs how many rows it had
written by each time.
"""

import sys
import time
from itertools import count
from pathlib import Path

BLOCKS_PER_S = 200

if __name__ == "__main__":
    path, rate_hz, row_bytes = Path(sys.argv[1]), int(sys.argv[2]), 4 * int(sys.argv[3])
    rows, started, done = path.read_bytes(), time.monotonic(), 0
    with path.with_suffix(".log").open("w", buffering=1) as log:
        for block in count(1):
            time.sleep(max(0, started + block / BLOCKS_PER_S - time.monotonic()))
            start, done = done, block * rate_hz // BLOCKS_PER_S
            first, written_at = start * row_bytes % len(rows), time.time()
            sys.stdout.buffer.write(rows[first : first + (done - start) * row_bytes])
            sys.stdout.buffer.flush()
            log.write(f"{done} {written_at}\n")
