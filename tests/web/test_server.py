"""The server of a real agent: who it answers, and what clients and reloads can do to it."""

import re
import socket
import time
from contextlib import ExitStack
from itertools import pairwise

import psutil
import pytest
from pydantic import ValidationError

from gearwatch.commissioning.site_checks import state_findings
from gearwatch.config.load import load_config
from gearwatch.config.web import WebConfig
from gearwatch.demo.broker import HOST, free_port
from gearwatch.web import guard, live, metrics, server
from gearwatch_models.errors import InputError
from tests.support.commands import (
    assert_refused,
    gearwatch,
    succeeds,
    thermal,
    vibration,
    write_config,
)
from tests.support.live import HOUSING, agent_in_this_process
from tests.support.waiting import wait_for
from tests.support.web import get, wait_until_working

TOKEN = "0123456789abcdef0123"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SENSORS = {"housing": vibration(None, type="simulator"), "ir": thermal(None, type="simulator")}
PRIVATE = ["/health", "/metrics", "/api/now", "/api/sensor?name=ir", "/api/trend", "/api/captures"]


def test_the_token_and_the_host_guard_all_that_tells_of_the_machine(start_agent, tmp_path):
    (tmp_path / "token").write_bytes(f"\ufeff{TOKEN} \r\n".encode())
    port = free_port()
    agent = start_agent(SENSORS, web={"port": port, "token_file": "token", "names": ["Rig.Lab"]})
    wait_until_working(port, **BEARER)
    for path in PRIVATE:
        assert get(port, path, **BEARER).status == 200
        assert get(port, path, Host="rig.lab:80", **BEARER).status == 200
        assert get(port, path, Host="other.example", **BEARER).status == 421
        assert get(port, path, "POST", **BEARER).status == 405
    for path in [*PRIVATE, "/api/capture", "/api/capture.zip", f"/api/now?token={TOKEN}"]:
        for given in ("", "Bearer", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}", "Bearer \xe9"):
            assert get(port, path, Authorization=given).status == 401
    page = get(port, "/")
    assert (page.status, get(port, "/", Host="other.example").status) == (200, 421)
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert get(port, "/../routes.py").status == 404

    metrics, health = get(port, "/metrics", **BEARER), get(port, "/health", **BEARER)
    assert metrics.headers["Content-Type"].startswith("text/plain")
    assert b'machine="rig"' in metrics.body
    assert (health.fields["agent"], health.fields["broker"]) == ("working", "connected")
    assert not re.search(rb'healthy|"ok"|"state"', health.body)
    for query, status in {
        "sensor?name=none": 404,
        "sensor?name=housing&channel=-1": 400,
        "sensor?name=housing&channel=9": 200,
        "trend?span_s=0": 400,
        "trend?key=a%22b": 400,
        "capture?event=..": 409,
        "capture.zip?event=": 409,
    }.items():
        assert get(port, f"/api/{query}", **BEARER).status == status, query

    with socket.create_connection((HOST, port)) as garbled:
        garbled.sendall(f"GET / HTTP/1.1\r\nAuthorization : Bearer {TOKEN}\0\r\n\r\n".encode())
        assert b" 400 " in garbled.recv(100)
    agent.assert_ends_cleanly()
    assert TOKEN not in agent.log


@pytest.mark.parametrize(
    ("header", "is_own"),
    [
        *((each, True) for each in ("localhost:9000", "LOCALHOST.", "192.0.2.7", "[::1]:8420")),
        *((each, True) for each in ("jetson", "Jetson.local:8420", "jetson.plant.example")),
        *((each, False) for each in ("", "jetson.other.example", "localhost.other.example")),
        *((each, False) for each in ("127.0.0.1.other.example", "localhost:80@other", "a:b:c")),
    ],
)
def test_the_names_that_the_device_goes_by(header, is_own, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Jetson.plant.example")
    assert guard.is_own_host(header, []) == is_own


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "192.0.2.7"])
def test_an_address_that_others_reach_needs_a_token(host):
    """Only the file is checked: nothing listens."""
    with pytest.raises(ValidationError, match="needs `token_file` or `token_env`"):
        WebConfig(host=host)
    assert WebConfig(host=host, token_env="TOKEN").host == host


@pytest.mark.parametrize("token", ["", "short", "sixteen letters and spaces", "a" * 20 + "\nb"])
def test_a_weak_or_unfit_token_is_refused_and_not_repeated(token, monkeypatch):
    monkeypatch.setenv("TOKEN", token)
    with pytest.raises(InputError, match=r"web\.token_env") as refusal:
        WebConfig(token_env="TOKEN").read_token()
    assert not token or token not in str(refusal.value)


@pytest.mark.parametrize("key", ["token", "token_env", "token_file"])
def test_a_token_typed_into_the_file_stops_the_start_and_is_not_repeated(key, tmp_path):
    result = gearwatch("run", write_config(tmp_path, free_port(), SENSORS, web={key: TOKEN}))
    assert_refused(result, "does not belong in this file" if key == "token" else f"web.{key}")
    assert TOKEN not in result.stderr


def test_a_reload_turns_it_on_moves_it_changes_its_token_and_turns_it_off(
    start_agent, broker, subscriber, tmp_path
):
    first, second = free_port(), free_port()
    sensors = {"housing": SENSORS["housing"] | {"limits": {"rms": 0.001}}}
    alarms = {"limit": {"on_delay_s": 0}}

    def reload(**settings):
        succeeds("reload", write_config(tmp_path, broker.port, sensors, alarms=alarms, **settings))

    def problem():
        return subscriber.on("status")[-1]["problems"].get("web", "")

    agent = start_agent(sensors, alarms=alarms)
    subscriber.wait("alarm/housing:limit:rms", state="unacknowledged")
    assert "aiohttp" not in str(psutil.Process(agent.process.pid).memory_maps())
    reload(web={"port": first})
    wait_until_working(first)
    assert [e["alarm"] for e in get(first, "/api/now").fields["alarms"]] == ["housing:limit:rms"]

    (tmp_path / "token").write_text(TOKEN)
    with socket.create_server((HOST, second)):
        reload(web={"port": second, "token_file": "token"})
        wait_for(lambda: "in use" in problem())
        assert get(first, "/health") is None
    wait_until_working(second, **BEARER)
    (tmp_path / "token").unlink()
    assert_refused(gearwatch("reload", tmp_path / "rig.yaml"), "refused", "web.token_file")
    assert [get(second, "/health", **each).status for each in (BEARER, {})] == [200, 401]
    (tmp_path / "token").write_text(TOKEN[::-1])
    reload(web={"port": second, "token_file": "token"})
    assert get(second, "/health", **BEARER).status == 401
    reload()
    assert get(second, "/health") is None
    wait_for(lambda: not problem())
    agent.assert_ends_cleanly()


def test_check_tries_the_port(tmp_path):
    def grades(port):
        config = load_config(write_config(tmp_path, 1, SENSORS, web={"port": port}))
        return {each.subject: each.grade for each in state_findings(config, None)}

    assert grades(free_port())["page"] == "ok"
    with socket.create_server((HOST, 0)) as other:
        assert grades(other.getsockname()[1])["page"] == "FAIL"


def test_without_a_viewer_nothing_is_computed(broker, subscriber, tmp_path, monkeypatch):
    calls, port = [], free_port()
    for owner, name in ((live, "overview"), (live, "detail"), (metrics, "exposition")):
        monkeypatch.setattr(owner, name, lambda *_, name=name: calls.append(name) or {})
    with agent_in_this_process(write_config(tmp_path, broker.port, SENSORS, web={"port": port})):
        subscriber.wait("verdict", seq=1)
        assert calls == []
        for _ in range(3):
            get(port, "/api/sensor?name=housing")
        assert calls[0] == "detail"
        assert len(calls) < 3, "viewers share an answer"


def test_stuck_and_numerous_clients_are_bounded_and_delay_nothing(start_agent, subscriber):
    port = free_port()
    agent = start_agent(SENSORS, web={"port": port})
    wait_until_working(port)
    wait_for(lambda: "picture" in get(port, "/api/sensor?name=ir").fields)
    process, mark = psutil.Process(agent.process.pid), subscriber.mark()
    descriptors, memory = process.num_fds(), process.memory_info().rss
    request = f"GET /api/sensor?name=ir HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode()
    with ExitStack() as stack:
        for count in range(2 * server.MAX_CONNECTIONS):
            client = stack.enter_context(socket.socket())
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
            client.connect((HOST, port))
            client.sendall(request * 20 if count % 2 else request[:20])  # and never reads
            time.sleep(0.002)  # a full backlog would cost a second
        time.sleep(1.5)
        assert get(port, "/api/now").fields["age_s"] < 2
        assert process.num_fds() <= descriptors + server.MAX_CONNECTIONS + 5
        assert process.memory_info().rss < memory + 30e6
        heard = [each.at for each in subscriber.messages[mark:] if each.topic == HOUSING]
        assert max(b - a for a, b in pairwise(heard)) < 2
        agent.assert_ends_cleanly()
    assert "ERROR" not in agent.log
