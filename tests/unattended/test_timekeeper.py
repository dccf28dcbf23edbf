"""The sample count against the clock, on made-up arrival times."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearwatch.pipeline.mailbox import Arrival, Gap
from gearwatch.pipeline.timekeeper import Timekeeper
from gearwatch.sources.base import SampleBlock
from gearwatch_models.vibration.windows import SignalFormat

SIGNAL = SignalFormat(1000, 1)


def run(times, block_s=0.025, overflow_at=None):
    """The keeper, and the number of each block that it passes on, or a gap."""
    keeper, mail = Timekeeper(), []
    for number, at in enumerate(np.maximum.accumulate(times).tolist()):
        samples = np.full((round(block_s * 1000), 1), number)
        mail += keeper.admit(SampleBlock(samples, SIGNAL, number == overflow_at), at)
    mail += keeper.overdue(np.inf)
    return keeper, [int(e.reading.samples[0, 0]) if isinstance(e, Arrival) else e for e in mail]


def steady(seconds, block_s=0.025):
    return np.arange(1, round(seconds / block_s) + 1) * block_s


@given(st.integers(0, 99), st.sampled_from([-200e-6, 200e-6]), st.sampled_from([0.025, 0.1, 1]))
def test_drift_jitter_and_bursts_are_no_fault(seed, drift, block_s):
    rng, times = np.random.default_rng(seed), steady(40, block_s) * (1 + drift)
    bursts = np.ceil(times / 0.1) * 0.1 + rng.uniform(0, 0.04, len(times))
    keeper, passed = run(bursts, block_s)
    assert passed == list(range(len(times)))
    assert not keeper.is_off


@given(st.sampled_from([0.25, 0.5, 1]), st.floats(1.2, 5))
def test_lumps_of_many_blocks_pass_whole_and_go_on_after_a_loss(lump_s, loss_s):
    times = np.ceil(steady(30) / lump_s - 1e-6) * lump_s
    assert run(times)[1] == list(range(1200))
    times[400:] += loss_s
    passed = run(times)[1]
    assert passed[:401] == [*range(400), Gap("missing_samples")]
    assert passed[-680:] == list(range(520, 1200))


@given(st.integers(0, 99), st.sampled_from([0.5, 1]))
def test_jittery_lumps_go_on_soon_after_a_loss(seed, lump_s):
    times = np.ceil(steady(40) / lump_s - 1e-6) * lump_s
    times += np.random.default_rng(seed).uniform(0, 0.02, len(times))
    times[400:] += 2
    assert run(times)[1][-1000:] == list(range(600, 1600))


def test_a_pause_that_is_caught_up_loses_nothing():
    times = steady(20)
    times[400:440] = times[440]
    assert run(times)[1] == list(range(800))


@given(st.floats(0.15, 5), st.integers(45, 700))
def test_lost_samples_are_a_gap_at_the_very_place(loss_s, place):
    times = steady(20)
    times[place:] += loss_s
    keeper, passed = run(times)
    assert passed == [*range(place), Gap("missing_samples"), *range(place, 800)]
    assert not keeper.is_off


@given(st.floats(0.2, 10), st.sampled_from([1.5, 4, 1000]), st.integers(0, 200), st.integers(0, 40))
def test_a_backlog_is_never_taken_for_new(stall_s, pace, kept_count, after_loss):
    """The blocks taken during a stall come at `pace`, or only the first of them, which had room."""
    taken = steady(40)
    if after_loss:
        taken[200 - after_loss :] += 0.3
    start_s, keeper, at, mail = taken[200], Timekeeper(), 0, []
    if kept_count and pace > 100:
        taken = np.concatenate([taken[: 200 + kept_count], taken[200 + kept_count :] + stall_s])
    for taken_at in taken.tolist():
        earliest = start_s + stall_s if taken_at >= start_s else 0
        at = max(taken_at, earliest, at + 0.025 / pace)
        mail += keeper.admit(SampleBlock(np.full((25, 1), taken_at), SIGNAL), at)
    arrivals = [each for each in mail if isinstance(each, Arrival)]
    too_new = [e for e in arrivals if e.at - e.age_s > e.reading.samples[0, 0] + 0.4]
    assert len(too_new) <= 6  # the very end of a backlog, which is far too little for a verdict
    assert arrivals[-1].reading.samples[0, 0] == taken[-1]


@given(
    st.sampled_from([0.01, 0.05, 0.25, 0.5, 0.75]),
    st.floats(1, 13),
    st.sampled_from([1.3, 2, 4, 1000]),
    st.sampled_from([0, 0.6]),
)
def test_a_backlog_that_trickled_is_never_taken_for_new(slow_pace, slow_s, fast_pace, level_s):
    keeper, at, too_new_s, newest = Timekeeper(), 0, 0, None
    for taken_at in steady(90, 0.05).tolist():
        spells = [(8, 1000), (8 + slow_s, slow_pace), (8 + slow_s + level_s, 1)]
        pace = next((pace for end_s, pace in spells if at < end_s), fast_pace)
        at = max(taken_at, at + 0.05 / pace)
        for each in keeper.admit(SampleBlock(np.full((50, 1), taken_at), SIGNAL), at):
            is_arrival = isinstance(each, Arrival)
            newest = each.reading.samples[0, 0] if is_arrival else None
            too_new_s = too_new_s + 0.05 if is_arrival and each.at - each.age_s > newest + 1 else 0
            # A verdict takes 0.8 s. A lag that stays level cannot be told from a loss.
            assert too_new_s < 0.8 + level_s
    assert newest == taken_at


def test_the_buffer_that_follows_an_overflow_makes_one_more_gap_at_most():
    times = steady(10)
    times[100:140] = times[140]
    passed = run(np.concatenate([times[:100], times[100:] + 0.3]), overflow_at=100)[1]
    assert sum(is_gap for is_gap, _ in groupby(isinstance(e, Gap) for e in passed)) == 2
    assert passed[-200:] == list(range(200, 400))


def test_an_overflow_is_one_gap():
    times = steady(10)
    times[100:] += 0.3
    assert run(times, overflow_at=100)[1] == [*range(100), Gap("overflow"), *range(100, 400)]


@pytest.mark.parametrize("late_by", [1, 3])
def test_an_overflow_that_is_told_late_leaves_a_gap_where_the_samples_were_lost(late_by):
    times = steady(10)
    times[100:] += 0.3
    passed = run(times, overflow_at=100 + late_by)[1]
    assert passed[:102] == [*range(100), Gap("missing_samples"), 100]
    assert [each for each in passed if not isinstance(each, Gap)] == list(range(400))


@pytest.mark.parametrize("true_hz", [500, 919, 1088, 2000])
def test_a_wrong_rate_stops_the_samples_until_it_is_right(true_hz):
    wrong = steady(10 * true_hz / 1000) * 1000 / true_hz
    _, passed = run(np.concatenate([wrong, wrong[-1] + steady(10)]))
    complaints = [each for each in passed if isinstance(each, Gap) and each.reason]
    assert complaints[0] == Gap("wrong_rate", f"about {true_hz} samples come each second, not 1000")
    assert len(wrong) * 0.6 not in passed
    assert len(wrong) + 200 in passed


@pytest.mark.parametrize("true_hz", [955, 980, 1020, 1045])
def test_a_rate_that_is_a_little_off_is_only_reported(true_hz):
    keeper, passed = run(steady(30) * 1000 / true_hz)
    assert (keeper.is_off, keeper.measured_rate_hz) == (True, true_hz)
    assert passed == list(range(1200))
