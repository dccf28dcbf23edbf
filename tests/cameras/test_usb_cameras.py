"""The driver process and OpenCV's V4L2 backend, on a stand-in for the kernel's side."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from gearwatch.sources.base import SourceLostError
from gearwatch.sources.camera import CameraConfig, CameraSource
from gearwatch_models.errors import InputError
from tests.support.needs import program
from tests.support.video import lepton_frame, tc001_frame, warm_scene_c

LEPTON_3 = "UYVY160x120,Y16 160x120,Y16 160x122"
COUNT = 100  # 4 s


def scenes(height, width):
    return [warm_scene_c(height, width, seed) for seed in range(COUNT)]


def noise_then(frames):
    rng = np.random.default_rng(0)
    return [rng.integers(0, 256, frames[0].shape, np.uint8) for _ in range(50)] + frames[50:]


def with_a_shutter(scenes_c):
    closed = np.full_like(scenes_c[0], 35)
    frames = [lepton_frame(each, step_k=0.1) for each in scenes_c]
    frames[70:93] = [lepton_frame(closed + n, step_k=0.1, shutter=2) for n in range(23)]
    return frames


def counts(scenes_c):
    return [lepton_frame(each, telemetry=False) for each in scenes_c]


def cameras():
    """By name: the modes on offer, the frames that are sent, and the source's keys."""
    lepton, small = scenes(120, 160), scenes(60, 80)
    scale = {"format": "y16", "scale_c": 0.01, "offset_c": -273.15}
    frozen = [lepton_frame(lepton[0], uptime_ms=n) for n in range(150)]
    return {
        "lepton 3": (LEPTON_3, with_a_shutter(lepton), {"format": "lepton"}),
        "lepton 2": ("UYVY80x60,Y16 80x60,Y16 80x63", with_a_shutter(small), {"format": "lepton"}),
        "no telemetry": ("UYVY160x120,Y16 160x120", counts(lepton), {"format": "lepton"}),
        "tc001": (
            "YUYV256x192,YUYV256x384",
            noise_then([tc001_frame(each) for each in scenes(192, 256)]),
            {"format": "tc001"},
        ),
        "y16": ("Y16 80x62,Y16 80x60", counts(small), scale | {"width_px": 80, "height_px": 60}),
        "frozen": (LEPTON_3, frozen, {"format": "lepton"}),
        "flux": (LEPTON_3, [lepton_frame(lepton[0], tlinear=False)] * 150, {"format": "lepton"}),
        "no Y16": ("UYVY160x120", counts(lepton), {"format": "lepton"}),
        "Y16 as colour": ("Y16 80x60", counts(small), {}),
    }


def watch(source):
    frames, deadline = [], time.monotonic() + 30
    try:
        while time.monotonic() < deadline:
            frames += filter(None, [source.read(0.1)])
    except (SourceLostError, InputError) as error:
        return frames, error
    return frames, None


@pytest.fixture(scope="module")
def watched(tmp_path_factory):
    """Each camera's frames and how it ended. They mostly wait, so all run at once."""
    folder = tmp_path_factory.mktemp("usb")
    library, code = folder / "v4l2.so", Path(__file__).with_name("v4l2_stand_in.c")
    subprocess.run([program("gcc"), "-shared", "-fPIC", "-o", library, code, "-ldl"], check=True)
    sources = {}
    with ExitStack() as closer, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_PRELOAD", str(library))
        pool = closer.enter_context(ThreadPoolExecutor(16))
        for name, (modes, frames, keys) in cameras().items():
            np.array(frames).tofile(folder / name)
            patch.setenv("CAMERA_MODES", modes)
            patch.setenv("CAMERA_FRAMES", str(folder / name))
            config = CameraConfig(type="camera", device="/dev/null", rate_hz=10, **keys)
            sources[name] = pool.submit(watch, closer.enter_context(CameraSource(config)))
        return {name: each.result() for name, each in sources.items()}


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("lepton 3", (120, 160)),
        ("lepton 2", (60, 80)),
        ("no telemetry", (120, 160)),
        ("tc001", (192, 256)),
        ("y16", (60, 80)),
    ],
)
def test_only_the_scene_arrives_until_the_camera_falls_silent(watched, name, shape):
    frames, ending = watched[name]
    assert "silent" in str(ending)
    assert len(frames) >= 2
    for frame in frames:
        np.testing.assert_allclose(frame.pixels, warm_scene_c(*shape), atol=1)


@pytest.mark.parametrize(
    ("name", "kind", "cause"),
    [
        ("frozen", SourceLostError, "frozen"),
        ("flux", InputError, "flux counts"),
        ("no Y16", InputError, "offers no Y16"),
        ("Y16 as colour", InputError, "would cut to 8 bits"),
    ],
)
def test_a_camera_that_gives_no_temperatures_gives_a_cause_instead(watched, name, kind, cause):
    frames, ending = watched[name]
    assert frames == []
    assert isinstance(ending, kind)
    assert cause in str(ending)
