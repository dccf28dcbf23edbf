"""What the live page takes to load, and what it costs the agent. All data is simulated."""

import json
import math
import socket
import time
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from playwright.sync_api import Browser, sync_playwright

from benchmarks.runs import markdown
from gearwatch.demo.broker import HOST, free_port
from gearwatch.demo.show import BUNDLES, DRIVETRAIN
from gearwatch.sources.base import SampleBlock
from gearwatch.store.archive import Archive
from gearwatch.store.history import ROW_S, History
from gearwatch.store.recordings import save_stretches
from gearwatch.store.tape import Piece
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.browser import launch
from tests.support.commands import Daemon, thermal, vibration, write_config
from tests.support.mqtt import Mosquitto, Subscriber

DAY_S = 86400
SIZES = {"usual": (DAY_S, 30), "ten times": (10 * DAY_S, 300)}
"""Seconds of history, and captures."""
WATCH_S = 6
STUCK_CLIENTS = 20


def write_history(folder: Path, sensors: list[str], seconds: int) -> None:
    """Rows as large as those of a sensor with a drivetrain, up to the present."""
    history, end = History(folder), int(time.time()) // ROW_S * ROW_S
    history.max_bytes = math.inf
    lines = {f"line_{n}": 0.01234 for n in range(14)}
    machine = {"code": 0, "maintenance": False, "tags": {}}
    noise = np.random.default_rng(0)
    for first in range(end - seconds, end, 1000 * ROW_S):
        rows = []
        for start in range(first, min(first + 1000 * ROW_S, end), ROW_S):
            levels = np.round(noise.normal(1, 0.02, 3) * (0.3, 3, 1.5), 4).tolist()
            values = dict(zip(("rms", "kurtosis", "velocity_mm_s"), levels, strict=True))
            text = json.dumps({"state": "healthy", **values, **lines, "machine": machine})
            rows += [(start, "before", name, text) for name in sensors]
        history.append(rows)
    history.close()


def write_captures(folder: Path, count: int) -> None:
    """Short ones: the list does not read their samples."""
    archive = Archive(folder / "captures")
    block = SampleBlock(np.zeros((512, 1), np.float32), SignalFormat(5120, 1))
    about = {"machine": "rig", "sensor": "housing", "source": "simulated", "alarm": "housing:fault"}
    for number in range(count):
        archive.store(
            f"20270102T000000Z-{number:06x}",
            lambda place: save_stretches(place, [Piece(block, 0, 0.1, 0)], None, **about),
            first_of_episode=True,
        )


@contextmanager
def running(folder: Path, port: int | None) -> Iterator[tuple[Daemon, Subscriber]]:
    """An accelerometer and a camera with the demo's models."""
    sensors = {
        "housing": vibration(BUNDLES / "ect.gwm", type="simulator"),
        "camera": thermal(BUNDLES / "mspnet.gwm", type="simulator") | {"max_warm_up_s": 0},
    }
    settings = {"runtime": "cpu", "drivetrain": DRIVETRAIN, "history": {"max_mb": 1000}}
    settings |= {"web": {"port": port}} if port else {}
    with ExitStack() as stack:
        broker = Mosquitto(folder).start()
        stack.callback(broker.kill)
        subscriber = stack.enter_context(closing(Subscriber(broker.port)))
        config = write_config(folder, broker.port, sensors, **settings)
        sockets = {"RUNTIME_DIRECTORY": stack.enter_context(TemporaryDirectory())}
        daemon = stack.enter_context(closing(Daemon(config, sockets)))
        subscriber.wait("verdict", timeout_s=60, state="healthy")
        yield daemon, subscriber


def _answer_ms(port: int, path: str) -> str:
    """Each is asked under a new address, so none comes from the agent's cache."""
    times = []
    for attempt in range(3):
        time.sleep(min(4 * times[-1], 0.5) if times else 0.5)  # the agent rests after such work
        started = time.perf_counter()
        with urllib.request.urlopen(f"http://{HOST}:{port}/api/{path}&try={attempt}") as answer:
            answer.read()
        times.append(time.perf_counter() - started)
    return f"{1000 * median(times):.0f}"


def _load_ms(browser: Browser, port: int) -> list[str]:
    with closing(browser.new_page()) as page:
        started, times = time.perf_counter(), []
        page.goto(f"http://{HOST}:{port}/", wait_until="commit")
        for part in ("#banner[data-state=healthy]", "#vibration .numbers dd", "#captures .row"):
            page.wait_for_selector(part)
            times.append(f"{1000 * (time.perf_counter() - started):.0f}")
    return [times[0], times[-1]]


def _cost(name: str, daemon: Daemon, subscriber: Subscriber) -> list[str]:
    process, mark = psutil.Process(daemon.process.pid), subscriber.mark()
    process.cpu_percent()
    time.sleep(WATCH_S)
    cpu = process.cpu_percent()
    heard = [e.at for e in subscriber.messages[mark:] if e.topic == "sensor/housing/verdict"]
    memory_mb = process.memory_info().rss / 1e6
    return [name, f"{cpu:.1f}", f"{memory_mb:.0f}", f"{1000 * np.diff(heard).max():.0f}"]


def _viewer_costs(browser: Browser, port: int, agent: tuple[Daemon, Subscriber]) -> list[list[str]]:
    rows = [_cost("On, no viewer", *agent)]
    with closing(browser.new_page()) as page:
        page.goto(f"http://{HOST}:{port}/")
        page.wait_for_selector("#thermal .scale")
        rows.append(_cost("One viewer", *agent))
    with ExitStack() as stack:
        request = f"GET /api/sensor?name=camera HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()
        for _ in range(STUCK_CLIENTS):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect((HOST, port))
            client.sendall(20 * request)  # more answers than the buffers hold
        rows.append(_cost(f"{STUCK_CLIENTS} viewers that have stopped reading", *agent))
    return rows


def tables(folder: Path) -> Iterator[str]:
    with running(folder, None) as agent:
        costs, loads = [_cost("Off", *agent)], []
    with sync_playwright() as playwright, closing(launch(playwright)) as browser:
        for size, (seconds, count) in SIZES.items():
            place, port = folder / size, free_port()
            write_history(place / "state", ["housing", "camera"], seconds)
            write_captures(place / "state", count)
            with running(place, port) as agent:
                costs += _viewer_costs(browser, port, agent) if size == "usual" else []
                trend = "trend?sensor=housing&key=rms&key=kurtosis&key=velocity_mm_s&span_s="
                paths = [f"{trend}3600", f"{trend}{seconds}", "captures?skip=0"]
                name = f"{seconds // DAY_S} d of two sensors, {count} captures"
                loads.append(
                    [name, *_load_ms(browser, port), *(_answer_ms(port, e) for e in paths)]
                )
    heads = ["State shown", "Plots and list shown", "Trend, 1 h", "Trend, all", "Capture list"]
    yield markdown(["Records; times in ms", *heads], loads)
    yield markdown(
        ["The page", "CPU, % of a core", "RSS, MB", "Longest wait for a window, ms"], costs
    )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(*tables(Path(scratch)), sep="\n\n")
