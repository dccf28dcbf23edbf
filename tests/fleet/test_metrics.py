import subprocess
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gearwatch.outputs.base import Message
from gearwatch.web import board as board_module
from gearwatch.web.board import Board
from gearwatch.web.metrics import exposition
from tests.support.fleet import recorded_traffic
from tests.support.needs import program


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    def until_healthy(subscriber):
        subscriber.wait("verdict", state="healthy", timeout_s=60)
        subscriber.wait("sensor/housing/indicators", since=subscriber.mark())

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RUNTIME_DIRECTORY", str(tmp_path_factory.mktemp("run")))
        heard = recorded_traffic(tmp_path_factory.mktemp("rig"), until_healthy)
    return {each.topic: each.payload for each in heard}


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(board_module, "time", clock)
    return clock


@pytest.fixture
def board(traffic, clock):
    board = Board()
    for topic, payload in traffic.items():
        board.pin(Message(topic, payload))
    return board


def samples(board):
    families = text_string_to_metric_families(exposition(board)[0].decode())
    return [sample for family in families for sample in family.samples]


def values(board, name, **labels):
    return [
        each.value
        for each in samples(board)
        if each.name == f"gearwatch_{name}" and labels.items() <= each.labels.items()
    ]


def test_promtool_finds_nothing(board):
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=exposition(board)[0], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_series_say_what_was_published(board, traffic):
    shaking, heat = traffic["sensor/housing/indicators"], traffic["sensor/camera/indicators"]
    assert values(board, "machine_state", machine="rig") == [1, 0, 0, 0, 0, 0]
    assert values(board, "machine_source_info", source="simulated") == [1]
    assert values(board, "vibration_rms", unit="g", channel="1") == shaking["rms"]
    assert values(board, "vibration_velocity_meters_per_second") == [
        pytest.approx(shaking["velocity_mm_s"][0] / 1000)
    ]
    assert values(board, "vibration_line_amplitude", line="input_shaft") == shaking["input_shaft"]
    assert values(board, "thermal_region_max_celsius") == [heat["regions"]["bearing"]["max_c"]]
    assert values(board, "alarm_active", alarm="housing:fault") == [0]
    assert values(board, "messages_dropped_total") == [0]


def test_nothing_is_said_before_the_first_status():
    assert exposition(Board())[0] == b""


@pytest.mark.parametrize("how", ["stuck", "stopping", "starting"])
def test_without_a_fresh_verdict_nothing_is_healthy(board, traffic, clock, how):
    if how == "stuck":
        clock.now = 3.1
    elif how == "starting":
        board = Board()
    board.pin(Message("status", traffic["status"] | {"online": how != "stopping"}))
    assert values(board, "machine_state", state="healthy") == [0]
    assert values(board, "machine_state_code") == [3]
    assert values(board, "machine_all_clear") == [0]
    assert values(board, "sensor_state_code") == [3, 3]
    assert not [each for each in samples(board) if each.labels.get("label") == "healthy"]
    assert values(board, "sensor_health") == values(board, "vibration_rms") == []


@pytest.mark.parametrize(
    ("topic", "fields"),
    [
        ("verdict", {"alarms": {"housing:fault": "cleared"}}),
        ("verdict", {"degraded": True}),
        ("verdict", {"maintenance": True}),
        ("verdict", {"state": "stopped", "code": 2}),
        ("status", {"other_agent": "twin"}),
    ],
)
def test_all_clear_needs_more_than_healthy(board, traffic, topic, fields):
    assert values(board, "machine_all_clear") == [1]
    board.pin(Message(topic, traffic[topic] | fields))
    assert values(board, "machine_all_clear") == [0]


def test_indicators_that_stop_coming_are_dropped(board, traffic, clock):
    clock.now = 10
    for topic in ("verdict", "sensor/housing/verdict"):
        board.pin(Message(topic, traffic[topic]))
    assert values(board, "vibration_rms") == []
    assert values(board, "thermal_max_celsius")  # a slow camera's last frame still counts


def test_a_removed_sensor_and_its_alarms_leave_no_series(board, traffic):
    status = traffic["status"]
    board.pin(Message("status", status | {"sensors": {"housing": status["sensors"]["housing"]}}))
    for topic in traffic:
        if topic.startswith("alarm/camera:"):
            board.pin(Message(topic, {}, retained=True))
    board.keep_only(["housing"])
    assert b"camera" not in exposition(board)[0]
    board.pin(Message("status", status))
    assert values(board, "thermal_max_celsius") == []


def test_a_label_stays_text(board, traffic):
    label = 'a"} 1\ngearwatch_machine_state_code 0\\ é'
    fault = {"state": "fault", "code": 5, "label": label}
    board.pin(Message("verdict", traffic["verdict"] | fault))
    assert values(board, "machine_state_code") == [5]
    assert len(values(board, "machine_confidence_ratio", label=label)) == 1


def test_reasons_tags_and_runs_make_no_new_series(board, traffic):
    before = [(each.name, each.labels) for each in samples(board)]
    for topic, payload in traffic.items():
        board.pin(Message(topic, payload | {"run": "x", "reason": "y", "tags": {"z": "1"}}))
    assert [(each.name, each.labels) for each in samples(board)] == before
