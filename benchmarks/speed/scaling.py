"""The commands that learn, as whole processes, on simulated data and on ten times as much."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

import numpy as np
import soundfile

from benchmarks.runs import markdown
from benchmarks.speed.costs import GEARWATCH, Cost, cost_of
from gearwatch.config.simulator import Fault, Rig, ThermalFault
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.thermal import ThermalScene

FILES, SECONDS = 3, 20
"""Of a class at the usual size. A camera gives a frame a second."""
SIZES = {
    f"{FILES} files of {SECONDS} s a class": (FILES, SECONDS),
    "Ten times the seconds": (FILES, 10 * SECONDS),
    "Ten times the files": (10 * FILES, SECONDS),
}
# The default networks take the same steps whatever the data, which would only hide what grows.
BRIEFLY = ("--epochs", 2)


def write_signal(stem: Path, label: str, take: int, seconds: int) -> None:
    gearbox = Gearbox(Rig(fault=label), take=take)
    samples = gearbox.read(seconds * gearbox.rate_hz)[:, 0]
    soundfile.write(stem.with_suffix(".wav"), samples, gearbox.rate_hz, "FLOAT")


def write_frames(stem: Path, label: str, take: int, seconds: int) -> None:
    scene = ThermalScene(Rig(thermal_fault=label))
    np.save(stem, np.stack([scene.frame(take * seconds + each) for each in range(seconds)]))


def costs(folder: Path, network: str, file_count: int, seconds: int) -> dict[str, Cost]:
    """The last class is left out of training, and enrolled."""
    is_thermal = network == "mspnet"
    *trained, new = get_args(ThermalFault if is_thermal else Fault)[:5]
    write = write_frames if is_thermal else write_signal
    data, model, other = folder / "data", folder / "trained.gwm", folder / "other.gwm"
    for label in (*trained, new):
        (place := folder / new if label == new else data / label).mkdir(parents=True)
        for take in range(file_count):
            write(place / str(take), label, take, seconds)
    commands = {
        f"`train {network} --epochs 2`": ("train", network, data, "--out", model, *BRIEFLY),
        "`enroll`": ("enroll", model, folder / new, "--label", new, "--out", other),
        "`evaluate`": ("evaluate", model, data, "--report", folder / "report.html"),
        **({} if is_thermal else {"`baseline`": ("baseline", data, "--out", other)}),
    }
    return {name: cost_of(*GEARWATCH, *words) for name, words in commands.items()}


def tables(folder: Path) -> Iterator[str]:
    for title, network in (("Vibration", "ect"), ("Thermal", "mspnet")):
        columns = [costs(folder / network / name, network, *size) for name, size in SIZES.items()]
        rows = [[name, *(str(column[name]) for column in columns)] for name in columns[0]]
        yield markdown([f"{title}, four classes", *SIZES], rows)
