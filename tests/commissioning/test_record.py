import csv
import resource
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import soundfile

from gearwatch.commissioning.manifest import add_row
from gearwatch.commissioning.steadiness import is_steady
from gearwatch.control.client import find_agent
from gearwatch.control.news import decoded
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.manifest_csv import read_manifest
from gearwatch_calibration.recordings.notes import read_notes
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, THERMAL_SUFFIXES
from gearwatch_calibration.recordings.pictures import thermal_frames
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import save_bundle
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.folders import locked
from tests.support.commands import (
    GEARWATCH,
    assert_refused,
    gearwatch,
    succeeds,
    succeeds_here,
    thermal,
    vibration,
    write_config,
)
from tests.support.live import HOUSING, agent_in_this_process, played
from tests.support.signals import noise, write_wav
from tests.support.waiting import wait_for

DATA = Path("data")
FAST = {"type": "simulator", "speed": 0}


@pytest.fixture
def record(tmp_path, monkeypatch):
    monkeypatch.setattr("gearwatch.cli.signals.on_termination", lambda _: None)

    def run(sensors, *options, label="healthy", seconds=3, **settings):
        config = write_config(tmp_path, 1, sensors, **settings)
        usual = ("--label", label, "--out", DATA, "--seconds", seconds)
        return succeeds_here("record", config, *usual, *options)

    return run


def replayed(samples):
    return {
        "housing": vibration(None, type="file", path=write_wav(Path("a.wav"), samples), speed=0)
    }


def recorded():
    paths = [each.path for each in read_manifest(DATA / "manifest.csv")]
    return [soundfile.read(path, dtype="float32", always_2d=True)[0] for path in paths]


def test_signal_and_frames_are_filed_as_train_reads_them(record):
    geometry = {"stages": [{"parallel": {"driving_teeth": 29, "driven_teeth": 100}}]}
    for label, speed_hz in (("Normal", 30), ("chipped", 29.8), ("Chipped", 20)):
        source = FAST | {"speed_hz": speed_hz}
        sensors = {"housing": vibration("a.gwm", **source), "camera": thermal(None, **source)}
        said = record(sensors, label=label, tags={"load": 2, "assembly": "b1"}, drivetrain=geometry)
    assert "train ect data --out a.gwm" in said
    assert "train mspnet data" in said
    signals, frames = (find_entries(DATA, each) for each in (AUDIO_SUFFIXES, THERMAL_SUFFIXES))
    expected = {
        ("healthy", "1800rpm-load2", 1800),
        ("chipped", "1800rpm-load2", 1788),
        ("chipped", "1200rpm-load2", 1200),
    }
    for entries in (signals, frames):
        assert {(each.label, each.condition, each.rpm) for each in entries} == expected
        assert {(each.assembly, each.simulated) for each in entries} == {("b1", True)}
    notes = read_notes(signals[0].path)
    assert (notes.scale_g, notes.geometry, notes.tags["load"]) == (1, geometry, "2")
    assert soundfile.info(signals[0].path).frames == 3 * notes.rate_hz
    assert [each.offset_s for each in thermal_frames(frames[0].path)] == [0, 1, 2]


def test_two_sensors_of_a_kind_never_share_a_data_set(record):
    pair = {"input": vibration(None, **FAST), "output": vibration(None, **FAST, channels=[2])}
    said = record(pair)
    for name in pair:
        assert f"baseline data/by-sensor/{name} --out rig-{name}.gwm" in said
        entries = find_entries(DATA / "by-sensor" / name, AUDIO_SUFFIXES)
        assert [read_notes(each.path).sensor for each in entries] == [name]
    for whole in (DATA, DATA / "by-sensor"):
        with pytest.raises(InputError, match="by-sensor/input is a data set"):
            find_entries(whole, AUDIO_SUFFIXES)
    for manifest in DATA.rglob("manifest.csv"):
        manifest.unlink()
    with pytest.raises(InputError, match="sensors input and output"):
        find_entries(DATA / "by-sensor", AUDIO_SUFFIXES)
    with pytest.raises(InputError, match="another --out"):
        record({"input": pair["input"]})
    shutil.rmtree(DATA)
    record({"housing": pair["input"]})
    for others in ({"output": pair["output"]}, pair, replayed(noise(4))):
        with pytest.raises(InputError, match="another --out"):
            record(others)


def test_silence_and_bad_samples_are_left_out_and_part_the_files(record):
    early, late = noise(2.5), noise(6, seed=1)
    record(replayed(np.vstack([np.zeros((13_000, 1)), early, np.nan * noise(1), late])), seconds=6)
    first, second = recorded()
    np.testing.assert_array_equal(first, early)
    np.testing.assert_array_equal(second, late[: round(3.5 * 5120)])


def test_a_gap_starts_a_new_file_and_so_does_great_length(record, monkeypatch):
    monkeypatch.setattr("gearwatch.commissioning.recorder._LONGEST_FILE_S", 4)
    for seed, seconds in enumerate((3, 7)):
        write_wav(Path(f"parts/{seed}.wav"), noise(seconds, seed=seed))
    record({"housing": vibration(None, type="file", path="parts", speed=0)}, seconds=60)
    assert [len(each) / 5120 for each in recorded()] == [3, 4, 3]
    np.testing.assert_array_equal(np.vstack(recorded()[1:]), noise(7, seed=1))


@pytest.mark.parametrize("chosen_by", ["model", "source"])
def test_a_model_learnt_from_a_replay_remembers_the_replayed_channels(record, chosen_by):
    samples = np.hstack([noise(4, seed=seed) for seed in range(3)])
    path = write_wav(Path("three.wav"), samples)
    save_bundle(learn_baseline([path], ReadOptions((2, 3))), Path("old.gwm"))
    source = {"type": "file", "path": path, "speed": 0}
    by_model, by_source = vibration("old.gwm", **source), vibration(None, **source, channels=[2, 3])
    record({"housing": by_model if chosen_by == "model" else by_source})
    (copy,) = DATA.glob("*/*.wav")
    for typed, original in ((None, (2, 3)), ((1,), (2,)), ((2, 1), (3, 2))):
        spec = learn_baseline([DATA], ReadOptions(typed)).manifest.input
        assert spec.channels == original
        for each in (path, copy):
            block = next(open_recording(each, options_for(spec, ReadOptions())).blocks(1))
            np.testing.assert_array_equal(block, samples[:5120, np.array(original) - 1])
    record({"housing": vibration(None, **source, channels=[1, 2])})
    with pytest.raises(InputError, match=r"recorded from channel .* but .* gives channel"):
        learn_baseline([DATA], ReadOptions())


def test_a_snapshot_of_one_second_is_recorded(record):
    record(replayed(noise(1.02)), seconds=60)
    np.testing.assert_array_equal(recorded(), [noise(1.02)[:5120]])


@pytest.mark.parametrize("words", ["flat", "clipping", "NaN", "speed is zero", "code 1"])
def test_nothing_is_filed_from_a_bad_source(record, words):
    bad = {"flat": 0 * noise(20), "clipping": noise(20).clip(-0.1, 0.1), "NaN": np.nan * noise(20)}
    dying = {"type": "command", "run": ["false"], "rate_hz": 5120, "format": "int16"}
    source = dying if words == "code 1" else FAST | {"speed_hz": 0}
    sensors = replayed(bad[words]) if words in bad else {"housing": vibration(None, **source)}
    with pytest.raises(GearwatchError, match=f"nothing was recorded.*{words}"):
        record(sensors)
    assert not list(DATA.iterdir())


@pytest.mark.parametrize(
    "label", ["../../up", "=1+1", "'-a", 'a, "b"; c', ".", "manifest.csv", "by-sensor", "Zähne"]
)
def test_a_label_stays_text_and_stays_inside(record, label):
    record({"housing": vibration(None, **FAST)}, "--condition", "@x\ny", label=label, seconds=1)
    (entry,) = find_entries(DATA, AUDIO_SUFFIXES)
    assert entry.path.resolve().parents[1] == DATA.resolve()
    assert entry.path.parent.name not in ("manifest.csv", "by-sensor")
    assert (entry.label, read_notes(entry.path).label, entry.condition) == (label, label, "@x?y")
    cells = [
        cell for row in csv.reader((DATA / "manifest.csv").read_text().splitlines()) for cell in row
    ]
    assert not [cell for cell in cells if cell.startswith(("=", "@"))]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_users_own_manifest_keeps_its_rows_columns_and_form(record, encoding):
    write_wav(DATA / "old/a.wav", noise(1))
    own = 'Rig 1\r\nWho;Label;File\r\n"Jörg; me";worn;old/a.wav'
    (DATA / "manifest.csv").write_bytes(own.encode(encoding))
    record({"housing": vibration(None, **FAST)}, "--rpm", 1500, "--assembly", "b2")
    lines = (DATA / "manifest.csv").read_bytes().decode(encoding).split("\r\n")
    assert lines[:3] == own.replace("File", "File;condition;rpm;assembly;source").split("\r\n")
    old, new = read_manifest(DATA / "manifest.csv")
    assert (old.label, new.condition, new.rpm, new.assembly) == ("worn", "1500rpm", 1500, "b2")


def test_writers_at_once_lose_no_row(tmp_path):
    def add(number):
        with locked(tmp_path):
            add_row(tmp_path / "manifest.csv", {"file": f"{number}.wav", "label": "a"})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(20)))
    assert len(read_manifest(tmp_path / "manifest.csv")) == 20


def test_ctrl_c_keeps_what_there_is(tmp_path):
    samples = noise(100)
    config = write_config(tmp_path, 1, {"housing": vibration(None, **played(tmp_path, samples))})
    words = ["record", config, "--label", "healthy", "--out", DATA, "--seconds", "36000"]
    with subprocess.Popen([*GEARWATCH, *words]) as process:
        try:
            wait_for(lambda: any(e.stat().st_size > 3 * 4 * 5120 for e in DATA.glob(".*.wav")), 30)
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    (kept,) = recorded()
    np.testing.assert_array_equal(kept, samples[: len(kept)])
    assert not list(DATA.glob(".*"))


def test_a_file_that_cannot_grow_keeps_what_it_has(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    config = write_config(tmp_path, 1, replayed(noise(30)))
    result = gearwatch("record", config, "--label", "healthy", "--out", DATA, preexec_fn=limit)
    assert_refused(result, "disk full", exit_code=1)
    (kept,) = recorded()
    np.testing.assert_array_equal(kept, noise(30)[: len(kept)])


def test_the_running_agent_lends_its_signal_and_tags_to_a_copy_of_its_file(
    tmp_path, start_agent, subscriber
):
    samples = noise(100)
    camera = thermal(None, type="simulator", rate_hz=4)
    start_agent({"housing": vibration(None, **played(tmp_path, samples)), "camera": camera})
    subscriber.wait(HOUSING)
    (tmp_path / "samples.raw").unlink()  # so that only the agent has the signal
    succeeds("tag", "rig", "load=7")
    copy = shutil.copy("rig.yaml", "copy.yaml")
    succeeds("record", copy, "--label", "healthy", "--out", DATA, "--seconds", 2)
    for suffixes in (THERMAL_SUFFIXES, AUDIO_SUFFIXES):
        entry = find_entries(DATA, suffixes)[0]
        assert entry.condition == "load7"
    kept = soundfile.read(entry.path, dtype="float32", always_2d=True)[0]
    start = np.flatnonzero(samples == kept[0])[0]
    np.testing.assert_array_equal(kept, samples[start : start + 2 * 5120])


def test_a_listener_that_does_not_read_delays_nothing_and_then_sees_a_gap(
    tmp_path, broker, subscriber, monkeypatch
):
    monkeypatch.setattr("gearwatch.control.taps.MAX_BYTES", 100_000)
    sensors = {"housing": vibration(None, type="simulator", speed=20)}
    with agent_in_this_process(write_config(tmp_path, broker.port, sensors)) as agent:
        subscriber.wait(HOUSING)
        with find_agent("rig").conversation("listen") as (_, link):
            since = subscriber.mark()
            wait_for(lambda: len(subscriber.on(HOUSING, since)) > 40)
            pieces = (piece for news in decoded(link) if news for piece in news.pieces)
            before = next(pieces)
            while (piece := next(pieces)).stretch == before.stretch:
                assert piece.end_s - piece.duration_s == pytest.approx(before.end_s)
                before = piece
            assert piece.end_s - before.end_s > 5
        wait_for(lambda: not agent._commander._taps.are_open)


@pytest.mark.parametrize("count", [10, 60])
@pytest.mark.parametrize("held_s", [1, 2])
def test_a_noisy_speed_is_noted_and_a_changing_one_is_not(count, held_s):
    rng, ramp = np.random.default_rng(0), np.linspace(1, 1.2, count)
    steady = np.repeat(rng.normal(1800, 36, (100, count)), held_s, axis=1)
    assert sum(is_steady(each.tolist()) for each in steady) >= (100 if count == 60 else 95)
    for changing in (ramp, np.where(ramp < 1.1, 1, 1.12), 1 + np.sin(np.arange(count)) / 5):
        assert not is_steady((changing * rng.normal(1800, 9, count)).tolist())
    assert not is_steady(np.linspace(1800, 2000, count).tolist())
    noisy_ramps = steady * np.linspace(1, 1.12, count * held_s)
    assert sum(is_steady(each.tolist()) for each in noisy_ramps) <= (0 if count == 60 else 5)


def test_healthy_is_doubted_while_the_agent_names_a_fault_and_tags_outlast_the_agent(
    start_agent, subscriber, ect
):
    agent = start_agent({"housing": vibration(ect, type="simulator", fault="miss")})
    subscriber.wait(HOUSING, state="fault")
    succeeds("tag", "assembly=3", "load=2")
    command = ("record", "rig.yaml", "--label", "healthy", "--out", DATA, "--seconds", 2)
    assert "the agent said `fault: miss`" in gearwatch(*command).stderr
    agent.assert_ends_cleanly()
    succeeds(*command)
    rows = [(each.condition, each.assembly) for each in read_manifest(DATA / "manifest.csv")]
    assert rows == [("1800rpm-load2", "3")] * 2
