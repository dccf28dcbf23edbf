"""`gearwatch dismiss`, on captures that a real agent saved. Signals are simulated."""

import importlib.util
import json
import os
import re
import shutil
import stat
from contextlib import closing

import pytest

from gearwatch.dismissal.model_file import ModelFile
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.recordings.manifest_csv import read_manifest
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import load_bundle, save_bundle
from gearwatch_models.errors import InputError
from tests.support.commands import (
    Daemon,
    gearwatch,
    succeeds_here,
    thermal,
    vibration,
    write_config,
)
from tests.support.live import HOUSING
from tests.support.physics import SIMULATED_SECTION
from tests.support.signals import gearbox_g, write_wav
from tests.support.waiting import wait_for

UNKNOWN = "alarm/housing:unknown"
QUICK = {"alarms": {"unknown": {"on_delay_s": 6}}, "drivetrain": SIMULATED_SECTION}


def diagnosed(*words):
    return list(map(json.loads, succeeds_here("diagnose", *words, "--json").splitlines()))


def refusal(*words):
    with pytest.raises(InputError) as caught:
        succeeds_here("dismiss", *words)
    return str(caught.value)


def learnt(folder, data="data/healthy"):
    """A baseline at 30 Hz."""
    for load in (0.2, 0.8):
        write_wav(folder / data / f"{load}.wav", gearbox_g(8, load=load))
    bundle = learn_baseline([folder / data], ReadOptions(scale_g=1, rpm=1800))
    save_bundle(bundle, folder / "rig.gwm")
    return folder / "rig.gwm"


def contents(folder):
    paths = [*folder.glob("*.gwm"), *folder.glob("data/**/*"), *folder.glob(".*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


@pytest.fixture
def ran(start_agent, tmp_path):
    """Runs an agent to its end, and gives its file."""

    def run(model, limits=None, **rig):
        sensor = vibration(model, type="simulator", speed=0, duration_s=20, **rig)
        sensors = {"housing": sensor | {"limits": limits or {}}}
        assert start_agent(sensors, **QUICK).process.wait(60) == 0
        return tmp_path / "rig.yaml"

    return run


def test_a_new_speed_is_dismissed_once_and_a_fault_there_still_alarms(
    start_agent, broker, subscriber, tmp_path
):
    model = learnt(tmp_path)
    model.chmod(0o640)
    if os.geteuid() == 0:
        for each in (model, tmp_path / "data"):
            os.chown(each, 1234, 5678)
    old, was = model.read_bytes(), model.stat()
    sensors = {
        "housing": vibration(
            model, type="simulator", speed=4, script=[{"at_s": 3, "speed_hz": 36}]
        ),
        "twin": vibration(model, type="simulator", speed=4),
    }
    start_agent(sensors, **QUICK)
    event = subscriber.wait(UNKNOWN, change="raised")["event"]

    # At once, while its capture is still being written.
    said = succeeds_here("dismiss", "rig", "housing:unknown", "--note", "new test speed")
    assert "also the model of twin" in said
    subscriber.wait(UNKNOWN, change="reset", state="normal")
    entry = json.loads(succeeds_here("alarms", "--log", "--json"))[-1]
    assert (entry["event"], entry["note"]) == (event, "dismissed as a false alarm; new test speed")
    assert (tmp_path / f"rig.before-{event}.gwm").read_bytes() == old
    now = model.stat()
    assert (now.st_uid, now.st_gid, stat.S_IMODE(now.st_mode)) == (was.st_uid, was.st_gid, 0o640)
    (added,) = read_manifest(tmp_path / "data" / "manifest.csv")
    assert (added.label, added.rpm, added.path.stat().st_uid) == ("healthy", 2160, was.st_uid)
    assert diagnosed(model, added.path)[-1]["offset_s"] > 18

    before = contents(tmp_path)
    assert "already reads it as healthy" in succeeds_here("dismiss", tmp_path / "rig.yaml", event)
    assert contents(tmp_path) == before

    def states():
        return [each["state"] for each in subscriber.on(HOUSING) if each["model"] == new_id]

    new_id = load_bundle(model).model_id
    wait_for(lambda: len(states()) > 60)
    assert set(states()) == {"healthy"}
    sensors["housing"]["source"] |= {"script": [], "speed_hz": 36, "fault": "outer"}
    write_config(tmp_path, broker.port, sensors, **QUICK)
    succeeds_here("reload")
    wait_for(lambda: subscriber.on(UNKNOWN)[-1]["active"])
    assert subscriber.on(UNKNOWN)[-1]["evidence"][0]["indicator"] == "drive_outer_race"


@pytest.mark.parametrize("is_running", [True, False])
def test_the_users_own_file_leads_to_the_services_copy(
    broker, subscriber, tmp_path, monkeypatch, is_running
):
    home, etc, states = (tmp_path / name for name in ("home", "etc", "var"))
    for module in ("dismissal.target", "store.folder"):
        monkeypatch.setattr(f"gearwatch.{module}.SERVICES", states)
        monkeypatch.setattr(f"gearwatch.{module}.INSTALLED", etc)
    old = learnt(home).read_bytes()
    pace = {"speed": 8} if is_running else {"speed": 0, "duration_s": 20}
    sensors = {"housing": vibration("rig.gwm", type="simulator", speed_hz=36, **pace)}
    config = write_config(home, broker.port, sensors, **QUICK)
    config.write_text(config.read_text().replace("state_dir: state\n", ""))
    shutil.copytree(home, etc, ignore=shutil.ignore_patterns("data"))
    config = config.rename(home / "my rig.yml")
    with closing(Daemon(etc / "rig.yaml", {"STATE_DIRECTORY": str(states / "rig")})) as service:
        subscriber.wait(UNKNOWN, change="raised")
        assert is_running or service.process.wait(60) == 0
        said = succeeds_here("dismiss", config, "housing:unknown")
        assert "housing.state" in succeeds_here("export", config)
    assert f"rig runs {etc / 'rig.yaml'}" in said
    assert ("housing:unknown is reset" in said) == is_running
    assert (home / "rig.gwm").read_bytes() == old != (etc / "rig.gwm").read_bytes()
    assert (home / "data/manifest.csv").exists()


def test_a_real_fault_is_refused_and_nothing_changes(ran, tmp_path):
    model = learnt(tmp_path)
    write_wav(tmp_path / "data/outer/1.wav", gearbox_g(5, fault="outer"))
    config, before = ran(model, fault="outer"), contents(tmp_path)
    assert re.search("outer-race line.*--sure", refusal(config, "housing:unknown"))
    assert "1.wav (`outer`) would read healthy" in refusal(config, "housing:unknown", "--sure")
    assert contents(tmp_path) == before


def test_a_named_fault_needs_sure_and_is_never_unlearnt(ran, ect, tmp_path):
    config = ran(shutil.copy(ect, tmp_path), fault="miss")
    (capture,), before = (tmp_path / "state/captures").iterdir(), contents(tmp_path)
    assert re.search("`vibration`.*--data", refusal(config, capture))
    data = ("--data", tmp_path / "data")
    assert re.search("`miss`.*--sure", refusal(config, capture, *data))
    assert re.search("refused.*`miss`", refusal(config, capture, *data, "--sure"))
    assert contents(tmp_path) == before


def test_what_no_model_can_learn_names_its_setting(ran, tmp_path):
    config = ran(learnt(tmp_path), limits={"rms": 0.01})
    (capture,) = (tmp_path / "state/captures").iterdir()
    for wanted, words in {
        capture.name: "`sensors.housing.limits.rms` from 0.01",
        "housing:lost": "nothing to learn",
        "housing:unknown": "no capture",
        "housing:unkown": "housing:unknown",
        "../captures": "no event",
    }.items():
        assert words in refusal(config, wanted)


@pytest.mark.parametrize("place", ["exports", "healthy", "."])
def test_a_plain_folder_stays_one_and_gives_the_same_baseline_again(ran, tmp_path, place):
    model = learnt(tmp_path, place)
    said = succeeds_here("dismiss", ran(model, speed_hz=36), "housing:unknown")
    assert "No agent is running" in said
    files = list((tmp_path / place).glob("*.wav"))
    assert len(files) == 3
    succeeds_here("baseline", *files, "--scale", 1, "--out", tmp_path / "again.gwm")
    there = write_wav(tmp_path / "there.wav", gearbox_g(3, speed_hz=36))
    for each in (model, tmp_path / "again.gwm"):
        assert diagnosed(each, there)[-1]["state"] == "healthy"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="there is no torch")
def test_train_takes_over_from_data_that_record_dismiss_and_enroll_grew(ran, tmp_path, monkeypatch):
    monkeypatch.setattr("gearwatch.cli.signals.on_termination", lambda _: None)
    config, data = tmp_path / "rig.yaml", tmp_path / "data"

    def record(label):
        sensors = {"housing": vibration(None, type="simulator", speed=0, fault=label)}
        write_config(tmp_path, 1883, sensors)
        succeeds_here("record", config, "--label", label, "--out", data, "--seconds", 8)

    record("healthy")
    succeeds_here("baseline", data, "--out", model := tmp_path / "rig.gwm")
    succeeds_here("dismiss", ran(model, speed_hz=36), "housing:unknown")
    for label in ("outer", "miss"):
        record(label)
        grown = tmp_path / f"{label}.gwm"
        said = succeeds_here("enroll", model, data / label, "--label", label, "--out", grown)
        assert ("gearwatch train ect" in said) == (label == "miss")
        model = grown
    model = tmp_path / "ect.gwm"
    assert gearwatch("train", "ect", data, "--out", model, "--epochs", 3).returncode == 0
    assert sorted(load_bundle(model).normals.rpm) == [1800, 2160]
    for label, speed_hz in (("healthy", 36), ("healthy", 30), ("outer", 30), ("miss", 30)):
        path = write_wav(tmp_path / "new.wav", gearbox_g(3, fault=label, speed_hz=speed_hz))
        assert diagnosed(model, path)[-1]["label"] == label


def test_a_cameras_false_alarm(start_agent, mspnet, tmp_path):
    model = shutil.copy(mspnet, tmp_path)
    sensor = thermal(model, type="simulator", speed=0, duration_s=30, load=0) | {"max_warm_up_s": 0}
    assert start_agent({"camera": sensor}, **QUICK).process.wait(60) == 0
    (capture,) = (tmp_path / "state/captures").iterdir()
    succeeds_here("dismiss", tmp_path / "rig.yaml", capture.name, "--data", tmp_path / "data")
    assert diagnosed(model, tmp_path / "data/healthy", "--warm")[-1]["state"] == "healthy"


def test_another_accounts_model_needs_sudo_before_any_work(tmp_path, monkeypatch):
    (tmp_path / "rig.gwm").write_text("not read")
    monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    with pytest.raises(InputError, match="with sudo"):
        ModelFile(tmp_path / "rig.gwm")
