import time
from contextlib import closing
from pathlib import Path
from typing import get_args

import cv2
import numpy as np
import psutil
import pytest

from gearwatch.sources.base import SampleBlock, SourceLostError
from gearwatch.sources.table import ThermalSourceConfig, VibrationSourceConfig
from gearwatch_models.thermal.frames import Frame
from tests.support.daq import DaqBench
from tests.support.signals import noise, write_wav
from tests.support.sources import (
    all_readings,
    next_reading,
    python_source,
    thermal_source,
    vibration_source,
)
from tests.support.video import NetworkCamera

SOURCES = [
    kind
    for table in (VibrationSourceConfig, ThermalSourceConfig)
    for kind in get_args(get_args(table)[0])
]
RED_BGR = np.full((48, 64, 3), (10, 20, 200), np.uint8)


def write_video(path, count, rate_hz=10):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), rate_hz, (64, 48))
    for _ in range(count):
        writer.write(RED_BGR)
    writer.release()
    return path


@pytest.fixture(params=[kind.__name__ for kind in SOURCES])
def any_source(request, tmp_path, monkeypatch):
    match request.param:
        case "AudioFileConfig":
            yield vibration_source(type="file", path=write_wav(tmp_path / "a.wav", noise(2)))
        case "CommandConfig":
            yield python_source("import os\nwhile True: os.write(1, bytes(999))")
        case "SimulatedGearboxConfig":
            yield vibration_source(type="simulator")
        case "SoundcardConfig":
            request.getfixturevalue("sound_rig")
            yield vibration_source(type="soundcard", device="accel")
        case "DaqConfig":
            DaqBench(tmp_path, monkeypatch)
            yield vibration_source(type="daq", device="DT9837", iepe_channels=[])
        case "PictureFileConfig":
            yield thermal_source(type="file", path=write_video(tmp_path / "a.avi", 9))
        case "SimulatedCameraConfig":
            yield thermal_source(type="simulator", rate_hz=10)
        case "CameraConfig":
            with closing(NetworkCamera(RED_BGR)) as camera:
                yield thermal_source(type="camera", device=camera.url, rate_hz=10)


def test_every_source_keeps_the_contract(any_source):
    children = set(psutil.Process().children(recursive=True))
    descriptors = psutil.Process().num_fds()
    for _ in range(2):
        with any_source:
            first, second = next_reading(any_source), next_reading(any_source)
        assert set(psutil.Process().children(recursive=True)) <= children
        if isinstance(first, SampleBlock):
            assert psutil.Process().num_fds() <= descriptors
            assert first.samples.dtype == np.float32
            assert first.samples.shape[1:] == (first.signal.channel_count,) == (1,)
            assert first.signal == second.signal
            assert not first.follows_gap
            assert not np.shares_memory(first.samples, second.samples)
        else:
            assert isinstance(first, Frame)
            assert second.offset_s > first.offset_s
            assert first.kind == "celsius" or first.pixels[9, 9, 0] > 150  # red comes first


def test_a_file_plays_whole_and_no_faster_than_its_speed(tmp_path):
    samples = noise(2, channels=2)
    path = write_wav(tmp_path / "a.wav", samples)
    started = time.monotonic()
    blocks = all_readings(vibration_source(type="file", path=path, channels=[2], speed=5))
    assert time.monotonic() - started >= 0.4
    np.testing.assert_array_equal(np.concatenate([b.samples for b in blocks]), samples[:, 1:])


def test_a_folder_plays_in_natural_order_and_loops(tmp_path):
    for number in (10, 2, 1):
        cv2.imwrite(str(tmp_path / f"frame{number}.PNG"), np.full((8, 8), number, np.uint8))
    with thermal_source(type="file", path=tmp_path, speed=0, loop=True, rate_hz=2) as source:
        frames = [next_reading(source) for _ in range(4)]
    assert [(f.pixels[0, 0, 0], f.offset_s) for f in frames] == [
        (1, 0),
        (2, 0.5),
        (10, 1),
        (1, 1.5),
    ]


def test_a_video_can_be_thinned(tmp_path):
    path = write_video(tmp_path / "a.avi", 20)
    assert len(all_readings(thermal_source(type="file", path=path, speed=0))) == 20
    frames = all_readings(thermal_source(type="file", path=path, speed=0, rate_hz=2))
    assert [frame.offset_s for frame in frames] == pytest.approx([0, 0.5, 1, 1.5])


def test_an_absent_camera_is_named():
    source = thermal_source(type="camera", device=str(Path("/nonexistent/video9")))
    with source, pytest.raises(SourceLostError, match="no camera at /nonexistent/video9"):
        next_reading(source)
