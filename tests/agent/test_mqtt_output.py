"""The MQTT output against a real mosquitto."""

import re
import subprocess
import threading
import time
from contextlib import closing

import paho.mqtt.client as paho
import psutil
import pytest

from gearwatch.config.mqtt import MqttConfig
from gearwatch.demo.broker import HOST, free_port, local_broker
from gearwatch.outputs.base import Message
from gearwatch.outputs.mqtt.link import V5
from gearwatch.outputs.mqtt.outbox import Outbox
from gearwatch.outputs.mqtt.troubles import SILENCE
from gearwatch.outputs.mqtt.versions import VersionChoice
from gearwatch.outputs.mqtt.visit import try_broker
from tests.support.mqtt import (
    Mosquitto,
    Subscriber,
    alarm,
    counter,
    output_to,
    publish_numbered,
    reload,
)
from tests.support.needs import REPOSITORY, program
from tests.support.waiting import wait_for

ONLINE = Message("status", {"run": "abc", "online": True}, retained=True)
COMMAND = "gearwatch/rig/command"
BOTH = ("verdict", "verdict/late")


@pytest.fixture
def guarded(tmp_path):
    """A broker that allows only these topics, and a function to change them."""

    def allow(*topics):
        lines = ["topic read #", *(f"topic readwrite gearwatch/rig/{each}" for each in topics)]
        (tmp_path / "acl").write_text("\n".join(lines) + "\n")
        broker.reload() if broker.process else broker.start()

    broker = Mosquitto(tmp_path, f"acl_file {tmp_path / 'acl'}")
    yield broker, allow
    broker.kill()


def retained_now(port):
    with closing(Subscriber(port)) as latecomer:
        latecomer.client.publish("gearwatch/rig/end", '{"seq": 0}', 1)
        latecomer.wait("end")
        return {each.topic: each.payload for each in latecomer.messages if each.retained}


def test_all_is_delivered_in_order_and_nothing_is_left_running(broker, subscriber, tmp_path):
    before = (threading.active_count(), psutil.Process().num_fds())
    with output_to(broker.port, tmp_path) as output:
        publish_numbered(output, range(300))
        wait_for(lambda: output.backlog == 0)
        output.publish(ONLINE)
    subscriber.wait("status")
    assert subscriber.seqs("verdict") == list(range(300))
    assert {message.qos for message in subscriber.messages} == {1}
    assert threading.active_count() <= before[0]
    assert psutil.Process().num_fds() <= before[1]
    assert retained_now(broker.port) == {"status": ONLINE.payload}


def test_an_outage_and_a_restart_end_in_status_then_alarms_then_history(
    broker, subscriber, relay, tmp_path
):
    relay.cut()
    with output_to(relay.port, tmp_path) as output:
        publish_numbered(output, range(30))
        output.publish(alarm(0))
    with output_to(relay.port, tmp_path) as output:
        output.publish(alarm(1))
        output.publish(ONLINE)
        publish_numbered(output, range(30, 60))
        wait_for(lambda: output.backlog == 63)
        relay.restore()
        subscriber.wait("verdict/late", seq=59)
        publish_numbered(output, [60])
        subscriber.wait("verdict", seq=60)
    assert [each.topic for each in subscriber.messages[:2]] == ["status", "alarm/fault"]
    assert subscriber.seqs("verdict/late", "verdict") == list(range(61))
    assert subscriber.seqs("alarm/fault/late") == [0, 1]
    assert retained_now(broker.port) == {"status": ONLINE.payload, "alarm/fault": alarm(1).payload}


def test_quick_alarm_changes_all_go_live_and_a_deletion_is_final(broker, subscriber, tmp_path):
    with output_to(broker.port, tmp_path) as output:
        for seq in range(20):
            output.publish(alarm(seq))
        output.publish(Message("alarm/fault", {}, retained=True))
    wait_for(lambda: len(subscriber.on("alarm/fault")) == 21)
    assert subscriber.on("alarm/fault") == [*(alarm(seq).payload for seq in range(20)), {}]
    assert retained_now(broker.port) == {}


def test_what_a_dying_broker_never_acknowledged_comes_back_as_late(broker, subscriber, tmp_path):
    with output_to(broker.port, tmp_path) as output:
        broker.freeze()
        publish_numbered(output, range(50))
        broker.kill()
        broker.start()
        wait_for(lambda: len(subscriber.on("verdict/late")) == 50)
    assert not subscriber.on("verdict")


def test_a_half_open_connection_is_replaced_within_5_s(broker, subscriber, relay, tmp_path):
    with output_to(relay.port, tmp_path) as output:
        output.publish(ONLINE)
        subscriber.wait("status")
        relay.blackhole()
        relay.restore()
        output.publish(alarm(0))
        publish_numbered(output, [0])
        subscriber.wait("alarm/fault", timeout_s=5)
        subscriber.wait("verdict/late")
        assert retained_now(broker.port)["status"] == ONLINE.payload


def test_closing_on_a_frozen_broker_is_prompt_and_loses_nothing(broker, subscriber, tmp_path):
    with output_to(broker.port, tmp_path) as output:
        broker.freeze()
        publish_numbered(output, range(200))
        closing_at = time.monotonic()
    assert time.monotonic() - closing_at < 1.5
    broker.thaw()
    with output_to(broker.port, tmp_path):
        wait_for(lambda: subscriber.seqs("verdict/late") == list(range(200)))


def test_early_acknowledgements_and_cuts_leave_the_outbox_empty(
    subscriber, relay, tmp_path, monkeypatch
):
    real_publish, early = paho.Client.publish, []

    def publish_and_await_the_answer(client, *arguments, **options):
        receipt = real_publish(client, *arguments, **options)
        while receipt.rc == 0 and not receipt.is_published() and client.loop_read() == 0:
            time.sleep(0)
        early.append(receipt.rc == 0 and receipt.is_published())
        return receipt

    monkeypatch.setattr(paho.Client, "publish", publish_and_await_the_answer)
    with output_to(relay.port, tmp_path) as output:
        for first in range(0, 3000, 1000):
            publish_numbered(output, range(first, first + 1000))
            wait_for(lambda least=first + 100: len(early) > least)
            relay.cut()
            relay.restore()
        wait_for(lambda: output.backlog == 0, 30)
    wait_for(lambda: set(subscriber.seqs(*BOTH)) == set(range(3000)))
    assert sum(early) >= 3000


def test_a_refused_topic_is_reported_kept_and_holds_no_other_up(guarded, tmp_path, caplog):
    broker, allow = guarded
    allow("status", "other/#")
    with closing(Subscriber(broker.port)) as subscriber, output_to(broker.port, tmp_path) as output:
        for seq in range(200):
            publish_numbered(output, [seq])
            publish_numbered(output, [seq], "other")
        wait_for(lambda: set(subscriber.seqs("other", "other/late")) == set(range(200)))
        wait_for(lambda: "verdict/late" in output.report()["refused_topics"])
        time.sleep(1.5)
        wait_for(lambda: output.backlog == 200)
        assert counter(output, "refused") < 50
        allow("#")
        wait_for(lambda: set(subscriber.seqs("verdict/late")) == set(range(200)))
        wait_for(lambda: output.backlog == 0)
    assert caplog.text.count("refuses gearwatch/rig/verdict/late: Not authorized") == 1


def test_a_message_that_makes_the_broker_hang_up_holds_no_other_up(tmp_path):
    broker = Mosquitto(tmp_path, "max_packet_size 1000").start()
    try:
        with closing(Subscriber(broker.port)) as subscriber:  # noqa: SIM117
            with output_to(broker.port, tmp_path, protocol="3.1.1") as output:
                publish_numbered(output, [0], "large", padding="x" * 2000)
                publish_numbered(output, [0])
                subscriber.wait("verdict/late")
                wait_for(lambda: output.report()["refused_topics"] == ["large/late"])
    finally:
        broker.kill()


def test_with_the_documented_settings_an_absent_subscriber_misses_nothing(tmp_path):
    page = (REPOSITORY / "docs" / "mqtt.md").read_text()
    settings = re.search(r"(?s)```\n(max_queued_messages.*?)```", page)[1]
    broker = Mosquitto(tmp_path, settings.replace("/var/lib/mosquitto", str(tmp_path))).start()
    logger = [program("mosquitto_sub"), "-h", HOST, "-p", str(broker.port), "-i", "logger", "-c"]
    logger += ["-q", "1", "-t", "gearwatch/#"]
    try:
        subprocess.run([*logger, "-E"], check=True)
        broker.stop()
        broker.start()
        with output_to(broker.port, tmp_path) as output:
            publish_numbered(output, range(1500))
            wait_for(lambda: output.backlog == 0)
            broker.kill()  # before it has saved them
            broker.start()
            wait_for(lambda: output.backlog)
            wait_for(lambda: output.backlog == 0)
        broker.stop()
        broker.start()
        printed = subprocess.run([*logger, "-W", "2"], stdout=subprocess.PIPE).stdout
    finally:
        broker.kill()
    assert len(set(printed.splitlines())) == 1500


def test_a_broker_without_mqtt_5_is_spoken_to_in_3_1_1(tmp_path):
    port = free_port()
    with (
        local_broker(port, mosquitto=None),
        closing(Subscriber(port)) as subscriber,
        output_to(port, tmp_path, keepalive_s=2) as output,
    ):
        output.publish(ONLINE)
        assert subscriber.wait("status") == ONLINE.payload


def test_an_outage_that_ends_between_two_tries_does_not_cost_mqtt_5():
    versions = VersionChoice("auto")
    assert versions.failed(SILENCE)
    assert not versions.succeeded()
    assert versions.succeeded()
    assert not versions.failed(SILENCE)
    assert versions.protocol == V5


@pytest.mark.parametrize("present", [ONLINE, alarm(0)], ids=["status", "alarm"])
def test_what_an_earlier_run_retains_after_us_is_corrected(broker, subscriber, tmp_path, present):
    with output_to(broker.port, tmp_path) as output:
        output.publish(present)
        subscriber.wait(present.topic)
        since = subscriber.mark()
        stale = '{"run": "old", "online": false}'
        subscriber.client.publish(f"gearwatch/rig/{present.topic}", stale, 1, True)
        subscriber.wait(present.topic, since, run="abc")


def test_a_listener_gets_only_fresh_small_messages_also_after_a_cut(subscriber, relay, tmp_path):
    heard = []
    subscriber.client.unsubscribe("gearwatch/rig/#")  # it only publishes here

    def say_until_heard(topic, word):
        wait_for(lambda: subscriber.client.publish(topic, word, 1) and word in heard)

    subscriber.client.publish(COMMAND, b"stored before", 1, True).wait_for_publish()
    output = output_to(relay.port, tmp_path)
    output.listen({COMMAND: heard.append, "plant/broken": lambda _: 1 / 0})
    with output:
        say_until_heard(COMMAND, b"first")
        subscriber.client.publish(COMMAND, b"stored meanwhile", 1, True)
        subscriber.client.publish(COMMAND, b"x" * 4097, 1)
        subscriber.client.publish(COMMAND, b"x" * 300_000, 1)
        subscriber.client.publish("plant/broken", b"", 1)
        say_until_heard(COMMAND, b"second")
        assert (relay.connection_count, output.problem) == (1, None)
        relay.cut()
        relay.restore()
        wait_for(lambda: relay.connection_count == 2)
        say_until_heard(COMMAND, b"third")
        output.listen({"plant/b": heard.append})
        subscriber.client.publish(COMMAND, b"unwanted", 1)
        say_until_heard("plant/b", b"fourth")
    assert set(heard) == {b"first", b"second", b"third", b"fourth"}


def test_a_reload_reconnects_only_for_another_broker(broker, subscriber, relay, tmp_path):
    with output_to(relay.port, tmp_path) as output:
        reload(output, MqttConfig(host=HOST, port=relay.port, commands=True, outbox_mb=9))
        publish_numbered(output, [0])
        subscriber.wait("verdict")
        assert relay.connection_count == 1
        relay.blackhole()
        publish_numbered(output, range(1, 50))
        reload(output, MqttConfig(host=HOST, port=broker.port))
        wait_for(lambda: set(subscriber.seqs(*BOTH)) == set(range(50)))


def test_the_sender_survives_a_bug_and_stops_feeding_the_watchdog_while_it_lasts(
    broker, subscriber, tmp_path, monkeypatch
):
    with output_to(broker.port, tmp_path) as output:
        with monkeypatch.context() as patch:
            patch.setattr(Outbox, "errand", lambda *_: 1 / 0)
            publish_numbered(output, [0])
            assert "ZeroDivisionError" in wait_for(lambda: output.problem)
            stamp = output.progressed_at
            time.sleep(0.3)
            assert output.progressed_at == stamp
        wait_for(lambda: subscriber.seqs(*BOTH) == [0])
        broker.kill()
        killed_at = time.monotonic()
        wait_for(lambda: output.progressed_at > killed_at + 0.2, 2)


def test_a_payload_that_is_not_json_is_counted(broker, tmp_path):
    with output_to(broker.port, tmp_path) as output:
        output.publish(Message("verdict", {"rms": float("nan")}))
        assert (counter(output, "dropped"), output.backlog) == (1, 0)


def test_a_trial_disturbs_no_running_agent_and_names_a_refusal(guarded, tmp_path):
    broker, allow = guarded
    allow("#")
    config = MqttConfig(host=HOST, port=broker.port)
    with closing(Subscriber(broker.port)) as subscriber, output_to(broker.port, tmp_path) as output:
        output.publish(ONLINE)
        subscriber.wait("status")
        assert try_broker(config, "rig") is None
        assert retained_now(broker.port) == {"status": ONLINE.payload}
        assert subscriber.on("status") == [ONLINE.payload]
    assert "access list" in try_broker(config, "another").remedy
    broker.kill()
    assert try_broker(config, "rig").cause == "connection refused"
