from itertools import cycle

from hypothesis import given
from hypothesis import strategies as st

from gearwatch_models.decision import Decider
from gearwatch_models.manifest import Evidence
from gearwatch_models.verdict import Decision, Score, State

LABELS = {"h": "healthy", "a": "chipped", "b": "miss"}


def finding(letter):
    """h, a, b: a sure window of that class. ?: a novel one that looks healthy. x: a dead sensor."""
    if letter == "x":
        return Decision(State.NO_SIGNAL, reason="flat")
    if letter == "=":
        return Score({"healthy": 0.5, "chipped": 0.5, "miss": 0}, 0.3)
    top = LABELS.get(letter, "healthy")
    shares = {label: 0.98 if label == top else 0.01 for label in LABELS.values()}
    return Score(shares, 3.0 if letter == "?" else 0.3)


def decisions(letters, pooled_novelties=(0.3,)):
    pooled = cycle(pooled_novelties)
    decider = Decider(
        Evidence(minimum=3, span=5), lambda _scores, _label, limit: next(pooled) <= limit
    )
    return [decider.decide(0, finding(letter)).decision for letter in letters]


def words(letters):
    return [each.label or each.state.word for each in decisions(letters)]


def test_a_decision_needs_evidence():
    assert words("hhh") == ["settling", "settling", "healthy"]


def test_one_odd_window_changes_nothing():
    assert set(words("hhhhhahhhh?hhhh")[2:]) == {"healthy"}
    assert set(words("aaaaahaaaa?aaaa")[2:]) == {"chipped"}


def test_odd_windows_that_keep_coming_are_not_healthy():
    assert set(words("hhhha" * 8)[20:]) == set(words("hhhh?" * 8)[20:]) == {"unknown"}
    assert words("hhhha" * 8 + "h" * 15)[-1] == "healthy"


def test_a_real_change_shows_within_three_windows():
    assert words("hhhhhaaa")[-3:] == ["healthy", "settling", "chipped"]
    assert words("hhhhh???")[-1] == "unknown"


def test_evidence_from_before_a_dead_spell_is_void():
    assert words("hhhhhxhhh")[-4:] == ["no_signal", "settling", "settling", "healthy"]


def test_windows_that_are_familiar_singly_but_not_pooled_are_unknown_without_flapping():
    states = [decision.state for decision in decisions("h" * 20, [1.02, 0.98])]
    assert set(states[2:]) == {State.UNKNOWN}


def test_lasting_doubt_is_unknown():
    assert words("=" * 12)[-1] == "unknown"
    assert "healthy" not in words("=" * 12 + "ha" * 12)


@given(st.text("hab?x=", max_size=40))
def test_healthy_always_rests_on_recent_familiar_healthy_windows(letters):
    for index, decision in enumerate(decisions(letters)):
        has_label = decision.state in (State.HEALTHY, State.FAULT)
        assert (decision.label is not None) == has_label == (decision.reason is None)
        if decision.state == State.HEALTHY:
            recent = letters[: index + 1].split("x")[-1][-5:]
            assert len(recent) >= 3
            assert recent.count("h") + recent.count("=") / 2 >= 0.69 * len(recent)


@given(st.text("hab?=", max_size=40))
def test_a_fault_never_gives_way_to_settling(letters):
    states = [decision.state for decision in decisions(letters)]
    assert (State.FAULT, State.SETTLING) not in zip(states, states[1:], strict=False)  # noqa: RUF007
