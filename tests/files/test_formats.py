import json
import sys
import tracemalloc
import weakref
import zipfile

import numpy as np
import pytest
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsFile, TdmsWriter

from gearwatch_calibration.recordings import lvm as lvm_reader
from gearwatch_calibration.recordings import matlab, uff, whole_files
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_calibration.recordings.summary import summarise
from gearwatch_calibration.recordings.variables import library
from gearwatch_models.errors import GearwatchError, InputError
from tests.support.commands import assert_refused, gearwatch, succeeds
from tests.support.formats import RATE_HZ, lvm, save_mat73, save_records, save_tdms, save_uff, times
from tests.support.needs import real_data
from tests.support.recordings import read, vibrations
from tests.support.waiting import wait_for

VALUES = vibrations(70_000) / 4
WRITERS = {
    "a.W64": lambda path, v: soundfile.write(path, v, RATE_HZ, "FLOAT", format="W64"),
    "rf64.wav": lambda path, v: soundfile.write(path, v, RATE_HZ, "FLOAT", format="RF64"),
    "no extension": lambda path, v: soundfile.write(path, v, RATE_HZ, "PCM_24", format="FLAC"),
    "rows.npy": lambda path, v: np.save(path, np.vstack([times(v), *v.T])),
    "fortran.npy": lambda path, v: np.save(path, np.asfortranarray(np.c_[times(v), v], ">f8")),
    "single.npy": lambda path, v: np.save(path, np.c_[times(v) + 3000, v].astype(np.float32)),
    "records.npy": save_records,
    "a.npz": lambda path, v: np.savez_compressed(path, data=v, fs=RATE_HZ, gains=[1, 2, 4]),
    "timed.npz": lambda path, v: np.savez(path, x=v[:, 0], y=v[:, 1], t=times(v)),
    "a.mat": lambda path, v: scipy.io.savemat(path, {"rig": {"gs": v, "sr": RATE_HZ, "rate": 25}}),
    "dewesoft.mat": lambda path, v: scipy.io.savemat(
        path, {"Data1_AI_1": v[:, 0], "Data1_time_AI_1": times(v), "Data1_AI_2": v[:, 1]}
    ),
    "73.mat": lambda path, v: save_mat73(path, data=v, Fs=RATE_HZ, operator="Ann" * 900),
    "a.tdms": lambda path, v: save_tdms(path, v, wf_increment=1 / RATE_HZ),
    "a.unv": save_uff,
    "a.lvm": lambda path, v: path.write_text(
        lvm(v, ("09:00:00", "09:00:01.367")).replace(".", ",")
    ),
    "rounded.lvm": lambda path, v: path.write_text(lvm(v, x="One", step="0.000039")),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_samples(tmp_path, name):
    WRITERS[name](tmp_path / name, VALUES)
    recording, samples = read(tmp_path / name)
    assert recording.signal.rate_hz == RATE_HZ
    np.testing.assert_allclose(samples, VALUES, atol=1e-6)


@pytest.mark.parametrize("name", ["rows.npy", "a.npz", "a.mat", "73.mat", "a.unv", "a.lvm"])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name):
    WRITERS[name](path := tmp_path / name, VALUES[:400])
    path.write_bytes(path.read_bytes()[: 200 if name == "a.lvm" else 5000])
    with pytest.raises(InputError, match=name):
        read(path)


@pytest.mark.parametrize("name", ["rf64.wav", "fortran.npy", "timed.npz", "73.mat", "a.tdms"])
def test_a_long_file_is_not_held_in_memory(tmp_path, name):
    values = np.tile(VALUES, (40, 1))
    WRITERS[name](tmp_path / name, values)
    tracemalloc.start()
    count = sum(map(len, open_recording(tmp_path / name, ReadOptions()).blocks(1)))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == len(values)
    assert peak_bytes < values.nbytes / 2


def test_units_and_speed_come_from_the_file(tmp_path):
    save_tdms(tmp_path / "a.tdms", VALUES, wf_increment=1e-4, unit_string="m/s^2")
    save_mat73(tmp_path / "a.mat", x=VALUES, dt=1e-4, motorRPM=1797, units="m/s2")
    for name in ("a.tdms", "a.mat"):
        recording, _ = read(tmp_path / name)
        assert (recording.rpm, recording.signal.scale_g) == (1797, pytest.approx(1 / 9.80665))


@pytest.mark.parametrize("setting", [{"fs": "25600"}, {"Ts": 1 / RATE_HZ}])
def test_a_rate_may_be_text_or_a_step(tmp_path, setting):
    scipy.io.savemat(tmp_path / "a.mat", {"x": VALUES, **setting})
    assert read(tmp_path / "a.mat")[0].signal.rate_hz == RATE_HZ


def test_unlike_channels_are_listed_but_not_read_together(tmp_path):
    with TdmsWriter(str(path := tmp_path / "a.tdms")) as writer:
        for group, step_s in (("fast", 1e-4), ("slow", 1e-3)):
            writer.write_segment(
                [ChannelObject(group, "ai0", VALUES[:, 0], {"wf_increment": step_s})]
            )
    summary = summarise(path, ReadOptions())
    assert [summary["rate_hz"], *(each["rate_hz"] for each in summary["channels"])] == [
        None,
        1e4,
        1e3,
    ]
    with pytest.raises(InputError, match=r"differ in rate.*--channels.*2 \(slow/ai0\)"):
        read(path)
    assert read(path, channels=("slow",))[0].signal.rate_hz == 1000


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("a.tdms", lambda path: save_tdms(path, VALUES, wf_increment=1.0), "--rate"),
        ("a.tdms", lambda path: save_tdms(path, VALUES, wf_xunit_string="Hz"), "spectrum"),
        ("a.npy", lambda path: np.save(path, np.array([{}, {}])), "pickled"),
        ("a.npy", lambda path: np.save(path, np.ones((200, 2048))), r"shape \(200, 2048\)"),
        (
            "a.npy",
            lambda path: np.save(path, np.delete(np.c_[times(VALUES), VALUES], 50_000, 0)),
            "sample 50001: there is a gap",
        ),
        (
            "a.lvm",
            lambda path: path.write_text(lvm(VALUES[:99], ("9:0:0", "9:0:5"))),
            "gap.*segment 2",
        ),
        (
            "a.lvm",
            lambda path: path.write_text(lvm([(1, 2), ("", 3), (0, 1)])),
            "sample 2 of `a` is missing",
        ),
    ],
)
def test_what_is_no_sound_recording_is_refused(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name)


def test_a_file_too_large_to_load_and_a_missing_library_are_named(tmp_path, monkeypatch):
    scipy.io.savemat(path := tmp_path / "a.mat", {"x": np.zeros(2**18)}, do_compression=True)
    monkeypatch.setattr(matlab, "MAX_MB", 1)
    with pytest.raises(InputError, match=r"over 1 MB.*-v7\.3"):
        read(path)
    monkeypatch.setitem(sys.modules, "scipy.io", None)
    with pytest.raises(GearwatchError, match=r"needs the library scipy.*\[formats\]"):
        read(path)


@pytest.mark.parametrize(
    ("name", "rate_hz", "channels", "samples"),
    [
        ("formats/cwru_B007_0.mat", None, 3, 122_571),
        ("formats/2004.02.12.10.32.39", None, 4, 4096),
        ("formats/spectraquest_h30hz0.csv", None, 4, 4096),
        ("formats/femto_commas.csv", 25_600, 2, 2560),
        ("formats/femto_semicolons.csv", 25_600, 2, 2560),
        ("formats/raw1.tdms", 50_000, 7, 2000),
        ("formats/big_endian.tdms", 1000, 2, 3500),
        ("formats/Sample_UFF58b_bin.uff", 65_536, 1, 79_292),
        ("formats/time-history-not-all-columns-filled.uff", 20_000, 1, 13),
        ("formats/long_single_header_multi_ch.lvm", 1024, 3, 16_384),
        ("formats/short.lvm", 25_600, 2, 10),
        ("formats/multi_time_column.lvm", 51_200, 2, 3),
        ("seu/Root_30_2.csv", 5120, 8, 7680),
    ],
)
def test_real_files_give_their_stated_values(name, rate_hz, channels, samples):
    summary = summarise(real_data(name), ReadOptions())
    assert summary["rate_hz"] == rate_hz
    assert [each["samples"] for each in summary["channels"]] == [samples] * channels


def test_real_values_agree_with_their_sources():
    assert read(real_data("formats/short.lvm"))[1][0, 0] == pytest.approx(0.914018)
    whole = TdmsFile.read(path := real_data("formats/big_endian.tdms"))
    expected = np.column_stack([each[:] for each in whole.groups()[0].channels()])
    np.testing.assert_allclose(read(path)[1], expected, atol=1e-6)


def test_the_option_that_a_message_names_settles_it(tmp_path):
    (path := tmp_path / "a.csv").write_text("a;b\n" + "1,234;1\n3,234;2\n" * 50)
    assert_refused(gearwatch("inspect", path), "--decimal comma")
    summary = json.loads(succeeds("inspect", path, "--json", "--decimal", "comma"))
    assert summary["channels"][0]["std"] == 1


def test_inspect_shows_a_real_file_or_why_it_is_none():
    mat = real_data("formats/cwru_B007_0.mat")
    summary = json.loads(succeeds("inspect", mat, "--channels", "DE", "--json"))
    (channel,) = summary["channels"]
    assert (channel["name"], round(channel["std"], 4), summary["rpm"]) == (
        "X118_DE_time",
        0.1387,
        1796,
    )
    assert_refused(gearwatch("inspect", real_data("formats/sample_dataset58_psd.uff")), "spectrum")


@pytest.mark.parametrize("name", ["a.mat", "a.unv", "rounded.lvm"])
def test_a_file_that_is_loaded_whole_is_parsed_once_and_again_when_it_changes(
    tmp_path, monkeypatch, name
):
    parses = []
    for module in (matlab, uff, lvm_reader):
        monkeypatch.setattr(module, "library", lambda name: parses.append(name) or library(name))
    for count, values in enumerate((VALUES[:4000], -VALUES[:4400]), 1):
        WRITERS[name](tmp_path / name, values)
        np.testing.assert_allclose(read(tmp_path / name)[1], values, atol=1e-6)
        assert len(parses) == count


def test_channels_that_lie_side_by_side_are_unpacked_together(tmp_path, monkeypatch):
    values, sizes, unpack = vibrations(70_000, 16), [], zipfile.ZipExtFile.read
    np.savez(tmp_path / "a.npz", data=values, fs=RATE_HZ)
    monkeypatch.setattr(
        zipfile.ZipExtFile, "read", lambda file, size: sizes.append(size) or unpack(file, size)
    )
    np.testing.assert_allclose(read(tmp_path / "a.npz")[1], values, atol=1e-6)
    assert sum(sizes) < 2 * values.nbytes


def test_a_file_that_is_loaded_whole_is_soon_let_go(tmp_path, monkeypatch):
    monkeypatch.setattr(whole_files, "KEEP_S", 0.05)
    WRITERS["a.mat"](tmp_path / "a.mat", VALUES)
    recording = read(tmp_path / "a.mat")[0]
    with matlab.open_mat(tmp_path / "a.mat") as found:
        loaded = weakref.ref(found)
    del found
    wait_for(lambda: loaded() is None)
    np.testing.assert_allclose(np.vstack(list(recording.blocks())), VALUES, atol=1e-6)
