from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearwatch.alarms.alarm import Act
from gearwatch.alarms.panel import Panel
from gearwatch.alarms.rules import rules_for
from gearwatch.config.machine import MachineConfig
from gearwatch.daemon.desk import Desk
from gearwatch_models.errors import InputError
from gearwatch_models.verdict import Decision, Indicators, State, Verdict

SAID = {state.word: Decision(state) for state in State} | {
    label: Decision(State.FAULT, label, 1) for label in ("chipped", "miss")
}
del SAID["fault"]
FAULT, NOW = "s:fault", Act(0, "somebody")


class Bench:
    def __init__(self, stored=(), step_s=0.2, **alarms):
        sensor = {"type": "vibration", "source": {"type": "simulator"}, "limits": {"rms": 2}}
        config = MachineConfig(machine="m", sensors={"s": sensor}, alarms=alarms)
        self.rules = rules_for("s", config.sensors["s"], config.alarms)
        self.panel, self.at_s, self.step_s = Panel(stored), 0, step_s
        self.panel.configure(self.rules, NOW)

    def hear(self, *spells):
        """Pairs of what is said, or an RMS, and for how long. Returns the changes."""
        changes = []
        for said, seconds in zip(spells[::2], spells[1::2], strict=True):
            for _ in range(round(seconds / self.step_s)):
                self.at_s += self.step_s
                result = (
                    Verdict(0, SAID[said]) if said in SAID else Indicators(0, {"rms": [0, said]})
                )
                changes += self.panel.observe("s", result, self.at_s, self.at_s, self.step_s)
        return [(each.alarm.id, each.what, round(each.act.at, 1)) for each in changes]

    def state(self, id_=FAULT):
        return self.panel.alarms[id_].state(is_suppressed=self.panel.is_suppressed)


def test_delays_count_signal_time():
    assert Bench().hear("healthy", 10, "chipped", 10, "healthy", 40) == [
        (FAULT, "raised", 13),
        (FAULT, "cleared", 50),
    ]


def test_brief_spells_raise_nothing_and_an_intermittent_fault_does():
    assert not Bench().hear(*["chipped", 2, "unknown", 9, "no_signal", 4, "healthy", 30] * 20)
    assert Bench().hear(*["chipped", 2, "healthy", 2] * 3)[0][:2] == (FAULT, "raised")


def test_a_slow_cameras_wait_for_a_frame_is_no_part_of_a_loss():
    bench = Bench(step_s=20)
    bench.hear("healthy", 60)
    lost = Verdict(0, SAID["no_signal"])
    raised_after_s = [s for s in range(20) if bench.panel.observe("s", lost, 79 + s, 0, 20)]
    assert raised_after_s == [9]


def test_one_frame_of_a_slow_camera_raises_nothing():
    assert not Bench(step_s=60).hear("healthy", 120, "chipped", 60, "healthy", 60)


def test_a_limit_has_a_deadband_and_makes_the_verdict_a_fault():
    bench = Bench(step_s=1)
    assert bench.hear(1.95, 20, 2.1, 4, 1.95, 60) == [("s:limit:rms", "raised", 23)]
    bench.panel.observe("s", healthy := Verdict(0, SAID["healthy"]), bench.at_s, 0)
    said = bench.panel.heeding_limits("s", healthy).decision
    assert (said.state, said.label, said.reason) == (State.FAULT, "over_limit", "rms is over 2")
    assert bench.hear(1.8, 11) == [("s:limit:rms", "cleared", 94)]


def test_a_cleared_alarm_waits_to_be_acknowledged():
    bench = Bench()
    bench.hear("chipped", 5, "healthy", 40)
    assert bench.state() == "cleared"
    bench.panel.acknowledge("all", NOW)
    assert bench.state() == "normal"


def test_a_latched_alarm_ends_only_by_a_reset_once_its_cause_has_gone():
    bench = Bench(fault={"latch": True})
    bench.hear("chipped", 5)
    with pytest.raises(InputError, match="still there"):
        bench.panel.reset(FAULT, NOW)
    bench.panel.acknowledge(FAULT, NOW)
    assert not bench.hear("healthy", 100)
    assert bench.state() == "acknowledged"
    bench.panel.reset(FAULT, NOW)
    assert bench.state() == "normal"
    assert bench.hear("chipped", 4)


def test_another_fault_rings_again_but_only_once():
    bench = Bench()
    changes = bench.hear(*["chipped", 5, "miss", 5] * 2)
    assert [what for _, what, _ in changes] == ["raised", "raised", "renamed", "renamed"]


def test_a_shelve_expires_and_what_still_stands_rings_again():
    bench = Bench()
    bench.hear("chipped", 5)
    bench.panel.acknowledge(FAULT, NOW)
    bench.panel.shelve(FAULT, 100, Act(1000))
    bench.panel.follow_clock(3600, NOW)
    assert not bench.panel.expire(4699)
    assert bench.state() == "shelved"
    assert bench.panel.expire(4700)
    assert bench.state() == "unacknowledged"


def test_a_shelve_does_not_outlive_a_lost_clock():
    bench = Bench()
    bench.panel.shelve(FAULT, 100, Act(1.8e9))
    assert bench.panel.expire(20)


def test_maintenance_raises_nothing_and_what_was_felt_in_it_is_forgotten():
    bench = Bench()
    bench.panel.suppress(NOW, is_suppressed=True)
    assert not bench.hear("no_signal", 60, "unknown", 60, "chipped", 10, "stopped", 10)
    bench.panel.suppress(NOW, is_suppressed=False)
    assert not bench.hear("stopped", 10, "chipped", 1, "unknown", 1, "healthy", 60)


def test_maintenance_neither_clears_a_fault_nor_counts_towards_one():
    bench = Bench()
    bench.hear("chipped", 5)
    bench.panel.suppress(NOW, is_suppressed=True)
    assert not bench.hear("healthy", 60, "unknown", 60)
    bench.panel.suppress(NOW, is_suppressed=False)
    assert bench.state() == "unacknowledged"
    assert bench.hear("unknown", 31) == [("s:unknown", "raised", 155)]


def test_the_end_of_maintenance_does_not_bring_back_a_latched_limits_cause():
    bench = Bench(step_s=1, limit={"latch": True})
    bench.hear(3, 5, 1, 60)
    for is_suppressed in (True, False):
        bench.panel.suppress(NOW, is_suppressed=is_suppressed)
    assert bench.panel.limits_passed("s") == []
    assert bench.state("s:limit:rms") == "unacknowledged"


def test_interruptions_only_pause_the_count():
    changes = Bench().hear(*["chipped", 0.2, "no_signal", 0.2, "settling", 0.6] * 16)
    assert [id_ for id_, _, _ in changes] == [FAULT]
    changes = Bench(step_s=1).hear(*[3, 1, "no_signal", 1, "healthy", 1] * 4)
    assert [id_ for id_, _, _ in changes] == ["s:limit:rms"]


def test_an_alarm_whose_rule_has_gone_is_removed():
    bench = Bench(step_s=1)
    bench.hear(3, 5)
    assert not bench.panel.configure([e for e in bench.rules if e.kind != "limit"], NOW)
    (change,) = bench.panel.remove_those_without_a_rule(NOW)
    assert (change.alarm.id, change.what, change.alarm.active) == ("s:limit:rms", "removed", False)


def spells(words):
    return st.lists(st.tuples(st.sampled_from(words), st.integers(1, 50)), max_size=12)


@given(spells([word for word in SAID if word != "healthy"]), st.booleans())
def test_only_healthy_clears_a_fault_even_across_restarts(later, restarts):
    bench = Bench(step_s=1)
    bench.hear("chipped", 4)
    for said, seconds in later:
        bench = Bench(bench.panel.alarms.values(), step_s=1) if restarts else bench
        bench.hear(said, seconds)
        assert bench.panel.alarms[FAULT].active


@given(spells(list(SAID)))
def test_an_alarm_needs_its_delay_and_never_more(story):
    bench, total_s = Bench(step_s=1), 0
    for said, seconds in story:
        bench.hear(said, seconds)
        total_s += seconds * (said == "unknown")
        is_active = bench.panel.alarms["s:unknown"].active
        assert total_s >= 30 or not is_active
        assert is_active or not (said == "unknown" and seconds > 30)


@given(spells(list(SAID)), st.lists(st.sampled_from(["acknowledge", "unshelve"]), max_size=12))
def test_operators_change_nothing_of_what_is_active(story, verbs):
    watched, alone = Bench(step_s=1), Bench(step_s=1)
    for spell, verb in zip(story, verbs, strict=False):
        watched.panel.shelve(FAULT, 60, NOW)
        getattr(watched.panel, verb)(FAULT, NOW)
        assert watched.hear(*spell) == alone.hear(*spell)
        theirs = {"acknowledged": True, "shelved": None, "event": None}
        assert len({str(replace(e.panel.alarms[FAULT], **theirs)) for e in (watched, alone)}) == 1


def test_settings_on_trial_clear_no_alarm(tmp_path):
    def configure(limit, **how):
        sensor = {"type": "vibration", "source": {"type": "simulator"}, "limits": {"rms": limit}}
        desk.configure(MachineConfig(machine="m", sensors={"s": sensor}), **how)

    bench = Bench()
    with closing(Desk(tmp_path, lambda _: None)) as desk:
        bench.panel = desk.panel
        configure(2)
        assert bench.hear(3, 5)
        configure(9, is_trial=True)
        assert not bench.hear(3, 60)
        configure(9)
        assert bench.hear(3, 60)[0][1] == "cleared"
