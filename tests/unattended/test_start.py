"""Devices open while the models load: PortAudio on PulseAudio, and OpenCV on loopback."""

import time
from contextlib import closing

import numpy as np
import psutil
import pytest

from gearwatch.config.load import load_config
from gearwatch.daemon.agent import Agent
from gearwatch.daemon.head_start import HeadStart
from gearwatch.pipeline import shelf
from gearwatch.sources.camera import CameraSource
from gearwatch_models.errors import GearwatchError, InputError
from tests.support.commands import thermal, vibration, write_config
from tests.support.live import HOUSING, agent_in_this_process, unix_time
from tests.support.signals import gearbox_g
from tests.support.video import NetworkCamera
from tests.support.waiting import wait_for


@pytest.fixture
def camera():
    with closing(NetworkCamera(np.full((48, 64, 3), 99, np.uint8))) as camera:
        yield camera


def config_with(camera, folder, port=1883, model=None, **source):
    sensors = {"camera": thermal(model, type="camera", device=camera.url, **source)}
    return load_config(write_config(folder, port, sensors))


def test_a_slow_load_causes_no_gap_and_no_old_verdict(
    broker, subscriber, sound_rig, camera, ect, tmp_path, monkeypatch
):
    open_model, connections = shelf.open_model, []

    def open_slowly(*given, **named):
        time.sleep(3)  # far more than a card's buffer and its child's socket hold
        connections.append(camera.connections)
        return open_model(*given, **named)

    monkeypatch.setattr(shelf, "open_model", open_slowly)
    sound_rig.play(gearbox_g(20, 48_000)[:, 0] / 8)
    sensors = {
        "housing": vibration(ect, type="soundcard", device="accel", scale_g=8),
        "camera": thermal(None, type="camera", device=camera.url, rate_hz=0.02),
    }
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)):
        subscriber.wait(HOUSING, state="healthy")
        subscriber.wait("sensor/camera/verdict", reason="this sensor has no model yet")
    assert connections == [camera.connections] == [1]
    for each in subscriber.wait("status", online=False)["sensors"].values():
        assert (each["health"], each["counters"]["samples_dropped"]) == ("normal", 0)
    said = [each for each in subscriber.messages if each.topic == HOUSING]
    assert all(0 < each.at - unix_time(each.payload) < 1.3 for each in said)


def test_a_failed_start_leaves_no_child_and_frees_the_folder(camera, tmp_path):
    (tmp_path / "damaged.gwm").write_bytes(b"PK")
    config, before = config_with(camera, tmp_path, model="damaged.gwm"), psutil.Process().children()
    head_start = HeadStart(config)
    wait_for(lambda: camera.connections)
    with pytest.raises(GearwatchError, match="another agent"):
        HeadStart(config)
    with pytest.raises(InputError, match="is damaged"):
        Agent(config, head_start=head_start)
    assert set(psutil.Process().children()) <= set(before)
    assert camera.connections == 1
    HeadStart(config).close()


@pytest.mark.parametrize("error", [InputError("it does not suit"), ZeroDivisionError("a bug")])
def test_what_goes_wrong_with_a_device_during_the_load_ends_the_start(
    broker, camera, tmp_path, monkeypatch, error
):
    errors, read = [error], CameraSource.read

    def fail_once(source, timeout_s):
        if errors:
            raise errors.pop()
        return read(source, timeout_s)

    monkeypatch.setattr(CameraSource, "read", fail_once)
    config = config_with(camera, tmp_path, broker.port)
    head_start = HeadStart(config)
    wait_for(lambda: not errors)
    time.sleep(0.1)
    with pytest.raises(type(error), match=str(error)):
        Agent(config, head_start=head_start).run()
