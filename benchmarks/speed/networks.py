"""The default models, front end and decision included, beside the published networks alone."""

import random
import statistics
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, count, cycle
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.runs import markdown
from benchmarks.speed import peers
from benchmarks.speed.inputs import KINDS, fresh_rig
from gearwatch.config.simulator import Rig, ThermalFault
from gearwatch.demo.show import BUNDLES
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_models.model import Model, open_model
from gearwatch_models.networks.ect import Ect
from gearwatch_models.networks.mspnet import MspNet
from gearwatch_models.runtimes.onnx_cpu import OnnxCpuRuntime
from gearwatch_models.shapes import PAPER_ECT, PAPER_MSPNET
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.verdict import Verdict
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.windows import SignalFormat

Work = Callable[[], object]
_ROUNDS, _TURN_S, _RIG_COUNT = 21, 0.05, 8
_OUR_RUNTIME = "gearwatch's CPU runtime"


def race(entrants: dict[str, Work], rounds: int = _ROUNDS) -> dict[str, float]:
    """Each one's mean CPU ms, in its median round. They take turns, so a busy spell slows all."""
    means_s: dict[str, list[float]] = {name: [] for name in entrants}
    for _ in range(rounds):
        for name in random.sample(list(entrants), len(entrants)):
            work, calls = entrants[name], 0
            work()  # fills the caches
            started_s, deadline = time.process_time(), time.perf_counter() + _TURN_S
            while time.perf_counter() < deadline:
                work()
                calls += 1
            means_s[name].append((time.process_time() - started_s) / calls)
    return {name: 1000 * statistics.median(each) for name, each in means_s.items()}


def listening(model: Model, kind: str) -> Iterator[Verdict]:
    """Several rigs in turn, a hop at a time."""

    def verdicts() -> Iterator[Verdict]:
        analyser = VibrationAnalyser(model, SignalFormat(5120, 1))
        hops = Gearbox(fresh_rig(kind)).read(100 * 1024)[:, :1].copy().reshape(-1, 1024, 1)
        for verdict in chain.from_iterable(map(analyser.push, cycle(hops))):
            _ = verdict.changed_bands  # the daemon asks for them, so they count
            yield verdict

    return map(next, cycle([verdicts() for _ in range(_RIG_COUNT)]))


def watching(model: Model, kind: str) -> Iterator[Verdict]:
    """A frame a second, with the warm-up's trends full. The unknown scene is upside down."""
    fault = random.choice(get_args(ThermalFault)[1:]) if kind == "faulty" else "healthy"
    scene = ThermalScene(Rig(seed=fresh_rig(kind).seed, thermal_fault=fault))
    frames = [scene.frame(second)[:: -1 if kind == "unknown" else 1].copy() for second in range(40)]
    analyser = ThermalAnalyser(model)
    verdicts = map(analyser.push, map(Frame, cycle(frames), count()))
    for _ in range(200):
        next(verdicts)
    return verdicts


def paper_network(name: str, folder: Path) -> tuple[Path, tuple[int, ...]]:
    """With random weights, which cost what trained ones do. Also gives one input's shape."""
    is_ect = name == "ect"
    network = Ect(PAPER_ECT, 1, 2048, 9) if is_ect else MspNet(PAPER_MSPNET, 3)
    shape = (1, 2048) if is_ect else (3, 224, 224)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return peers.export(network, shape, folder / f"{name}.onnx"), shape


def _table(
    title: str, name: str, stream: Callable[[Model, str], Iterator[Verdict]], folder: Path
) -> str:
    path, shape = paper_network(name, folder)
    inputs = np.random.default_rng().standard_normal((1, *shape), np.float32)
    runs = {peer: opened(path, inputs.shape) for peer, opened in peers.PEERS.items()}
    runs[_OUR_RUNTIME] = OnnxCpuRuntime(path.read_bytes()).run
    model = open_model(BUNDLES / f"{name}.gwm")
    streams = {kind: stream(model, kind) for kind in KINDS}
    entrants: dict[str, Work] = {each: partial(run, inputs) for each, run in runs.items()}
    times_ms = race(entrants | {kind: partial(next, each) for kind, each in streams.items()})

    rows = [[f"Paper network, {peers.title(e)}", f"{times_ms[e]:.3f}", "", ""] for e in runs]
    overhead = times_ms[_OUR_RUNTIME] / times_ms["ONNX Runtime"] - 1
    rows[-1][1] += f" ({overhead:+.1%} on ONNX Runtime)"
    fastest = [min(times_ms[each] for each in among) for among in (peers.IN_FP32, peers.PEERS)]
    for kind, verdicts in streams.items():
        states = Counter(next(verdicts).decision.state for _ in range(500))
        state, times = states.most_common(1)[0]
        words = f"gearwatch, {kind} ({times / 500:.0%} `{state.word}`)"
        leads = [f"{each / times_ms[kind]:.1f}x" for each in fastest]
        rows.append([words, f"{times_ms[kind]:.3f}", *leads])
    return markdown([title, "CPU ms", "Lead on FP32", "Lead on the fastest"], rows)


def tables(folder: Path) -> Iterator[str]:
    yield _table("A window, one thread", "ect", listening, folder)
    yield _table("A frame, one thread", "mspnet", watching, folder)
