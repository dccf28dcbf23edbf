"""The outbox and its real file, with the test as broker and clock."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.outputs.mqtt.letters import Letter, Outcome
from gearwatch.outputs.mqtt.outbox import FRESH_S, Outbox
from gearwatch.outputs.mqtt.outbox_file import OutboxFile
from gearwatch.outputs.mqtt.spool import MEMORY_BYTES, Spool


class Rig:
    def __init__(self, folder, cap_mb=4, memory_bytes=MEMORY_BYTES):
        self.path, self.cap_mb, self.memory_bytes = Path(folder, "outbox.db"), cap_mb, memory_bytes
        self.now, self.made, self.delivered, self.retained = 0.0, [], [], {}
        self.refused_topics, self.disk_works = set(), True
        self.start()

    def start(self):
        self.file = OutboxFile(self.path, self.cap_mb)
        self.outbox = Outbox(Spool(self.memory_bytes), "status")
        self.in_flight, self.errand, self.is_connected = [], None, False

    def restart(self):
        self.disconnect()
        self.disk_works = True
        self.save()
        self.file.close()
        self.start()

    def add(self, topic, padding=0):
        payload = b"%d" % len(self.made) + b" " * padding
        is_alarm = topic.startswith("alarm")
        self.made.append(Letter(topic, payload, is_alarm or topic == "status", is_alarm, self.now))
        self.outbox.add(self.made[-1])

    def connect(self):
        if not self.is_connected:
            self.is_connected = True
            self.outbox.connect()

    def disconnect(self):
        self.is_connected, self.in_flight = False, []
        self.outbox.disconnect()

    def wait(self, seconds):
        self.now += seconds
        self.outbox.tend(self.now)

    def disk(self):
        """Half an errand, so that other things can happen during one."""
        if not self.errand:
            self.errand = self.outbox.errand(self.now)
            return
        outcome = self.file.run(self.errand) if self.disk_works else self._failure()
        self.outbox.spool.conclude(outcome, self.now)
        self.errand = None

    def _failure(self):
        last = self.outbox.spool._last
        counts = {"stored_count": last.stored_count, "newest_stored": last.newest_stored}
        return Outcome(write_failed=True, read_failed=True, **counts)

    def save(self):
        while not self.outbox.spool.is_settled:
            self.outbox.spool.hurry()
            self.disk()

    def send(self):
        if parcel := self.is_connected and self.outbox.take(self.now, late_too=True):
            self.in_flight.append(parcel)
        return parcel

    def answer(self):
        if not self.in_flight:
            return
        parcel = self.in_flight.pop(0)
        if parcel.topic in self.refused_topics:
            self.outbox.refused(parcel, self.now)
            return
        self.outbox.accepted(parcel, self.now)
        self.delivered.append((parcel.topic, int(parcel.letter.payload or -1)))
        if parcel.retained:
            self.retained[parcel.topic] = parcel.letter.payload

    def drain(self, rounds=30):
        self.connect()
        for _ in range(rounds):
            self.disk()
            while self.send() or self.in_flight:
                self.answer()
            self.wait(0.01 if self.errand else 400)

    def size_mb(self):
        return sum(each.stat().st_size for each in self.path.parent.glob("outbox.db*")) / 1e6


TOPICS = ["verdict", "indicators", "alarm/a", "alarm/b", "status"]
REFUSABLE = ["verdict", "verdict/late", "alarm/a", "alarm/a/late"]
ACTIONS = st.one_of(
    st.tuples(st.just("add"), st.sampled_from(TOPICS)),
    st.tuples(st.sampled_from(["send", "answer", "disk"])),
    st.tuples(st.sampled_from(["send", "answer", "disk", "connect"])),
    st.tuples(st.just("wait"), st.sampled_from([0.1, 0.6, 3])),
    st.tuples(st.sampled_from(["connect", "disconnect", "restart", "toggle disk"])),
    st.tuples(st.just("toggle refusal"), st.sampled_from(REFUSABLE)),
)


@settings(max_examples=50)
@given(st.lists(ACTIONS, min_size=40, max_size=150))
def test_whatever_happens_all_arrives_and_the_present_ends_up_true(actions):
    with tempfile.TemporaryDirectory() as folder:
        rig = Rig(folder)
        for action, *arguments in actions:
            if action == "toggle disk":
                rig.disk_works = not rig.disk_works
            elif action == "toggle refusal":
                rig.refused_topics ^= set(arguments)
            elif parcel := getattr(rig, action)(*arguments):
                letter, age_s = parcel.letter, rig.now - parcel.letter.made_at
                assert parcel.topic != letter.topic or letter.retained or age_s <= FRESH_S
                if letter.durable and age_s < 1 and not rig.outbox.spool.is_troubled(rig.now):
                    assert letter.is_stored or letter.is_delivered
        rig.refused_topics, rig.disk_works = set(), True
        rig.drain()
        rig.file.close()
    assert len(rig.outbox) == rig.outbox.spool.dropped_count == 0
    for number, letter in enumerate(rig.made):
        live, late = (rig.delivered.count((e, number)) for e in (letter.topic, letter.late_topic))
        assert letter.topic == "status" or live + late >= 1
        assert letter.retained or live + late == 1
    for topic, letter in rig.outbox.present.items():
        assert rig.retained[topic] == letter.payload
    if ("toggle disk",) not in actions:
        late = [number for topic, number in rig.delivered if topic == "indicators/late"]
        assert late == sorted(late)


def test_after_an_outage_the_present_goes_first_then_live_news_then_history(tmp_path):
    rig = Rig(tmp_path)
    for topic in "alarm/a", "status", "verdict", "alarm/a", "status":
        rig.add(topic)
    rig.save()
    rig.connect()
    rig.add("verdict")
    rig.drain()
    assert rig.delivered == [
        *[("status", 4), ("alarm/a", 3), ("verdict", 5)],
        *[("alarm/a/late", 0), ("verdict/late", 2), ("alarm/a/late", 3)],
    ]


def test_a_deletion_outlives_a_restart_but_spares_a_topic_that_is_in_use_again(tmp_path):
    rig = Rig(tmp_path)
    rig.retained = {"alarm/gone": b"old", "alarm/back": b"old"}
    for topic in rig.retained:
        rig.outbox.add(Letter(topic, b"", retained=True, durable=True))
    rig.restart()
    rig.add("alarm/back")
    rig.drain()
    assert rig.retained == {"alarm/gone": b"", "alarm/back": b"0"}


def test_at_the_cap_the_oldest_routine_letters_go_and_alarms_go_last(tmp_path):
    rig = Rig(tmp_path)
    for number in range(10_000):
        rig.add("verdict" if number % 100 else "alarm/a", padding=600)
        if number % 700 == 0:
            rig.save()
            assert rig.size_mb() < 4
    rig.save()
    dropped_count = rig.outbox.spool.dropped_count
    rig.drain(60)
    verdicts = [number for topic, number in rig.delivered if topic == "verdict/late"]
    assert verdicts == [number for number in range(10_000) if number % 100][dropped_count:]
    assert len(verdicts) > 2000
    assert sum(topic == "alarm/a/late" for topic, _ in rig.delivered) == 100


def test_the_cap_holds_against_alarms_alone(tmp_path):
    rig = Rig(tmp_path)
    for _ in range(100):
        rig.add("alarm/a", padding=60_000)
    rig.save()
    assert rig.size_mb() < 4
    assert len(rig.outbox.spool) + rig.outbox.spool.dropped_count == 100


def test_the_file_shrinks_to_a_lower_cap_and_again_once_it_is_delivered(tmp_path):
    rig = Rig(tmp_path, cap_mb=30)
    for _ in range(5000):
        rig.add("verdict", padding=3000)
    rig.cap_mb = 8
    rig.restart()
    assert rig.size_mb() > 15
    for _ in range(40):
        rig.disk()
    assert 5 < rig.size_mb() < 8
    rig.drain()
    assert rig.path.stat().st_size < 2.1e6


def test_without_a_disk_memory_is_bounded_and_keeps_the_alarms(tmp_path):
    rig = Rig(tmp_path, memory_bytes=100_000)
    rig.disk_works = False
    rig.add("alarm/a")
    for _ in range(1000):
        rig.add("verdict", padding=700)
    dropped_count = rig.outbox.spool.dropped_count
    rig.drain()
    assert dropped_count >= 900
    newest = [("verdict/late", number) for number in range(1 + dropped_count, 1001)]
    assert rig.delivered == [("alarm/a", 0), ("alarm/a/late", 0), *newest]


def test_a_letter_with_a_flipped_bit_is_counted_and_not_sent(tmp_path):
    rig = Rig(tmp_path)
    for topic in "verdict", "spoilt", "verdict":
        rig.add(topic)
    rig.restart()
    rig.path.write_bytes(rig.path.read_bytes().replace(b"spoilt", b"spoil#"))
    rig.drain()
    assert rig.delivered == [("verdict/late", 0), ("verdict/late", 2)]
    assert (rig.outbox.spool.dropped_count, len(rig.outbox)) == (1, 0)


def test_a_file_from_a_later_version_is_left_alone(tmp_path):
    with closing(sqlite3.connect(tmp_path / "outbox.db")) as later:
        later.execute("PRAGMA user_version = 99")
    rig = Rig(tmp_path)
    rig.add("verdict")
    rig.drain()
    assert rig.delivered == [("verdict/late", 0)]
    assert "from a later gearwatch" in rig.outbox.spool.problem(rig.now)
    assert not list(tmp_path.glob("*damaged*"))
