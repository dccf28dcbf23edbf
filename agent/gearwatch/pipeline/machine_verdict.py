"""The machine's verdict, from what its sensors say."""

from dataclasses import dataclass, replace

from gearwatch_models.verdict import Decision, State

_FINDINGS = (State.HEALTHY, State.UNKNOWN, State.FAULT)


@dataclass(frozen=True, slots=True)
class Voice:
    sensor: str
    decision: Decision
    required: bool


def machine_decision(voices: list[Voice]) -> Decision:
    """The highest state that counts. Among equals the first speaks, so that labels do not flap."""
    heard = [each for each in voices if each.required or each.decision.state >= State.UNKNOWN]
    loudest = max(heard, key=lambda each: each.decision.state)
    if loudest.decision.state == State.HEALTHY:
        # Healthy is a claim about all of them, so it is as sure as the least sure.
        return min((each.decision for each in heard), key=lambda each: each.confidence or 0)
    if loudest.decision.reason:
        return replace(loudest.decision, reason=f"{loudest.sensor}: {loudest.decision.reason}")
    return loudest.decision


def is_degraded(voices: list[Voice]) -> bool:
    return any(not each.required and each.decision.state == State.NO_SIGNAL for each in voices)


def is_stopped(accelerometers: list[Voice]) -> bool:
    """One that still feels the machine outweighs any that does not: that may have fallen off."""
    states = {each.decision.state for each in accelerometers} - {State.NO_SIGNAL, State.SETTLING}
    return states == {State.STOPPED}


def agreement(voices: list[Voice]) -> str | None:
    """Among the sensors that have reached a finding, on whether anything is wrong.

    Labels are not compared: each model has its own.
    """
    findings = [each.decision.state for each in voices if each.decision.state in _FINDINGS]
    if len(findings) < 2:
        return None
    return "agree" if len({each == State.HEALTHY for each in findings}) == 1 else "disagree"
