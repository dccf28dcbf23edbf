"""Whether a sensor's model loads, runs here, and suits the live signal."""

import os
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from gearwatch.alarms.rules import LimitRule, heeding_limits, rules_for, unjudged_reason
from gearwatch.commissioning.findings import Finding
from gearwatch.commissioning.next_steps import first_model_name, shown
from gearwatch.commissioning.sampler import Sampler
from gearwatch.config.machine import MachineConfig
from gearwatch.pipeline.plan import make_plan
from gearwatch.pipeline.stretch import Stretch
from gearwatch_models.bundle import load_bundle
from gearwatch_models.errors import GearwatchError
from gearwatch_models.runtimes.choice import open_runtime
from gearwatch_models.verdict import Indicators, State, Verdict


def model_findings(sampler: Sampler, config: MachineConfig, *, is_new: bool) -> Iterator[Finding]:
    """`is_new` is for a machine that no agent has run for."""
    name, model = sampler.name, sampler.config.model
    subject, is_usable = f"{name} model", False
    if model is None:
        yield Finding("note", subject, "none, so this sensor gives only indicators")
    elif not os.path.exists(model):  # noqa: PTH110 (Path's can raise)
        # Any other name may be a typo, and later on the model has been lost.
        if is_new and model.name == first_model_name(config.machine, name):
            yield Finding("next", subject, f"{shown(model)} is not learnt yet, and `run` needs it")
        else:
            remedy = (
                "Correct `model`, or make it with `gearwatch record`, then `baseline` or `train`"
            )
            yield Finding("FAIL", subject, f"{shown(model)} does not exist", remedy)
    else:
        loading = list(_loading(name, model, config))
        is_usable = all(each.grade != "FAIL" for each in loading)
        yield from loading
    if sampler.pieces() and not sampler.failure:
        yield from _trial(sampler, config, model if is_usable else None)


def _loading(name: str, model: Path, config: MachineConfig) -> Iterator[Finding]:
    subject, remedy = f"{name} model", "Copy it again, or learn it again"
    try:
        bundle = load_bundle(model)
        labels = ", ".join(bundle.manifest.labels)
        yield Finding("ok", subject, f"{shown(model)} ({bundle.model_id}) knows {labels}")
        subject, remedy = f"{name} runtime", "Try `runtime: cpu`, or see `gearwatch build`"
        with open_runtime(bundle, config.runtime, wait=config.runtime == "tensorrt") as runtime:
            if runtime.failure:
                raise runtime.failure
            yield Finding("ok", subject, runtime.name + f" ({runtime.note})" * bool(runtime.note))
    except GearwatchError as error:
        yield Finding("FAIL", subject, str(error), remedy)


def _trial(sampler: Sampler, config: MachineConfig, model: Path | None) -> Iterator[Finding]:
    """Without a model too, since limits and regions may not suit the signal either."""
    name, subject = sampler.name, f"{sampler.name} verdict"
    warm = {"max_warm_up_s": 0} if sampler.config.type == "thermal" else {}
    sensors = {name: sampler.config.model_copy(update={"model": model, **warm})}
    drivetrain = None if config.tacho and config.tacho_sensor != name else config.drivetrain
    alone = config.model_copy(
        update={"sensors": sensors, "runtime": "cpu", "drivetrain": drivetrain}
    )
    try:
        with closing(make_plan(alone).setups[name]) as setup:
            stretch = Stretch(setup, is_live=False)
            results = [
                result
                for piece in sampler.pieces()
                for result in stretch.push(piece.reading, 0, is_stopped=False)
            ]
    except GearwatchError as error:
        remedy = "Make this sensor's settings and its model agree"
        yield Finding("FAIL", subject, str(error).removeprefix(f"sensor {name}: "), remedy)
        return
    verdicts = [each for each in results if isinstance(each, Verdict)]
    indicators = [each for each in results if isinstance(each, Indicators)]
    passed, unjudged = _against_limits(name, config, indicators[-1]) if indicators else ([], "")
    if unjudged:
        remedy = "The agent does not say `healthy` while that lasts"
        yield Finding("note", f"{name} limits", unjudged, remedy)
    if not verdicts or not (setup.model or passed):
        return
    decision = heeding_limits(verdicts[-1], passed).decision
    is_untried = setup.model and setup.model.bundle.manifest.origin.simulated
    if is_untried and sampler.latest.origin != "simulated":
        remedy = "Record this machine, and learn from that"
        yield Finding("note", f"{name} model", "it has only seen simulated data", remedy)
    if decision.state == State.NO_SIGNAL:
        yield Finding("FAIL", subject, str(decision), "Mend the signal first")
    elif decision.state == State.UNKNOWN:
        remedy = "If the machine is healthy, check the gain and mounting, or record this condition"
        yield Finding("note", subject, str(decision), remedy)
    elif passed:
        yield Finding("note", subject, f"{decision} ({decision.reason})")
    else:
        yield Finding("ok" if decision.state == State.HEALTHY else "note", subject, str(decision))


def _against_limits(
    name: str, config: MachineConfig, indicators: Indicators
) -> tuple[list[LimitRule], str]:
    """Those passed, and why any cannot be judged. Their delay may be longer than the check."""
    rules = rules_for(name, config.sensors[name], config.alarms)
    seen = {
        each: each.seen_in(indicators, was_seen=False, is_suppressed=False)
        for each in rules
        if isinstance(each, LimitRule)
    }
    why_not = {each.name: each.why_unjudged(indicators) for each in seen if seen[each] is None}
    return [each for each in seen if seen[each]], unjudged_reason(why_not)
