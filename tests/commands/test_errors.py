"""One clear message, no traceback, and the right exit code."""

import pytest

from gearwatch_models.runtimes.gpu.presence import has_gpu
from tests.support.commands import assert_refused, gearwatch, thermal, vibration, write_config
from tests.support.signals import gearbox_g, noise, write_wav


@pytest.fixture
def run(tmp_path, broker):
    def run_sensor(sensor, environment=None):
        config = write_config(tmp_path, broker.port, {"housing": sensor})
        return gearwatch("run", config, environment=environment, timeout=30)

    return run_sensor


def without(folder, module, error):
    """An environment in which importing the module fails as it does when its library is absent."""
    (folder / "broken").mkdir()
    (folder / "broken" / f"{module}.py").write_text(f"raise {error}")
    return {"PYTHONPATH": str(folder / "broken")}


def test_a_bad_or_missing_config(run, tmp_path):
    assert_refused(run(vibration(None, type="simulater")), "rig.yaml:", "Did you mean `simulator`")
    assert_refused(gearwatch("run", tmp_path / "none.yaml"), "none.yaml", "No such file")


def test_a_missing_damaged_or_wrong_bundle(run, ect, mspnet, tmp_path):
    assert_refused(run(vibration("none.gwm", type="simulator")), "none.gwm does not exist")
    (tmp_path / "cut.gwm").write_bytes(ect.read_bytes()[:50_000])
    assert_refused(run(vibration("cut.gwm", type="simulator")), "housing", "cut.gwm is damaged")
    assert_refused(run(vibration(mspnet, type="simulator")), "is a thermal model")
    assert_refused(run(vibration(ect, type="simulator", channels=[1, 2])), "trained on 1 channel")
    assert_refused(gearwatch("diagnose", tmp_path / "none.gwm", "a.wav"), "No such file")


def test_a_missing_library(run, ect, tmp_path):
    no_portaudio = without(tmp_path, "sounddevice", "OSError('PortAudio library not found')")
    result = run(vibration(ect, type="soundcard", device="usb"), no_portaudio)
    assert_refused(result, "apt install libportaudio2", exit_code=1)

    (tmp_path / "broken" / "cv2.py").write_text("raise ImportError('libGL.so.1 is missing')")
    result = run(thermal(None, type="camera", device="/nonexistent/video0"), no_portaudio)
    assert_refused(result, "OpenCV", "libGL.so.1", exit_code=1)


def test_tensorrt_demanded_where_there_is_no_gpu(tmp_path, broker, ect):
    if has_gpu():
        pytest.skip("this machine has a GPU")
    sensors = {"housing": vibration(ect, type="simulator")}
    result = gearwatch(
        "run", write_config(tmp_path, broker.port, sensors, runtime="tensorrt"), timeout=60
    )
    assert_refused(result, "housing", "`runtime: tensorrt` cannot be met", exit_code=1)


def test_training_without_torch(tmp_path):
    no_torch = without(tmp_path, "torch", "ModuleNotFoundError('No module named torch')")
    result = gearwatch("train", "ect", tmp_path, "--out", tmp_path / "m.gwm", environment=no_torch)
    assert_refused(result, "pip install '.[train]'", exit_code=1)


def test_a_command_that_does_not_exist(run, ect):
    sensor = vibration(ect, type="command", run=["no-such-daq"], rate_hz=5120, format="int16")
    assert_refused(run(sensor), "cannot run `no-such-daq`")


def test_an_ambiguous_sound_card(run, ect, sound_rig):
    sound_rig.name_devices("accel1", "accel2")
    assert_refused(run(vibration(ect, type="soundcard", device="accel")), "`accel1`, `accel2`")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "is empty"),
        ("a.wav", b"time,value\n0,1\n", "not a WAV or FLAC"),
        ("a.png", b"\x89PNG\r\n\x1a\n cut short", "is damaged"),
        ("a.mp4", b"not a video at all", "not a video"),
    ],
)
def test_an_unreadable_file(run, ect, mspnet, tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    sensor, bundle = (vibration, ect) if name.endswith("wav") else (thermal, mspnet)
    assert_refused(gearwatch("diagnose", bundle, tmp_path / name), name, cause)
    assert_refused(run(sensor(bundle, type="file", path=name)), name, cause)


def test_a_files_name_cannot_steer_the_terminal_through_a_warning(ect, tmp_path):
    samples = gearbox_g(8, fault="outer")
    samples[:5120] = 0
    path = write_wav(tmp_path / "a\x1b[2J.wav", samples)
    result = gearwatch("enroll", ect, path, "--label", "outer", "--out", tmp_path / "new.gwm")
    assert r"a\x1b[2J.wav: left out" in result.stderr
    assert "\x1b" not in result.stdout + result.stderr


def test_a_recording_that_breaks_off(run, ect, tmp_path):
    path = write_wav(tmp_path / "a.flac", gearbox_g(30) / 8, subtype="PCM_16")
    path.write_bytes(path.read_bytes()[:100_000])
    assert_refused(gearwatch("diagnose", ect, path), "a.flac: it is damaged")
    assert_refused(run(vibration(ect, type="file", path=path, speed=0)), "a.flac: it is damaged")


def test_a_recording_that_does_not_suit_the_model(run, ect, tmp_path):
    slow = write_wav(tmp_path / "slow.wav", noise(3, 1000), 1000)
    assert_refused(gearwatch("diagnose", ect, slow), "slow.wav", "1000 Hz is too slow")
    assert_refused(run(vibration(ect, type="file", path=slow)), "1000 Hz is too slow")
    brief = write_wav(tmp_path / "brief.wav", noise(0.1))
    assert_refused(gearwatch("diagnose", ect, brief), "shorter than one window")
    assert_refused(gearwatch("diagnose", ect, brief, "--channels", 2), "has no channel 2")
