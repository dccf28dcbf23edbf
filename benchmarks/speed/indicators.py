"""CPU time of the indicators and the evidence, without a model, for one simulated channel."""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.runs import markdown
from gearwatch_models.vibration.monitor import VibrationMonitor
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.physics import SIMULATED, simulated, simulated_normals

SECONDS, BLOCKS_PER_SECOND = 60, 10
# The drivetrain, and whether indicators and evidence are asked for.
CASES = {
    "Verdicts alone, while healthy": (None, False, False),
    "Indicators, no drivetrain": (None, True, False),
    "Indicators, speed told": (SIMULATED, True, False),
    "Indicators, speed from a list": (replace(SIMULATED, listed_rpm=(1200, 1800)), True, False),
    "Indicators and evidence, speed told": (SIMULATED, True, True),
}


def costs_ms(rate_hz: int) -> list[float]:
    samples, normals = simulated(SECONDS, rate_hz, fault="outer"), simulated_normals(rate_hz)
    signal, block = SignalFormat(rate_hz, 1, scale_g=1), rate_hz // BLOCKS_PER_SECOND
    costs = []
    for drivetrain, with_indicators, with_evidence in CASES.values():
        monitor = VibrationMonitor(
            None, signal, drivetrain, normals, with_indicators=with_indicators
        )
        rpm = 1800 if drivetrain and not drivetrain.listed_rpm else None
        started_s = time.process_time()
        for start in range(0, len(samples), block):
            if monitor.push(samples[start : start + block], rpm=rpm) and with_evidence:
                monitor.evidence()
        costs.append((time.process_time() - started_s) * 1000 / SECONDS)
    return costs


def tables(_folder: Path) -> Iterator[str]:
    costs = zip(CASES, costs_ms(5120), costs_ms(48_000), strict=True)
    rows = [[name, f"{slow_ms:.2f}", f"{fast_ms:.2f}"] for name, slow_ms, fast_ms in costs]
    yield markdown(["ms for a second of signal", "5120 Hz", "48 kHz"], rows)
