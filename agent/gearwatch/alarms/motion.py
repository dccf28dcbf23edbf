"""Whether the machine runs, as far as its accelerometers can tell."""

from collections.abc import Collection

from gearwatch_models.verdict import State, Verdict
from gearwatch_models.vibration.monitor import NO_MODEL, ExplainedVerdict

_RUNS = {State.HEALTHY: True, State.UNKNOWN: True, State.FAULT: True, State.STOPPED: False}


class Motion:
    def __init__(self) -> None:
        self._felt: dict[str, bool | None] = {}
        self._asks_others: dict[str, bool] = {}

    def keep_only(self, sensors: Collection[str]) -> None:
        self._felt = {name: runs for name, runs in self._felt.items() if name in sensors}

    def hear(self, sensor: str, verdict: Verdict) -> None:
        """The sensor's own, before any limit has changed it."""
        has_no_model, felt = verdict.decision == NO_MODEL, None
        if isinstance(verdict, ExplainedVerdict):  # a camera learns of a stop late, if at all
            felt = True if has_no_model and verdict.rpm else _RUNS.get(verdict.decision.state)
        self._felt[sensor], self._asks_others[sensor] = felt, has_no_model and felt is None

    def runs(self, sensor: str) -> bool | None:
        """None in a start-up or a change of speed, and where nothing shows it."""
        if not self._asks_others.get(sensor):
            return self._felt.get(sensor)
        return max((each for each in self._felt.values() if each is not None), default=None)
