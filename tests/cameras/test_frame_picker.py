import numpy as np
import pytest

from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch.sources.drivers.frame_picker import FramePicker
from gearwatch_models.thermal.cameras import lepton_celsius
from tests.support.video import lepton_frame, warm_scene_c

RATE_HZ = 10
TROUBLES = {
    "silent": lambda tick: None,
    "frozen": lambda tick: frame(0, uptime_ms=tick),
    "shutter calibration": lambda tick: frame(tick, shutter=2),
    "impossible temperatures": lambda tick: np.zeros((60, 80), np.uint16),
}


def frame(tick, **telemetry):
    return lepton_frame(warm_scene_c(60, 80) + tick / 10, **telemetry)


def play(raws, start_up_s=0, rate_hz=60, decode=lepton_celsius):
    """The ticks of the frames that were passed on."""
    picker, ticks = FramePicker(decode, start_up_s, rate_hz), []
    for tick, raw in enumerate(raws):
        now = tick / RATE_HZ
        if raw is not None and picker.wants(now) and (pixels := picker.pick(raw, now)) is not None:
            ticks.append(round(10 * (pixels - warm_scene_c(60, 80)).mean()))
        picker.require_alive(now)
    return ticks


@pytest.mark.parametrize("cause", TROUBLES)
def test_two_seconds_of_trouble_raise_nothing_and_three_give_the_cause(cause):
    def with_trouble_until(end):
        return [TROUBLES[cause](tick) if 10 <= tick < end else frame(tick) for tick in range(60)]

    assert [tick for tick in play(with_trouble_until(30)) if tick] == [
        *range(1, 10),
        *range(30, 60),
    ]
    with pytest.raises(DeviceLostError, match=cause):
        play(with_trouble_until(40))


def test_frames_that_queued_up_while_the_driver_stood_still_are_not_wanted():
    picker = FramePicker(lepton_celsius, 0, 60)
    assert picker.wants(0)
    assert not any(picker.wants(5 + count / 1000) for count in range(9))
    with pytest.raises(DeviceLostError, match="silent"):
        picker.require_alive(5.01)


@pytest.mark.parametrize(("interval_s", "first"), [(0.11, 10), (0.03, 16)])
def test_frames_that_queued_up_during_the_opening_are_passed_over(interval_s, first):
    picker = FramePicker(lepton_celsius, 0, 1)
    times = np.cumsum([0.002] * 10 + [interval_s] * 7)
    picked = [
        tick
        for tick, now in enumerate(times)
        if picker.wants(now) and picker.pick(frame(tick), now) is not None
    ]
    assert picked == [first]


def test_a_camera_that_is_frozen_when_opened_gives_no_frame():
    assert play([frame(5)] * 20) == []


def test_frames_sent_three_times_count_once():
    assert play([frame(tick // 3) for tick in range(90)]) == list(range(1, 30))


def test_frames_are_not_trusted_during_start_up():
    assert play([frame(tick) for tick in range(30)], start_up_s=2.5) == list(range(25, 30))


def test_at_a_low_rate_few_frames_are_decoded_and_each_one_given_is_fresh():
    decoded = []

    def decode(raw):
        decoded.append(raw)
        return lepton_celsius(raw)

    assert play(map(frame, range(60)), rate_hz=1, decode=decode) == [1, 11, 21, 31, 41, 51]
    assert len(decoded) < 25


@pytest.mark.parametrize("cause", TROUBLES)
@pytest.mark.parametrize("start", range(10, 20))
def test_trouble_between_the_frames_that_are_due_is_found_too(cause, start):
    def lasting(count):
        return [TROUBLES[cause](n) if 0 <= n - start < count else frame(n) for n in range(70)]

    assert play(lasting(20), rate_hz=0.1) == [1]
    with pytest.raises(DeviceLostError, match=cause):
        play(lasting(33), rate_hz=0.1)


@pytest.mark.parametrize("last", range(3, 9))
def test_an_old_frame_that_is_repeated_after_a_pause_is_not_given(last):
    raws = [*map(frame, range(last + 1)), *[None] * 15, *[frame(last)] * 5]
    assert play(raws, rate_hz=1) == [1]
