"""The MQTT output and its disk: when it writes, and what happens when it cannot."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest

from gearwatch.outputs.mqtt.outbox_file import OutboxFile
from tests.support.mqtt import alarm, counter, output_to, publish_numbered
from tests.support.needs import REPOSITORY, program
from tests.support.waiting import wait_for

BOTH = ("verdict", "verdict/late")


@pytest.fixture
def state(tmp_path):
    (tmp_path / "state").mkdir()
    return tmp_path / "state"


def in_a_child(function, *arguments):
    call = f"from {__name__} import {function.__name__} as f; f(*{arguments!r})"
    command = [sys.executable, "-c", f"from pathlib import PosixPath; {call}"]
    return subprocess.Popen(command, cwd=REPOSITORY, stdout=subprocess.PIPE, text=True)


def test_a_prompt_broker_means_no_disk_writes(broker, subscriber, state):
    def files():
        return {each: (each.stat().st_mtime_ns, each.read_bytes()) for each in state.iterdir()}

    with output_to(broker.port, state) as output:
        before = wait_for(lambda: output._spool.has_looked and files())
        for seq in range(150):
            publish_numbered(output, [seq])
            time.sleep(0.01)
        subscriber.wait("verdict", seq=149)
        assert files() == before


def test_an_alarm_is_synced_before_it_is_sent(broker, subscriber, state, monkeypatch):
    real_insert, seen = OutboxFile._insert, []

    def insert_slowly(file, letters):
        time.sleep(0.3)
        real_insert(file, letters)
        with file._database.transaction() as sql:
            seen.append(
                (sql.execute("PRAGMA synchronous").fetchone(), subscriber.on("alarm/fault"))
            )

    monkeypatch.setattr(OutboxFile, "_insert", insert_slowly)
    with output_to(broker.port, state) as output:
        output.publish(alarm(0))
        subscriber.wait("alarm/fault")
    assert seen == [((2,), [])]  # FULL


def publish_until_killed(port, state):
    with output_to(port, state) as output:
        for seq in range(100_000):
            publish_numbered(output, [seq])
            print(seq, time.monotonic(), flush=True)
            time.sleep(0.02)


@pytest.mark.parametrize("failure", ["restore", "cut", "blackhole"])
def test_a_kill_loses_at_most_the_last_second(broker, subscriber, relay, state, failure):
    with in_a_child(publish_until_killed, relay.port, state) as child:
        try:
            subscriber.wait("verdict", seq=5)
            getattr(relay, failure)()
            time.sleep(1.6)
        finally:
            killed_at = time.monotonic()
            child.kill()
        made = [line.split() for line in child.stdout]
    owed = {int(seq) for seq, made_at in made if float(made_at) < killed_at - 1}
    with output_to(broker.port, state) as output:
        wait_for(lambda: owed <= set(subscriber.seqs(*BOTH)))
        assert output.problem is None
    assert len(owed) > 10


def fill_and_print(port, state, first):
    """Prints the memory growth after warming up, the largest size on disk, and the drops."""
    memory, sizes = [], []
    with output_to(port, state, outbox_mb=4) as output:
        for start in range(first, first + 35_000, 1000):
            publish_numbered(output, range(start, start + 1000), padding="x" * 400)
            while counter(output, "unsaved"):
                with suppress(FileNotFoundError):
                    sizes.append(sum(each.stat().st_size for each in state.iterdir()))
                time.sleep(0.001)
            memory.append(psutil.Process().memory_info().rss)
    print(max(memory) - memory[8], max(sizes), counter(output, "dropped"))


def test_70000_messages_and_a_restart_keep_memory_flat_and_the_cap(
    broker, subscriber, relay, state
):
    relay.cut()
    dropped_count = 0
    for first in 0, 35_000:
        printed, _ = in_a_child(fill_and_print, relay.port, state, first).communicate()
        growth, size, dropped = map(int, printed.split())
        assert growth < 3e6  # the messages in that stretch come to over 11 MB
        assert 2e6 < size < 4e6
        dropped_count += dropped
    with output_to(broker.port, state):
        subscriber.wait("verdict/late", seq=69_999)
    assert subscriber.seqs("verdict/late") == list(range(dropped_count, 70_000))


@pytest.mark.parametrize("start", [0, 40_000], ids=["the header", "pages in the middle"])
def test_a_damaged_file_is_kept_aside_and_a_new_one_is_used(subscriber, relay, state, start):
    relay.cut()
    with output_to(relay.port, state) as output:
        publish_numbered(output, range(500), "old", padding="x" * 400)
    with (state / "outbox.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * 20_000)
    relay.restore()
    with output_to(relay.port, state) as output:
        assert "was damaged" in wait_for(lambda: output.problem)
        publish_numbered(output, [0])
        subscriber.wait("verdict")
        wait_for(lambda: output.backlog == 0)
        assert not start or counter(output, "dropped") + len(subscriber.on("old/late")) == 500
        relay.cut()
        publish_numbered(output, [1])
    relay.restore()
    with output_to(relay.port, state) as output:
        subscriber.wait("verdict/late", seq=1)
    assert list(state.glob("outbox.db.damaged-*"))


def ride_out(output, subscriber, relay, cause, mend):
    """With a disk that has failed: live messages and outages still work, and so does recovery."""
    output.publish(alarm(0))
    publish_numbered(output, [0])
    subscriber.wait("verdict", timeout_s=3)
    subscriber.wait("alarm/fault", timeout_s=3)
    assert cause in wait_for(lambda: output.problem)
    relay.cut()
    publish_numbered(output, range(1, 50))
    relay.restore()
    wait_for(lambda: set(subscriber.seqs(*BOTH)) == set(range(50)))
    relay.cut()
    publish_numbered(output, range(50, 100))
    mend()
    wait_for(lambda: counter(output, "unsaved") == 0 and output.problem is None)
    relay.restore()
    wait_for(lambda: set(subscriber.seqs(*BOTH)) == set(range(100)))
    assert counter(output, "dropped") == 0


def test_a_disk_that_hangs(subscriber, relay, state, monkeypatch):
    real_run, answers = OutboxFile.run, threading.Event()
    monkeypatch.setattr("gearwatch.outputs.mqtt.spool._SLOWNESS_SHOWN_S", 0.1)
    with output_to(relay.port, state) as output:
        monkeypatch.setattr(OutboxFile, "run", lambda *both: answers.wait(30) and real_run(*both))
        ride_out(output, subscriber, relay, "takes over 1 s", answers.set)
        answers.clear()
        output.publish(alarm(1))
        closing_at = time.monotonic()
    assert time.monotonic() - closing_at < 1.5
    answers.set()


def test_a_state_folder_that_cannot_be_made(subscriber, relay, state):
    (state / "taken").touch()
    with output_to(relay.port, state / "taken") as output:
        ride_out(output, subscriber, relay, "cannot use", (state / "taken").unlink)


def mount(state, options):
    subprocess.run([program("mount"), "-t", "tmpfs", "-o", options, "tmpfs", state], check=True)


def test_real_full_and_read_only_disks(tmp_path):
    """Runs the `mounted` cases below in a mount namespace, so no mount can be left behind."""
    unshare = [program("unshare"), "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this system allows no user namespaces")
    options = ["-o", "python_functions=mounted_*", "--basetemp", tmp_path / "inner"]
    command = [*unshare, sys.executable, "-m", "pytest", "-q", __file__, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "3 passed" in result.stdout, result.stdout + result.stderr


def mounted_read_only(subscriber, relay, state):
    mount(state, "size=100m,ro")
    with output_to(relay.port, state) as output:
        ride_out(output, subscriber, relay, "cannot use", lambda: mount(state, "remount,rw"))


def mounted_full(subscriber, relay, state):
    mount(state, "size=70m")
    with output_to(relay.port, state) as output:
        with (state / "filler").open("wb") as filler:
            disk = os.statvfs(state)
            os.posix_fallocate(filler.fileno(), 0, disk.f_bavail * disk.f_frsize)
        ride_out(output, subscriber, relay, "full", (state / "filler").unlink)


def mounted_smaller_than_the_cap(subscriber, relay, state):
    mount(state, "size=6m")
    relay.cut()
    with output_to(relay.port, state) as output:
        publish_numbered(output, range(3000), padding="x" * 3000)
        wait_for(lambda: counter(output, "unsaved") == 0)
        assert "nearly full" in output.problem
        relay.restore()
        wait_for(lambda: output.backlog == 0)
        subscriber.wait("verdict/late", seq=2999)
        assert subscriber.seqs("verdict/late") == list(range(counter(output, "dropped"), 3000))
