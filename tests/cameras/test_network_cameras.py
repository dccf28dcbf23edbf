"""The daemon, mosquitto and OpenCV, with a camera on loopback."""

import json
import time
from contextlib import closing

import numpy as np
import pytest

from gearwatch.config.load import load_config
from gearwatch.sources.camera import CameraConfig, CameraSource
from gearwatch_models.errors import InputError
from tests.support.commands import thermal, vibration, write_config
from tests.support.video import NetworkCamera
from tests.support.waiting import wait_for

CAMERA, HOUSING = "sensor/camera/verdict", "sensor/housing/verdict"
GREY = np.full((48, 64, 3), 99, np.uint8)
PASSWORD = "hunter2"


def test_a_stream_that_stalls_or_freezes_is_reported_and_recovers(start_agent, subscriber, ect):
    with closing(NetworkCamera(GREY)) as camera:
        url = camera.url.replace("//", f"//admin:{PASSWORD}@")
        agent = start_agent(
            {
                "housing": vibration(ect, type="simulator"),
                "camera": thermal(None, type="camera", device=url),
            }
        )
        subscriber.wait("sensor/camera/indicators")
        subscriber.wait(HOUSING, state="healthy")
        start = subscriber.mark()
        for trouble, word in (("stalled", "silent"), ("frozen", "frozen")):
            mark, connections = subscriber.mark(), camera.connections
            setattr(camera, trouble, True)
            subscriber.wait(CAMERA, mark, timeout_s=5, state="no_signal")
            lost = subscriber.mark()
            wait_for(lambda before=connections: camera.connections > before)
            time.sleep(1)
            meanwhile = subscriber.on(CAMERA, lost)
            assert {each["state"] for each in meanwhile} == {"no_signal"}
            assert word in meanwhile[-1]["reason"]
            assert subscriber.on("verdict")[-1]["state"] == "no_signal"
            setattr(camera, trouble, False)
            subscriber.wait("sensor/camera/indicators", subscriber.mark())
            subscriber.wait(CAMERA, lost, state="settling")
        assert not any(PASSWORD in " ".join(child.cmdline()) for child in agent.children())
        agent.assert_ends_cleanly()

    housing = [each for each in subscriber.messages[start:] if each.topic == HOUSING]
    assert {each.payload["state"] for each in housing} == {"healthy"}
    assert set(np.diff([each.payload["seq"] for each in housing])) == {1}
    assert np.diff([each.at for each in housing]).max() < 1
    assert PASSWORD not in agent.log + json.dumps([each.payload for each in subscriber.messages])


def test_the_frame_that_is_due_is_the_newest_though_the_camera_is_faster():
    with closing(NetworkCamera(GREY)) as camera:
        config = CameraConfig(type="camera", device=camera.url, rate_hz=1)
        with CameraSource(config) as source:
            first = wait_for(lambda: source.read(0.05))
            camera.picture = GREY + 100
            second = wait_for(lambda: source.read(0.05))
    assert [first.pixels.mean(), second.pixels.mean()] == pytest.approx([99, 199], abs=2)
    assert second.offset_s - first.offset_s > 0.4


def test_a_frame_that_waits_to_be_read_keeps_the_time_at_which_it_was_taken():
    with closing(NetworkCamera(GREY)) as camera:
        config = CameraConfig(type="camera", device=camera.url, rate_hz=5)
        with CameraSource(config) as source:
            wait_for(lambda: source.read(0.05))
            time.sleep(1.5)
            assert 0.6 < time.monotonic() - source.read(1).offset_s < 3


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ({"type": "camera", "device": f"rtsp:/admin:{PASSWORD}@camera/1"}, "must begin like"),
        ({"type": "camera", "device": f"admin:{PASSWORD}@camera/1"}, "must begin like"),
        ({"type": "camera", "device": f"camera/video?pwd={PASSWORD}"}, "must begin like"),
        ({"type": "file", "path": f"rtsp://admin:{PASSWORD}@camera/1"}, "use `type: camera`"),
        ({"type": "camera", "url": f"rtsp://admin:{PASSWORD}@camera/1"}, "unknown key"),
        ({"type": "camera", "device": "0", "format": "y16", "scale_c": 1}, "needs both"),
        ({"type": "camera", "device": "0", "scale_c": 1, "offset_c": 0}, "only with"),
        ({"type": "camera", "device": "0", "width_px": 80}, "or neither"),
        ({"type": "file", "path": ".", "format": "lepton", "offset_c": 0}, "only with"),
    ],
)
def test_a_mistake_in_the_source_is_named_without_the_password(tmp_path, source, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        load_config(write_config(tmp_path, 1883, {"camera": thermal(None, **source)}))
    assert PASSWORD not in str(refusal.value)


def test_an_address_in_place_of_the_source_is_not_quoted(tmp_path):
    sensor = {"type": "thermal", "source": f"rtsp://admin:{PASSWORD}@camera/1"}
    with pytest.raises(InputError, match="source: needs") as refusal:
        load_config(write_config(tmp_path, 1883, {"camera": sensor}))
    assert PASSWORD not in str(refusal.value)
