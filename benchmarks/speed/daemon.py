"""The running daemon: its cost beside a plain loop's, its delay, and how many sensors it takes.

The signals are simulated, and come through real PortAudio, OpenCV and mosquitto.
"""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import psutil
import soxr

from benchmarks.runs import markdown
from benchmarks.speed.inputs import fresh_rig
from gearwatch.config.simulator import Rig
from gearwatch.demo import show
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.thermal import ThermalScene
from tests.support.commands import GEARWATCH, Daemon, thermal, vibration, write_config
from tests.support.mqtt import Mosquitto, Subscriber
from tests.support.signals import FULL_SCALE_G
from tests.support.sound import SoundRig
from tests.support.video import RadiometricCamera
from tests.support.waiting import wait_for

ECT, MSPNET = show.BUNDLES / "ect.gwm", show.BUNDLES / "mspnet.gwm"
RATE_HZ, WINDOW, HOP = 5120, 2048, 1024
DRIVETRAIN = show.DRIVETRAIN | {"speed": {"rpm": [1200, 1800, 2400]}}
_WARM_UP_S, _COST_S, _DELAY_S, _CROWD_S = 15, 40, 100, 25
_STARTS = 5


@dataclass
class Bench:
    folder: Path
    port: int
    card: SoundRig
    camera_url: str

    def camera(self) -> dict[str, Any]:
        scale = {"format": "y16", "scale_c": 0.01, "offset_c": -273.15}
        return thermal(MSPNET, type="camera", device=self.camera_url, rate_hz=1, **scale)

    def agent(self, sensors: dict[str, Any], notify: str = "", **settings: Any) -> Daemon:
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        environment = {"NOTIFY_SOCKET": notify, "RUNTIME_DIRECTORY": str(self.card.folder)}
        config = write_config(folder, self.port, sensors, runtime="cpu", **settings)
        return Daemon(config, self.card.environment | environment)

    def usual_agent(self, notify: str = "") -> Daemon:
        housing = vibration(ECT, type="soundcard", device="accel", scale_g=FULL_SCALE_G)
        sensors = {"housing": housing, "camera": self.camera()}
        return self.agent(sensors, notify, drivetrain=DRIVETRAIN)

    def plain_loop(self, stack: ExitStack) -> subprocess.Popen[bytes]:
        arguments = ["accel", self.camera_url, str(self.port)]
        process = subprocess.Popen(
            [sys.executable, "-m", "benchmarks.speed.plain_loop", *arguments],
            env=os.environ | self.card.environment,
            stderr=subprocess.DEVNULL,
        )
        stack.enter_context(process)
        stack.callback(process.kill)
        return process

    def written(self, samples: np.ndarray, rate_hz: int) -> list[dict[str, Any]]:
        """A sensor for each channel."""
        path, count = self.folder / "samples.raw", samples.shape[1]
        samples.astype(np.float32).tofile(path)
        run = [sys.executable, "-S", Path(__file__).with_name("writer.py"), path, rate_hz, count]
        source = {"type": "command", "run": list(map(str, run)), "format": "float32"}
        source |= {"rate_hz": rate_hz, "channel_count": count, "scale_g": 1}
        return [vibration(ECT, channels=[each + 1], **source) for each in range(count)]


def signal_g(seconds: float, rate_hz: int = RATE_HZ, kind: str = "healthy") -> np.ndarray:
    samples = Gearbox(fresh_rig(kind)).read(round(seconds * RATE_HZ))[:, :1]
    return soxr.resample(samples, RATE_HZ, rate_hz)


def family(pid: int) -> list[psutil.Process]:
    process = psutil.Process(pid)
    return [process, *process.children(recursive=True)]


def cpu_percent(groups: list[list[psutil.Process]], seconds: float) -> list[float]:
    def used_s() -> np.ndarray:
        return np.array([sum(sum(each.cpu_times()[:2]) for each in group) for group in groups])

    before = used_s()
    time.sleep(seconds)
    return list(100 * (used_s() - before) / seconds)


def pss_mb(processes: list[psutil.Process]) -> str:
    """In brackets, as if no other program, such as this one, took a share of their libraries."""
    pss_bytes, own_bytes, file_bytes = 0, 0, Counter[str]()
    for process in processes:
        maps = process.memory_maps()
        pss_bytes += sum(each.pss for each in maps)
        own_bytes += sum(each.anonymous for each in maps)
        file_bytes |= Counter({each.path: each.rss - each.anonymous for each in maps})
    return f"{pss_bytes / 1e6:.0f} ({(own_bytes + file_bytes.total()) / 1e6:.0f})"


def cost(bench: Bench, kind: str) -> list[str]:
    """Both hear the same card and camera at once. Memory is read while each runs alone."""
    player = bench.card.play(signal_g(3 * _WARM_UP_S + _COST_S, 48_000, kind)[:, 0] / FULL_SCALE_G)
    with ExitStack() as stack:
        ours, plain = (
            stack.enter_context(closing(Subscriber(bench.port, e))) for e in ("rig", "plain")
        )
        agent = stack.enter_context(closing(bench.usual_agent()))
        time.sleep(_WARM_UP_S)
        processes = family(agent.process.pid)
        our_mb = pss_mb(processes)
        peer = family(bench.plain_loop(stack).pid)
        time.sleep(_WARM_UP_S / 2)
        marks = ours.mark(), plain.mark()
        our_cpu, plain_cpu = cpu_percent([processes, peer], _COST_S)
        for count in (
            len(ours.on("sensor/housing/verdict", marks[0])),
            len(plain.on("housing", marks[1])),
        ):
            assert abs(count - _COST_S * RATE_HZ / HOP) < 4, count
        for count in (
            len(ours.on("sensor/camera/verdict", marks[0])),
            len(plain.on("camera", marks[1])),
        ):
            assert abs(count - _COST_S) < 3, count
        state = ours.on("sensor/housing/verdict")[-1]["state"]
        agent.close()
        plain_mb = pss_mb(peer)
    player.kill()
    cpu = [f"{plain_cpu:.1f}", f"{our_cpu:.1f}", f"{plain_cpu / our_cpu:.1f}x"]
    return [f"`{state}`", *cpu, plain_mb, our_mb]


def our_start_s(bench: Bench) -> tuple[float, float]:
    path = str(bench.card.folder / secrets.token_hex(4))
    with socket.socket(type=socket.SOCK_DGRAM, family=socket.AF_UNIX) as systemd:
        systemd.bind(path)
        systemd.settimeout(30)
        with closing(Subscriber(bench.port)) as heard:
            started = time.time()
            with closing(bench.usual_agent(path)):
                while systemd.recv(4096) != b"READY=1":
                    pass
                ready_s = time.time() - started
                return ready_s, first_at(heard, "sensor/housing/verdict", "novelty") - started


def plain_start_s(bench: Bench) -> tuple[float, float]:
    with closing(Subscriber(bench.port, "plain")) as heard, ExitStack() as stack:
        started = time.time()
        bench.plain_loop(stack)
        return first_at(heard, "ready") - started, first_at(heard, "housing") - started


def first_at(heard: Subscriber, topic: str, field: str = "") -> float:
    def times() -> list[float]:
        return [
            e.at for e in heard.messages if e.topic == topic and (not field or field in e.payload)
        ]

    return wait_for(times, 30)[0]


def help_s() -> float:
    started = time.monotonic()
    subprocess.run([*GEARWATCH, "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - started


def starts(bench: Bench) -> list[list[str]]:
    player = bench.card.play(signal_g(90, 48_000)[:, 0] / FULL_SCALE_G)
    rounds = [(plain_start_s(bench), our_start_s(bench)) for _ in range(_STARTS)]
    player.kill()
    titles = ("To ready: a broker, and data from both devices", "To the first window's result")
    return [
        [title, f"{plain:.2f}", f"{ours:.2f}", f"{plain / ours:.1f}x"]
        for title, (plain, ours) in zip(titles, np.median(rounds, axis=0).T, strict=True)
    ] + [["`gearwatch --help`", "", f"{median(help_s() for _ in range(9)):.2f}", ""]]


def delays_ms(bench: Bench, heard: Subscriber, names: list[str], rate_hz: int) -> np.ndarray:
    """From the write that held each window's last sample, once the agent has been up for 5 s."""
    counts, written_at = np.loadtxt(bench.folder / "samples.log").T
    delays = []
    for name in names:
        topic = f"sensor/{name}/verdict"
        heard_at = [e.at for e in heard.messages if e.topic == topic and "novelty" in e.payload]
        ends = (WINDOW + HOP * np.arange(len(heard_at))) * rate_hz / RATE_HZ
        delays.append((heard_at - written_at[np.searchsorted(counts, ends)])[5 * RATE_HZ // HOP :])
    return 1000 * np.concatenate(delays)


def lost_count(heard: Subscriber, names: list[str]) -> int:
    counters = [heard.on("status", online=False)[-1]["sensors"][name]["counters"] for name in names]
    return sum(each["windows_skipped"] + each["gaps"] for each in counters)


def live(bench: Bench, samples: np.ndarray, rate_hz: int, seconds: float) -> list[str]:
    sensors = {f"s{at}": each for at, each in enumerate(bench.written(samples, rate_hz))}
    with closing(Subscriber(bench.port)) as heard:
        agent = bench.agent({**sensors, "camera": bench.camera()}, drivetrain=DRIVETRAIN)
        with closing(agent):
            time.sleep(10)
            processes = [e for e in family(agent.process.pid) if "-S" not in e.cmdline()]
            (cpu,), memory_mb = cpu_percent([processes], seconds), pss_mb(processes)
        wait_for(lambda: heard.on("status", online=False, run=heard.on("verdict")[0]["run"]))
    lost = lost_count(heard, list(sensors))
    # After a loss, a verdict's number no longer tells which window it is of.
    delays = (
        [] if lost else np.percentile(delays_ms(bench, heard, list(sensors), rate_hz), [50, 99])
    )
    cells = [f"{each:.1f}" for each in delays] or ["", ""]
    return [f"{len(sensors)} at {rate_hz} Hz", str(lost), *cells, f"{cpu:.0f}", memory_mb]


def crowd(count: int) -> np.ndarray:
    """One in eight has a fault, which costs evidence, an alarm and a capture."""
    kinds = [signal_g(20, kind="healthy" if each else "faulty") for each in range(8)]
    return np.hstack([kinds[each % 8] for each in range(count)])


def tables(folder: Path) -> Iterator[str]:
    scene = ThermalScene(Rig(seed=secrets.randbelow(10**6)))
    broker = Mosquitto(folder).start()
    with (
        closing(SoundRig()) as card,
        closing(RadiometricCamera([scene.frame(each / 9) for each in range(90)])) as camera,
        ExitStack() as stack,
    ):
        stack.callback(broker.kill)
        bench = Bench(folder, broker.port, card.start(), camera.url)
        heads = ["48 kHz and a camera", "Plain loop, % of a core", "gearwatch", "Lead"]
        rows = [cost(bench, kind) for kind in ("healthy", "faulty")]
        yield markdown([*heads, "Plain loop, MB PSS", "gearwatch"], rows)
        yield markdown(["Seconds", "Plain loop", "gearwatch", "Lead"], starts(bench))
        rows = [
            live(bench, signal_g(60), RATE_HZ, _DELAY_S),
            live(bench, signal_g(60, 48_000), 48_000, _CROWD_S),
            *(live(bench, crowd(count), RATE_HZ, _CROWD_S) for count in (16, 64, 96, 128)),
        ]
        heads = ["Sensors, and a camera", "Windows skipped, or gaps", "Median delay, ms", "p99"]
        yield markdown([*heads, "% of a core", "MB PSS"], rows)
