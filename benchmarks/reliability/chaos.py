"""The broker, and then the agent, failing at random."""

import json
import random
import re
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import paho.mqtt.client as paho

from benchmarks.reliability.rig import FAULT, QUICK_ALARMS, flickering_sensor
from gearwatch.control.client import find_agent
from gearwatch.demo.broker import HOST
from tests.support.commands import Daemon, write_config
from tests.support.live import HOUSING, unix_time
from tests.support.mqtt import Mosquitto, Subscriber
from tests.support.needs import REPOSITORY
from tests.support.relay import Relay
from tests.support.waiting import wait_for

ROUNDS = 100
Seqs = dict[tuple[str, str], set[int]]


def _documented_settings(folder: Path) -> str:
    page = (REPOSITORY / "docs" / "mqtt.md").read_text()
    settings = re.findall(r"(?s)```\n(max_queued_messages.*?)```", page)[0]
    return settings.replace("/var/lib/mosquitto/", f"{folder}/")


def _persistent_session(port: int, seqs: Seqs) -> paho.Client:
    def keep(_client: Any, _data: Any, message: paho.MQTTMessage) -> None:
        _count(seqs, message.topic, json.loads(message.payload))

    client = paho.Client(paho.CallbackAPIVersion.VERSION2, "logger", clean_session=False)
    client.on_message = keep
    client.connect(HOST, port)
    client.subscribe("gearwatch/#", qos=1)
    client.loop_start()
    return client


def _count(seqs: Seqs, topic: str, payload: dict[str, Any]) -> None:
    if not topic.endswith("status"):  # only its present matters, so it has no history
        seqs[payload["run"], topic.removesuffix("/late")].add(payload["seq"])


def _holes(seqs: Seqs) -> int:
    return sum(max(each) + 1 - len(each) for each in seqs.values())


def _is_drained() -> bool:
    return find_agent("rig").ask("state")["status"]["counters"]["messages_waiting"] < 3


def _seconds_until_true(port: int) -> float:
    """Until a new subscriber has a live verdict, and the alarm as the agent now has it."""
    started = time.monotonic()
    with closing(Subscriber(port)) as newcomer:

        def is_true() -> bool:
            alarms = {e["alarm"]: e for e in find_agent("rig").ask("state")["alarms"]}
            keys, told = ("event", "state"), newcomer.on(FAULT)
            is_live = any(time.time() - unix_time(each) < 2.5 for each in newcomer.on(HOUSING))
            return is_live and any(
                all(each[key] == alarms["housing:fault"][key] for key in keys) for each in told[-1:]
            )

        wait_for(is_true, 60)
    return time.monotonic() - started


def broker_failing(folder: Path) -> dict[str, Any]:
    rng, seqs, kinds, returns_s = random.Random(0), defaultdict(set), Counter[str](), []
    with ExitStack() as stack:
        broker = Mosquitto(folder, _documented_settings(folder)).start()
        stack.callback(broker.kill)
        relay = stack.enter_context(closing(Relay(broker.port)))
        logger = _persistent_session(broker.port, seqs)
        time.sleep(3)
        logger.disconnect()
        sensors = {"housing": flickering_sensor(folder)}
        config = write_config(folder, relay.port, sensors, alarms=QUICK_ALARMS)
        agent = stack.enter_context(closing(Daemon(config)))
        time.sleep(5)
        failures = {
            "killed": (broker.kill, broker.start),
            "frozen": (broker.freeze, broker.thaw),
            "cut off": (relay.cut, relay.restore),
            "cut off in silence": (relay.blackhole, relay.restore),
        }
        for kind in rng.choices(list(failures), k=ROUNDS):
            fail, mend = failures[kind]
            fail()
            time.sleep(rng.uniform(0.1, 8))
            mend()
            returns_s.append(_seconds_until_true(broker.port))
            kinds[kind] += 1
            time.sleep(rng.uniform(0, 1))
        wait_for(_is_drained, 60)
        with closing(Subscriber(broker.port)) as last:
            agent.assert_ends_cleanly()
            farewell = last.wait("status", online=False)
        logger = _persistent_session(broker.port, seqs)
        time.sleep(15)
        logger.disconnect()
    made = farewell["sensors"]["housing"]["counters"]["verdicts"]
    return {
        "rounds": dict(kinds),
        "messages": sum(map(len, seqs.values())),
        "alarm_changes": len(seqs[farewell["run"], f"gearwatch/rig/{FAULT}"]),
        "missed": _holes(seqs) + made - 1 - max(seqs[farewell["run"], f"gearwatch/rig/{HOUSING}"]),
        "slowest_return_s": max(returns_s),
    }


def agent_killed(folder: Path) -> dict[str, Any]:
    """The subscriber reaches the broker directly, so it hears all that the agent gets through."""
    rng, logs, killed_at = random.Random(0), "", []
    with ExitStack() as stack:
        broker = Mosquitto(folder).start()
        stack.callback(broker.kill)
        relay = stack.enter_context(closing(Relay(broker.port)))
        subscriber = stack.enter_context(closing(Subscriber(broker.port)))
        sensors = {"housing": flickering_sensor(folder)}
        config = write_config(folder, relay.port, sensors, alarms=QUICK_ALARMS)
        for _ in range(ROUNDS):
            rng.choice([relay.restore, relay.cut])()
            with closing(Daemon(config)) as agent:
                wait_for(lambda: "housing: settling" in agent.log, 60)
                time.sleep(rng.uniform(1.2, 3))
                rng.choice([relay.restore, relay.cut, relay.blackhole, lambda: None])()
                time.sleep(rng.uniform(0, 2))
                agent.process.kill()
                killed_at.append(time.time())
            logs += agent.log
        relay.restore()
        with closing(Daemon(config)) as agent:
            wait_for(lambda: "housing: settling" in agent.log, 60)
            wait_for(_is_drained, 60)
            entries = find_agent("rig").ask("log", count=100_000)["log"]
            time.sleep(1)

    seqs: Seqs = defaultdict(set)
    times = []
    for each in subscriber.messages:
        if "verdict" in each.topic or "indicators" in each.topic:
            _count(seqs, each.topic, each.payload)
        if each.topic.startswith(HOUSING):
            times.append(unix_time(each.payload))
    made = {(each["event"], each["what"] == "raised") for each in entries}
    made |= {(event, True) for event in re.findall(r"raised: .*event (\S+)", logs)}
    heard = {
        (e["event"], e["active"]) for e in subscriber.on(FAULT) + subscriber.on(f"{FAULT}/late")
    }
    return {
        "alarm_changes": len(made),
        "alarm_changes_lost": len(made - heard),
        "holes_before_a_runs_last_message": _holes(seqs),
        # The next verdict was due a hop after the last one that arrived.
        "most_verdicts_lost_s": max(at - max(t for t in times if t < at) - 0.2 for at in killed_at),
        "stores_that_failed_to_open": len(re.findall("damaged|cannot use", logs)),
    }
