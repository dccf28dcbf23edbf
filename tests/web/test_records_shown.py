"""Trends, plots and captures, as they are cut down for the page."""

import base64
import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gearwatch.config.drivetrain import DrivetrainConfig
from gearwatch.demo.show import DRIVETRAIN
from gearwatch.sources.base import SampleBlock
from gearwatch.store.archive import Archive
from gearwatch.store.history import ROW_S, History
from gearwatch.store.recordings import save_stretches
from gearwatch.store.tape import Piece
from gearwatch.store.trends import MOST_STEPS, step_for, trend
from gearwatch.web import pictures
from gearwatch.web.captures import Captures
from gearwatch.web.studio import to_json
from gearwatch_models.errors import GearwatchError
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.verdict import State
from gearwatch_models.vibration.windows import SignalFormat

END, RATE_HZ, EVENT = 1_800_000_000, 5120, "20270102T093004Z-5be21a"


def unpacked(text):
    return np.frombuffer(base64.b64decode(text), "<f4")


def store(folder, rows):
    """Of (time, era, sensor, the machine's code, values)."""
    history = History(folder)
    history.max_bytes = 1e9
    history.append([(*e[:3], json.dumps(e[4] | {"machine": {"code": e[3]}})) for e in rows])
    history.close()


@settings(max_examples=25)
@given(
    span_s=st.sampled_from([600, 7200, 30 * 86400]),
    codes=st.dictionaries(st.integers(1, 1500), st.sampled_from([None, *State]), max_size=8),
)
def test_a_trend_hides_no_fault_and_shows_no_gap_as_healthy(tmp_path_factory, span_s, codes):
    folder = tmp_path_factory.mktemp("history")
    said = {END - n * ROW_S: codes.get(n, State.HEALTHY) for n in range(1500, 0, -1)}
    rows = [
        (at, "a", "ir", code, {"max": int(code)}) for at, code in said.items() if code is not None
    ]
    store(folder, rows + [(at, "a", "other", 0, {"max": 99}) for at, *_ in rows])
    steps = list(trend(folder, END + 3, span_s, "ir", ["max"]))
    assert len(steps) <= MOST_STEPS + 1
    assert steps[0].start <= END - span_s
    for step in steps:
        own = [
            said.get(at) for at in range(step.start, min(step.start + step_for(span_s), END), ROW_S)
        ]
        gravest = max((each for each in own if each is not None), default=None)
        assert step.highs == [gravest]
        if gravest is not None and gravest >= State.NO_SIGNAL:
            assert step.state == gravest
        else:
            assert step.state is None if None in own else step.state in (gravest, None)


def test_a_trend_shows_a_restart_and_reads_any_indicators_name(tmp_path):
    values = {"regions.gehäuse.max_c": 40.5, "zone": "A"}
    store(tmp_path, [(END - n * ROW_S, "ab"[n < 4], "ir", 0, values) for n in range(6, 0, -1)])
    steps = list(trend(tmp_path, END, 60, "ir", list(values)))
    assert [each.state for each in steps] == [0, 0, 0, None, 0, 0]
    assert steps[0].lows == [40.5, None]


def test_a_long_waveform_keeps_a_single_blow():
    samples = np.zeros(10**6, np.float32)
    samples[123_457], samples[-1] = -3, 2
    shown = pictures.waveform(samples, 48_000, scale_g=2)
    values, seconds = unpacked(shown["values"]), unpacked(shown["s"])
    assert (len(values) < 3000, values.min(), values.max()) == (True, -6, 4)
    assert seconds[values.argmin()] == pytest.approx(123_457 / 48_000, abs=0.02)


def test_a_tone_lies_on_its_mark_at_its_amplitude():
    tone = np.sin(2 * np.pi * 30 * np.arange(5 * RATE_HZ) / RATE_HZ)
    shown = pictures.spectra(tone, RATE_HZ, 0.5, DrivetrainConfig(**DRIVETRAIN), 1800)["spectrum"]
    amplitudes, shaft = unpacked(shown["amplitudes"]), shown["marks"][0]
    assert unpacked(shown["hz"])[amplitudes.argmax()] == shaft["hz"] == 30
    assert amplitudes.max() == pytest.approx(0.5, rel=0.01)


@pytest.mark.parametrize("value", [0, np.nan, np.inf])
def test_a_dead_sensor_still_gives_an_answer(value):
    samples = np.full(2 * RATE_HZ, value, np.float32)
    assert pictures.spectra(samples, RATE_HZ, None, None, None) is None
    assert to_json(pictures.waveform(samples, RATE_HZ, None))
    assert to_json(pictures.picture(Frame(np.full((12, 16), value, np.float32), 0)))


def test_a_picture_has_its_scale_and_hottest_spot_or_its_own_colours():
    celsius = np.full((100, 200), 20, np.float32)
    celsius[24:27, 149:152], celsius[90, 10] = 60, 300  # the second is a bad pixel
    scale = pictures.picture(Frame(celsius, 0))["scale"]
    assert (scale["low_c"], scale["high_c"]) == (20, 60)
    assert scale["hottest_at"] == pytest.approx([0.75, 0.25], abs=0.02)
    shown = pictures.picture(Frame(np.zeros((1080, 1920, 3), np.uint8), 0))
    assert (shown["scale"], len(shown["url"]) < 20_000) == (None, True)


@pytest.fixture
def captures(tmp_path):
    """One of two channels, whose second has a tone that changes when the event starts."""
    seconds = np.arange(8 * RATE_HZ) / RATE_HZ
    tone = np.sin(2 * np.pi * np.where(seconds < 5, 100, 300) * seconds)
    block = SampleBlock(np.stack([0 * tone, tone], 1).astype("f4"), SignalFormat(RATE_HZ, 2))
    about = {"machine": "rig", "sensor": "housing", "source": "live", "alarm": "housing:fault"}
    Archive(tmp_path).store(
        EVENT,
        lambda place: save_stretches(place, [Piece(block, 0, 8, END)], (5, 8), **about),
        first_of_episode=True,
    )
    return Captures(tmp_path)


def test_a_captures_spectrum_is_of_the_event(captures):
    spectrum = captures.view(EVENT, "", 1, None)["spectra"]["spectrum"]
    hz, amplitudes = unpacked(spectrum["hz"]), unpacked(spectrum["amplitudes"])
    assert hz[amplitudes.argmax()] == pytest.approx(300, abs=1)
    assert amplitudes[hz < 200].max() < 0.01


def test_only_a_captures_own_files_are_given_out(captures, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "private.wav").touch()
    (tmp_path / EVENT / "link.wav").symlink_to(tmp_path / "notes" / "private.wav")
    (tmp_path / EVENT / ".unfinished.tmp").touch()
    archive = zipfile.ZipFile(io.BytesIO(b"".join(captures.zipped(EVENT))))
    names = ["capture.json", "housing.wav", "housing.wav.json"]
    assert archive.namelist() == [f"{EVENT}/{each}" for each in names]
    assert archive.read(f"{EVENT}/housing.wav") == (tmp_path / EVENT / "housing.wav").read_bytes()
    assert [each["event"] for each in captures.listing(0, 9)["captures"]] == [EVENT]
    (tmp_path / "linked").symlink_to(tmp_path / EVENT)
    outside = [("notes", "private.wav"), (f"../{tmp_path.name}", "")]
    for event, name in (*outside, (EVENT, "link.wav"), ("linked", "")):
        with pytest.raises(GearwatchError, match="no such"):
            captures.view(event, name, 0, None)


@pytest.mark.parametrize("name", ["housing.wav", "housing.wav.json"])
def test_a_damaged_capture_is_still_listed_and_says_what_is_wrong(captures, tmp_path, name):
    (tmp_path / EVENT / name).write_bytes(b"RIFF")
    assert captures.listing(0, 9)["captures"][0]["event"] == EVENT
    with pytest.raises(GearwatchError, match=r"housing\.wav"):
        captures.view(EVENT, "", 0, None)
