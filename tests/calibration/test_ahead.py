import threading
from itertools import count

import numpy as np
import pytest
import soundfile
import soxr

from gearwatch_calibration.ahead import map_ahead
from gearwatch_calibration.diagnosis import Detail, steps_through
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.tally import Tally, bands_in_words, novelty_of
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.monitor import VibrationMonitor
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.signals import gearbox_g


def test_an_error_comes_after_all_that_was_read_before_it():
    def cut_short():
        yield from range(5)
        raise InputError("damaged")

    items = map_ahead(abs, cut_short())
    assert [next(items) for _ in range(5)] == [0, 1, 2, 3, 4]
    with pytest.raises(InputError, match="damaged"):
        next(items)


def test_a_slow_caller_gets_help_and_the_order_holds():
    helped = threading.Event()

    def work(item):
        if threading.current_thread() is not caller:
            helped.set()
        if item == 18:
            raise InputError("odd")
        return -item

    caller, results = threading.current_thread(), map_ahead(work, count())
    assert next(results) == 0
    assert helped.wait(10)
    assert [next(results) for _ in range(17)] == [-item for item in range(1, 18)]
    with pytest.raises(InputError, match="odd"):
        next(results)


def test_it_reads_little_ahead_and_leaves_no_thread():
    before, endless = set(threading.enumerate()), count()
    items = map_ahead(abs, endless)
    assert next(items) == 0
    items.close()
    assert set(threading.enumerate()) <= before
    assert next(endless) < 8


def test_threads_and_a_summary_give_what_one_push_gives(ect_model, tmp_path):
    parts = [gearbox_g(12), gearbox_g(12, speed_hz=25), gearbox_g(12, fault="outer")]
    samples, path = soxr.resample(np.concatenate(parts), 5120, 12_000), tmp_path / "long.wav"
    soundfile.write(path, samples, 12_000, "FLOAT")
    monitor = VibrationMonitor(ect_model, SignalFormat(12_000, 1), with_indicators=False)
    expected = monitor.push(samples) + monitor.finish()
    steps = steps_through(ect_model, [path], ReadOptions(), Detail.EVIDENCE)
    found, tally = [verdict for step in steps for verdict in step.verdicts], Tally()
    for verdict in found:
        tally.add(path, verdict)
    assert [each.fields() for each in found] == [each.fields() for each in expected]
    kind, unknown = next(pair for pair in tally.findings() if pair[1].bands)
    most_novel = max((each for each in expected if each.decision == kind), key=novelty_of)
    assert unknown.bands == bands_in_words(most_novel)
