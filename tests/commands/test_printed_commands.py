"""Runs the manual's commands in a shell, page by page, on simulated data."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pytest
from typer.main import get_command

from gearwatch.cli.main import app
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import load_bundle, save_bundle
from tests.support.bundles import simulated_data
from tests.support.commands import Daemon, vibration, write_config
from tests.support.manual import PAGES, printed_commands
from tests.support.mqtt import Subscriber
from tests.support.signals import gearbox_g, tone, write_wav

ONLY_PARSED = {
    "sudo gearwatch build /etc/gearwatch/rig1-ect.gwm": "needs root and a GPU",
    "gearwatch train mspnet frames --region 0.2,0.1,0.9,0.9 --ambient 0,0,0.1,0.3 "
    "--out rig1-mspnet.gwm": "trains for over a minute",
}
QUICKER = {
    "bench": "--seconds 0.05",
    "evaluate": "--no-noise",
    "simulate": "--seconds 1 --mountings 1",
}
RUN_ELSEWHERE = {"tutorial.md"}  # by tests/commissioning/test_tutorial.py
TO_RUN = {
    page.name: lines
    for page in PAGES
    if (lines := [line for line in printed_commands(page) if line not in ONLY_PARSED])
    and page.name not in RUN_ELSEWHERE
}


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """Runs a page's commands in order, and gives all that they printed."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def run(lines):
        said = ""
        for line in lines:
            line += " " + QUICKER.get(line.split()[1], "")
            done = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
            said += done.stdout
        return said

    return run


@pytest.fixture
def trained(ect, tmp_path):
    shutil.copy(ect, tmp_path / "rig1-ect.gwm")
    (simulated_data(tmp_path / "simulated") / "vibration").rename(tmp_path / "recordings")


@pytest.fixture
def start_rig1(broker, tmp_path):
    """Starts the machine's agent, and gives a subscriber to it."""
    with ExitStack() as stack:

        def start(sensor, **settings):
            config = write_rig1(tmp_path, broker.port, sensor, **settings)
            subscriber = stack.enter_context(closing(Subscriber(broker.port, "rig1")))
            stack.enter_context(closing(Daemon(config)))
            subscriber.wait("verdict", timeout_s=30)
            return subscriber

        yield start


def write_rig1(folder, port, sensor, **settings):
    config = write_config(folder, port, {"housing": sensor}, machine="rig1", **settings)
    return config.rename(folder / "rig1.yaml")


def test_no_page_has_commands_that_nothing_runs():
    assert [name for name in TO_RUN if f"test_{Path(name).stem}" not in globals()] == []
    assert all(line.startswith("gearwatch ") for lines in TO_RUN.values() for line in lines)
    tutorial = next(page for page in PAGES if page.name in RUN_ELSEWHERE)
    assert all(line.startswith("gearwatch ") for line in printed_commands(tutorial))


@pytest.mark.parametrize("line", ONLY_PARSED, ids=ONLY_PARSED.values())
def test_what_cannot_run_here_is_parsed(line):
    assert any(line in printed_commands(page) for page in PAGES)
    command, words = get_command(app), shlex.split(line.partition("gearwatch ")[2])
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context("gearwatch", words).params


def test_commands(shell, trained, tmp_path):
    write_wav(tmp_path / "shaker.wav", 0.1 * np.sqrt(2) * tone(159.2, 20, 5120))
    write_rig1(tmp_path, 1, vibration(None, type="file", path="shaker.wav", speed=0))
    write_wav(tmp_path / "new-fault.wav", gearbox_g(6, fault="chipped", damaged_gear="ring"))
    write_wav(tmp_path / "full-load.wav", gearbox_g(6, load=1))
    said = shell(TO_RUN["commands.md"])
    assert float(re.search(r"scale_g: ([\d.]+)", said)[1]) == pytest.approx(10.2, rel=0.01)
    assert "outer" in (tmp_path / "bearing.html").read_text()
    assert "chipped" in (tmp_path / "report.html").read_text()
    assert "spalled" in load_bundle(tmp_path / "rig1-ect-3.gwm").manifest.labels


def test_jetson(shell, trained, tmp_path):
    assert "p99" in shell(TO_RUN["jetson.md"])
    assert (tmp_path / "rig1-ect-int8.gwm").exists()


def test_simulator(shell, tmp_path):
    shell(TO_RUN["simulator.md"])
    assert len(list(tmp_path.glob("DATA/*/manifest.csv"))) == 2


def test_operations(shell, start_rig1, tmp_path, monkeypatch):
    """The rig has run for a while at a speed that its baseline lacks."""
    for load in (0.2, 0.8):
        write_wav(tmp_path / "data" / "healthy" / f"{load}.wav", gearbox_g(8, load=load))
    baseline = learn_baseline([tmp_path / "data"], ReadOptions(scale_g=1, rpm=1800))
    save_bundle(baseline, tmp_path / "rig1-housing.gwm")
    script = [{"at_s": 4, "speed_hz": 36}, {"at_s": 14, "speed_hz": 30}]
    subscriber = start_rig1(
        vibration("rig1-housing.gwm", type="simulator", speed=8, script=script),
        alarms={"unknown": {"on_delay_s": 6, "latch": True}},
        captures={"after_s": 2},
    )
    event = subscriber.wait("alarm/housing:unknown", active=True)["event"]
    subscriber.wait("verdict", subscriber.mark(), state="healthy")
    monkeypatch.setenv("capture", str(tmp_path / "state" / "captures" / event))

    shell(TO_RUN["operations.md"])
    changes = {each["change"] for each in subscriber.on("alarm/housing:unknown")}
    assert changes >= {"acknowledged", "shelved", "reset"}
    assert subscriber.on("verdict", maintenance=True)
    assert "chipped" in load_bundle(tmp_path / "rig1-new.gwm").manifest.labels
    assert (tmp_path / f"rig1-housing.before-{event}.gwm").exists()
    assert "housing.state" in (tmp_path / "since-this-morning.csv").read_text()


def test_integrations(shell, start_rig1, broker, tmp_path):
    start_rig1(vibration(None, type="simulator"))
    (tmp_path / "office.yaml").write_text(f"mqtt: {{host: 127.0.0.1, port: {broker.port}}}")
    endless, *others = TO_RUN["integrations.md"]
    ours = re.sub(r"--host \S+", f"--host 127.0.0.1 --port {broker.port}", endless)
    with subprocess.Popen(shlex.split(ours), stdout=subprocess.PIPE, text=True) as watching:
        try:
            assert json.loads(shell(others))["machine"] == "rig1"
        finally:
            watching.terminate()
        assert "rig1" in watching.stdout.read()
    assert "sensors" in json.loads((tmp_path / "gearwatch.schema.json").read_text())["properties"]
