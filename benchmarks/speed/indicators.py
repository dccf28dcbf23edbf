"""CPU time of one channel's monitor, fed as the daemon feeds it: a hop at a time, from cold."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr

from benchmarks.runs import markdown
from benchmarks.speed.inputs import fresh_rig
from gearwatch.demo.show import BUNDLES
from gearwatch.simulator.gearbox import Gearbox
from gearwatch_models.model import Model, open_model
from gearwatch_models.vibration.monitor import VibrationMonitor
from gearwatch_models.vibration.physics.drivetrain import Drivetrain
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.physics import SIMULATED

SECONDS, BLOCKS_PER_SECOND, RATES_HZ = 40, 5, (5120, 48_000)
_CACHE_BYTES = 2**26
_LISTED = replace(SIMULATED, listed_rpm=(1200, 1800, 2400))
# The signal, the drivetrain, and whether indicators are asked for. A fault also gets evidence.
CASES = {
    "Healthy, verdicts alone": ("healthy", None, False),
    "Healthy, indicators, no drivetrain": ("healthy", None, True),
    "Healthy, indicators, speed told": ("healthy", SIMULATED, True),
    "Healthy, indicators, speed from a list": ("healthy", _LISTED, True),
    "Faulty, indicators, no drivetrain": ("faulty", None, True),
    "Faulty, indicators, speed told": ("faulty", SIMULATED, True),
}


def cost_ms(
    model: Model, rate_hz: int, kind: str, drivetrain: Drivetrain | None, with_indicators: bool
) -> float:
    rig, signal = fresh_rig(kind), SignalFormat(rate_hz, 1, scale_g=1)
    samples = soxr.resample(Gearbox(rig).read(SECONDS * 5120)[:, :1], 5120, rate_hz)
    monitor = VibrationMonitor(model, signal, drivetrain, with_indicators=with_indicators)
    rpm = 60 * rig.speed_hz if drivetrain and not drivetrain.listed_rpm else None
    other_work, spent_s = np.ones(_CACHE_BYTES, np.uint8), 0.0
    for block in np.split(samples, SECONDS * BLOCKS_PER_SECOND):
        other_work += 1
        started_s = time.thread_time()
        monitor.push(block, rpm=rpm)
        spent_s += time.thread_time() - started_s
    return 1000 * spent_s / SECONDS


def tables(_folder: Path) -> Iterator[str]:
    model = open_model(BUNDLES / "ect.gwm")
    rows = [
        [name, *(f"{cost_ms(model, rate_hz, *case):.1f}" for rate_hz in RATES_HZ)]
        for name, case in CASES.items()
    ]
    yield markdown(["CPU ms for a second of signal", "5120 Hz", "48 kHz"], rows)
