import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.config.load import load_config
from gearwatch.sources.base import SampleBlock
from gearwatch.sources.calibration import Calibration
from gearwatch.sources.digiducer import calibration_in
from gearwatch.sources.shares import device_of, share_of
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.sound import DIGIDUCER
from tests.support.sources import next_reading, python_source, vibration_config

CONDITIONER = "485B39 200288708050190807212210723"
SAMPLES = np.arange(8, dtype=np.float32).reshape(4, 2)


def card(**keys):
    return vibration_config(type="soundcard", device="USB", **keys)


def scale_g(name, columns, **keys):
    block = SampleBlock(SAMPLES, SignalFormat(48_000, 2, 1.0), calibration=calibration_in(name))
    return share_of(block, columns, card(**keys)).signal.scale_g


@pytest.mark.parametrize(
    ("name", "unit", "scales"),
    [
        (f"{DIGIDUCER}: USB Audio (hw:2,0)", "g", (23.3213, 11.8852)),
        (f"Digiducer.com  {CONDITIONER}", "V", (10.4204, 10.3921)),
        (f"{CONDITIONER[:31]}: USB Audio (hw:1,0)", "V", (10.4204, 10.3921)),
        ("SDC011 300000104194300838861210723", "V", (1.0, 0.5)),
    ],
)
def test_all_three_formats_are_read(name, unit, scales):
    calibration = calibration_in(name)
    assert calibration.unit == unit
    assert calibration.scales == pytest.approx(scales, rel=1e-5)


@pytest.mark.parametrize(("name", "width"), [(DIGIDUCER, 5), (CONDITIONER, 7)])
def test_a_cut_number_is_never_taken_for_a_whole_one(name, width):
    whole = calibration_in(name).scales
    for length in range(len(name)):
        cut = calibration_in(f"{name[:length]}: USB Audio (hw:12345,0)")
        expected = tuple(whole[n] if length >= 14 + (n + 1) * width else None for n in (0, 1))
        assert (cut.scales if cut else (None, None)) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("0123456789 :²A", max_size=30))
def test_any_name_gives_a_usable_scale_or_none(rest):
    calibration = calibration_in(f"333D01 {rest}")
    assert not calibration or all(0 < (scale or 1) < np.inf for scale in calibration.scales)


def test_each_way_to_a_scale():
    assert scale_g("USB Audio", [0, 1], sensitivity_mv_g=100, full_scale_v=2.5) == 25
    assert scale_g(DIGIDUCER, [1]) == pytest.approx(11.8852, rel=1e-5)
    assert scale_g(CONDITIONER, [1], sensitivity_mv_g=100) == pytest.approx(103.921, rel=1e-5)
    assert scale_g(CONDITIONER, [0, 1], sensitivity_mv_g=100) == pytest.approx(104.204, rel=1e-5)


def test_the_file_overrides_the_name():
    assert scale_g(DIGIDUCER, [0], scale_g=20) == 20
    assert scale_g(CONDITIONER, [0], sensitivity_mv_g=100, full_scale_v=10) == 100


def test_without_a_scale_nothing_is_in_g():
    assert scale_g("USB Audio", [0]) is None
    assert scale_g(CONDITIONER, [0]) is None
    assert scale_g(DIGIDUCER[:22], [1]) is scale_g(DIGIDUCER[:22], [0, 1]) is None
    assert scale_g("333D01 10245810000000000", [0]) is None
    assert scale_g("333D01 40245813667971972", [0]) is None


@pytest.mark.parametrize(
    ("name", "columns", "keys", "words"),
    [
        (DIGIDUCER, [0, 1], {}, "different gains, with full scale at 23.3 g and 11.9 g"),
        (DIGIDUCER, [0], {"sensitivity_mv_g": 100}, "gives its own calibration"),
        ("USB Audio", [0], {"sensitivity_mv_g": 100}, "needs `full_scale_v`"),
        (CONDITIONER[:25], [1], {"sensitivity_mv_g": 100}, "needs `full_scale_v`"),
    ],
)
def test_what_does_not_suit_the_device_is_refused(name, columns, keys, words):
    with pytest.raises(InputError, match=words):
        scale_g(name, columns, **keys)


def test_a_share_keeps_the_samples_and_all_that_is_known_of_them():
    signal, volts = SignalFormat(5120, 2, 10.0, 3.0), Calibration("V", (1.0, 1.0))
    share = share_of(SampleBlock(SAMPLES, signal, True, 1800, calibration=volts), [1], card())
    assert share.samples.tolist() == [[1], [3], [5], [7]]
    assert not np.shares_memory(share.samples, SAMPLES)
    assert share.signal == SignalFormat(5120, 1, 10.0, 3.0)
    assert (share.follows_gap, share.rpm) == (True, 1800)


def test_sensors_share_a_device_whatever_their_channels_and_scales():
    other = card(channels=[2], sensitivity_mv_g=10, full_scale_v=1)
    assert device_of(card(scale_g=8)) == device_of(other) != device_of(card(rate_hz=44_100))


def test_a_commands_floats_are_volts_if_a_sensitivity_is_given():
    keys = {"format": "float32", "sensitivity_mv_g": 50}
    with python_source("import os; os.write(1, bytes(8))", **keys) as source:
        block = next_reading(source)
    config = vibration_config(type="command", run=["daq"], rate_hz=5120, **keys)
    assert share_of(block, [0], config).signal.scale_g == 20


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("sensitivity_mv_g: [100, 100], full_scale_v: 5", None),
        ("sensitivity_mv_g: [101.2, 98.7], full_scale_v: 5", "a sensor for each channel"),
        ("sensitivity_mv_g: 100 mV/g, full_scale_v: 5", "without a unit"),
        ("sensitivity_mv_g: 100", "needs `full_scale_v`"),
        ("full_scale_v: 5", "without `sensitivity_mv_g`"),
        ("sensitivity_mv_g: 100, scale_g: 5", "not both"),
    ],
)
def test_the_keys_as_users_type_them(tmp_path, keys, words):
    source = f"{{type: command, run: [daq], rate_hz: 5120, format: int16, {keys}}}"
    path = tmp_path / "rig.yaml"
    path.write_text(f"machine: rig\nsensors:\n  a:\n    type: vibration\n    source: {source}\n")
    if words:
        with pytest.raises(InputError, match=f"rig.yaml:5: .*{words}"):
            load_config(path)
    else:
        assert load_config(path).sensors["a"].source.sensitivity_mv_g == 100
