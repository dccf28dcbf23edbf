"""The contract that every output in the table passes, alone and behind the fan-out."""

import math
import socket
import threading
import time
from types import SimpleNamespace

import psutil
import pytest

from gearwatch.config.machine import MachineConfig
from gearwatch.demo.broker import HOST, free_port
from gearwatch.outputs import table
from gearwatch.outputs.base import Context, Message, Output
from gearwatch.outputs.fan_out import FanOut
from tests.support.waiting import wait_for

SENSORS = {"housing": {"type": "vibration", "source": {"type": "simulator"}}}
STATUS = Message("status", {"run": "abc", "online": True, "sensors": {}}, retained=True)


def config_with(**sections):
    return MachineConfig.model_validate({"machine": "rig", "sensors": SENSORS, **sections})


def context_for(config, folder):
    agent = SimpleNamespace(has_broker=True, stalled=lambda: None)
    return Context(config, "abc", folder, Message("status", {"online": False}, True), agent)


MAKERS = {key: row.make for key, row in table.OUTPUTS.items()} | {"all": FanOut}


@pytest.mark.parametrize("can_deliver", [True, False])
@pytest.mark.parametrize("kind", MAKERS)
def test_an_output_never_waits_or_fails_and_leaves_nothing_behind(
    kind, can_deliver, broker, tmp_path
):
    with socket.create_server((HOST, 0)) as deaf:
        ports = (broker.port, free_port()) if can_deliver else (deaf.getsockname()[1],) * 2
        config = config_with(mqtt={"host": HOST, "port": ports[0]}, web={"port": ports[1]})
        before = (threading.active_count(), psutil.Process().num_fds())
        with MAKERS[kind](context_for(config, tmp_path)) as output:
            output.configure(config)
            output.listen({})
            started = time.monotonic()
            for seq in range(200):
                output.publish(Message("verdict", {"run": "abc", "seq": seq}))
            output.publish(
                Message("sensor/housing/indicators", {"sensor": "housing", "rms": [math.nan]})
            )
            output.publish(Message("alarm/never", {}, retained=True))
            output.publish(STATUS)
            assert time.monotonic() - started < 0.5
            output.configure(config)
            assert isinstance(output.report(), dict)
            if can_deliver:
                wait_for(lambda: output.backlog == 0)
                assert (output.problem, output.is_congested) == (None, False)
                assert output.is_connected
                assert output.progressed_at > started - 1
            else:
                assert output.problem or not output.is_connected
            started = time.monotonic()
        assert time.monotonic() - started < 2
    wait_for(lambda: threading.active_count() <= before[0])
    wait_for(lambda: psutil.Process().num_fds() <= before[1])


class Notebook(Output):
    def __init__(self):
        self.lines = []

    def open(self):
        self.lines.append("open")

    def configure(self, config):
        self.lines.append("configure")

    def publish(self, message):
        self.lines.append(message.topic)

    def close(self):
        self.lines.append("close")


def test_an_output_that_a_reload_adds_hears_what_stands(monkeypatch, broker, tmp_path):
    notebook, mqtt = Notebook(), {"host": HOST, "port": broker.port}
    monkeypatch.setitem(table.OUTPUTS, "web", table.Row(lambda _: notebook, "web"))
    with FanOut(context_for(config_with(mqtt=mqtt), tmp_path)) as output:
        output.publish(STATUS)
        output.publish(Message("verdict", {"seq": 0}))
        for topic in ("alarm/standing", "alarm/removed"):
            output.publish(Message(topic, {"seq": 0}, retained=True))
        output.publish(Message("alarm/removed", {}, retained=True))
        output.configure(config_with(mqtt=mqtt, web={}))
        output.publish(Message("verdict", {"seq": 1}))
        output.configure(config_with(mqtt=mqtt))
        output.publish(Message("verdict", {"seq": 2}))
    assert notebook.lines == ["open", "configure", "status", "alarm/standing", "verdict", "close"]
