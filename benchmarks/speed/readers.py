"""Each file reader, with its checks, beside the library call that only reads the same file.

The data is simulated. A time is the best of three readings, so without imports. Both sides load
every library, which is about 100 MB of their memory.
"""

import sys
import timeit
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.runs import markdown
from benchmarks.speed.costs import GEARWATCH, cost_of
from benchmarks.speed.formats import FRAMES, RATE_HZ, SIGNALS, Format, write_csv
from gearwatch.config.simulator import Rig
from gearwatch.demo.show import BUNDLES
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_calibration.recordings.pictures import thermal_frames
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.arrays import Floats

SECONDS, FRAME_COUNT, LARGE_MB = 10, 60, (200, 2000)
LOADTXT = "import sys, numpy; numpy.loadtxt(sys.argv[1], delimiter=',', skiprows=1)"


def read(kind: str, path: Path) -> None:
    if kind in FRAMES:
        deque(thermal_frames(path), maxlen=0)
    else:
        deque(open_recording(path, ReadOptions(rate_hz=RATE_HZ)).blocks(), maxlen=0)


def reading(kind: str, path: Path, side: str) -> str:
    cost = cost_of(sys.executable, "-m", __name__, kind, path, side)
    return f"{1000 * float(cost.printed):.0f} ms, {cost.peak_mb:.0f} MB"


def side_by_side(folder: Path, title: str, formats: dict[str, Format], values: Floats) -> str:
    rows = []
    for kind, form in formats.items():
        cells = [kind, f"`{form.peer}`"]
        for times in (1, 10):
            form.write(path := folder / f"{times}-{form.name}", np.concatenate([values] * times))
            cells += [reading(kind, path, "ours"), reading(kind, path, "peer")]
        rows.append(cells)
    return markdown([title, "Peer", "gearwatch", "Peer", "Ten times: gearwatch", "Peer"], rows)


def write_wav(path: Path, samples: Floats, size_bytes: int) -> None:
    with soundfile.SoundFile(path, "w", RATE_HZ, samples.shape[1], "FLOAT", format="RF64") as file:
        for _ in range(size_bytes // samples.nbytes):
            file.write(samples)


def large_files(folder: Path, samples: Floats) -> Iterator[list[str]]:
    for suffix, write in (("wav", write_wav), ("csv", write_csv)):
        for megabytes in LARGE_MB:
            write(path := folder / f"large.{suffix}", samples, megabytes * 10**6)
            yield [
                f"{megabytes} MB {suffix.upper()}",
                str(cost_of(*GEARWATCH, "diagnose", BUNDLES / "ect.gwm", path)),
                str(cost_of(*GEARWATCH, "inspect", path)),
                str(cost_of(sys.executable, "-c", LOADTXT, path)) if suffix == "csv" else "",
            ]
            path.unlink()


def tables(folder: Path) -> Iterator[str]:
    samples = Gearbox(Rig(), rate_hz=RATE_HZ).read(SECONDS * RATE_HZ)
    yield side_by_side(folder, f"{SECONDS} s of three channels at 25.6 kHz", SIGNALS, samples)
    frames_c = np.stack(list(map(ThermalScene(Rig()).frame, range(FRAME_COUNT))))
    yield side_by_side(folder, f"{FRAME_COUNT} frames of a Lepton's size", FRAMES, frames_c)
    heads = ["Whole process", "`diagnose`", "`inspect`", "`numpy.loadtxt`"]
    yield markdown(heads, list(large_files(folder, samples)))


if __name__ == "__main__":
    kind, name, side = sys.argv[1:]
    reader = partial(read, kind) if side == "ours" else (SIGNALS | FRAMES)[kind].read
    path = Path(name)
    # Touched, so that gearwatch does not reuse a file that it has loaded whole.
    print(min(timeit.repeat(partial(reader, path), path.touch, repeat=3, number=1)))
