"""What lets one agent carry many sensors: joined blocks, shared models and turns."""

import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearwatch.pipeline.gatherer import Gatherer
from gearwatch.pipeline.mailbox import Arrival, Gap, Mailbox
from gearwatch.pipeline.shelf import Shelf
from gearwatch.pipeline.turns import Turns
from gearwatch.sources.base import SampleBlock
from gearwatch_models.runtimes.base import RuntimeFailedError
from gearwatch_models.vibration.windows import SignalFormat

RATE_HZ = 5120


def arrival(start, count):
    samples = np.arange(start, start + count, dtype=np.float32)[:, None]
    return Arrival(SampleBlock(samples, SignalFormat(RATE_HZ, 1)), (start + count) / RATE_HZ)


def awaiting(count):
    mailbox = Mailbox(is_live=True)
    mailbox.awaited_count = count
    return [mailbox]


def flattened(mails):
    return [
        value
        for mail in mails
        for value in (["gap"] if isinstance(mail, Gap) else mail.reading.samples[:, 0].tolist())
    ]


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(1, 3000)), max_size=40))
def test_gathering_keeps_every_sample_and_gap_in_order_and_holds_little(steps):
    gatherer, sent, delivered, position = Gatherer(), [], [], 0
    for count, awaited_count in steps:
        sent.append(arrival(position, count) if count % 9 else Gap("overflow"))
        position += count
        delivered += gatherer.add(sent[-1], awaiting(awaited_count))
        assert len(flattened(sent)) - len(flattened(delivered)) < RATE_HZ / 4
    assert flattened(delivered + gatherer.flush()) == flattened(sent)


def test_the_block_that_completes_a_window_is_delivered_at_once_and_none_before():
    gatherer = Gatherer()
    given_at = [n for n in range(40) if gatherer.add(arrival(26 * n, 26), awaiting(1024))]
    assert given_at == [39]


def test_a_model_is_shared_until_its_file_changes_and_closed_with_its_last_loan(tmp_path, ect):
    shelf, path = Shelf(), tmp_path / "a.gwm"
    shutil.copy(ect, path)
    first, second = (shelf.lend(path, "cpu", wait=True) for _ in range(2))
    shutil.copy(ect, tmp_path / "b.gwm").replace(path)
    newer = shelf.lend(path, "cpu", wait=True)
    assert first.model is second.model is not newer.model

    inputs = first.model.bundle.reference.inputs
    first.close()
    first.close()
    assert len(second.model.runtime.run(inputs)) == len(inputs)
    second.close()
    with pytest.raises(RuntimeFailedError):
        second.model.runtime.run(inputs)
    assert len(newer.model.runtime.run(inputs)) == len(inputs)


def test_a_sensor_that_is_stuck_in_its_turn_stops_no_other():
    turns, worked = Turns(), threading.Event()

    def work():
        with turns.take():
            worked.set()

    with turns.take():
        threading.Thread(target=work).start()
        assert worked.wait(10)


def test_a_sensor_that_is_always_behind_starves_no_other():
    turns, is_over, has_begun = Turns(), threading.Event(), threading.Event()

    def labour():
        for _ in range(40):
            with turns.take():
                has_begun.set()
                is_over.wait(0.15)

    slow = threading.Thread(target=labour)
    slow.start()
    has_begun.wait()
    started = time.monotonic()
    for _ in range(20):
        with turns.take():
            pass
        time.sleep(0.005)
    took_s = time.monotonic() - started
    is_over.set()
    slow.join()
    assert took_s < 1.5


def test_all_that_is_put_off_is_done_in_order_even_beside_a_slow_sensor():
    turns, done = Turns(), []

    def work(name):
        for number in range(30):
            with turns.take():
                turns.after_the_round(partial(done.append, (name, number)))
                time.sleep(0.03 if name == number % 8 == 0 else 0)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    for name in range(8):
        assert [number for whose, number in done if whose == name] == list(range(30))
