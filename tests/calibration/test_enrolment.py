"""`gearwatch enroll`. Signals are simulated unless they come from CWRU."""

import shutil

import cv2
import pytest
import soundfile

from gearwatch.config.simulator import Rig
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_calibration.enrolment.enrolling import enrol
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import load_bundle, save_bundle
from tests.support.commands import assert_refused, diagnosed, gearwatch, succeeds
from tests.support.needs import real_data
from tests.support.signals import gearbox_g, tone, write_wav


def last_word(bundle, path):
    last = diagnosed(bundle, path)[-1]
    return last["label"] or last["state"]


def two_takes(folder, extra=0, **rig):
    """5 s to enrol, and another recording of the same to test on."""
    takes = [Gearbox(Rig(**rig), take=take).read(5 * 5120)[:, 0] + extra for take in (1, 2)]
    return [write_wav(folder / f"take{index}.wav", each) for index, each in enumerate(takes)]


def test_a_new_fault_is_named_and_the_old_bundle_and_classes_stay(ect, tmp_path):
    first, second = two_takes(tmp_path, extra=0.4 * tone(1230, 5, 5120)[:, 0])
    before, out = ect.read_bytes(), tmp_path / "more.gwm"
    assert last_word(ect, second) == "unknown"
    output = succeeds("enroll", ect, first, "--label", "pump whine", "--out", out)
    assert "pump whine 24" in output
    assert last_word(out, second) == "pump whine"
    assert ect.read_bytes() == before
    assert load_bundle(out).model_id != load_bundle(ect).model_id
    for fault in ("healthy", "miss", "outer"):
        assert last_word(out, write_wav(tmp_path / "old.wav", gearbox_g(3, fault=fault))) == fault


@pytest.mark.parametrize("speed_hz", [20, 30, 40])
def test_a_slight_fault_does_not_lend_its_name_to_healthy_at_a_new_speed(ect, tmp_path, speed_hz):
    def heard(whine=0, take=1, **rig):
        samples = Gearbox(Rig(**rig), take=take).read(5 * 5120)[:, :1]
        return write_wav(tmp_path / "heard.wav", samples + whine * tone(1230, 5, 5120))

    grown = enrol(load_bundle(ect), [heard(whine=0.1, speed_hz=speed_hz)], "whine", ReadOptions())
    save_bundle(grown, out := tmp_path / "grown.gwm")
    assert last_word(out, heard(whine=0.1, take=2, speed_hz=speed_hz, load=0.8)) == "whine"
    for other_hz in (15, 20, 25, 35, 40, 45):
        assert last_word(out, heard(take=3, speed_hz=other_hz)) == "unknown"


def test_a_slight_fault_is_named_through_drift_once_healthy_is_known_at_its_speed(ect, tmp_path):
    def heard(speed_hz, fault):
        return write_wav(tmp_path / "heard.wav", gearbox_g(6, speed_hz=speed_hz, fault=fault))

    bundle = load_bundle(ect)
    for label in ("chipped", "healthy"):
        bundle = enrol(bundle, [heard(20, label)], label, ReadOptions())
    save_bundle(bundle, out := tmp_path / "grown.gwm")
    assert {last_word(out, heard(hz, "chipped")) for hz in (19.5, 20.3, 30.45)} == {"chipped"}


def test_healthy_is_widened_to_a_new_speed_and_faults_there_do_not_follow(ect, tmp_path):
    first, second = two_takes(tmp_path, speed_hz=22)
    out = tmp_path / "wider.gwm"
    assert last_word(ect, second) == "unknown"
    succeeds("enroll", ect, first, "--label", "Normal", "--out", out)
    assert last_word(out, second) == "healthy"
    assert load_bundle(out).manifest.labels == load_bundle(ect).manifest.labels
    for fault in ("root", "surface", "ball"):
        path = write_wav(tmp_path / "fault.wav", gearbox_g(3, speed_hz=22, fault=fault))
        assert "healthy" not in {line["state"] for line in diagnosed(out, path)}


@pytest.mark.parametrize(
    ("rig", "label", "cause"),
    [
        ({"fault": "root"}, "healthy", "`root`"),
        ({"speed_hz": 0}, "healthy", "stopped"),
        ({}, "bad\x1b[31m", "invisible"),
    ],
)
def test_a_harmful_enrolment_is_refused(ect, tmp_path, rig, label, cause):
    first, _ = two_takes(tmp_path, **rig)
    out = tmp_path / "out.gwm"
    assert_refused(gearwatch("enroll", ect, first, "--label", label, "--out", out), cause)
    assert not out.exists()


def test_a_real_fault_cannot_be_enrolled_as_healthy_or_as_another(cwru_ect, tmp_path):
    recording, out = real_data("cwru") / "ball_007" / "load1.flac", tmp_path / "out.gwm"
    for label, cause in (("healthy", "would read healthy"), ("new", "cannot tell this from")):
        result = gearwatch("enroll", cwru_ect, recording, "--label", label, "--sure", "--out", out)
        assert_refused(result, cause, "ball_007")


def test_widening_healthy_to_a_new_load_does_not_take_a_slight_fault_along(
    spectraquest_ect, tmp_path
):
    data, out = real_data("spectraquest"), tmp_path / "wider.gwm"
    healthy, broken = (data / label / "load60.flac" for label in ("healthy", "broken_tooth"))
    output = succeeds("enroll", spectraquest_ect, healthy, "--label", "healthy", "--out", out)
    assert "only inferred" in output
    assert last_word(out, healthy) == "healthy"
    assert "healthy" not in {line["state"] for line in diagnosed(out, broken)}


def test_the_input_bundle_is_never_the_output(ect, tmp_path):
    first, _ = two_takes(tmp_path)
    assert_refused(gearwatch("enroll", ect, first, "--label", "x", "--out", ect), "must not be")


def test_what_reads_as_a_fault_needs_sure_to_become_healthy(cwru_ect, tmp_path):
    recording = shutil.copy(real_data("cwru") / "inner_007" / "load2.flac", tmp_path)  # unlabelled
    result = gearwatch(
        "enroll", cwru_ect, recording, "--label", "healthy", "--out", tmp_path / "m.gwm"
    )
    assert_refused(result, "shows `inner_007`", "--sure")


def test_too_short_a_recording_says_how_long_it_must_be(ect, tmp_path):
    first, _ = two_takes(tmp_path, speed_hz=22)
    write_wav(first, soundfile.read(first)[0][:3000])
    result = gearwatch("enroll", ect, first, "--label", "x", "--out", tmp_path / "out.gwm")
    assert_refused(result, "has 0.4 s and needs 1.2 s")


def test_a_thermal_class_is_added_from_five_frames(mspnet, tmp_path):
    for second in range(8):
        frame = ThermalScene(Rig()).frame(second)
        frame[45:75, 40:70] += 9  # a hot bearing
        folder = tmp_path / ("five" if second < 5 else "later")
        folder.mkdir(exist_ok=True)
        cv2.imwrite(str(folder / f"{second}.tiff"), frame)
    out = tmp_path / "more.gwm"
    assert diagnosed(mspnet, tmp_path / "later", "--warm")[-1]["state"] == "unknown"
    succeeds("enroll", mspnet, tmp_path / "five", "--label", "hot bearing", "--out", out)
    assert diagnosed(out, tmp_path / "later", "--warm")[-1]["label"] == "hot bearing"
    assert list(load_bundle(out).graphs) == ["fp32"]


def test_blows_need_sure_to_become_healthy_though_the_model_knows_no_fault(tmp_path):
    def recorded(name, **rig):
        return write_wav(tmp_path / f"{name}.wav", gearbox_g(10, **rig))

    model, out = tmp_path / "base.gwm", tmp_path / "out.gwm"
    succeeds("baseline", recorded("first"), "--out", model)
    faster = [recorded(f"at{hz}", speed_hz=hz) for hz in (34, 37, 40)]
    enroll = ["enroll", model, *faster, "--label", "healthy", "--out", out]
    cracked = write_wav(
        tmp_path / "cracked.wav", gearbox_g(21, script=[{"at_s": 16, "fault": "miss"}])
    )
    assert_refused(gearwatch(*enroll, cracked), "cracked.wav shows the kurtosis", "--sure")
    assert not out.exists()
    assert "a fault in there would be called healthy" in succeeds(*enroll)
