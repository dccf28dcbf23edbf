import threading
import time

import numpy as np
import pytest

from gearwatch.pipeline.clock import StreamClock
from gearwatch.pipeline.mailbox import Arrival, Gap, Mailbox
from gearwatch.sources.base import SampleBlock
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.windows import SignalFormat

BLOCK = SampleBlock(np.zeros((100, 1), np.float32), SignalFormat(5120, 1))


@pytest.mark.parametrize("drift", [-200e-6, 200e-6])
def test_times_follow_the_real_clock_through_drift_and_jitter(drift):
    clock, rng = StreamClock(is_live=True), np.random.default_rng(0)
    for offset_s in np.arange(0, 7200, 0.1):
        true_at = offset_s * (1 + drift)
        clock.observe(offset_s, true_at + rng.uniform(0, 0.08))
    assert clock.unix_time(offset_s) - (time.time() - time.monotonic()) == pytest.approx(
        true_at, abs=0.01
    )


def test_live_samples_that_waited_too_long_are_dropped_counted_and_marked():
    mailbox = Mailbox(is_live=True)
    mailbox.put(Arrival(BLOCK, time.monotonic() - 3))
    mailbox.put(fresh := Arrival(BLOCK, time.monotonic()))
    assert (mailbox.take(), mailbox.dropped_samples) == (Gap("too_slow"), 100)
    assert mailbox.take() is fresh


def test_only_the_newest_live_frame_is_kept():
    mailbox = Mailbox(is_live=True)
    for offset_s in range(3):
        mailbox.put(Arrival(Frame(np.zeros((2, 2)), offset_s), time.monotonic()))
    assert mailbox.take().reading.offset_s == 2
    assert mailbox.dropped_frames == 2


def test_a_recording_waits_and_never_drops():
    mailbox = Mailbox(is_live=False)
    sender = threading.Thread(target=lambda: [mailbox.put(Arrival(BLOCK, n)) for n in range(50)])
    sender.start()
    assert [mailbox.take().at for _ in range(50)] == list(range(50))
    sender.join()
