import subprocess
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from gearwatch.outputs.base import Message
from gearwatch.web import metrics as metrics_module
from gearwatch.web.metrics import Metrics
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
    monkeypatch.setattr(metrics_module, "time", clock)
    return clock


@pytest.fixture
def metrics(traffic, clock):
    metrics = Metrics()
    for topic, payload in traffic.items():
        metrics.observe(Message(topic, payload))
    return metrics


def samples(metrics):
    families = text_string_to_metric_families(metrics.exposition()[0].decode())
    return [sample for family in families for sample in family.samples]


def values(metrics, name, **labels):
    return [
        each.value
        for each in samples(metrics)
        if each.name == f"gearwatch_{name}" and labels.items() <= each.labels.items()
    ]


def test_promtool_finds_nothing(metrics):
    command = [program("promtool"), "check", "metrics"]
    result = subprocess.run(command, input=metrics.exposition()[0], capture_output=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, b"", b"")


def test_series_say_what_was_published(metrics, traffic):
    shaking, heat = traffic["sensor/housing/indicators"], traffic["sensor/camera/indicators"]
    assert values(metrics, "machine_state", machine="rig") == [1, 0, 0, 0, 0, 0]
    assert values(metrics, "machine_source_info", source="simulated") == [1]
    assert values(metrics, "vibration_rms", unit="g", channel="1") == shaking["rms"]
    assert values(metrics, "vibration_velocity_meters_per_second") == [
        pytest.approx(shaking["velocity_mm_s"][0] / 1000)
    ]
    assert values(metrics, "vibration_line_amplitude", line="input_shaft") == shaking["input_shaft"]
    assert values(metrics, "thermal_region_max_celsius") == [heat["regions"]["bearing"]["max_c"]]
    assert values(metrics, "alarm_active", alarm="housing:fault") == [0]
    assert values(metrics, "messages_dropped_total") == [0]


def test_nothing_is_said_before_the_first_status():
    assert Metrics().exposition()[0] == b""


@pytest.mark.parametrize("how", ["stuck", "stopping", "starting"])
def test_without_a_fresh_verdict_nothing_is_healthy(metrics, traffic, clock, how):
    if how == "stuck":
        clock.now = 3.1
    elif how == "starting":
        metrics = Metrics()
    metrics.observe(Message("status", traffic["status"] | {"online": how != "stopping"}))
    assert values(metrics, "machine_state", state="healthy") == [0]
    assert values(metrics, "machine_state_code") == [3]
    assert values(metrics, "machine_all_clear") == [0]
    assert values(metrics, "sensor_state_code") == [3, 3]
    assert not [each for each in samples(metrics) if each.labels.get("label") == "healthy"]
    assert values(metrics, "sensor_health") == values(metrics, "vibration_rms") == []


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
def test_all_clear_needs_more_than_healthy(metrics, traffic, topic, fields):
    assert values(metrics, "machine_all_clear") == [1]
    metrics.observe(Message(topic, traffic[topic] | fields))
    assert values(metrics, "machine_all_clear") == [0]


def test_indicators_that_stop_coming_are_dropped(metrics, traffic, clock):
    clock.now = 10
    for topic in ("verdict", "sensor/housing/verdict"):
        metrics.observe(Message(topic, traffic[topic]))
    assert values(metrics, "vibration_rms") == []
    assert values(metrics, "thermal_max_celsius")  # a slow camera's last frame still counts


def test_a_removed_sensor_and_its_alarms_leave_no_series(metrics, traffic):
    status = traffic["status"]
    metrics.observe(
        Message("status", status | {"sensors": {"housing": status["sensors"]["housing"]}})
    )
    for topic in traffic:
        if topic.startswith("alarm/camera:"):
            metrics.observe(Message(topic, {}, retained=True))
    assert b"camera" not in metrics.exposition()[0]
    metrics.observe(Message("status", status))
    assert values(metrics, "thermal_max_celsius") == []


def test_a_label_stays_text(metrics, traffic):
    label = 'a"} 1\ngearwatch_machine_state_code 0\\ é'
    fault = {"state": "fault", "code": 5, "label": label}
    metrics.observe(Message("verdict", traffic["verdict"] | fault))
    assert values(metrics, "machine_state_code") == [5]
    assert len(values(metrics, "machine_confidence_ratio", label=label)) == 1


def test_reasons_tags_and_runs_make_no_new_series(metrics, traffic):
    before = [(each.name, each.labels) for each in samples(metrics)]
    for topic, payload in traffic.items():
        metrics.observe(Message(topic, payload | {"run": "x", "reason": "y", "tags": {"z": "1"}}))
    assert [(each.name, each.labels) for each in samples(metrics)] == before
