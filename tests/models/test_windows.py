from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch_models.errors import InputError
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.windows import SignalFormat, Windower
from tests.support.commands import diagnosed
from tests.support.signals import gearbox_g, noise, tone, write_wav

block_lengths = st.lists(st.integers(0, 30_000), min_size=1, max_size=12).filter(
    lambda lengths: sum(lengths) > 40 * len(lengths)
)


def in_blocks(stream, samples, lengths):
    results, start = [], 0
    for length in cycle(lengths):
        if start >= len(samples):
            return results + stream.finish()
        results += stream.push(samples[start : start + length])
        start += length
    raise AssertionError


def windows_of(samples, rate_hz, lengths=(10**9,), window=2048, hop=1024):
    windower = Windower(SignalFormat(rate_hz, samples.shape[1], 1.0), 5120, window, hop)
    return in_blocks(windower, samples, lengths)


@given(
    rate_hz=st.sampled_from([5000, 5120, 12_000, 44_100, 48_000, 51_200.4]),
    channels=st.integers(1, 3),
    hop=st.sampled_from([333, 1024, 2048]),
    lengths=block_lengths,
    damage=st.sampled_from([None, 0.0, 1.0, np.nan, np.inf]),
)
@settings(max_examples=60)
def test_windows_do_not_depend_on_the_blocks(rate_hz, channels, hop, lengths, damage):
    samples = noise(2, rate_hz, channels)
    if damage is not None:
        samples[round(rate_hz) : round(1.15 * rate_hz), -1] = damage
    whole, cut = (
        windows_of(samples, rate_hz, hop=hop),
        windows_of(samples, rate_hz, lengths, hop=hop),
    )
    assert len(whole) == len(cut) == (10_240 - 2048) // hop + 1
    for one, other in zip(whole, cut, strict=True):
        assert (one.end_s, one.defect) == (other.end_s, other.defect)
        np.testing.assert_array_equal(one.samples, other.samples)
    assert any(window.defect for window in whole) == (damage is not None)


@pytest.fixture(scope="module", params=[5120, 44_100, 48_000])
def eventful(request, ect, tmp_path_factory):
    """A recording with a fault, a dead spell and a stop, and what `diagnose` makes of it."""
    rate_hz = request.param
    script = [{"at_s": 2, "fault": "inner"}, {"at_s": 7, "speed_hz": 0}]
    samples = gearbox_g(8, rate_hz, script=script)
    samples[4 * rate_hz : round(4.3 * rate_hz)] = 0
    path = write_wav(tmp_path_factory.mktemp("eventful") / "run.wav", samples, rate_hz)
    return samples, rate_hz, diagnosed(ect, path)


@given(lengths=block_lengths)
@settings(max_examples=15)
def test_verdicts_do_not_depend_on_the_blocks_and_equal_diagnose(ect_model, eventful, lengths):
    samples, rate_hz, expected = eventful
    verdicts = in_blocks(VibrationAnalyser(ect_model, SignalFormat(rate_hz, 1)), samples, lengths)
    assert {"settling", "healthy", "fault", "no_signal", "stopped"} <= {
        e["state"] for e in expected
    }
    for verdict, line in zip(verdicts, expected, strict=True):
        assert verdict.offset_s == pytest.approx(line["offset_s"])
        assert verdict.fields().items() <= line.items()


def test_at_the_models_rate_windows_are_plain_slices():
    samples = noise(1, channels=2)
    windows = windows_of(samples, 5120, [100])
    assert [window.end_s for window in windows] == [0.4, 0.6, 0.8, 1.0]
    np.testing.assert_array_equal(windows[2].samples, samples[2048:4096].T)


def gain_db(frequency_hz, rate_hz):
    windows = windows_of(tone(frequency_hz, 3, rate_hz) / 2, rate_hz, [1024])[2:-2]
    rms = max(window.samples.astype(float).std() for window in windows)
    return 20 * np.log10(rms / (0.5 / np.sqrt(2)))


@pytest.mark.parametrize("rate_hz", [44_100, 48_000])
def test_resampling_keeps_the_band_and_does_not_alias(rate_hz):
    assert abs(gain_db(1000, rate_hz)) < 0.1
    assert abs(gain_db(2000, rate_hz)) < 0.1
    assert gain_db(3200, rate_hz) < -80
    assert gain_db(4000, rate_hz) < -80
    window = windows_of(tone(1000, 1, rate_hz) / 2, rate_hz)[1]
    assert np.abs(np.fft.rfft(window.samples[0])).argmax() * 2.5 == 1000


def test_a_rate_too_low_for_the_model_is_refused():
    with pytest.raises(InputError, match="1000 Hz is too slow"):
        windows_of(noise(1, 1000), 1000)


@pytest.mark.parametrize("rate_hz", [44_100, 48_000])
def test_resampling_delays_no_window_by_over_75_ms(rate_hz):
    windower, block = Windower(SignalFormat(rate_hz, 1), 5120, 2048, 1024), noise(0.001, rate_hz)
    delays_s = [
        count * len(block) / rate_hz - window.end_s
        for count in range(1, 5000)
        for window in windower.push(block)
    ]
    assert 0 < min(delays_s) < max(delays_s) < 0.075
