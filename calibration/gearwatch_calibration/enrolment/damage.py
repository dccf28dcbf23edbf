"""Looks for damage in what is about to be learnt as healthy."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace

from gearwatch_calibration.diagnosis import Detail, Stream, steps_through
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.tally import evidence_of
from gearwatch_models.errors import InputError
from gearwatch_models.model import Model
from gearwatch_models.verdict import State, Verdict
from gearwatch_models.vibration.physics.lines import lines_of

_ALARMING_SHARE = 1 / 3  # as for a condition that comes and goes
_SPELL_VERDICTS = 25  # about 5 s of vibration


def refuse_what_looks_like_damage(
    model: Model, streams: Iterable[Stream], options: ReadOptions
) -> None:
    """A fault that the model has not learnt is only `unknown`, so the evidence counts too.

    Each spell is judged alone, or the sound ones would outvote it.
    """
    options = replace(options, event_only=True)
    damage_keys = {"kurtosis"}  # blows, which show without a drivetrain too
    if options.drivetrain:
        lines = lines_of(options.drivetrain)
        damage_keys |= {*lines.impact_keys, *(each.name.key for each in lines.tones)}
    for stream in streams:
        steps = steps_through(model, stream, options, Detail.EVIDENCE, is_warm=True)
        recent: deque[str | None] = deque(maxlen=_SPELL_VERDICTS)
        for verdict in (each for step in steps for each in step.verdicts):
            recent.append(_sign_in(verdict, damage_keys))
            _refuse_if_alarming(recent, _SPELL_VERDICTS, stream, verdict.offset_s)
        if recent:
            _refuse_if_alarming(recent, len(recent), stream, verdict.offset_s)


def _sign_in(verdict: Verdict, damage_keys: set[str]) -> str | None:
    if verdict.decision.state == State.FAULT:
        return f"`{verdict.decision.label}`"
    return next((f"the {e.text}" for e in evidence_of(verdict) if e.indicator in damage_keys), None)


def _refuse_if_alarming(
    recent: Iterable[str | None], count: int, stream: Stream, offset_s: float
) -> None:
    signs = Counter(filter(None, recent))
    if signs.total() > _ALARMING_SHARE * count:
        raise InputError(
            f"refused: {stream[0]} shows {signs.most_common(1)[0][0]} by {offset_s:.0f} s. Look at "
            "it with `diagnose --report`. If you have made sure that the machine is healthy, say "
            "so with --sure."
        )
