"""`diagnose` beside a user's script with the published ECT, each a process on the same cores."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.runs import markdown
from benchmarks.speed import peers
from benchmarks.speed.costs import GEARWATCH, cost_of
from benchmarks.speed.inputs import KINDS, fresh_rig
from benchmarks.speed.networks import paper_network, race
from gearwatch.demo.show import BUNDLES
from gearwatch.simulator.gearbox import Gearbox
from tests.support.signals import FULL_SCALE_G

Command = list[str | Path]
_RATE_HZ, _BATCH_SIZES = 48_000, (1, 8, 32)


def write_recording(path: Path, minutes: int) -> None:
    """Healthy, faulty and unknown in turn, for a minute each."""
    stretches = [
        soxr.resample(Gearbox(fresh_rig(kind)).read(60 * 5120)[:, 0], 5120, _RATE_HZ)
        for kind in 4 * KINDS
    ]
    counts = [(each.clip(-7.9, 7.9) * 2**15 / FULL_SCALE_G).astype(np.int16) for each in stretches]
    with soundfile.SoundFile(path, "w", _RATE_HZ, 1, "PCM_16") as file:
        for each in islice(cycle(counts), minutes):
            file.write(each)


def best_scripts(network: Path) -> dict[str, Command]:
    """The fastest library and batch size in FP32, and of all, if that is another."""
    entrants, sizes = {}, {}
    for size in _BATCH_SIZES:
        inputs = np.random.default_rng().standard_normal((size, 1, 2048), np.float32)
        for peer, opened in peers.PEERS.items():
            entrants[f"{peer} {size}"] = partial(opened(network, inputs.shape), inputs)
            sizes[f"{peer} {size}"] = peer, size
    times_ms = race(entrants, rounds=3)
    ranked = [sizes[name] for name in sorted(times_ms, key=lambda e: times_ms[e] / sizes[e][1])]
    in_fp32 = next(each for each in ranked if each[0] in peers.IN_FP32)
    script: Command = [sys.executable, "-m", "benchmarks.speed.plain_diagnose"]
    return {
        f"{peers.title(peer)}, batch {size}": [*script, peer, network, str(size)]
        for peer, size in (ranked[0], in_fp32)
    }


def measure(command: Command, cores: list[int]) -> tuple[float, float, float]:
    """Seconds, of CPU too, and peak MB. The option that gearwatch gave soxr here is taken off."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *command]
    cost = cost_of("env", "-u", "SOXR_LARGE_DFT_SIZE", *pinned)
    return cost.seconds, cost.cpu_s, cost.peak_mb


def _rows(
    title: str, recording: Path, scripts: dict[str, Command], cores: list[int], rounds: int
) -> Iterator[list[str]]:
    ours: Command = [*GEARWATCH, "diagnose", BUNDLES / "ect.gwm", "--scale", str(FULL_SCALE_G)]
    commands = {"gearwatch": ours} | scripts
    turns = [[measure([*e, recording], cores) for e in commands.values()] for _ in range(rounds)]
    best = np.min(turns, axis=0)
    for name, (seconds, cpu_s, peak_mb) in zip(commands, best, strict=True):
        lead = f"{seconds / best[0, 0]:.1f}x" if name in scripts else ""
        yield [title, str(len(cores)), name, f"{seconds:.1f} ({cpu_s:.1f})", f"{peak_mb:.0f}", lead]


def tables(folder: Path) -> Iterator[str]:
    network, recording = paper_network("ect", folder)[0], folder / "long.wav"
    cores = sorted(os.sched_getaffinity(0))[-2:]
    scripts = best_scripts(network)
    fastest = dict(islice(scripts.items(), 1))
    write_recording(recording, 3)
    rows = [*_rows("3 min", recording, scripts, cores[:1], rounds=3)]
    write_recording(recording, 60)
    rows += _rows("1 h", recording, scripts, cores[:1], rounds=2)
    rows += _rows("1 h", recording, fastest, cores, rounds=1)
    write_recording(recording, 600)  # 3.5 GB
    rows += _rows("10 h", recording, fastest, cores[:1], rounds=1)
    yield markdown(["At 48 kHz", "Cores", "", "Seconds (CPU)", "Peak MB", "Lead"], rows)
