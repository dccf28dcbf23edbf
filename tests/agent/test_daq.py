import time
from ctypes.util import find_library

import numpy as np
import pytest
from pydantic import ValidationError

from gearwatch.sources.base import SourceLostError
from gearwatch.sources.shares import share_of
from gearwatch_models.errors import GearwatchError, InputError
from tests.support.daq import DaqBench
from tests.support.sources import failure_of, next_reading, vibration_config
from tests.support.waiting import wait_for


@pytest.fixture
def bench(tmp_path, monkeypatch):
    return DaqBench(tmp_path, monkeypatch)


def daq_config(**keys):
    return vibration_config(**{"type": "daq", "device": "dt9837", "iepe_channels": []} | keys)


def daq(**keys):
    return daq_config(**keys).make_source()


def scan_numbers(blocks):
    return np.concatenate([block.samples[:, 0] % 1 * 65536 for block in blocks])


def test_volts_arrive_whole_at_the_true_rate_once_iepe_has_settled(bench):
    config = daq_config(
        channels=[4, 2], iepe_channels=[2], settle_s=0.3, rate_hz=5000, range_v=1,
        sensitivity_mv_g=100,
    )  # fmt: skip
    with config.make_source() as source:
        opening_limit_s, blocks = source.silence_limit_s, []
        while sum(block.duration_s for block in blocks) < 2:  # past the ring's end
            blocks.append(next_reading(source))
        assert source.silence_limit_s < opening_limit_s - 0.3
    samples = np.concatenate([block.samples for block in blocks])
    numbers = round(0.3 * 5000 * 1.001) + np.arange(len(samples))
    np.testing.assert_array_equal(samples, [3, 1] + numbers[:, None] / 65536)
    assert not any(block.follows_gap for block in blocks)
    signal = share_of(blocks[0], [1], config).signal
    assert (signal.rate_hz, signal.full_scale, signal.scale_g) == pytest.approx((5005, 1, 10))
    assert bench.scans() == ["1234 1 V dc ac+iepe dc dc"]


@pytest.mark.parametrize("fault", ["overrun", "lapped"])
def test_lost_samples_are_flagged_and_the_scan_goes_on(bench, fault):
    with daq(rate_hz=5000, channels=[1, 2, 3]) as source:
        blocks = [next_reading(source)]
        bench.inject(fault)
        wait_for(lambda: blocks.append(next_reading(source)) or blocks[-1].follows_gap)
        before, after = blocks[:-1], [blocks[-1], next_reading(source), next_reading(source)]
    assert [block.follows_gap for block in after] == [True, False, False]
    assert set(np.diff(scan_numbers(before))) == set(np.diff(scan_numbers(after))) == {1}
    assert len(bench.scans()) == 1 + (fault == "overrun")


@pytest.mark.parametrize(("fault", "words"), [("dead", "error 8"), ("idle", "stopped scanning")])
def test_a_daq_that_dies_is_lost_and_found_again_by_its_serial(bench, fault, words):
    with daq(device="1234", coupling="ac") as source:
        next_reading(source)
        bench.inject(fault)
        with pytest.raises(SourceLostError, match=words):
            wait_for(lambda: source.read(0.05) and False)
    bench.plug("DT9837A,12345")
    assert "(found: `DT9837A 12345`)" in failure_of(source, SourceLostError)
    bench.plug("DT9837A,12345", "DT9837A,1234")
    with source:
        next_reading(source)
    assert bench.scans() == ["1234 10 V ac ac ac ac"] * 2


def test_a_hung_library_is_let_go(bench):
    with daq() as source:
        next_reading(source)
        bench.inject("hung")
        wait_for(lambda: source.read(0.3) is None)
        closing_at = time.monotonic()
    assert time.monotonic() - closing_at < 1


@pytest.mark.parametrize(
    ("devices", "keys", "kind", "words"),
    [
        (["DT9837A,1", "DT9837B,2"], {}, InputError, "several DAQs: `DT9837A 1`, `DT9837B 2`"),
        (["DT9837A,INTERFACE CLAIMED"], {}, SourceLostError, "in use by another program"),
        (["DT9837A,NO PERMISSION"], {"device": "1234"}, SourceLostError, "udev rules"),
        (["DT9837A,1"], {"iepe_channels": [5]}, InputError, "no channel 5"),
        (["DT9837A,1"], {"range_v": 5}, InputError, "`range_v` to 10 or 1"),
        (["DT9837A,1"], {"rate_hz": 96_000}, InputError, "52734 or less"),
        (["USB-1808,1"], {"device": "1808", "iepe_channels": [1]}, InputError, "neither IEPE"),
    ],
)
def test_each_refusal_names_its_remedy(bench, devices, keys, kind, words):
    bench.plug(*devices)
    assert words in failure_of(daq(**keys), kind)


@pytest.mark.parametrize(
    ("fault", "kind", "words"),
    [("claimed", SourceLostError, "in use"), ("too fast", InputError, "Lower `rate_hz`")],
)
def test_so_do_the_librarys_own_and_a_daq_needs_no_iepe(bench, fault, kind, words):
    bench.plug("USB-1808,1")
    bench.inject(fault)
    assert words in failure_of(daq(device="USB-1808 1"), kind)


@pytest.mark.skipif(bool(find_library("uldaq")), reason="this machine has the library")
def test_a_missing_library_is_named_with_its_remedy():
    assert "install it from https://github.com/mccdaq/uldaq" in failure_of(daq(), GearwatchError)


def test_nobody_gets_iepe_current_or_goes_without_it_by_default():
    with pytest.raises(ValidationError, match="iepe_channels"):
        vibration_config(type="daq", device="DT9837")
