"""`healthy` is a claim that needs evidence. All signals here are simulated."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import soxr

from gearwatch.config.simulator import Rig
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_models.errors import InputError
from gearwatch_models.model import Model, open_model
from gearwatch_models.runtimes.base import Runtime, RuntimeFailedError
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.features import vibration_features
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.needs import real_data
from tests.support.signals import gearbox_g, noise, tone


def heard(model, samples, **signal):
    verdicts = VibrationAnalyser(model, SignalFormat(5120, 1, **signal)).push(samples)
    return {str(verdict.decision) for verdict in verdicts[4:]}


def seen(model, frames):
    analyser = ThermalAnalyser(model, longest_warm_up_s=0)
    return str([analyser.push(Frame(frame, 0)) for frame in frames][-1].decision)


def scene(**rig):
    return [ThermalScene(Rig(**rig)).frame(second) for second in range(3)]


def with_nan(samples):
    samples[::1000] = np.nan
    return samples


def test_known_signals_are_named(ect_model):
    assert heard(ect_model, gearbox_g(3)) == {"healthy"}
    assert heard(ect_model, gearbox_g(3, fault="outer")) == {"fault: outer"}


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        (np.zeros((15_000, 1), np.float32), "no_signal (the signal is flat)"),
        (np.full((15_000, 1), 0.3, np.float32), "no_signal (the signal is flat)"),
        (with_nan(gearbox_g(3)), "no_signal (the samples hold NaN"),
        (gearbox_g(3) * 1e30, "no_signal (the samples hold NaN or absurd"),
        (gearbox_g(3, speed_hz=0), "stopped"),
        (noise(3, rms=0.1), "unknown"),
        (tone(50, 3, 5120) * 0.15 + noise(3, rms=1e-3), "unknown"),
        (gearbox_g(3) * 30, "unknown"),
    ],
    ids=["zeros", "stuck", "NaN", "huge", "stopped", "white noise", "hum", "far too loud"],
)
def test_what_is_not_the_running_machine_is_never_named(ect_model, samples, expected):
    (said,) = heard(ect_model, samples)
    assert said.startswith(expected)


@pytest.mark.parametrize("change", [lambda x: x * 1.41, lambda x: x / 1.41, lambda x: 0.7 - x])
def test_gain_polarity_and_offset_change_no_verdict(ect_model, change):
    assert heard(ect_model, change(gearbox_g(3))) == {"healthy"}
    assert heard(ect_model, change(gearbox_g(3, fault="ball"))) == {"fault: ball"}


@pytest.mark.parametrize(
    "extra",
    [noise(3, rms=0.08), tone(1230, 3, 5120) * 0.06, tone(2500, 3, 5120), tone(2, 3, 5120)],
    ids=["hiss", "a new whine", "above the bands", "below the bands"],
)
def test_a_healthy_machine_with_something_new_is_not_healthy(ect_model, extra):
    assert "healthy" not in heard(ect_model, gearbox_g(3) + extra)


@pytest.mark.parametrize(
    ("before", "after"), [("healthy", "inner"), ("outer", "healthy"), ("miss", "root")]
)
def test_a_change_is_followed_within_two_seconds_and_then_holds(ect_model, before, after):
    samples = gearbox_g(20, fault=before, script=[{"at_s": 10, "fault": after}])
    verdicts = VibrationAnalyser(ect_model, SignalFormat(5120, 1)).push(samples)
    assert {each.decision.label for each in verdicts if 1 <= each.offset_s <= 10} == {before}
    assert {each.decision.label for each in verdicts if each.offset_s >= 12} == {after}


def test_clipping_is_the_sensors_fault(ect_model):
    clipped = np.clip(gearbox_g(3) * 8, -1, 1)
    assert heard(ect_model, clipped, full_scale=1.0) == {"no_signal (the signal is clipping)"}
    in_a_float_file = np.clip(gearbox_g(3), -0.17, 0.17)
    assert heard(ect_model, in_a_float_file) == {"no_signal (the signal is clipping)"}


def test_a_stopped_machine_on_a_few_steps_of_the_converter_is_not_clipping(ect_model):
    (said,) = heard(ect_model, np.round(noise(3, rms=0.7)).clip(-1, 1) / 2**15, full_scale=1.0)
    assert said.startswith("stopped")


def test_input_is_converted_to_the_scale_of_the_training(ect_model):
    assert heard(ect_model, gearbox_g(3) / 64, scale_g=64) == {"healthy"}
    assert heard(ect_model, gearbox_g(3) + 5) == {"healthy"}


def test_a_scale_added_after_training_without_one_changes_nothing(cwru_ect):
    model, samples = open_model(cwru_ect), gearbox_g(2) / 8
    plain, scaled = (
        VibrationAnalyser(model, SignalFormat(5120, 1, scale_g=scale_g)).push(samples)
        for scale_g in (None, 8)
    )
    assert plain == scaled


class Broken(Runtime):
    name = "broken"

    def __init__(self, width, raises):
        self.width, self.raises = width, raises

    def run(self, inputs):
        if self.raises:
            raise RuntimeFailedError("it broke")
        return np.full((len(inputs), self.width), np.nan, np.float32)

    def close(self):
        pass


@pytest.mark.parametrize("raises", [False, True])
def test_a_failing_runtime_gives_no_verdict_on_the_machine(ect_model, raises):
    model = Model(ect_model.bundle, Broken(ect_model.bundle.reference.outputs.shape[1], raises))
    (said,) = heard(model, gearbox_g(3))
    assert said.startswith("no_signal")


def test_thermal_classes_are_named_in_any_room(mspnet_model):
    assert seen(mspnet_model, scene(room_c=5)) == "healthy"
    assert seen(mspnet_model, scene(room_c=35, thermal_fault="both_break")) == "fault: both_break"


@pytest.mark.parametrize(("row", "column"), [(40, 110), (80, 50), (58, 54)])
def test_a_faint_hot_spot_that_was_never_learnt_is_not_healthy(mspnet_model, row, column):
    rows, columns = np.indices((120, 160), np.float32)
    spot_c = np.exp(-((rows - row) ** 2 + (columns - column) ** 2) / (2 * 7**2))  # 1 C at its peak
    assert seen(mspnet_model, [frame + spot_c for frame in scene()]).startswith("unknown")


@pytest.mark.parametrize(("degrees", "zoom", "shift_px"), [(2, 1, 0), (0, 0.95, 6), (-2, 1.05, -6)])
def test_a_nudged_camera_still_finds_the_machine_healthy(mspnet_model, degrees, zoom, shift_px):
    motion = cv2.getRotationMatrix2D((80, 60), degrees, zoom)
    motion[:, 2] += shift_px
    frames = [
        cv2.warpAffine(frame, motion, (160, 120), borderMode=cv2.BORDER_REPLICATE)
        for frame in scene()
    ]
    assert seen(mspnet_model, frames) == "healthy"


def test_what_is_not_the_warm_machine_is_never_named(mspnet_model):
    assert seen(mspnet_model, scene(speed_hz=0)).startswith("unknown")
    for shift_c in (80, -200):
        assert seen(mspnet_model, [frame + shift_c for frame in scene()]).startswith("unknown")
    assert "blank" in seen(mspnet_model, [np.full((120, 160), 20, np.float32)])
    assert "NaN" in seen(mspnet_model, [with_nan(frame) for frame in scene()])


def test_bad_pixels_and_one_odd_frame_change_nothing(mspnet_model):
    frames = [ThermalScene(Rig()).frame(second) for second in range(12)]
    for frame in frames:
        frame[76] += 11.5
        frame[::17, ::23] += 40
    frames[8][:] = frames[8][::-1] + 3
    analyser = ThermalAnalyser(mspnet_model, longest_warm_up_s=0)
    assert {analyser.push(Frame(each, 0)).decision.label for each in frames[:2]} == {
        None,
        "healthy",
    }
    assert {analyser.push(Frame(each, 0)).decision.label for each in frames[2:]} == {"healthy"}


def test_a_blocked_lens_or_another_scene_is_never_named(mspnet_model):
    grain = np.random.default_rng(0).normal(0, 0.05, (120, 160)).astype(np.float32)
    assert "lens blocked" in seen(mspnet_model, [grain + 30] * 3)
    room = np.load(real_data("cameras") / "lepton_y16_20_frames.npy")[:5] / 100 - 273.15
    assert seen(mspnet_model, room.astype(np.float32)).startswith("unknown")


def test_a_picture_is_refused_where_temperatures_were_learnt(mspnet_model):
    with pytest.raises(InputError, match=r"8-bit pictures, but .* temperatures"):
        seen(mspnet_model, [np.zeros((120, 160, 3), np.uint8)])


def test_threads_that_share_a_model_get_what_each_would_alone(ect_model):
    def verdicts(samples):
        analyser = VibrationAnalyser(ect_model, SignalFormat(5120, 1))
        return [each for hop in samples.reshape(-1, 1024, 1) for each in analyser.push(hop)]

    signals = [gearbox_g(8), gearbox_g(8, fault="outer"), gearbox_g(8, fault="miss"), noise(8)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(verdicts, signals)) == [verdicts(each) for each in signals]


def test_the_batch_changes_no_score_of_windows_that_are_in_doubt(ect_model):
    faults = ("healthy", "root", "chipped", "ball")
    samples = [gearbox_g(2, fault=each) + noise(2, rms=rms) for each in faults for rms in (0, 0.2)]
    windows = np.concatenate(samples).reshape(-1, 1, 2048)
    features = vibration_features(windows, ect_model.bundle.manifest.input)
    embeddings = ect_model.runtime.run(features.inputs)
    together = ect_model.score_embedded(embeddings, features.signatures)
    assert any(max(each.probabilities.values()) < 0.9 for each in together)
    for embedding, signature, score in zip(embeddings, features.signatures, together, strict=True):
        (alone,) = ect_model.score_embedded(embedding[None], signature[None])
        assert alone.probabilities == pytest.approx(score.probabilities, abs=1e-10)
        assert alone.novelty == pytest.approx(score.novelty, abs=1e-10)


@pytest.mark.parametrize("value", [3e38, -1e30, np.inf, np.nan])
def test_an_absurd_sample_spoils_only_its_own_windows(ect_model, value):
    samples = soxr.resample(gearbox_g(6), 5120, 48_000)
    samples[144_010] = value  # just past the end of a window, where the resampler's filter reaches
    verdicts = VibrationAnalyser(ect_model, SignalFormat(48_000, 1)).push(samples)
    states = [each.decision.state.word for each in verdicts[4:]]
    assert states.count("no_signal") == 2
    assert set(states) == {"healthy", "no_signal", "settling"}
