"""The real command, and the broker settings of the manual, on a real mosquitto."""

import json
import re
import shlex
import signal
import subprocess
import threading
import time
from contextlib import ExitStack, closing
from itertools import product, takewhile
from pathlib import Path

import paho.mqtt.client as paho
import pytest

from benchmarks.fleet import Script, trial
from gearwatch.config.mqtt import MqttConfig
from gearwatch.fleet.broker import broker_of_file
from gearwatch.fleet.watcher import Watcher, present
from gearwatch_models.errors import InputError
from tests.support.commands import Daemon, assert_refused, gearwatch, vibration, write_config
from tests.support.fleet import SENSORS, SETTINGS, Watch, payload, verdict
from tests.support.manual import CODE_BLOCK
from tests.support.mqtt import HOST, Mosquitto
from tests.support.needs import REPOSITORY, lacking, program
from tests.support.waiting import wait_for

PAGES = "".join((REPOSITORY / "docs" / name).read_text() for name in ("mqtt.md", "integrations.md"))


def printed(words):
    (block,) = [each for each in CODE_BLOCK.findall(PAGES) if words in each]
    return block


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def log_in(stack):
    def log_in(port, user=None):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2)
        client.heard = []
        client.on_message = lambda _client, _data, message: client.heard.append(message)
        if user:
            client.username_pw_set(user, "hunter2")
        client.connect(HOST, port)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)
        return client

    return log_in


def send(client, topic, text=b"x", **options):
    client.publish(topic, text, qos=1, **options).wait_for_publish(10)


def test_a_real_agent_through_a_freeze_a_lost_broker_and_its_death(start_agent, broker, stack):
    agent = start_agent(SENSORS, **SETTINGS)
    where = ("--host", HOST, "--port", broker.port)
    piped = stack.enter_context(closing(Watch(broker.folder / "rig.yaml")))
    table = stack.enter_context(closing(Watch(*where, terminal=(24, 80))))

    def both_show(pattern, after):
        marks = [(each, each.mark()) for each in (piped, table)]
        after()
        for each, mark in marks:
            each.wait(pattern, mark, timeout_s=60)

    both_show("healthy +rig .* simulated", lambda: None)
    both_show("silent +rig ", lambda: agent.process.send_signal(signal.SIGSTOP))
    agent.process.send_signal(signal.SIGCONT)
    both_show("unseen +rig ", broker.kill)
    both_show("(healthy|settling) +rig ", broker.start)
    both_show("offline +rig .*connection lost", agent.process.kill)
    piped.wait("gearwatch: no broker at")
    assert not any("\x1b" in line for _, line in piped.lines)
    for each in (piped, table):
        each.process.send_signal(signal.SIGINT)
        assert each.process.wait(10) == 0
    table.wait(r"\x1b\[\?1049l")  # it has left the alternate screen


def test_a_change_of_an_alarm_brings_a_verdict_at_once(start_agent, broker, subscriber):
    mqtt = {"host": HOST, "port": broker.port, "commands": True}
    start_agent({"housing": vibration(None, type="simulator")}, mqtt=mqtt)
    subscriber.wait("sensor/housing/indicators", timeout_s=60)
    subscriber.wait("verdict", subscriber.mark())  # so the next beat is a second away
    command = {"command": "shelve", "alarm": "housing:lost", "seconds": 60}
    subscriber.client.publish("gearwatch/rig/command", json.dumps(command))
    subscriber.wait("command/result")
    earlier = takewhile(lambda each: each.topic != "command/result", subscriber.messages)
    verdicts = [each.payload for each in earlier if each.topic == "verdict"]
    assert verdicts[-1]["alarms"] == {"housing:lost": "shelved"}


def test_once_exits_0_only_while_no_machine_needs_anybody(start_agent, broker, subscriber):
    agent = start_agent({"housing": vibration(None, type="simulator")})
    subscriber.wait("sensor/housing/indicators", timeout_s=60)
    once = ("watch", "--host", HOST, "--port", broker.port, "--once", "--json")
    results = [gearwatch(*once)]
    agent.close()
    results.append(gearwatch(*once))
    said = [(json.loads(each.stdout)["state"], each.returncode) for each in results]
    assert said == [("settling", 0), ("offline", 3)]


def test_a_short_fleet_trial(tmp_path):
    beat = json.loads(verdict("", 0))
    script = Script([("status", {"online": True})], [(at, "verdict", beat) for at in range(10)])
    results = trial(tmp_path, script, 200, probes=1, is_whole=False)
    states = results["shown"]  # the frozen one is `offline` as soon as the broker notices
    assert (states["fault"], states["healthy"], sum(states.values())) == (1, 197, 200)


def test_no_retained_alarm_is_lost_to_the_brokers_default_queue(tmp_path, stack, log_in):
    broker = Mosquitto(tmp_path, "max_queued_messages 1000").start()
    stack.callback(broker.kill)
    client = log_in(broker.port)
    for name in map(str, range(500)):
        alarm = payload(name, state="cleared", note="x" * 2000)
        client.publish(f"gearwatch/{name}/status", payload(name, online=False), retain=True)
        for number in range(10):
            client.publish(f"gearwatch/{name}/alarm/{number}", alarm, retain=True)
    send(client, "done")
    watcher = stack.enter_context(closing(Watcher(MqttConfig(host=HOST, port=broker.port))))

    def has_all():
        watcher.listen(0.05)
        return sum(len(row.alarms) for row in watcher.board.rows(present())) == 5000

    wait_for(has_all, timeout_s=30)


def test_a_refused_subscription_is_an_error(tmp_path, stack):
    plugin = next(Path("/usr/lib").glob("*/mosquitto_dynamic_security.so"), None)
    rules = tmp_path / "rules.json"
    rules.write_text('{"defaultACLAccess": {"subscribe": false}}')
    plugin = plugin or lacking("mosquitto's dynamic security plugin")
    broker = Mosquitto(tmp_path, f"plugin {plugin}\nplugin_opt_config_file {rules}").start()
    stack.callback(broker.kill)
    result = gearwatch("watch", "--host", HOST, "--port", broker.port, "--once")
    assert_refused(result, "refuses a subscription", exit_code=1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--host", "mqtt://127.0.0.1"], "--host: give only a name"),
        (["--host", HOST, "--password-env", "PATH"], "needs a --username"),
        (["rig.yaml", "--host", HOST], "either"),
    ],
)
def test_bad_options_are_named(arguments, words):
    assert_refused(gearwatch("watch", *arguments), words)


def test_a_misspelt_section_does_not_mean_the_default_broker(tmp_path):
    (tmp_path / "office.yaml").write_text("mqqt: {host: 127.0.0.1}\n")
    with pytest.raises(InputError, match="mqqt"):
        broker_of_file(tmp_path / "office.yaml")


@pytest.fixture
def guarded(tmp_path, stack):
    rules, passwords = printed("user viewer"), tmp_path / "passwords"
    (tmp_path / "acl").write_text(rules)
    (tmp_path / "password").write_text("hunter2\n")
    users = [*re.findall(r"(?m)^user (\w+)", rules), "stranger"]
    passwords.write_text("".join(f"{user}:hunter2\n" for user in users))
    subprocess.run([program("mosquitto_passwd"), "-U", passwords], check=True)
    broker = Mosquitto(tmp_path, printed("acl_file").replace("/etc/mosquitto", str(tmp_path)))
    stack.callback(broker.start().kill)
    return broker


def test_the_access_rules_let_each_write_only_its_own(guarded, log_in):
    allowed = {
        ("rig1", "gearwatch/rig1/verdict"), ("rig1", "gearwatch/rig1/command"),
        ("rig2", "gearwatch/rig2/verdict"), ("rig2", "gearwatch/rig2/command"),
        ("operator1", "gearwatch/rig1/command"), ("drive1", "drives/rig1/speed"),
    }  # fmt: skip
    topics = {topic for _, topic in allowed} | {"gearwatch/viewer/verdict"}
    clients = {user: log_in(guarded.port, user) for user in ("viewer", *dict(allowed))}

    def subscribe_all():
        """The answer also shows that the broker has dealt with all that came before."""
        for client in clients.values():
            answered = threading.Event()
            client.on_subscribe = lambda *_, answered=answered: answered.set()
            client.subscribe("#")
            assert answered.wait(10)

    subscribe_all()
    for user, topic in product(clients, topics):
        # Each on a connection of its own, since mosquitto 2.0.11 hangs up after a denial.
        words = f"-h {HOST} -p {guarded.port} -u {user} -P hunter2 -q 1 -t {topic} -m {user}"
        subprocess.run([program("mosquitto_pub"), *words.split()], capture_output=True)
    subscribe_all()

    def heard(user):
        return {(each.payload.decode(), each.topic) for each in clients[user].heard}

    assert heard("viewer") == {each for each in allowed if each[0] != "drive1"}
    assert heard("rig1") == {each for each in allowed if each[0] != "rig2"}
    assert heard("drive1") == set()


def test_a_real_agent_works_under_the_access_rules(guarded, log_in, stack, tmp_path):
    where = {"host": HOST, "port": guarded.port, "password_file": "password"}
    drivetrain = SETTINGS["drivetrain"] | {"speed": {"mqtt": {"topic": "drives/rig1/speed"}}}
    settings = {"machine": "rig1", "mqtt": where | {"username": "rig1", "commands": True}}
    config = write_config(tmp_path, 0, SENSORS, runtime="cpu", drivetrain=drivetrain, **settings)
    agent = stack.enter_context(closing(Daemon(config)))
    operator, drive = log_in(guarded.port, "operator1"), log_in(guarded.port, "drive1")
    operator.subscribe("gearwatch/rig1/verdict")

    def obeys():
        send(drive, "drives/rig1/speed", "1795")
        send(operator, "gearwatch/rig1/command", '{"command": "maintenance", "seconds": 600}')
        time.sleep(0.2)
        said = json.loads(operator.heard[-1].payload) if operator.heard else {}
        return said.get("maintenance") and said["rpm"] == 1795

    wait_for(obeys, timeout_s=60)
    login = ("--host", HOST, "--port", guarded.port, "--password-file", tmp_path / "password")
    viewer, stranger, unknown = (
        stack.enter_context(closing(Watch(*login, "--username", user, "--once")))
        for user in ("viewer", "stranger", "unknown")
    )
    script = stack.enter_context(closing(Watch(*login, "--username", "viewer", "--once", "--json")))
    viewer.wait("rig1 .* maintenance simulated")
    script.wait('"machine": "rig1", .*"maintenance": true')
    stranger.wait("no machine is heard")
    unknown.wait("Not authorized")
    assert [each.process.wait(10) for each in (viewer, stranger, unknown)] == [0, 1, 1]
    assert "refuses" not in agent.log


def run_as_printed(words, port, **options):
    name, *arguments = shlex.split(printed(words))
    return subprocess.Popen([program(name), *arguments, "-h", HOST, "-p", str(port)], **options)


def test_a_shared_subscription_gives_each_message_to_one_consumer(broker, log_in, stack, tmp_path):
    client, logs = log_in(broker.port), [tmp_path / "a", tmp_path / "b"]
    for log in logs:
        consumer = run_as_printed("$share", broker.port, stdout=stack.enter_context(log.open("w")))
        stack.enter_context(consumer)
        stack.callback(consumer.terminate)
    wait_for(
        lambda: send(client, "gearwatch/a/sensor/x") or all(log.stat().st_size for log in logs)
    )
    for number in range(100):
        send(client, f"gearwatch/rig1/sensor/housing/verdict{'/late' * (number < 9)}", number)

    def numbers(log):
        return [int(each) for each in re.findall(r" (\d+)\n", log.read_text())]

    wait_for(lambda: sorted(numbers(logs[0]) + numbers(logs[1])) == list(range(100)))
    assert all(map(numbers, logs))


def test_deleting_its_status_takes_a_machine_out(broker, log_in, stack, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    status = payload("rig4", online=False, reason="歯車\x1b[2J")
    send(log_in(broker.port), "gearwatch/rig4/status", status, retain=True)
    watch = stack.enter_context(closing(Watch("--host", HOST, "--port", broker.port)))
    watch.wait(re.escape(r"offline  rig4  ??\x1b[2J"))
    assert run_as_printed("-r -n", broker.port).wait(10) == 0
    watch.wait("offline  rig4  its status was deleted")


def test_tls_verifies_the_broker(tmp_path, stack):
    words = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out pem "
        f"-subj /CN=broker -addext subjectAltName=IP:{HOST}"
    )
    subprocess.run([program("openssl"), *words.split()], cwd=tmp_path, check=True)
    pem = tmp_path / "pem"
    broker = Mosquitto(tmp_path, f"certfile {pem}\nkeyfile {tmp_path / 'key'}").start()
    stack.callback(broker.kill)
    where = ["--host", HOST, "--port", str(broker.port)]
    status = ["-t", "gearwatch/rig/status", "-r", "-m", payload("rig", online=False)]
    subprocess.run([program("mosquitto_pub"), *where, "--cafile", pem, *status], check=True)
    stack.enter_context(closing(Watch(*where, "--ca-file", pem))).wait("offline  rig")
    assert_refused(gearwatch("watch", *where, "--tls", "--once"), "cannot be trusted", exit_code=1)
