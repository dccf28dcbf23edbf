"""Limits whose indicator has no value."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearwatch.alarms.alarm import Act
from gearwatch.alarms.panel import Panel
from gearwatch.alarms.rules import rules_for
from gearwatch.config.machine import MachineConfig
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.indicators import ThermalMeter
from gearwatch_models.thermal.regions import Box
from gearwatch_models.verdict import Decision, Indicators, State, Verdict
from gearwatch_models.vibration.monitor import NO_MODEL, ExplainedVerdict

SAID = {state.word: Decision(state) for state in State} | {"no model": NO_MODEL}
SHAKER = {"type": "vibration", "source": {"type": "simulator"}}
REGION = {"box": [0, 0, 1, 1], "limits": {"rate_c_per_min": 2}}
CONFIG = MachineConfig(
    machine="m",
    drivetrain={},
    sensors={
        "s": SHAKER | {"limits": {"input_shaft": 2}},
        "other": SHAKER,
        "camera": SHAKER | {"type": "thermal", "regions": {"gears": REGION}},
    },
)
UNDER, OVER = {"input_shaft": [1, 1]}, {"input_shaft": [3, 1]}


class Rig:
    def __init__(self):
        self.panel, self.at_s = Panel(), 0
        self.configure(*CONFIG.sensors)

    def configure(self, *names):
        rules = [e for name in names for e in rules_for(name, CONFIG.sensors[name], CONFIG.alarms)]
        self.panel.configure(rules, Act(0))

    def hear(self, said, seconds, values=(), sensor="s", rpm=None):
        """Gives the last decision. With `values` None there are no indicators."""
        verdict = ExplainedVerdict(0, SAID[said], rpm=rpm)
        verdict = Verdict(0, SAID[said]) if sensor == "camera" else verdict
        for _ in range(seconds):
            self.at_s += 1
            if values is not None:
                self.panel.observe(sensor, Indicators(0, {"rms": [1]} | dict(values)), self.at_s, 0)
            self.panel.observe(sensor, verdict, self.at_s, 0)
        return self.panel.heeding_limits(sensor, verdict).decision

    @property
    def active(self):
        return [id_ for id_, alarm in self.panel.alarms.items() if alarm.active]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "the speed is not known"),
        ({"input_shaft": [None, None]}, "out of range"),
        ({"input_shaft": [1, None]}, "out of range"),
        (None, "no second of the signal"),
    ],
)
def test_it_is_not_healthy_and_after_a_minute_an_alarm(values, words):
    rig = Rig()
    assert rig.hear("healthy", 5, UNDER).state == State.HEALTHY
    said = rig.hear("healthy", 55, values)
    assert (said.state, rig.active, rig.panel.problem) == (State.SETTLING, [], None)
    assert "input_shaft" in said.reason
    assert words in said.reason
    rig.hear("healthy", 10, values)
    assert (rig.active, rig.panel.problem) == (["s:unwatched"], f"s: {said.reason}")
    rig.hear("stopped", 100)
    assert rig.active == ["s:unwatched"]
    assert rig.hear("healthy", 10, UNDER).state == State.HEALTHY
    assert (rig.active, rig.panel.problem) == ([], None)


def test_it_is_not_healthy_before_the_first_value():
    said = Rig().hear("healthy", 1, None)
    assert said.state == State.SETTLING
    assert "input_shaft: it has not been measured yet" in said.reason


@pytest.mark.parametrize("said", ["settling", "stopped", "no_signal", "no model"])
def test_a_machine_that_is_not_seen_to_run_steadily_raises_nothing(said):
    rig = Rig()
    rig.hear("healthy", 1, {"regions": {"gears": {"rate_c_per_min": 0}}}, sensor="camera")
    assert rig.hear(said, 200).state == SAID[said].state
    assert "s:unwatched" not in rig.active


def test_without_a_model_the_speed_or_another_accelerometer_shows_that_it_runs():
    by_speed, by_other, by_removed = Rig(), Rig(), Rig()
    assert "no model yet; no value" in by_speed.hear("no model", 62, rpm=1800).reason
    for rig in (by_other, by_removed):
        rig.hear("healthy", 1, sensor="other")
    by_removed.configure("s")
    for rig in (by_other, by_removed):
        rig.hear("no model", 62)
    assert (by_speed.active, by_other.active) == (["s:unwatched"], ["s:unwatched"])
    assert not by_removed.active


def test_a_cameras_rate_may_take_its_half_minute_and_a_stop_does_not_clear_it():
    rig = Rig()
    assert rig.hear("healthy", 31, sensor="camera").state == State.SETTLING
    assert not rig.active
    rig.hear("healthy", 60, {"regions": {"gears": {"rate_c_per_min": 3}}}, sensor="camera")
    assert rig.hear("stopped", 62, sensor="camera").label == "overheating"
    assert rig.active == ["camera:limit:gears:rate_c_per_min", "camera:unwatched"]


@pytest.mark.parametrize(
    ("said", "values", "clears"),
    [
        ("stopped", {}, True),
        ("no model", {"rms": [0.05]}, True),
        ("no model", {"rms": [0.5]}, False),
        ("healthy", {"rms": [0.05]}, False),
        ("settling", {}, False),
        ("healthy", {"input_shaft": [None, 1]}, False),
    ],
)
def test_only_a_stop_clears_a_passed_limit_that_has_lost_its_value(said, values, clears):
    rig = Rig()
    assert rig.hear("healthy", 5, OVER).label == "over_limit"
    assert rig.hear(said, 12, values).state == (SAID[said].state if clears else State.FAULT)
    assert rig.active == ([] if clears else ["s:limit:input_shaft"])


@given(
    st.lists(
        st.tuples(
            st.sampled_from(list(SAID)), st.integers(4, 20), st.sampled_from([UNDER, {}, None])
        ),
        max_size=12,
    ),
    st.booleans(),
)
def test_healthy_needs_a_value_and_nothing_more(story, is_replaced):
    rig = Rig()
    for said, seconds, values in story:
        rig.at_s *= not is_replaced
        is_healthy = rig.hear(said, seconds + 1, values).state == State.HEALTHY
        assert is_healthy == (said == "healthy" and values is UNDER)


@pytest.mark.parametrize("interval_s", [1, 10, 30, 100])
def test_a_slow_camera_is_given_the_frames_that_a_rate_needs(interval_s):
    rig, frame = Rig(), Verdict(0, SAID["healthy"])
    pixels = np.random.default_rng(0).normal(25, 1, (24, 32)).astype("f4")

    def watch(start, count, frames_between_gaps):
        for number in range(count):
            if number % frames_between_gaps == 0:
                meter = ThermalMeter({"gears": Box(0, 0, 1, 1)}, None)
            at_s = (start + number) * interval_s
            for result in (meter.measure(Frame(pixels, at_s)), frame):
                rig.panel.observe("camera", result, at_s, 0, interval_s)
        return rig.panel.alarms["camera:unwatched"].event

    assert not watch(0, 200, frames_between_gaps=100)
    assert watch(200, 70, frames_between_gaps=2)
