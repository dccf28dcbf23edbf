import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.console import Console

from gearwatch.cli import watch_views
from gearwatch.fleet import board as board_module
from gearwatch.fleet.board import Board
from gearwatch.fleet.machine import Moment
from tests.support.fleet import payload, verdict

EPOCH_S = 1_800_000_000


def at(seconds):
    return Moment(seconds, EPOCH_S + seconds)


@pytest.fixture
def board():
    return listening_board()


def listening_board():
    board = Board()
    board.connect(at(-10))
    return board


def say(board, seconds, machine="rig", made_s=None, **fields):
    made_s = seconds if made_s is None else made_s
    fields = {"seq": round(made_s * 10), **fields}
    said = verdict(machine, EPOCH_S + made_s, **fields)
    board.hear(f"gearwatch/{machine}/verdict", said, at(seconds))


def tell(board, seconds, topic, machine="rig", **fields):
    board.hear(f"gearwatch/{machine}/{topic}", payload(machine, **fields), at(seconds))


def state(board, seconds):
    (row,) = board.rows(at(seconds))
    return row.state


def test_a_verdict_lives_for_three_seconds(board):
    say(board, 0)
    assert [state(board, each) for each in (0, 3, 3.01)] == ["healthy", "healthy", "silent"]
    say(board, 4, state="fault", label="chipped")
    (row,) = board.rows(at(64))
    assert (row.state, row.age_s) == ("silent", 60)
    assert "last said fault: chipped" in row.reason


def test_a_retained_online_proves_nothing(board):
    board.disconnect("gone")
    board.connect(at(0))
    tell(board, 0, "status", online=True)
    assert [state(board, 1), state(board, 3)] == ["waiting", "silent"]


@pytest.mark.parametrize(
    ("made_s", "cause"),
    [(-2.1, "seconds behind"), (300, "minutes ahead"), (-EPOCH_S, "years behind")],
)
def test_a_wrong_clock_is_named_and_hides_no_fault(board, made_s, cause):
    for number, (said, shown) in enumerate([("healthy", "stale"), ("fault", "fault")]):
        say(board, number, made_s=made_s + number, state=said)
        (row,) = board.rows(at(number))
        assert row.state == shown
        assert f"its clock is {cause}" in row.reason
    assert state(board, 4.1) == "silent"


def test_the_time_on_the_way_counts_towards_a_verdicts_life(board):
    say(board, 0, made_s=-2)
    assert [state(board, each) for each in (1, 1.1)] == ["healthy", "silent"]


def test_a_verdict_brings_its_alarms_and_ends_those_left_over(board):
    tell(board, 0, "status", online=True)
    tell(board, 0, "alarm/gone:lost", state="unacknowledged")
    say(board, 0, alarms={"housing:fault": "cleared"})
    assert [row.alarms for row in board.rows(at(60))] == [{"housing:fault": "cleared"}]


@pytest.mark.parametrize(
    ("fields", "tally"),
    [
        ({}, "1 healthy"),
        ({"alarms": {"a:fault": "shelved"}}, "1 healthy (1 with alarms)"),
        ({"degraded": True}, "1 healthy (1 degraded)"),
        ({"maintenance": True}, "1 healthy (1 in maintenance)"),
    ],
)
def test_only_a_machine_with_nothing_against_it_is_green(board, monkeypatch, fields, tally):
    monkeypatch.setattr(watch_views, "present", lambda: at(0))
    say(board, 0, **fields)
    screen = watch_views.screenful(board, "broker", Console(width=80, height=24))
    assert screen.plain.splitlines()[0].endswith(tally)
    assert ("green" in [each.style for each in screen.spans]) == (not fields)


def test_a_will_ends_its_own_run_alone(board):
    say(board, 0)
    tell(board, 0.1, "status", online=False, reason="connection lost")
    assert state(board, 0.1) == "offline"
    say(board, 1, run="next")
    tell(board, 1.1, "status", online=False)
    assert state(board, 1.1) == "healthy"


def test_two_agents_are_never_healthy_and_never_hide_a_fault(board):
    say(board, 0)
    say(board, 0.5, run="twin", made_s=-100)
    assert state(board, 0.5) == "conflict"
    say(board, 1, run="twin", state="fault", label="miss")
    say(board, 1.5)
    (row,) = board.rows(at(1.5))
    assert (row.state, row.label) == ("fault", "miss")
    assert "several agents" in row.reason


def test_history_and_repeats_change_nothing(board):
    say(board, 0, state="fault", label="miss")
    tell(board, 0, "alarm/housing:fault", state="unacknowledged")
    board.hear("gearwatch/rig/verdict/late", verdict("rig", EPOCH_S, seq=99), at(0))
    tell(board, 0, "alarm/housing:fault/late", state="normal")
    say(board, 0.1, made_s=-1)
    (row,) = board.rows(at(0.1))
    assert (row.state, row.alarms) == ("fault", {"housing:fault": "unacknowledged"})


def test_a_lost_broker_takes_every_verdict_with_it(board):
    say(board, 0)
    tell(board, 0, "alarm/removed-meanwhile", state="acknowledged")
    board.disconnect("gone")
    assert state(board, 0) == "unseen"
    board.start_afresh()
    board.connect(at(1))
    assert [(row.state, row.alarms) for row in board.rows(at(1))] == [("waiting", {})]


@pytest.mark.parametrize(
    "nonsense",
    [
        b"", b"\xff", b"[" * 100_000, b"[]", b'{"state": "healthy"}',
        verdict("other", EPOCH_S), verdict("rig", EPOCH_S, schema=2),
        verdict("rig", EPOCH_S, state="fine"), verdict("rig", EPOCH_S, time="2027-01-15T08:00:00"),
    ],
    ids=lambda each: repr(each[:12]),
)  # fmt: skip
def test_nonsense_ends_a_healthy(board, nonsense):
    say(board, 0)
    board.hear("gearwatch/rig/verdict", nonsense, at(0))
    assert state(board, 0) == "unreadable"


def test_deleting_the_status_removes_only_a_machine_that_is_gone(board):
    say(board, 0)
    board.hear("gearwatch/rig/status", b"", at(1))
    assert state(board, 1) == "healthy"
    board.hear("gearwatch/rig/status", b"", at(9))
    tell(board, 9, "alarm/housing:lost", state="cleared")
    assert board.rows(at(9)) == []


def test_worst_first(board):
    say(board, -9, "silent")
    for name in ("healthy", "stopped", "no_signal", "unknown", "fault", "settling"):
        say(board, 0, name, state=name)
    say(board, 0, "with-alarm")
    tell(board, 0, "alarm/housing:fault", "with-alarm", state="cleared")
    say(board, 0, "one-eyed", degraded=True)
    say(board, 0, "opened", maintenance=True)
    order = "fault unknown silent no_signal with-alarm stopped settling one-eyed opened healthy"
    assert [row.machine for row in board.rows(at(0))] == order.split()


def test_memory_is_bounded(board, monkeypatch):
    monkeypatch.setattr(board_module, "MAX_MACHINES", 5)
    monkeypatch.setattr(board_module, "MAX_ALARMS", 7)
    for number in range(50):
        alarms = {f"{each}{'x' * 1000}": "cleared" for each in range(number % 2 * 9)}
        say(board, 0, f"m{number}", state="unknown", reason="x" * 100_000, alarms=alarms)
        tell(board, 0, f"alarm/{number}{'x' * 60_000}", "m0", state="cleared")
    rows = board.rows(at(0))
    assert (len(rows), sum(len(row.alarms) for row in rows)) == (5, 7)
    assert board.is_overfull
    assert len(repr(rows)) < 10_000


SCALARS = st.none() | st.booleans() | st.floats() | st.integers() | st.text()
JSON = SCALARS | st.lists(SCALARS, max_size=2)
TIMES = st.sampled_from(["0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59"])
CHANGES = st.dictionaries(
    st.sampled_from([*json.loads(verdict("rig", 0)), "online"]), JSON | TIMES, max_size=3
)


@given(st.lists(st.tuples(st.sampled_from(["verdict", "status", "alarm/a"]), CHANGES), max_size=5))
def test_whatever_was_heard_it_is_not_healthy_for_long(messages):
    board = listening_board()
    for topic, changes in messages:
        said = json.loads(verdict("rig", EPOCH_S, online=True)) | changes
        board.hear(f"gearwatch/rig/{topic}", json.dumps(said).encode(), at(0))
        watch_views.screenful(board, "broker", Console(width=80, height=24))
    assert "healthy" not in [row.state for row in board.rows(at(3.01))]


@pytest.mark.parametrize(("width", "height"), [(200, 50), (80, 24), (40, 6), (20, 3)])
def test_the_table_fits_and_counts_what_it_cuts(board, monkeypatch, width, height):
    monkeypatch.setattr(watch_views, "present", lambda: at(0))
    for number in range(99):
        say(board, 0, f"m{number}")
    say(board, 0, "歯車", state="fault", label="[green]\x1b[2J\nhealthy\u202e" + "長" * 99)
    console = Console(width=width, height=height)
    with console.capture() as captured:
        console.print(watch_views.screenful(board, "broker", console))
    lines = captured.get().splitlines()
    assert len(lines) == height
    assert max(map(cell_len, lines)) <= width
    assert lines[-1].startswith(f"and {100 - (height - 3)} more")
    if width >= 80:
        assert lines[2].startswith("fault")
        assert r"[green]\x1b[2J healthy\u202e" in lines[2]
