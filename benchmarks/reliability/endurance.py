"""Hours and days of simulated running."""

import json
import random
import time
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import soxr

from benchmarks.reliability.rig import ECT, MSPNET
from gearwatch.config.simulator import Rig
from gearwatch.control.client import find_agent
from gearwatch.pipeline.clock import StreamClock
from gearwatch.pipeline.mailbox import Gap
from gearwatch.pipeline.timekeeper import Timekeeper
from gearwatch.simulator.thermal import ThermalScene
from gearwatch.sources.base import SampleBlock
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.commands import Daemon, thermal, vibration, write_config
from tests.support.mqtt import Mosquitto
from tests.support.signals import FULL_SCALE_G, gearbox_g, write_wav
from tests.support.sound import SoundRig
from tests.support.video import NetworkCamera

_HOUR_S, _DAY_S = 3600, 86400


def drifting_card(_folder: Path) -> dict[str, Any]:
    """Three days of made-up arrival times, through the daemon's own clock code."""
    block, rng = SampleBlock(np.zeros((512, 1)), SignalFormat(5120, 1)), random.Random(0)
    gaps, worst_s = 0, 0.0
    for drift in (200e-6, -200e-6):
        keeper, clock = Timekeeper(), StreamClock(is_live=True)
        for count in range(1, 3 * _DAY_S * 10):
            true_at = count / 10 * (1 + drift)
            at = true_at + rng.uniform(0, 0.08)
            gaps += sum(isinstance(each, Gap) for each in keeper.admit(block, at)) + keeper.is_off
            clock.observe(count / 10, at)
            if count % 6000 == 0:
                told_at = clock.unix_time(count / 10) - time.time() + time.monotonic()
                worst_s = max(worst_s, abs(told_at - true_at))
    return {"complaints": gaps, "worst_time_error_s": worst_s}


def _own_memory_mb(process: psutil.Process) -> float:
    """Without pages of mapped files, which the kernel takes away when they lie idle."""
    memory = process.memory_info()
    return (memory.rss - memory.shared) / 1e6


def _watch(agent: Daemon, is_warm: Any, is_done: Any, folder: Path) -> dict[str, Any]:
    """The agent with its children, from the end of its warm-up."""
    process, samples = psutil.Process(agent.process.pid), []
    while True:
        time.sleep(10)
        counters = find_agent("rig").ask("state")["status"]["sensors"]["housing"]["counters"]
        family = [process, *process.children(recursive=True)]
        if is_warm(counters["verdicts"] / 5):
            sums = [(_own_memory_mb(e), e.num_threads(), e.num_fds(), 1) for e in family]
            samples.append(np.sum(sums, axis=0))
            with (folder / "samples.jsonl").open("a") as file:
                print(json.dumps([counters["verdicts"], *samples[-1]]), file=file)
        if is_done(counters["verdicts"] / 5):
            break
    first, last = (np.median(part, axis=0) for part in (samples[:5], samples[-5:]))
    growth = zip(("memory_mb", "threads", "descriptors", "processes"), last - first, strict=True)
    return {"memory_mb": last[0], "growth": dict(growth), "counters": counters}


def week_at_full_speed(folder: Path) -> dict[str, Any]:
    """Every half hour of signal has a fault, so alarms and captures are part of it."""
    script = [{"at_s": 1700, "fault": "miss"}, {"at_s": 1730, "fault": "healthy"}]
    write_wav(folder / "loop.wav", gearbox_g(1800, script=script))
    np.save(folder / "loop.npy", [ThermalScene(Rig()).frame(second) for second in range(20)])
    looped = {"type": "file", "speed": 0, "loop": True}
    sensors = {
        "housing": vibration(ECT, path="loop.wav", **looped),
        "camera": thermal(MSPNET, path="loop.npy", rate_hz=0.1, **looped),
    }
    caps = {"captures": {"max_mb": 50}, "history": {"max_mb": 10, "snapshots_mb": 50}}
    broker = Mosquitto(folder).start()
    with closing(Daemon(write_config(folder, broker.port, sensors, **caps))) as agent:
        found = _watch(agent, lambda s: s > 6 * _HOUR_S, lambda s: s > 7 * _DAY_S, folder)
    broker.kill()
    stored = sum(path.stat().st_size for path in (folder / "state").rglob("*") if path.is_file())
    return found | {"stored_mb": stored / 1e6}


def half_an_hour_live(folder: Path) -> dict[str, Any]:
    broker = Mosquitto(folder).start()
    picture = np.random.default_rng(0).integers(0, 200, (120, 160, 3), np.uint8)
    with closing(SoundRig()) as rig, closing(NetworkCamera(picture)) as camera:
        sound = soxr.resample(gearbox_g(100)[:, 0], 5120, rig.rate_hz) / FULL_SCALE_G
        rig.start().play(np.tile(sound, 22))
        sensors = {
            "housing": vibration(ECT, type="soundcard", device="accel", scale_g=FULL_SCALE_G),
            "camera": thermal(None, type="camera", device=camera.url),
        }
        with closing(Daemon(write_config(folder, broker.port, sensors), rig.environment)) as agent:
            found = _watch(agent, lambda s: s > 120, lambda s: s > 120 + 1800, folder)
    broker.kill()
    return found
