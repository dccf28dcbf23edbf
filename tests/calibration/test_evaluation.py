import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from gearwatch.cli.inspect import describe_bundle
from gearwatch_calibration.evaluation.figures import figures
from gearwatch_calibration.evaluation.trials import Outcome, Trial
from gearwatch_calibration.evaluation.words import percent
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_models.bundle import load_bundle
from gearwatch_models.verdict import State
from tests.support.commands import succeeds
from tests.support.needs import real_data
from tests.support.signals import gearbox_g, write_wav


def trial(truth, letters, condition=""):
    """h, m: that class, published. ?: unknown, though the top class is healthy. x: no signal."""
    outcomes = {
        "h": Outcome("healthy", 0.95, 0.5, State.HEALTHY, "healthy", True),
        "m": Outcome("miss", 0.65, 0.5, State.FAULT, "miss", True),
        "?": Outcome("healthy", 0.95, 3.0, State.UNKNOWN, None, True),
        "x": Outcome(None, 0.0, None, State.NO_SIGNAL, None, True),
    }
    return Trial(Entry(Path("a"), truth, condition), [outcomes[each] for each in letters], 180.0)


def test_the_figures_of_a_case_worked_by_hand(ect):
    trials = [
        trial("healthy", "hhh??hhmhh", "a"),
        trial("miss", "mmmhx", "b"),
        trial("new", "???h"),
    ]
    found = figures(load_bundle(ect), trials)
    assert (found["examples"], found["accuracy"]) == (15, 0.8)
    miss = found["classes"]["miss"]
    assert (miss["precision"], miss["recall"]) == (0.75, 0.6)
    assert miss["f1"] == pytest.approx(2 * 0.75 * 0.6 / 1.35, abs=1e-5)
    assert found["classes"]["root"]["f1"] is None
    published = [
        found["published"][key] * 15 for key in ("right", "wrong", "unknown", "no_verdict")
    ]
    assert published == pytest.approx([10, 2, 2, 1], abs=1e-3)
    assert found["missed_fault"] == 2 / 9, "rounding would hide one miss in many"
    assert found["untrained_classes"]["new"]["unknown"] == 0.75
    assert {k: n for k, n in found["confusion"]["miss"].items() if n} == {
        "healthy": 1,
        "miss": 3,
        "(not judged)": 1,
    }
    assert [found["conditions"][name]["accuracy"] for name in "ab"] == [0.9, 0.6]
    alarms = found["false_alarms"]
    assert (alarms["count"], alarms["hours"], alarms["per_hour"]) == (2, 0.5, 4)
    assert alarms["per_hour_at_most"] == pytest.approx(6.296 / 0.5, rel=0.01)  # Poisson's table
    assert found["calibration"]["expected_error"] == pytest.approx((0.5 + 0.4) / 14, abs=1e-4)


def test_a_miss_is_never_rounded_away(ect):
    bundle = load_bundle(ect)
    origin = bundle.manifest.origin.model_copy(update={"held_out_accuracy": 0.9997})
    bundle = replace(bundle, manifest=bundle.manifest.model_copy(update={"origin": origin}))
    assert "99.9% of those were right" in describe_bundle(bundle)
    assert [percent(each) for each in (1, 0.99996, 0.00004, 0)] == [
        "100.0%",
        "99.9%",
        "0.1%",
        "0.0%",
    ]


def test_the_report_stands_alone_and_labels_stay_text(ect, tmp_path):
    write_wav(tmp_path / "data" / "healthy" / "a.wav", gearbox_g(3))
    write_wav(tmp_path / "data" / "<img src=x>" / "b.wav", gearbox_g(3, speed_hz=15))
    output = succeeds("evaluate", ect, "data", cwd=tmp_path)
    assert "simulated" in output
    assert re.search(r"Untrained `<img src=x>` +unknown 100.0%", output)
    page = (tmp_path / "ect-evaluation.html").read_text()
    assert page.count("<svg") == 3
    assert "&lt;img src=x&gt;" in page
    assert not re.search(r'<(img|script|link)|href="[^#]', page)


def test_it_says_when_test_data_was_trained_on_under_any_name(cwru_ect, tmp_path):
    (tmp_path / "inner_007").mkdir()
    for load in (1, 2):
        recording = real_data("cwru") / "inner_007" / f"load{load}.flac"
        shutil.copy(recording, tmp_path / "inner_007" / f"fresh{load}.flac")
    found = json.loads(succeeds("evaluate", cwru_ect, tmp_path, "--json"))
    assert found["also_trained_on"] == [str(tmp_path / "inner_007" / "fresh1.flac")]
    assert [row["level"] for row in found["noise"]] == [10, 7, 4, 1, -2]
    assert found["accuracy"] == found["noise"][0]["accuracy"] == 1


def test_a_thermal_model_is_evaluated_by_the_same_command(motor_mspnet):
    found = json.loads(succeeds("evaluate", motor_mspnet, real_data("motor-thermal"), "--json"))
    assert (found["examples"], len(found["also_trained_on"])) == (272, 11)
    assert found["false_alarms"]["per_hour"] is None
