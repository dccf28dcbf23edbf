"""The examples for Prometheus and Grafana, on a real Prometheus that scrapes a real agent."""

import json
import shutil
import subprocess
import time
from contextlib import suppress
from urllib.error import URLError
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest
import yaml

from gearwatch.demo.broker import HOST, free_port
from tests.support.commands import succeeds, write_config
from tests.support.fleet import SENSORS, SETTINGS
from tests.support.needs import REPOSITORY, program
from tests.support.waiting import wait_for

EXAMPLES = REPOSITORY / "examples"
PANELS = {
    panel["title"]: [each["expr"].replace("$machine", ".*") for each in panel["targets"]]
    for panel in json.loads((EXAMPLES / "grafana" / "dashboard.json").read_text())["panels"]
}
(GROUP,) = yaml.safe_load((EXAMPLES / "prometheus" / "rules.yml").read_text())["groups"]
RULES = {rule["alert"]: rule["expr"] for rule in GROUP["rules"]}
HEALTHY, SEE_NOTES, FAULT, GONE = 0, 0.5, 5, 6


class Prometheus:
    """With the example's configuration, but for the addresses and a quicker pace."""

    def __init__(self, folder, ports):
        shutil.copytree(EXAMPLES / "prometheus", folder, dirs_exist_ok=True)
        config = yaml.safe_load((folder / "prometheus.yml").read_text())
        (job,) = config["scrape_configs"]
        config["global"]["evaluation_interval"] = job["scrape_interval"] = "250ms"
        for target, port in zip(job["static_configs"], ports, strict=True):
            target["targets"] = [f"{HOST}:{port}"]
        (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
        self._address = f"{HOST}:{free_port()}"
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.process = subprocess.Popen(
            [program("prometheus"), *options, f"--web.listen-address={self._address}"], cwd=folder
        )

    def ask(self, path, **fields):
        url = f"http://{self._address}/api/v1/{path}?{urlencode(fields)}"
        with build_opener(ProxyHandler({})).open(url, timeout=10) as answer:
            return json.load(answer)["data"]

    def is_ready(self):
        with suppress(URLError):
            return self.ask("rules")

    def query(self, expression, **fields):
        found = self.ask("query", query=expression, **fields)["result"]
        return {each["metric"].get("machine"): float(each["value"][1]) for each in found}

    def wait_until_shown(self, **states):
        (now,) = PANELS["Machines now"]
        wait_for(lambda: time.sleep(0.1) or self.query(now) == states, 60, what=states)

    def filled_panels(self):
        return {title for title, queries in PANELS.items() if any(list(map(self.query, queries)))}

    def alerts(self, machine):
        return {name for name, expression in RULES.items() if machine in self.query(expression)}


@pytest.fixture
def rig(tmp_path, start_agent):
    """rig1 runs, and rig2 never answers."""
    (tmp_path / "gearwatch.token").write_text("0123456789abcdef\n")
    web = {"port": free_port(), "token_file": "gearwatch.token"}
    settings = SETTINGS | {"machine": "rig1", "web": web, "alarms": {"fault": {"on_delay_s": 0.4}}}
    prometheus = Prometheus(tmp_path, [web["port"], free_port()])
    with prometheus.process:
        try:
            agent = start_agent(SENSORS, **settings)
            wait_for(prometheus.is_ready, 60)
            yield prometheus, agent, settings
        finally:
            prometheus.process.kill()


def test_every_query_through_health_a_fault_and_death(rig, tmp_path, broker):
    prometheus, agent, settings = rig
    prometheus.wait_until_shown(rig1=HEALTHY, rig2=GONE)
    wait_for(lambda: prometheus.filled_panels() == PANELS.keys() - {"Faults and alarms"})
    assert (prometheus.alerts("rig1"), prometheus.alerts("rig2")) == (set(), {"GearwatchGone"})
    # If Prometheus itself stops scraping, its last samples answer for five minutes.
    later = {"time": time.time() + 60}
    assert prometheus.query("gearwatch_machine_state_code", **later) == {"rig1": HEALTHY}
    assert prometheus.query(*PANELS["Machines now"], **later) == {"rig1": GONE, "rig2": GONE}
    assert prometheus.query(*PANELS["Sensors now"], **later) == {}

    succeeds("maintenance")
    prometheus.wait_until_shown(rig1=SEE_NOTES, rig2=GONE)
    succeeds("maintenance", "--end")

    broken = SENSORS["housing"] | {"source": {"type": "simulator", "fault": "chipped"}}
    write_config(tmp_path, broker.port, {"housing": broken}, **settings)
    succeeds("reload")
    prometheus.wait_until_shown(rig1=FAULT, rig2=GONE)
    wait_for(lambda: prometheus.query('ALERTS{alertname="GearboxFault", alertstate="firing"}'))
    assert "Faults and alarms" in prometheus.filled_panels()
    assert prometheus.query('{sensor="camera"}') == {}

    agent.process.kill()
    prometheus.wait_until_shown(rig1=GONE, rig2=GONE)
    assert prometheus.filled_panels() == {"Machines now", "States"}
    assert prometheus.alerts("rig1") == {"GearwatchGone"}
    (group,) = prometheus.ask("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(RULES)


def test_the_rules_that_a_working_agent_never_trips(tmp_path):
    target = '{job="gearwatch", instance="a", machine="rig1", kind="fault", state="cleared"}'
    series = {
        "up": "1x60",
        "gearwatch_verdict_age_seconds": "4+10x60",
        "gearwatch_problem": "1x60",
        "gearwatch_alarm_state": "1x60",
        "gearwatch_other_agent": "1x60",
        "gearwatch_messages_dropped_total": "0+1x60",
    }
    firing = 'count(ALERTS{alertstate="firing"})'

    def case(series, count):
        check = {"expr": firing, "eval_time": "9m", "exp_samples": [{"value": count}]}
        given = [{"series": name + target, "values": values} for name, values in series.items()]
        return {"interval": "10s", "input_series": given, "promql_expr_test": [check]}

    rules = str(EXAMPLES / "prometheus" / "rules.yml")
    cases = {"rule_files": [rules], "tests": [case(series, 5), case({}, 1)]}
    (tmp_path / "cases.yml").write_text(yaml.safe_dump(cases))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "cases.yml"], check=True)
