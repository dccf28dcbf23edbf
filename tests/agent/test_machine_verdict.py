from hypothesis import given
from hypothesis import strategies as st

from gearwatch.pipeline.machine_verdict import (
    Voice,
    agreement,
    is_degraded,
    is_stopped,
    machine_decision,
)
from gearwatch_models.verdict import Decision, State


def voice(name, state, required=True, confidence=0.9):
    if state in (State.HEALTHY, State.FAULT):
        label = "healthy" if state == State.HEALTHY else f"{name}'s fault"
        return Voice(name, Decision(state, label, confidence), required)
    return Voice(name, Decision(state, reason="because"), required)


@given(st.sampled_from(State), st.lists(st.tuples(st.sampled_from(State), st.booleans())))
def test_the_machine_takes_the_highest_state_that_counts(first, others):
    said = [(first, True), *others]
    voices = [voice(str(index), *each) for index, each in enumerate(said)]
    counting = [s for s, required in said if required or s in (State.UNKNOWN, State.FAULT)]
    decision = machine_decision(voices)
    assert decision.state == max(counting) == machine_decision(voices[::-1]).state
    assert (decision.label is None) == (decision.reason is not None)
    assert is_degraded(voices) == ((State.NO_SIGNAL, False) in said)


def test_the_verdict_names_its_speaker_and_healthy_is_as_sure_as_the_least_sure():
    healthy = [voice("a", State.HEALTHY), voice("b", State.HEALTHY, confidence=0.75)]
    assert machine_decision(healthy).confidence == 0.75
    assert machine_decision([*healthy, voice("c", State.STOPPED)]).reason == "c: because"
    assert machine_decision([voice("a", State.FAULT), voice("b", State.FAULT)]).label == "a's fault"


@given(st.lists(st.sampled_from(State), min_size=1))
def test_agreement_is_on_whether_anything_is_wrong(states):
    voices = [voice(str(index), state) for index, state in enumerate(states)]
    fine, wrong = states.count(State.HEALTHY), sum(state >= State.UNKNOWN for state in states)
    expected = "disagree" if fine and wrong else "agree" if fine + wrong > 1 else None
    assert agreement(voices) == expected
    assert is_stopped(voices) == (State.STOPPED in states and not fine + wrong)
