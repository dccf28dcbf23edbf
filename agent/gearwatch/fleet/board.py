"""Every machine on a broker. It does no I/O, and takes the time as an argument."""

from typing import TypeVar

from pydantic import ValidationError

from gearwatch.fleet.heard import MAX_TEXT, Alarm, Payload, Status, Verdict
from gearwatch.fleet.machine import Machine, Moment, Row

MAX_MACHINES, MAX_ALARMS = 10_000, 100_000
_LONGEST_NAME = 64

_Kind = TypeVar("_Kind", bound=Payload)


class Board:
    def __init__(self) -> None:
        self.trouble: str | None = None
        """Why the broker is not heard. None also before the first attempt has ended."""
        self.is_overfull = False
        self.newcomers: set[str] = set()
        """The machines whose alarms are still to be asked for."""
        self._machines: dict[str, Machine] = {}
        self._alarm_count = 0
        self._listening_since: float | None = None

    def start_afresh(self) -> None:
        """Before subscribing. The broker tells again what still holds."""
        self._alarm_count, self.is_overfull = 0, False
        self.newcomers = set(self._machines)
        for machine in self._machines.values():
            machine.start_afresh()

    def connect(self, now: Moment) -> None:
        if self._listening_since is None:
            self.trouble, self._listening_since = None, now.monotonic_s

    def disconnect(self, trouble: str) -> None:
        self.trouble, self._listening_since = trouble, None

    def listening_s(self, now: Moment) -> float | None:
        return None if self._listening_since is None else now.monotonic_s - self._listening_since

    def rows(self, now: Moment) -> list[Row]:
        """Worst first."""
        listening_s = self.listening_s(now)
        rows = (each.row(now, listening_s) for each in self._machines.values())
        return sorted(rows, key=Row.rank)

    def hear(self, topic: str, payload: bytes, now: Moment) -> None:
        match topic.split("/"):
            case ["gearwatch", name, "status"] if not payload:
                self._forget(name, now)
            case ["gearwatch", name, "status"] if machine := self._machine(name):
                if status := _read(Status, payload, name):
                    machine.hear_status(status)
                else:
                    machine.hear_nonsense(now)
            case ["gearwatch", name, "verdict"] if machine := self._machine(name):
                if verdict := _read(Verdict, payload, name):
                    self._hear_verdict(machine, verdict, now)
                else:
                    machine.hear_nonsense(now)
            case ["gearwatch", name, "alarm", alarm_id] if machine := self._machines.get(name):
                alarm = _read(Alarm, payload, name)
                state = alarm.state if alarm else "unreadable" if payload else "normal"
                self._set_alarm(machine, alarm_id[:MAX_TEXT], state)

    def _machine(self, name: str) -> Machine | None:
        if name not in self._machines and 0 < len(name) <= _LONGEST_NAME:
            if len(self._machines) < MAX_MACHINES:
                self._machines[name] = Machine(name)
                self.newcomers.add(name)
            else:
                self.is_overfull = True
        return self._machines.get(name)

    def _hear_verdict(self, machine: Machine, verdict: Verdict, now: Moment) -> None:
        """Its alarms outrank the retained ones, which may be refused, left over or yet to come."""
        if machine.hear_verdict(verdict.model_copy(update={"alarms": {}}), now):
            ended = dict.fromkeys(machine.alarms, "normal")
            for alarm_id, state in (ended | verdict.alarms).items():
                self._set_alarm(machine, alarm_id, state)

    def _forget(self, name: str, now: Moment) -> None:
        """Deleting its retained status takes a machine out of service."""
        if (machine := self._machines.get(name)) and not machine.is_speaking(now):
            self._alarm_count -= len(self._machines.pop(name).alarms)
            self.newcomers.discard(name)

    def _set_alarm(self, machine: Machine, alarm_id: str, state: str) -> None:
        self._alarm_count -= machine.alarms.pop(alarm_id, None) is not None
        if state == "normal":
            return
        if self._alarm_count < MAX_ALARMS:
            machine.alarms[alarm_id] = state
            self._alarm_count += 1
        else:
            self.is_overfull = True


def _read(kind: type[_Kind], payload: bytes, name: str) -> _Kind | None:
    try:
        said = kind.model_validate_json(payload)
    except ValidationError:
        return None
    return said if said.machine == name else None
