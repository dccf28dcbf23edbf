"""PortAudio and ALSA on a real sound server, through the failures that others have reported."""

import time

import numpy as np
import psutil
import pytest
from pydantic import ValidationError

from gearwatch.sources.base import SourceLostError
from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch.sources.drivers.soundcard import find_input
from gearwatch.sources.shares import share_of
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.windows import Windower
from tests.support.sound import DIGIDUCER
from tests.support.sources import failure_of, next_reading, vibration_config, vibration_source
from tests.support.waiting import wait_for


def heard(source, length):
    """Samples from the first that is not silence."""
    samples, deadline = np.empty(0, np.float32), time.monotonic() + 20
    while len(samples) < length:
        assert time.monotonic() < deadline, "the source is silent"
        samples = np.trim_zeros(np.append(samples, next_reading(source).samples), "f")
    return samples[:length]


def test_a_sound_cards_samples_arrive_bit_for_bit_on_the_chosen_channel(sound_rig):
    left, right = np.random.default_rng(0).integers(1, 2**15, (2, 48_000)) / 2**15
    with vibration_source(type="soundcard", device="ACC", channels=[1]) as source:
        assert next_reading(source).signal.rate_hz == 48_000
        sound_rig.play(left, -right)
        np.testing.assert_array_equal(heard(source, len(left)), left)


def test_a_sound_card_is_found_by_name_alone():
    names = ["HDMI", "333D01 1000001: USB (hw:2,0)", "333D01 1000002: USB (hw:1,0)", "a", "ab"]
    devices = [{"name": name, "max_input_channels": 2 * (name != "HDMI")} for name in names]
    assert find_input("1000002", devices) is find_input("1000002", devices[::-1]) is devices[2]
    assert find_input("333D01 1000002: USB (hw:2,0)", devices) is devices[2]  # once card 2
    assert find_input("a", devices) is devices[3]
    with pytest.raises(InputError, match="matches several"):
        find_input("333D01", devices)
    with pytest.raises(DeviceLostError, match="found: `333D01"):
        find_input("HDMI", devices)


@pytest.mark.parametrize("device", ["hw:2,0", "plughw:1", "2"])
def test_a_cards_number_is_no_name(device):
    with pytest.raises(ValidationError, match="changes between boots"):
        vibration_config(type="soundcard", device=device)


def test_a_card_that_comes_late_or_is_renumbered_is_found_and_a_twin_is_refused(sound_rig):
    source = vibration_source(type="soundcard", device="accel")
    sound_rig.name_devices(silent=["other"])
    assert "no free sound card is named like `accel`" in failure_of(source, SourceLostError)
    sound_rig.play(np.full(30 * sound_rig.rate_hz, 0.25))
    for silent in ([], ["a", "b"]):  # those come first, so the card's index moves
        sound_rig.name_devices("accel_1", silent=silent)
        with source:
            assert set(heard(source, 100)) == {0.25}
    sound_rig.name_devices("accel_1", silent=["accel_2"])
    assert "several sound cards: `accel_2`, `accel_1`" in failure_of(source, InputError)


def test_a_frozen_server_goes_silent_is_let_go_promptly_and_comes_back(sound_rig):
    source = vibration_source(type="soundcard", device="accel")
    children = set(psutil.Process().children(recursive=True))
    with source:
        next_reading(source)
        sound_rig.freeze()
        wait_for(lambda: source.read(0.5) is None)
        closing_at = time.monotonic()
    assert time.monotonic() - closing_at < 1
    with source:  # opening hangs too
        assert source.read(1) is None
    assert set(psutil.Process().children(recursive=True)) <= children
    sound_rig.thaw()
    with source:
        assert len(next_reading(source).samples)


def test_a_killed_server_is_a_loss_and_its_successor_is_used(sound_rig):
    with vibration_source(type="soundcard", device="accel") as source:
        next_reading(source)
        sound_rig.kill()
        with pytest.raises(SourceLostError):
            wait_for(lambda: source.read(0.05) and False)
    sound_rig.start()
    with source:
        assert len(next_reading(source).samples)


@pytest.mark.parametrize("rate_hz", [44_100, 48_000])
def test_a_card_with_one_rate_keeps_a_tone_and_loses_its_alias(sound_rig, monkeypatch, rate_hz):
    monkeypatch.setenv("LD_PRELOAD", sound_rig.restart_with_one_rate(rate_hz))
    time_s = np.arange(3 * rate_hz) / rate_hz
    with vibration_source(type="soundcard", device="accel") as source:
        signal = next_reading(source).signal
        sound_rig.play(sum(0.4 * np.cos(2 * np.pi * hz * time_s) for hz in (1000, 4000)))
        samples = heard(source, rate_hz)
    assert signal.rate_hz == rate_hz
    window = Windower(signal, 5120, 1024, 1024).push(samples[:, None])[1]
    levels = np.abs(np.fft.rfft(window.samples[0])) / 512  # 5 Hz apart
    assert levels[200] == pytest.approx(0.4, rel=0.01)
    assert np.delete(levels, 200).max() < 1e-4
    refusal = failure_of(
        vibration_source(type="soundcard", device="accel", rate_hz=5120), InputError
    )
    assert f"it will record at {rate_hz} Hz" in refusal


def test_a_digiducers_name_gives_each_channel_its_scale(sound_rig):
    sound_rig.name_devices(DIGIDUCER)
    config = vibration_config(type="soundcard", device="333D01", channels=[2, 1])
    with config.make_source() as source:
        block = next_reading(source)
    scales_g = [share_of(block, [column], config).signal.scale_g for column in (0, 1)]
    assert scales_g == pytest.approx([855_400 / 71_972, 855_400 / 36_679], rel=1e-5)


def test_a_slow_start_is_given_longer_than_a_later_silence(sound_rig):
    with vibration_source(type="soundcard", device="accel") as source:
        assert source.silence_limit_s == 8
        next_reading(source)
        assert source.silence_limit_s == 3
