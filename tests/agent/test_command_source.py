import subprocess
import sys

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.sources.base import SourceLostError
from gearwatch.sources.command import CommandConfig, CommandSource
from gearwatch.sources.redaction import redacted
from gearwatch_models.errors import InputError
from tests.support.commands import is_alive
from tests.support.sources import all_readings, failure_of, next_reading, python_source
from tests.support.waiting import wait_for


def command_in(folder, *run):
    keys = {"type": "command", "run": run, "rate_hz": 5120, "format": "int16"}
    return CommandSource(CommandConfig.model_validate(keys, context={"folder": folder}))


@pytest.mark.parametrize(
    ("sample_format", "encode"),
    [
        ("int16", lambda x: (x * 2**15).astype("<i2").tobytes()),
        ("int24", lambda x: (x * 2**23).astype("<i4").view("u1").reshape(-1, 4)[:, :3].tobytes()),
        ("int32", lambda x: (x * 2**31).astype("<i4").tobytes()),
        ("float32", lambda x: x.astype("<f4").tobytes()),
        ("float64", lambda x: x.astype("<f8").tobytes()),
    ],
)
def test_a_commands_samples_survive_writes_that_split_them(tmp_path, sample_format, encode):
    samples = np.random.default_rng(0).integers(-(2**15), 2**15, (40, 3)) / 2**15
    (tmp_path / "raw").write_bytes(encode(samples))
    script = (
        f"import os, time\nfile = open({str(tmp_path / 'raw')!r}, 'rb')\n"
        "while piece := file.read(37): os.write(1, piece); time.sleep(0.002)"
    )
    source = python_source(script, format=sample_format, channel_count=3, channels=[3, 1])
    blocks = all_readings(source, ending=SourceLostError)
    np.testing.assert_array_equal(np.concatenate([b.samples for b in blocks]), samples[:, [2, 0]])


def test_a_failing_command_is_quoted_however_much_it_says():
    script = "import sys\nprint('x' * 500_000, file=sys.stderr)\nsys.exit('no DAQ found')"
    source = python_source(script)
    with source, pytest.raises(SourceLostError, match="ended with code 1: no DAQ found"):
        next_reading(source)


@pytest.mark.parametrize(
    ("run", "words"),
    [
        (["no-such-daq"], "`no-such-daq`: there is no such program"),
        (["./no-such-daq"], "no such program"),
        (["./plain.py"], "not executable"),
        (["reader"], "write ./reader"),
        (["curl -u me:hunter2 cam"], r"`curl -u me:\*\*\* cam`.*each argument apart"),
        (["cat", "a\0b"], "null character"),
    ],
)
def test_a_program_that_cannot_run_is_refused_before_anything_starts(tmp_path, run, words):
    (tmp_path / "plain.py").touch()
    (tmp_path / "reader").touch(0o755)
    with pytest.raises(InputError, match=words):
        command_in(tmp_path, *run)


def test_a_program_beside_the_file_runs_without_systemds_variables(tmp_path, monkeypatch):
    for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID", "KEPT"):
        monkeypatch.setenv(name, "set")
    script = '#!/bin/sh\necho "[$NOTIFY_SOCKET$WATCHDOG_USEC$WATCHDOG_PID] $KEPT" >&2'
    (tmp_path / "reader").write_text(script)
    (tmp_path / "reader").chmod(0o755)
    assert failure_of(command_in(tmp_path, "./reader"), SourceLostError).endswith(": [] set")


def test_no_child_outlives_a_killed_agent(sound_rig):
    agent = """
import threading, time
from tests.support.sources import next_reading, vibration_source
quiet = "trap '' TERM HUP PIPE IO; exec </dev/null; sleep 600 & sleep 0.1; echo samples; wait"
sources = [
    vibration_source(type="command", run=["sh", "-c", quiet], rate_hz=5120, format="int16"),
    vibration_source(type="soundcard", device="accel"),
]
for source in sources:
    opener = threading.Thread(target=source.open)  # the end of a thread is no death
    opener.start()
    opener.join()
    next_reading(source)
print(flush=True)
time.sleep(600)
"""
    with subprocess.Popen([sys.executable, "-c", agent], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            children = psutil.Process(process.pid).children(recursive=True)
            assert "sleep" in {child.name() for child in children if is_alive(child)}
            sound_rig.freeze()
        finally:
            process.kill()
    wait_for(lambda: not any(map(is_alive, children)), timeout_s=3)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "cannot reach rtsp://me:hunter2@cam/live"),
        ([], "cannot reach rtsp://me:a@b/hunter2@cam/live"),
        ([], "cannot reach me:hunter2@cam"),
        ([], "cannot GET /live?user=me&p=hunter2"),
        ([], "cannot use {'password': 'hunter2'}"),
        ([], "cannot send Authorization: Bearer hunter2"),
        (["--password", "hunter2"], "cannot log in with hunter2"),
        (["--api-key=hunter2"], "cannot log in with hunter2"),
        (["-P", "hunter2"], "cannot log in with hunter2"),
        (["-phunter2"], "cannot log in with hunter2"),
        (["-u", "me:hunter2"], "cannot log in with hunter2"),
        (["DAQ_TOKEN=hunter2"], "cannot log in with hunter2"),
        (["-H", "Authorization: Bearer hunter2"], "cannot log in with hunter2"),
        (["http://me:hunter%32@cam"], "cannot log in with hunter2"),
        (["http://me:a hunter2@cam"], "cannot reach http://me:a hunter2@cam"),
        (["http://cam/?p=hunter2"], "cannot log in with hunter2"),
        (["sh", "-c", "daq --pass 'a hunter2' | cat"], "cannot log in with a hunter2"),
        (["--pass", "a\\hunter2"], "cannot run ['--pass', 'a\\\\hunter2']"),
    ],
)
def test_a_password_is_never_quoted(arguments, said):
    quoted = redacted(said, ["daq", *arguments])
    assert quoted.startswith("cannot ")
    assert "hunter" not in quoted


def test_what_is_no_secret_stays():
    said = "overrun on /dev/ttyUSB0 at 51200 Hz: see http://daq.local/help (wrong password?)"
    assert redacted(said, ["python3", "-u", "daq.py", "--rate", "51200", "/dev/ttyUSB0"]) == said


@settings(derandomize=True, deadline=None)
@given(st.text(), st.sampled_from(["--password={}", "rtsp://me:{}@cam", "-p{}"]))
def test_any_password_is_hidden_when_a_program_repeats_its_arguments(start, form):
    argument = form.format(start + "hunter2")
    assert "hunter2" not in redacted(f"bad: {argument} {start}hunter2", ["daq", argument])


@pytest.mark.parametrize("padding", [0, 280, 4080, 100_000])
def test_no_cut_lays_a_password_bare(tmp_path, monkeypatch, padding):
    monkeypatch.setenv("MQTT_PASSWORD", "swordfish")
    (tmp_path / "said").write_text(f"rtsp://me:hunter2@cam swordfish {'x' * padding}")
    message = failure_of(command_in(tmp_path, "sh", "-c", "cat said >&2; exit 3"), SourceLostError)
    assert message.startswith("`sh` ended with code 3")
    assert ("rtsp://***@cam ***" in message) == (padding < 4000)
    assert not any(part in message for part in ("ter2", "fish"))
    assert len(message) < 400
