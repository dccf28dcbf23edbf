"""The default models, front end and decision included, beside the published networks alone."""

import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path

import numpy as np
import soundfile
import torch

from benchmarks.runs import markdown
from gearwatch.config.simulator import Rig
from gearwatch.demo.show import BUNDLES
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_models.model import open_model
from gearwatch_models.networks.ect import Ect
from gearwatch_models.networks.export import export_graph
from gearwatch_models.networks.mspnet import MspNet
from gearwatch_models.runtimes.onnx_cpu import OnnxCpuRuntime
from gearwatch_models.shapes import PAPER_ECT, PAPER_MSPNET
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.commands import GEARWATCH
from tests.support.signals import gearbox_g


def median_ms(work: Callable[[], object]) -> float:
    times_s, deadline = [], time.monotonic() + 2
    while time.monotonic() < deadline:
        started = time.perf_counter()
        work()
        times_s.append(time.perf_counter() - started)
    return 1000 * statistics.median(times_s)


def race(
    title: str, ours: Callable[[], object], network: torch.nn.Module, *shape: int
) -> list[str]:
    inputs = np.random.default_rng(0).standard_normal((1, *shape), np.float32)
    runtime, tensor = OnnxCpuRuntime(export_graph(network, inputs)[0]), torch.from_numpy(inputs)
    with torch.inference_mode():
        times_ms = [
            median_ms(each) for each in (lambda: network(tensor), lambda: runtime.run(inputs), ours)
        ]
    return [title, *(f"{each:.2f}" for each in times_ms), f"{min(times_ms[:2]) / times_ms[2]:.1f}x"]


def diagnosing(folder: Path, minutes: int) -> list[str]:
    path, minute = folder / "long.wav", gearbox_g(60, 48_000, fault="inner") / 8
    with soundfile.SoundFile(path, "w", 48_000, 1, "PCM_16") as file:
        for _ in range(minutes):
            file.write(minute)
    started = time.monotonic()
    command = [*GEARWATCH, "diagnose", BUNDLES / "ect.gwm", path, "--scale", "8"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        peak_kb = 0
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak_kb = int(status[0]) if status else peak_kb
            time.sleep(0.02)
    return [f"{minutes} min", f"{time.monotonic() - started:.1f}", f"{peak_kb / 1000:.0f}"]


def tables(folder: Path) -> Iterator[str]:
    listener = VibrationAnalyser(open_model(BUNDLES / "ect.gwm"), SignalFormat(5120, 1))
    hops = cycle(gearbox_g(20, fault="inner").reshape(-1, 1024, 1))
    viewer, seconds = ThermalAnalyser(open_model(BUNDLES / "mspnet.gwm")), count()
    frames = cycle([ThermalScene(Rig()).frame(second) for second in range(50)])
    rows = [
        race("A window", lambda: listener.push(next(hops)), Ect(PAPER_ECT, 1, 2048, 9), 1, 2048),
        race(
            "A frame",
            lambda: viewer.push(Frame(next(frames), next(seconds))),
            MspNet(PAPER_MSPNET, 3),
            3,
            224,
            224,
        ),
    ]
    yield markdown(["ms", "torch", "ONNX Runtime", "gearwatch", "Lead"], rows)
    rows = [diagnosing(folder, minutes) for minutes in (1, 10, 60)]
    yield markdown(["`diagnose` at 48 kHz", "Seconds", "Peak MB"], rows)
