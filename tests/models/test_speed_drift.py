"""A motor slips by a fraction of a percent with its load. All signals here are simulated."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from gearwatch.demo.show import BUNDLES
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.enrolment.enrolling import enrol
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.model import Model, open_model
from gearwatch_models.runtimes.choice import open_runtime
from gearwatch_models.scoring import Scorer
from gearwatch_models.templates import BETWEEN, Templates
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.features import vibration_features
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.signals import gearbox_g, tone, write_wav

SLIPS = np.linspace(0.98, 1.02, 14)


@pytest.fixture(scope="module")
def demo_model():
    with closing(open_model(BUNDLES / "ect.gwm")) as model:
        yield model


def states(model, signals):
    return {
        verdict.decision.state.word
        for signal in signals
        for verdict in VibrationAnalyser(model, SignalFormat(5120, 1)).push(signal)[7:]
    }


def slipping(speed_hz, **rig):
    return [gearbox_g(2.4, seed=77, speed_hz=speed_hz * slip, **rig) for slip in SLIPS]


@pytest.mark.parametrize("speed_hz", [20, 30, 40])
def test_healthy_holds_at_any_slip(demo_model, speed_hz):
    assert states(demo_model, slipping(speed_hz)) == {"healthy"}


def test_a_slight_fault_or_a_new_line_is_not_healthy_at_any_slip(demo_model):
    assert "healthy" not in states(demo_model, slipping(30, fault="root", load=0.2))
    whining = [each + 0.03 * tone(1230, 2.4, 5120) for each in slipping(30)]
    assert states(demo_model, whining) == {"unknown"}


@pytest.mark.parametrize("is_baseline", [False, True])
def test_one_recording_of_a_speed_is_enough(demo_model, tmp_path, is_baseline):
    paths = [write_wav(tmp_path / "healthy.wav", gearbox_g(10, seed=77, speed_hz=44))]
    options = ReadOptions(scale_g=1)
    if is_baseline:
        bundle = learn_baseline(paths, options)
    else:
        bundle = enrol(demo_model.bundle, paths, "healthy", options, is_sure=True)
    assert states(Model(bundle, open_runtime(bundle, "cpu")), slipping(44)) == {"healthy"}


def test_the_finer_templates_win_healthy_no_votes(demo_model):
    classes, manifest = demo_model.bundle.classes, demo_model.bundle.manifest
    fine = classes.templates
    kept = fine.levels != BETWEEN
    coarse = Templates(fine.marks[kept], fine.labels[kept], fine.levels[kept])
    window = gearbox_g(0.4, speed_hz=30.15).T[None]
    features = vibration_features(window, manifest.input)
    with_them, without = (
        Scorer(replace(classes, templates=each), manifest.labels, manifest.scoring).logits(
            demo_model.runtime.run(features.inputs), features.signatures
        )
        for each in (fine, coarse)
    )
    assert not kept.all()
    np.testing.assert_allclose(with_them, without, atol=1e-3)  # float32 rounding
