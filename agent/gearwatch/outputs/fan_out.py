"""All the outputs that the configuration asks for, as one."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from gearwatch.config.machine import MachineConfig
from gearwatch.outputs.base import Context, Message, Output
from gearwatch.outputs.table import OUTPUTS


class FanOut(Output):
    """The main thread changes it. Any may read its properties."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._outputs: dict[str, Output] = {}
        self._present: dict[str, Message] = {}

    def open(self) -> None:
        self._follow(self._context.config)

    def configure(self, config: MachineConfig) -> None:
        added = self._follow(config)
        for output in self._outputs.values():
            output.configure(config)
        for output in added:  # it has missed the alarms that stand
            for message in self._present.values():
                output.publish(message)

    def publish(self, message: Message) -> None:
        if message.retained:
            self._present[message.topic] = message
            if not message.payload:
                del self._present[message.topic]
        for output in self._outputs.values():
            output.publish(message)

    def listen(self, topics: dict[str, Callable[[bytes], None]]) -> None:
        for output in self._outputs.values():
            output.listen(topics)

    def close(self) -> None:
        for output in reversed(self._outputs.values()):
            output.close()

    @property
    def progressed_at(self) -> float:  # type: ignore[override]
        return min(each.progressed_at for each in self._outputs.values())

    @property
    def is_connected(self) -> bool:
        return all(each.is_connected for each in self._outputs.values())

    @property
    def backlog(self) -> int:
        return sum(each.backlog for each in self._outputs.values())

    @property
    def is_congested(self) -> bool:
        return any(each.is_congested for each in self._outputs.values())

    def problems(self) -> dict[str, str | None]:
        return {OUTPUTS[key].problem_key: each.problem for key, each in self._outputs.items()}

    def report(self) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        counters: dict[str, int] = {}
        for output in self._outputs.values():
            fields |= (report := output.report())
            counters |= report.get("counters", {})
        return fields | {"counters": counters}

    def _follow(self, config: MachineConfig) -> list[Output]:
        """Closes and opens outputs to suit it, and returns the new ones."""
        wanted = [key for key in OUTPUTS if getattr(config, key) is not None]
        for key in self._outputs.keys() - wanted:
            self._outputs[key].close()
        context = replace(self._context, config=config)
        added = {key: OUTPUTS[key].make(context) for key in wanted if key not in self._outputs}
        for output in added.values():
            output.open()
        self._outputs = {key: added.get(key) or self._outputs[key] for key in wanted}
        return list(added.values())
