import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

from gearwatch.config.simulator import Rig
from gearwatch.simulator.thermal import ThermalScene
from tests.support.commands import diagnosed, gearwatch, succeeds
from tests.support.signals import gearbox_g, tone, write_wav


def test_each_recording_is_its_own_stream_and_a_second_is_enough(ect, tmp_path):
    files = [
        write_wav(tmp_path / f"{fault}.wav", gearbox_g(1, 48_000, fault=fault), 48_000)
        for fault in ("outer", "healthy")
    ]
    lines = diagnosed(ect, *files)
    assert [line["offset_s"] for line in lines] == [0.4, 0.6, 0.8, 1.0] * 2
    assert [line["label"] for line in lines[3::4]] == ["outer", "healthy"]
    assert [line["state"] for line in lines[::4]] == ["settling"] * 2
    assert {line["model_data"] for line in lines} == {"simulated"}


def test_the_summary_puts_a_brief_fault_first(ect, tmp_path):
    script = [{"at_s": 10, "fault": "inner"}, {"at_s": 12, "fault": "healthy"}]
    lines = succeeds("diagnose", ect, write_wav(tmp_path / "a.wav", gearbox_g(30, script=script)))
    notice, _heading, first, *rest = lines.splitlines()
    assert "simulated" in notice
    assert "fault: inner" in first
    assert any("healthy" in line for line in rest)


def test_a_rare_fault_is_not_rounded_away(ect, tmp_path):
    quiet = np.tile(gearbox_g(10), (200, 1))
    path = write_wav(tmp_path / "a.wav", np.vstack([gearbox_g(1.2, fault="inner"), quiet]))
    summary = succeeds("diagnose", ect, path)
    assert "0.1%  fault: inner" in summary
    assert " 0.0%" not in summary


def test_channels_and_scale_choose_and_convert(ect, tmp_path):
    both = np.hstack([gearbox_g(2), gearbox_g(2, fault="ball")]) / 16
    path = write_wav(tmp_path / "a.flac", both, subtype="PCM_24")
    assert diagnosed(ect, path, "--scale", 16)[-1]["label"] == "healthy"
    assert diagnosed(ect, path, "--scale", 16, "--channels", 2)[-1]["label"] == "ball"


def test_images_form_one_sequence_in_the_order_given(mspnet, tmp_path):
    paths = [tmp_path / name for name in ("c.tiff", "a.tiff", "b.tiff")]
    for second, path in enumerate(paths):
        cv2.imwrite(str(path), ThermalScene(Rig(thermal_fault="both_break")).frame(second))
    lines = diagnosed(mspnet, *paths, "--warm")
    assert [line["file"] for line in lines] == list(map(str, paths))
    assert [line["label"] for line in lines] == [None, "both_break", "both_break"]


def test_one_bad_file_does_not_hide_the_others(ect, tmp_path):
    good = write_wav(tmp_path / "good.wav", gearbox_g(1))
    result = gearwatch("diagnose", ect, tmp_path / "gone.wav", good)
    assert (result.returncode, "gone.wav" in result.stderr) == (2, True)
    assert "healthy" in result.stdout


def test_inspect_measures_a_recording(tmp_path):
    path = write_wav(
        tmp_path / "a.wav", np.hstack([tone(50, 30, 8000), tone(5, 30, 8000) + 9]), 8000
    )
    facts = json.loads(succeeds("inspect", path, "--json", "--scale", 2))
    assert facts["rate_hz"] == 8000
    assert json.loads(succeeds("inspect", tmp_path, "--json", "--scale", 2)) == {str(path): facts}
    assert [(each["name"], each["samples"], each["std"]) for each in facts["channels"]] == [
        (name, 240_000, pytest.approx(2**0.5, rel=1e-4)) for name in "12"
    ]


def test_running_diagnosing_and_enrolling_never_import_torch(ect, tmp_path):
    path = write_wav(tmp_path / "a.wav", gearbox_g(1))
    command = [sys.executable, "-X", "importtime", "-m", "gearwatch"]
    new = write_wav(tmp_path / "new.wav", gearbox_g(5, speed_hz=22))
    enroll = ["enroll", ect, new, "--label", "healthy", "--out", tmp_path / "more.gwm"]
    for arguments in (["diagnose", ect, path], enroll, ["demo", "--seconds", "1"]):
        imports = subprocess.run([*command, *arguments], capture_output=True, text=True, check=True)
        modules = {line.split("|")[-1].strip() for line in imports.stderr.splitlines()}
        assert "onnxruntime" in modules
        assert not modules & {"torch", "onnx"}
