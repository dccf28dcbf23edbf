"""A dismissal from start to end: find the capture, learn it, and reset the alarm."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from gearwatch.config.load import load_config
from gearwatch.config.machine import MachineConfig
from gearwatch.control.client import RunningAgent
from gearwatch.control.commands import LONGEST_NOTE
from gearwatch.dismissal.data import Destination, given_folder, origin_folder
from gearwatch.dismissal.event import Event, find_event, wait_until_whole
from gearwatch.dismissal.model_file import ModelFile
from gearwatch.dismissal.target import find_target
from gearwatch_calibration.bundle_data import learnable_files
from gearwatch_calibration.enrolment.dismissal import dismissed
from gearwatch_models.errors import GearwatchError, InputError

_DECIDING_S, _POLL_S = 5.0, 0.2


def dismiss_event(
    machine: str, wanted: str, data: Path | None, *, is_sure: bool, note: str | None, by: str | None
) -> Iterator[str]:
    """Tells each step once it is done, in words for the user."""
    (path, agent), given = find_target(machine), Path(machine)
    if path.exists() and not os.access(path, os.R_OK):
        raise PermissionError(None, None, path)
    config = load_config(path, needs_broker=False)
    if given.is_file() and not given.samefile(path):
        yield f"{config.machine} runs {path}, so that is used in place of {given}."
    event = find_event(wanted, config, path, agent)
    model = ModelFile(_models(config)[event.sensor])
    if agent:
        wait_until_whole(event, config.captures.after_s, agent)
    near = [Path.cwd(), *(each.absolute().parent for each in (given, path, model.path))]
    yield from _learn(event, model, config, near, data, is_sure=is_sure)
    if agent:
        agent.ask("reload")
        yield f"{agent.machine} has reloaded. {_reset(agent, event, note, by)}"
    else:
        yield "No agent is running."
        yield f"Once it is, {event.alarm} clears when the machine reads healthy."


def _models(config: MachineConfig) -> dict[str, Path]:
    """Past any links, so that those stay links."""
    return {name: each.model.resolve() for name, each in config.sensors.items() if each.model}


def _learn(
    event: Event,
    model: ModelFile,
    config: MachineConfig,
    near: list[Path],
    data: Path | None,
    *,
    is_sure: bool,
) -> Iterator[str]:
    if not (noted := event.recordings()):
        raise InputError(f"{event.folder} holds nothing of {event.sensor}")
    files = learnable_files(model.bundle.manifest, list(noted))
    folder = given_folder(data, config, event.sensor) if data else origin_folder(model.bundle, near)
    destination = Destination(folder, model.bundle, files[0], noted[files[0]])
    drivetrain = config.drivetrain.drivetrain() if config.drivetrain else None
    outcome = dismissed(model.bundle, files, destination.entries(), drivetrain, is_sure=is_sure)

    added = destination.add({each: noted[each] for each in files})
    yield "\n".join(f"Added {each}" for each in added) or f"{event.id} is already in {folder}"
    if outcome is None:
        yield f"{model.path} already reads it as healthy, and is left as it is."
        return
    kept = model.replace(outcome.bundle, event.id)
    yield f"Wrote {model.path}, which reads it as healthy. The old model is {kept}"
    fault_count = len(outcome.bundle.manifest.labels) - 1
    if fault_count or outcome.tried_count:
        tried = f"{fault_count} learnt fault(s) and {outcome.tried_count} recording(s) of faults"
        yield f"It catches what the old one caught of {tried}."
    else:
        yield "No fault is known yet, so none could be tried."
    if others := [
        name for name, own in _models(config).items() if own == model.path and name != event.sensor
    ]:
        yield f"It is also the model of {', '.join(others)}, where this is now healthy too."


def _reset(agent: RunningAgent, event: Event, note: str | None, by: str | None) -> str:
    """The agent refuses while it sees the cause, and the new model needs a moment to decide."""
    why = "; ".join(filter(None, ["dismissed as a false alarm", note]))[:LONGEST_NOTE]
    deadline = time.monotonic() + _DECIDING_S
    while True:
        alarms = agent.ask("state")["alarms"]
        if not any(each["event"] == event.id for each in alarms):
            return f"{event.alarm} has had a later event, and is left as it is."
        try:
            agent.ask("reset", alarm=event.alarm, note=why, by=by)
            return f"{event.alarm} is reset."
        except InputError as error:
            if time.monotonic() > deadline:
                raise GearwatchError(
                    f"the capture is learnt, but the machine does not read healthy now: {error}"
                ) from error
        time.sleep(_POLL_S)
