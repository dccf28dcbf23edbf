"""Captures, snapshots and history. Signals are simulated."""

import csv
import io
import json
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile

from gearwatch.daemon.capture import About, Capture, save_excerpts
from gearwatch.sources.base import SampleBlock
from gearwatch.store.archive import Archive
from gearwatch.store.export import write_csv
from gearwatch.store.history import History, read_rows
from gearwatch.store.tape import Piece, Tape
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.commands import (
    assert_refused,
    diagnosed,
    gearwatch,
    succeeds,
    thermal,
    vibration,
)
from tests.support.live import HOUSING, unix_time
from tests.support.signals import gearbox_g, write_wav
from tests.support.waiting import wait_for


def test_a_capture_holds_the_raw_signal_around_its_alarm(start_agent, subscriber, ect, tmp_path):
    samples = gearbox_g(80, script=[{"at_s": 40, "fault": "miss"}])
    write_wav(tmp_path / "run.wav", samples)
    source = vibration(ect, type="file", path="run.wav", speed=0, scale_g=1)
    assert start_agent({"housing": source}, tags={"test": "T7"}).process.wait(60) == 0
    alarm = subscriber.wait("alarm/housing:fault", change="raised")
    path = tmp_path / "state" / "captures" / alarm["event"] / "housing.wav"

    notes = json.loads(path.with_suffix(".wav.json").read_text())
    first = subscriber.on(HOUSING)[0]
    assert (notes["model"], notes["tags"], notes["scale_g"]) == (first["model"], {"test": "T7"}, 1)
    start_s = unix_time(notes) - unix_time(first) + 0.4
    captured, played = soundfile.read(path)[0], soundfile.read(tmp_path / "run.wav")[0]
    start = round(start_s) * 5120
    assert np.array_equal(captured, played[start : start + len(captured)])
    assert 30 <= len(captured) / 5120 <= 34
    assert np.add(notes["event_span_s"], start_s) == pytest.approx([41, 54], abs=1)
    labels = [each["label"] for each in diagnosed(ect, path.parent)]
    assert (labels[10], labels[-1]) == ("healthy", "miss")


def test_each_fault_name_has_its_own_span(start_agent, subscriber, ect, tmp_path):
    script = [{"at_s": 8, "fault": "outer"}]
    source = vibration(ect, type="simulator", speed=0, duration_s=30, fault="miss", script=script)
    assert start_agent({"housing": source}).process.wait(60) == 0
    subscriber.wait("status", online=False)
    first, second = (
        json.loads((tmp_path / "state/captures" / each["event"] / "housing.wav.json").read_text())
        for each in subscriber.on("alarm/housing:fault", change="raised")
    )
    assert 4 < first["event_span_s"][1] <= 8 <= second["event_span_s"][0] < 11


def test_a_capture_is_on_disk_at_once_and_has_the_frames(
    start_agent, subscriber, ect, mspnet, tmp_path
):
    rig = {"type": "simulator", "fault": "miss", "speed": 2}
    sensors = {"housing": vibration(ect, **rig), "camera": thermal(mspnet, **rig)}
    agent = start_agent(sensors, captures={"after_s": 300})
    folder = (
        tmp_path / "state/captures" / subscriber.wait("alarm/housing:fault", active=True)["event"]
    )
    wait_for((folder / "camera.npy").exists)
    agent.process.kill()
    assert diagnosed(ect, folder)[-1]["label"] == "miss"
    assert diagnosed(mspnet, folder, "--warm")[-1]["state"] == "fault"


def test_a_run_leaves_a_record(start_agent, subscriber, ect, tmp_path):
    script = [{"at_s": 300, "fault": "miss"}, {"at_s": 303, "fault": "healthy"}]
    source = vibration(ect, type="simulator", speed=0, duration_s=650, script=script)
    agent = start_agent({"housing": source}, tags={"test": "=1+1", "load": -5})
    assert agent.process.wait(120) == 0
    assert agent.log.count("\n") < 20

    rows = list(csv.DictReader(io.StringIO(succeeds("export", tmp_path / "rig.yaml"))))
    assert set(np.diff([unix_time(row) for row in rows])) == {10}
    assert len(rows) in (65, 66)
    assert 1 <= [row["state"] for row in rows].count("fault") <= 2
    assert (rows[9]["tag:test"], rows[9]["tag:load"]) == ("'=1+1", "-5")
    published = [each["rms"][0] for each in subscriber.on("sensor/housing/indicators")]
    assert float(rows[9]["housing.rms"]) == pytest.approx(np.median(published), rel=0.1)

    span = ("--from", rows[5]["time"], "--to", rows[8]["time"])
    succeeds("export", tmp_path / "rig.yaml", *span, "--out", tmp_path / "part.csv")
    with (tmp_path / "part.csv").open(encoding="utf-8-sig") as file:
        assert [row["time"] for row in csv.DictReader(file)] == [row["time"] for row in rows[5:8]]
    assert_refused(gearwatch("export", "rig", "--from", "1/2/2027"), "is no time")

    snapshots = sorted((tmp_path / "state" / "snapshots").iterdir())
    assert [diagnosed(ect, each)[-1]["state"] for each in snapshots] == ["healthy"] * 2


def test_export_has_a_running_agents_latest_rows(start_agent, subscriber):
    start_agent({"housing": vibration(None, type="simulator", speed=10)})
    subscriber.wait(HOUSING, seq=12)
    assert ",settling," in succeeds("export")


def writing(size_bytes):
    return lambda folder: (folder / "x.wav").write_bytes(bytes(size_bytes))


def test_an_episodes_first_capture_goes_last(tmp_path):
    (tmp_path / "mine").mkdir()
    for name in ("first a", "a 2", "a 3", "first b", "b 2", "first c", "first d"):
        archive = Archive(tmp_path)  # as after a restart
        archive.max_bytes = 3500
        archive.store(name, writing(1000), first_of_episode="first" in name)
        kept = {path.name for path in tmp_path.iterdir()}
        if name == "b 2":
            assert kept == {"mine", "first a", "first b", "b 2"}
    assert kept == {"mine", "first b", "first c", "first d"}
    archive.max_bytes = 0  # turned off while one was being written
    archive.store("first d", lambda _: None, first_of_episode=True)
    assert {path.name for path in tmp_path.iterdir()} == kept


def test_a_capture_over_the_whole_allowance_takes_no_other_with_it(tmp_path):
    archive = Archive(tmp_path)
    archive.max_bytes = 3500
    for name, size_bytes in (("a", 1000), ("b", 1000), ("huge", 4000)):
        archive.store(name, writing(size_bytes), first_of_episode=True)
    assert {path.name for path in tmp_path.iterdir()} == {"a", "b"}
    assert archive.removed_count == 1


def test_history_keeps_to_its_size_and_a_repeated_hour_does_not_mix(tmp_path):
    history = History(tmp_path)
    history.max_bytes = 1e6
    text = json.dumps({"machine": {"code": 0, "maintenance": False, "tags": {}}, "x": "." * 200})
    for batch in range(100):
        history.append([(10 * (100 * batch + n), "a", "s", text) for n in range(100)])
    history.append([(99_990, "b", "s", text)])
    assert (tmp_path / "history.db").stat().st_size < 1.1e6
    times = [row[0] for row in read_rows(tmp_path, 0, 1e6)]
    assert len(times) > 2000
    assert times[:-1] == list(range(times[0], 100_000, 10))
    assert write_csv(tmp_path, 99_990, 1e6, io.StringIO()) == 2


def test_gaps_after_an_alarm_do_not_crowd_out_what_came_before(tmp_path):
    sensor = Mock(tape=Tape(), clock_s=0)
    sensor.tape.keep_s = 60

    def hear(stretch, seconds):
        sensor.clock_s += seconds
        block = SampleBlock(np.ones((round(seconds * 100), 1), "f4"), SignalFormat(100, 1))
        sensor.tape.add(Piece(block, stretch, sensor.clock_s, 1.8e9 + sensor.clock_s))

    for stretch in range(30):
        hear(stretch, 0.1)
    hear(30, 15)
    about = About({"machine": "rig", "sensor": "housing", "source": "live"}, lambda: None)
    capture = Capture({sensor: about}, Mock(seen_since_s=15), before_s=20, after_s=10)
    for stretch in range(31, 60):
        save_excerpts(capture.excerpts(), tmp_path)
        hear(stretch, 0.1)
    lengths_s = sorted(soundfile.info(each).duration for each in tmp_path.glob("*.wav"))
    assert lengths_s == [0.1] * 31 + [15]
