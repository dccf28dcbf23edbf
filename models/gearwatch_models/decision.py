"""Turns the scores of recent windows or frames into one steady decision."""

from collections import deque
from collections.abc import Callable

from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Evidence
from gearwatch_models.verdict import Decision, Score, State, Verdict

# Shares of the recent votes. `healthy` needs the most and is given up the soonest.
_HEALTHY_SHARE = 0.7
_ENTER_SHARE = 0.55
_HOLD_SHARE = 0.35
_FAMILIAR_AGAIN = 0.93  # below 1, so that a signal on the border does not flap

# Odd windows are outvoted one at a time, but not when this many come within this many spans.
_RECURRING_COUNT, _RECURRING_SPANS = 4, 4

GATHERING = Decision(State.SETTLING, reason="too little evidence yet")
_CHANGING = Decision(State.SETTLING, reason="the signal is changing")
_UNFAMILIAR = Decision(State.UNKNOWN, reason="unlike anything the model has learnt")
_DIVIDED = Decision(State.UNKNOWN, reason="no one class fits the recent signal")
_RECURRING = Decision(State.UNKNOWN, reason="brief unhealthy spells keep coming")


class Decider:
    """Each window has one vote: split by its probabilities, or for `unknown` when it is novel.

    The mean of the windows that elect a class must then be familiar too.
    """

    def __init__(
        self, evidence: Evidence, is_familiar: Callable[[list[Score], str, float], bool]
    ) -> None:
        self._evidence, self._is_familiar = evidence, is_familiar
        self._recent: deque[Score] = deque(maxlen=evidence.span)
        self._outvoted: deque[bool] = deque(maxlen=_RECURRING_SPANS * evidence.span)
        self._last = GATHERING
        self._undecided_count = 0

    def decide(self, offset_s: float, finding: Score | Decision) -> Verdict:
        """A finding that is already a decision, such as a dead sensor, voids earlier evidence."""
        if isinstance(finding, Decision):
            self._recent.clear()
            self._last, self._undecided_count = GATHERING, 0
            return Verdict(offset_s, finding)
        self._recent.append(finding)
        if len(self._recent) >= self._evidence.minimum:
            winner = self._unless_trouble_recurs(self._winner(), finding)
            self._undecided_count = 0 if winner else self._undecided_count + 1
            self._last = winner or self._undecided()
        return Verdict(offset_s, self._last, finding)

    def suspects(self) -> list[Score]:
        """The recent windows that are novel, or all of them where only their mean is."""
        return [score for score in self._recent if score.novelty > 1] or list(self._recent)

    def _winner(self) -> Decision | None:
        familiar = [score for score in self._recent if score.novelty <= 1]
        if len(familiar) * 2 < len(self._recent):
            return _UNFAMILIAR
        count, held = len(self._recent), self._last.label
        shares = {  # of the classes that can win
            label: sum([score.probabilities[label] for score in familiar]) / count
            for label in dict.fromkeys([score.top_label for score in familiar] + [held])
            if label
        }
        label = self._elected(shares, familiar)
        if label is None:
            return None
        voters = [score for score in familiar if score.top_label == label] or familiar
        limit = _FAMILIAR_AGAIN if self._last is _UNFAMILIAR else 1
        if not self._is_familiar(voters, label, limit):
            return _UNFAMILIAR
        return Decision(State.HEALTHY if label == HEALTHY else State.FAULT, label, shares[label])

    def _elected(self, shares: dict[str, float], familiar: list[Score]) -> str | None:
        leader, held = max(shares, key=shares.__getitem__), self._last.label
        if shares[leader] >= (_HEALTHY_SHARE if leader == HEALTHY else _ENTER_SHARE):
            return leader
        # In noise no window is sure, but all of them leaning to one fault is evidence too.
        leaning = sum(score.top_label == leader for score in familiar)
        is_steady = len(self._recent) == self._evidence.span and leaning >= len(self._recent) - 1
        if leader != HEALTHY and is_steady and shares[leader] >= _HOLD_SHARE:
            return leader
        return held if held and held != HEALTHY and shares[held] >= _HOLD_SHARE else None

    def _unless_trouble_recurs(self, winner: Decision | None, newest: Score) -> Decision | None:
        is_healthy = winner is not None and winner.state == State.HEALTHY
        is_odd = newest.novelty > 1 or newest.probabilities.get(HEALTHY, 0) < 0.5
        self._outvoted.append(is_healthy and is_odd)
        return _RECURRING if is_healthy and sum(self._outvoted) >= _RECURRING_COUNT else winner

    def _undecided(self) -> Decision:
        # A change of class takes a span to show. Doubt never lowers a fault to `settling`.
        briefly = self._undecided_count <= self._evidence.span
        return _CHANGING if briefly and self._last.state <= State.SETTLING else _DIVIDED
