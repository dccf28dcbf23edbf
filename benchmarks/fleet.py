"""Whether `gearwatch watch` keeps up with a fleet, and how soon it shows a dead machine.

    python -m benchmarks.fleet [MACHINES...]

A real agent on the simulator is recorded for one period of its traffic. Every simulated machine
plays that, on a connection of its own with a will, to one mosquitto with its default limits. Two
real `watch` commands look on: the table on a terminal, and the JSON on a pipe.
"""

import heapq
import json
import multiprocessing
import os
import resource
import select
import signal
import statistics
import struct
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import cycle
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import paho.mqtt.client as paho
import psutil

from gearwatch.config.mqtt import MqttConfig
from gearwatch.demo.broker import HOST
from gearwatch.payloads import utc_text
from tests.support.commands import gearwatch
from tests.support.fleet import Watch, payload, recorded_traffic
from tests.support.mqtt import Mosquitto, Subscriber

PERIOD_S = 10.0
"""Of the slowest topics, `status` and `spectrum`."""
KEEPALIVE_S = MqttConfig().keepalive_s
_HEADER = ("schema", "machine", "run", "seq", "time")
_PUBLISH_AT_QOS_1, _PUBACK_BYTES = 0x32, 4


@dataclass(frozen=True)
class Script:
    greeting: list[tuple[str, dict[str, Any]]]
    """The retained topics, as they are sent on connecting."""
    beats: list[tuple[float, str, dict[str, Any]]]


def record(folder: Path) -> Script:
    def one_healthy_period(subscriber: Subscriber) -> None:
        subscriber.wait("verdict", state="healthy", timeout_s=60)
        time.sleep(PERIOD_S + 1)

    heard = recorded_traffic(folder, one_healthy_period)
    start = heard[-1].at - PERIOD_S
    latest = {each.topic: each.payload for each in heard}
    return Script(
        [each for each in latest.items() if each[0].startswith(("status", "alarm/"))],
        [(each.at - start, each.topic, each.payload) for each in heard if each.at > start],
    )


def _tail(fields: dict[str, Any]) -> str:
    rest = {key: value for key, value in fields.items() if key not in _HEADER}
    return json.dumps(rest, separators=(",", ":"))[1:]


class _Machine:
    def __init__(self, name: str, port: int, script: Script) -> None:
        self.name, self._sent = name, Counter[str]()
        self.client = paho.Client(paho.CallbackAPIVersion.VERSION2, name)
        will = payload(name, online=False, reason="connection lost")
        self.client.will_set(f"gearwatch/{name}/status", will, qos=1, retain=True)
        self.client.connect(HOST, port, KEEPALIVE_S)
        self.socket = self.client.socket()
        self.socket.setblocking(True)
        self.client.loop_read()
        assert self.client.is_connected()
        self._packet_ids = cycle(range(1, 2**16))
        for topic, fields in script.greeting:
            self.publish(topic, _tail(fields))

    def publish(self, topic: str, tail: str) -> None:
        """At QoS 1. Through paho, 2,000 machines would take the CPU that is being measured."""
        self._sent[topic] += 1
        text = (
            f'{{"schema":1,"machine":"{self.name}","run":"first","seq":{self._sent[topic]},'
            f'"time":"{utc_text(time.time())}",{tail}'
        )
        is_retained = topic.startswith(("status", "alarm/"))
        path = f"gearwatch/{self.name}/{topic}".encode()
        body = struct.pack(f"!H{len(path)}sH", len(path), path, next(self._packet_ids))
        body += text.encode()
        size, header = len(body), bytearray([_PUBLISH_AT_QOS_1 | is_retained])
        while size:
            size, digit = divmod(size, 128)
            header.append(digit + 128 * bool(size))
        self.socket.sendall(header + body)


def play(names: list[str], port: int, script: Script, orders: Connection) -> None:
    """An order is a fault's label for the first machine, or None. Each is answered with the
    time, and the number of messages that the broker has acknowledged."""
    machines = [_Machine(name, port, script) for name in names]
    answer_bytes, poller = 0, select.epoll()
    for each in machines:
        poller.register(each.socket, select.EPOLLIN)
    verdict = next(fields for _, topic, fields in script.beats if topic == "verdict")
    beats = [(at_s, topic, _tail(fields)) for at_s, topic, fields in script.beats]
    start, fault = time.monotonic(), None
    due = [(start + number / len(machines), number, 0) for number in range(len(machines))]
    while True:
        for descriptor, _ in poller.poll(max(0, due[0][0] - time.monotonic())):
            answer_bytes += len(os.read(descriptor, 4096))
        for _ in range(100):
            if due[0][0] > time.monotonic():
                break
            at, number, beat = due[0]
            at_s, topic, tail = beats[beat]
            is_broken = fault and number == 0 and topic == "verdict"
            machines[number].publish(topic, fault if is_broken else tail)
            beat = (beat + 1) % len(beats)
            heapq.heapreplace(due, (at + (beats[beat][0] - at_s) % PERIOD_S, number, beat))
        if orders.poll():
            label, now = orders.recv(), time.monotonic()
            if label:
                fault = _tail(verdict | {"state": "fault", "code": 5, "label": label})
                machines[0].publish("verdict", fault)
            orders.send((now, answer_bytes // _PUBACK_BYTES))


class _Player:
    def __init__(self, names: list[str], port: int, script: Script) -> None:
        context = multiprocessing.get_context("spawn")
        self._orders, theirs = context.Pipe()
        self.process = context.Process(target=play, args=(names, port, script, theirs))
        self.process.start()
        theirs.close()

    def order(self, label: str | None = None) -> tuple[float, int]:
        self._orders.send(label)
        return self._orders.recv()

    def close(self) -> None:
        self.process.kill()
        self.process.join()


def _shown(state: str, machine: str) -> str:
    return rf'{state} +{machine} |"{machine}", "state": "{state}"'


def _cpu_s(watch: Watch) -> float:
    return sum(psutil.Process(watch.process.pid).cpu_times()[:2])


def trial(
    folder: Path, script: Script, count: int, probes: int = 40, *, is_whole: bool = True
) -> dict[str, Any]:
    hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard_limit, 4 * count + 1024), hard_limit))
    with ExitStack() as stack:
        broker = Mosquitto(folder, "max_queued_messages 1000").start()
        stack.callback(broker.kill)
        # The two that die have a process each. Their names keep them on the screen among equals.
        groups = [f"m{number:04}" for number in range(count - 2)], ["a-killed"], ["a-frozen"]
        crowd, killed, frozen = players = [
            stack.enter_context(closing(_Player(names, broker.port, script))) for names in groups
        ]
        for each in players:
            each.order()
        where = ("--host", HOST, "--port", str(broker.port))
        watches = {
            "table": stack.enter_context(closing(Watch(*where, terminal=(50, 160)))),
            "json": stack.enter_context(closing(Watch(*where, "--json"))),
        }
        watches["table"].wait(rf"  {count} healthy", timeout_s=120)
        watches["json"].wait(_shown("healthy", "a-frozen"))
        time.sleep(1 if is_whole else 0)

        first_line, (start, sent_before) = watches["json"].mark(), crowd.order()
        cpu_before_s = {name: _cpu_s(each) for name, each in watches.items()}
        lags_s: dict[str, list[float]] = {name: [] for name in watches}
        for number in range(probes):
            time.sleep(0.25 + number * 0.618 % 1 / 4)  # at every phase of the screen's refresh
            marks = {name: each.mark() for name, each in watches.items()}
            sent_at, _ = crowd.order(f"probe-{number}-")
            for name, each in watches.items():
                lags_s[name].append(each.wait(f"probe-{number}-", marks[name]) - sent_at)
        end, sent = crowd.order()
        results: dict[str, Any] = {
            "machines": count,
            "messages_per_s_due": round((count - 2) * len(script.beats) / PERIOD_S),
            "messages_per_s_acknowledged": round((sent - sent_before) / (end - start)),
            "false_changes": sum(
                "probe-" not in line for _, line in watches["json"].lines[first_line:]
            ),
        }
        for name, each in watches.items():
            results[name] = {
                "lag_median_s": round(statistics.median(lags_s[name]), 3),
                "lag_max_s": round(max(lags_s[name]), 3),
                "cpu_percent": round(100 * (_cpu_s(each) - cpu_before_s[name]) / (end - start), 1),
                "rss_mb": round(psutil.Process(each.process.pid).memory_info().rss / 1e6),
            }

        marks, died_at = {name: each.mark() for name, each in watches.items()}, time.monotonic()
        os.kill(killed.process.pid, signal.SIGKILL)
        os.kill(frozen.process.pid, signal.SIGSTOP)
        for name, each in watches.items():
            for how, state in (("killed", "offline"), ("frozen", "silent")):
                shown_at = each.wait(_shown(state, f"a-{how}"), marks[name])
                results[name][f"{how}_shown_s"] = round(shown_at - died_at, 2)
        rows = [json.loads(line) for _, line in watches["json"].lines if line.startswith("{")]
        results["shown"] = dict(Counter({e["machine"]: e["state"] for e in rows}.values()))
        if is_whole:
            newcomer = gearwatch("watch", *where, "--once", "--json").stdout.splitlines()
            results["once"] = dict(Counter(json.loads(line)["state"] for line in newcomer))
            will_at = watches["json"].wait(_shown("offline", "a-frozen"), marks["json"])
            results |= {"keepalive_s": KEEPALIVE_S, "frozen_will_s": round(will_at - died_at, 1)}
        return results


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["RUNTIME_DIRECTORY"] = name
        script = record(Path(name))
        for count in map(int, sys.argv[1:] or (200, 2000)):
            print(json.dumps(trial(Path(name), script, count), indent=1), flush=True)


if __name__ == "__main__":
    main()
