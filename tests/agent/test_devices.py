import time

import psutil
import pytest

from gearwatch.sources.devices import list_devices
from gearwatch.sources.found import Daq
from tests.support.commands import succeeds_here
from tests.support.daq import DaqBench
from tests.support.sound import DIGIDUCER
from tests.support.sources import compiled

CAMERAS = {
    "lepton-index0": "UYVY160x120\nY16 160x120\nY16 160x122",
    "lepton-index1": "",
    "tc001-index0": "YUYV256x192\nYUYV256x384",
    "boson-index0": "YU12640x512\nY16 640x512",
    "webcam-index0": "MJPG160x120",
}


def test_each_kind_of_device_is_listed(sound_rig, tmp_path, monkeypatch):
    sound_rig.name_devices(DIGIDUCER)
    DaqBench(tmp_path, monkeypatch).plug("DT9837A,1234", "DT9837A,INTERFACE CLAIMED")
    (folder := tmp_path / "by-id").mkdir()
    for name, modes in CAMERAS.items():
        (folder / name).write_text(modes)
    (folder / "unplugged").symlink_to("nothing")
    cameras = compiled("v4l2_modes.c", tmp_path / "v4l2.so", "-ldl")
    monkeypatch.setenv("LD_PRELOAD", f"{cameras} {sound_rig.restart_with_one_rate(44_100)}")

    devices = list_devices(30, folder)

    card = next(each for each in devices.sound_inputs if each.device == DIGIDUCER)
    assert (card.rates_hz, card.calibration.unit) == ((44_100,), "g")
    assert devices.daqs == [Daq("DT9837A 1234", 4, True, (10, 1), 52_734)]
    assert [camera.format for camera in devices.cameras] == ["y16", "lepton", "tc001", "colour"]
    assert devices.cameras[2].device == str(folder / "tc001-index0")
    assert devices.cameras[2].modes == (("YUYV", 256, 192), ("YUYV", 256, 384))
    assert devices.problems["soundcard"] == []
    assert "in use" in devices.problems["daq"][0]
    assert not devices.lacks_daq_library
    assert devices.problems["camera"] == [f"{folder}/unplugged: No such file or directory"]


@pytest.mark.parametrize("error", ["ImportError", "OSError"])
def test_a_missing_daq_library_is_only_a_remark(tmp_path, monkeypatch, error):
    (tmp_path / "uldaq.py").write_text(f"raise {error}")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    assert "DAQs: none found\n  (only a DAQ needs libuldaq" in succeeds_here("devices")


def test_a_frozen_sound_server_does_not_hang_the_list(sound_rig, tmp_path):
    sound_rig.freeze()
    children, started_at = set(psutil.Process().children(recursive=True)), time.monotonic()
    devices = list_devices(1.5, tmp_path / "absent")
    assert time.monotonic() - started_at < 4
    assert devices.problems["soundcard"] == ["the driver does not answer"]
    assert devices.sound_inputs == devices.cameras == []
    assert set(psutil.Process().children(recursive=True)) <= children
