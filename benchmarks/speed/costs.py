"""What a whole process costs."""

import subprocess
import sys
from typing import NamedTuple

GEARWATCH = [sys.executable, "-m", "gearwatch"]
# Linux counts a child's peak from its parent's size, so a small process stands in between.
_STARTER = """import resource, subprocess, sys, time
started = time.monotonic()
printed = subprocess.check_output(sys.argv[1:], text=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
print(printed)"""


class Cost(NamedTuple):
    seconds: float
    cpu_s: float
    peak_mb: float
    printed: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_s:.1f} of CPU), {self.peak_mb:.0f} MB"


def cost_of(*command: object) -> Cost:
    words = [sys.executable, "-S", "-c", _STARTER, *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    figures, _, printed = done.stdout.partition("\n")
    return Cost(*map(float, figures.split()), printed)
