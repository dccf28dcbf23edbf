"""The state folder, the page and the broker."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gearwatch.commissioning.findings import Finding
from gearwatch.config.load import load_config
from gearwatch.config.machine import MachineConfig
from gearwatch.config.web import WebConfig
from gearwatch.control.client import RunningAgent, running_agents
from gearwatch.outputs.mqtt.visit import try_broker
from gearwatch.store.folder import state_folder
from gearwatch_models.errors import InputError

_SUBJECT = "state folder"
_SECRETS_REMEDY = "Correct `mqtt`, or check as a user who may read its secrets"
_FEW_MESSAGES = 20


def state_findings(config: MachineConfig, agent: RunningAgent | None) -> Iterator[Finding]:
    if config.web and not agent:  # one that runs has the port, and lists its trouble with it
        yield _page_finding(config.web)
    if agent:  # it may be another user, whose folder only it can try
        problems = agent.ask("state")["status"]["problems"]
        for part, why in problems.items():
            yield Finding("FAIL", f"agent's {part}", why, "See the agent's log")
        if not problems:
            yield Finding("ok", _SUBJECT, f"{agent.state_folder}, in use by the running agent")
        return
    folder, elsewhere = state_folder(config), "Set `state_dir` to another folder"
    if other := next((each for each in running_agents()[0] if each.state_folder == folder), None):
        yield Finding("FAIL", _SUBJECT, f"the agent for {other.machine} has {folder}", elsewhere)
        return
    nearest = next(filter(os.path.exists, (folder, *folder.parents)))
    try:
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as trial:
            trial.write(b"\0")
    except OSError as error:
        yield Finding("FAIL", _SUBJECT, f"cannot write to {folder}: {error.strerror}", elsewhere)
        return
    free_mb, history = shutil.disk_usage(nearest).free / 1e6, config.history
    most_mb = config.mqtt.outbox_mb + config.captures.max_mb + history.max_mb + history.snapshots_mb
    text = f"{folder}, with {free_mb / 1000:.1f} GB free"
    if free_mb < most_mb:
        yield Finding("note", _SUBJECT, text, f"It may grow to {most_mb / 1000:.1f} GB: make room")
    else:
        yield Finding("ok", _SUBJECT, text)


def _page_finding(web: WebConfig) -> Finding:
    from gearwatch.web.server import listening_socket

    try:
        token = web.read_token()
        listening_socket(web).close()
    except InputError as error:
        return Finding("FAIL", "page", str(error), "Or check as a user who has the token")
    except OSError as error:
        return Finding("FAIL", "page", str(error), "Set another `web.host` or `web.port`")
    text = f"will be at http://{web.address}/"
    return Finding("ok", "page", f"{text}, with a token" if token else text)


def broker_finding(path: Path, agent: RunningAgent | None) -> Finding:
    try:
        config = load_config(path, needs_models=False)
    except InputError as error:
        if agent and agent.ask("state")["status"]["counters"]["messages_waiting"] < _FEW_MESSAGES:
            text = f"takes the agent's messages, but: {error}"
            return Finding("note", "broker", text, _SECRETS_REMEDY)
        return Finding("FAIL", "broker", str(error), _SECRETS_REMEDY)
    subject = f"broker {config.mqtt.address}"
    if trouble := try_broker(config.mqtt, config.machine):
        return Finding("FAIL", subject, trouble.cause, trouble.remedy)
    return Finding("ok", subject, f"took a message under gearwatch/{config.machine}/")
