from pathlib import Path

import numpy as np
import pytest
import soxr
from numpy.lib.stride_tricks import sliding_window_view

from gearwatch_calibration.examples.runs import Examples, Framing, Run
from gearwatch_calibration.fitting.metric import fit_metric
from gearwatch_calibration.fitting.modalities import Vibration
from gearwatch_calibration.fitting.spectra import SpectrumBank
from gearwatch_calibration.fitting.stretches import Stretch, ViewPlan
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_models.likelihoods import Likelihoods
from gearwatch_models.manifest import Scoring, VibrationInput, View
from gearwatch_models.templates import Matcher, Templates
from gearwatch_models.vibration.features import BAND_COUNT, vibration_features
from tests.support.signals import noise, tone

SPEC = VibrationInput(
    rate_hz=5120, window=2048, hop=1024, channels=(1,), scale_g=None, front_end="waveform"
)


def windows_of(samples):
    return samples[: len(samples) // 2048 * 2048].reshape(-1, 1, 2048)


def test_likelihoods_and_gaps_are_those_of_a_gaussian():
    rng = np.random.default_rng(0)
    mixing, centres = rng.standard_normal((2, 6, 6)), rng.standard_normal((2, 6))
    marks = np.einsum("nd,lde->lne", rng.standard_normal((500, 6)), mixing)[:, None]
    plan = ViewPlan(View(name="all", start=0, stop=6), shrinkage=0)
    metric = fit_metric([Stretch("a", "", "time", marks, 1)], [plan], pool=1)
    templates = Templates(
        np.repeat(centres, 2, axis=0), np.array([0, 0, 1, 1]), np.array([0, 1] * 2)
    )
    scoring = Scoring(views=[plan.view], pool=1, template_weight=1)
    matcher, likelihoods = (each(templates, metric, scoring) for each in (Matcher, Likelihoods))

    point, log_densities = rng.standard_normal((1, 6)), []
    for level in (0, 1):
        covariance, offset = np.cov(marks[level, 0].T, bias=True), point[0] - centres[1]
        square = offset @ np.linalg.solve(covariance, offset)
        assert matcher.gaps(point, 1, level)[0, 0] == pytest.approx(np.sqrt(square / 6), rel=0.02)
        log_densities.append(-(square + np.linalg.slogdet(covariance)[1]) / 2)
    softened = 4 * np.logaddexp(*np.array(log_densities) / 4)
    assert likelihoods.of(point)[0][0, 1] == pytest.approx(softened, rel=0.03)


@pytest.mark.parametrize(("speed", "noise_share"), [(1, 0), (1.03, 0), (0.97, 1)])
def test_varied_signatures_match_a_signal_that_really_was_so(speed, noise_share):
    signal = tone(1000, 80, 5120) + noise(80, rms=0.05)
    real = soxr.resample(signal, 5120 * speed, 5120)
    real += noise(len(real) / 5120, rms=np.sqrt(noise_share * signal.var()), seed=1)
    windows = windows_of(signal)
    shares = np.full(len(windows), float(noise_share))
    varied = SpectrumBank(windows).signatures(speed, shares, np.random.default_rng(0)).mean(axis=0)
    expected = vibration_features(windows_of(real), SPEC).signatures.mean(axis=0)
    assert varied[:BAND_COUNT].argmax() == expected[:BAND_COUNT].argmax()
    assert np.sqrt(((varied - expected) ** 2).mean()) < 0.5


def test_the_floor_ignores_lines_and_the_bands_do_not():
    plain, lined = (
        vibration_features(windows_of(noise(20) + size * tone(1010, 20, 5120)), SPEC).signatures
        for size in (0, 0.2)
    )
    rise_db = (lined - plain).mean(axis=0)
    assert plain[:, :BAND_COUNT].mean() == pytest.approx(-20, abs=0.6)
    assert rise_db[:BAND_COUNT].max() > 20 > 4 * rise_db[BAND_COUNT:-1].max()


def stretches_of(runs, hop=1024):
    framing = Framing(hop=hop)
    windows = [
        Run(
            Entry(Path(str(index)), "fault", condition),
            sliding_window_view(signal.T, 2048, axis=1).swapaxes(0, 1)[:: hop // 16],
        )
        for index, (condition, signal) in enumerate(runs)
    ]
    modality = Vibration(SPEC, framing.evidence())
    modality.most_stretches = 4
    examples = Examples(windows, Framing(hop=hop // 16), stride=16)
    return modality.stretches(examples, None, np.random.default_rng(0)), modality


def test_a_brief_condition_is_not_crowded_out_by_long_ones():
    stretches, _ = stretches_of([("usual", noise(300)), ("rare", noise(3)), ("usual", noise(300))])
    assert [each.group for each in stretches].count("rare") == 1


@pytest.mark.parametrize("hop", [64, 1024, 2048])
def test_pooling_spans_the_same_time_at_any_hop(hop):
    stretches, modality = stretches_of([("", noise(18))], hop)
    marks = stretches[0].marks[0, 0]
    assert len(marks) == pytest.approx(88, abs=3)
    assert len(marks) - len(stretches[0].pooled(marks, modality.pool)) == 12
