"""Finds a running agent by its machine's name or its file, and asks it something."""

import json
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedRWPair
from pathlib import Path
from typing import Any

from gearwatch.control.places import socket_folders
from gearwatch_models.errors import GearwatchError, InputError

_GREETING_S, _ANSWER_S = 2.0, 130.0
_NO_ACCESS = "To reach the service, join the group gearwatch"


class NotRunningError(GearwatchError):
    pass


@dataclass(frozen=True)
class RunningAgent:
    socket: Path
    machine: str
    config: Path | None
    state_folder: Path

    def runs_a_copy_of(self, machine: str | None) -> bool:
        """Whether `find_agent` was given a file other than its own."""
        return machine not in (None, self.machine) and self.config != Path(machine or "").resolve()

    def ask(self, command: str, **fields: Any) -> dict[str, Any]:
        with self.conversation(command, **fields) as (answer, _):
            return answer

    @contextmanager
    def conversation(
        self, command: str, timeout_s: float = _ANSWER_S, **fields: Any
    ) -> Iterator[tuple[dict[str, Any], BufferedRWPair]]:
        """The answer, and the connection, on which more may follow."""
        # Under sudo the agent sees only root.
        request = {"command": command, "by": os.environ.get("SUDO_USER")} | {
            key: value for key, value in fields.items() if value is not None
        }
        try:
            with _connection(self.socket, timeout_s) as (_, link):
                link.write(json.dumps(request).encode() + b"\n")
                link.flush()
                answer = json.loads(link.readline())
                if "error" in answer:
                    is_ours = answer["exit_code"] == InputError.exit_code
                    raise (InputError if is_ours else GearwatchError)(answer["error"])
                yield answer, link
        except (ConnectionError, TimeoutError, json.JSONDecodeError) as error:
            raise GearwatchError(f"the agent for {self.machine} did not answer") from error


def find_agent(machine: str | None, *, or_named: str | None = None) -> RunningAgent:
    """`machine` is a name or a YAML file. It may be left out where only one agent runs.

    A file that no agent runs leads to the service that runs a copy of it, or to `or_named`.
    """
    agents, obstacles = running_agents()
    matches = [
        each
        for each in agents
        if machine in (None, each.machine) or each.config == Path(machine or "").resolve()
    ]
    if machine and agents and not matches:
        from gearwatch.store.folder import service_for  # slow to import

        name = or_named or service_for(Path(machine))
        matches = [each for each in agents if each.machine == name]
    if len(matches) == 1:
        return matches[0]
    running = ", ".join(f"{each.machine} ({each.config})" for each in matches or agents)
    if matches:
        raise InputError(f"several agents are running: {running}. Give a name or a file")
    lines = [f"no agent is running{f' for {machine}' if machine else ''}", *obstacles]
    raise NotRunningError(". ".join(lines + [f"Running: {running}"] * bool(agents)))


def running_agents() -> tuple[list[RunningAgent], list[str]]:
    """And why there may be more."""
    agents, obstacles = [], set()
    for folder in socket_folders():
        try:
            paths = sorted(folder.iterdir()) if folder.exists() else []
        except PermissionError:
            obstacles.add(_NO_ACCESS)
            continue
        for path in paths:
            try:
                with _connection(path, _GREETING_S) as (said, _):
                    config = Path(said["config"]) if said["config"] else None
                    agents.append(RunningAgent(path, said["machine"], config, Path(said["state"])))
            except PermissionError:
                obstacles.add(_NO_ACCESS)
            except (TimeoutError, json.JSONDecodeError):
                obstacles.add("One agent does not answer")
            except OSError:
                continue  # left by an agent that was killed
    return agents, sorted(obstacles)


@contextmanager
def _connection(path: Path, timeout_s: float) -> Iterator[tuple[dict[str, Any], BufferedRWPair]]:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(timeout_s)
        connection.connect(str(path))
        with connection.makefile("rwb") as link:
            yield json.loads(link.readline()), link
