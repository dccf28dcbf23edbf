import json

import numpy as np
import pytest

from gearwatch_calibration.examples.loading import load_windows
from gearwatch_calibration.examples.runs import Framing
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, THERMAL_SUFFIXES, files_under
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.errors import InputError
from tests.support.commands import assert_refused, diagnosed, gearwatch, succeeds
from tests.support.needs import real_data
from tests.support.recordings import read, vibrations
from tests.support.signals import gearbox_g, write_wav

SIZES = np.array([1, 10])


def table(path, values, names="", rate_hz=5120):
    path.parent.mkdir(parents=True, exist_ok=True)
    timed = np.c_[np.arange(len(values)) / rate_hz, values]
    np.savetxt(path, timed, "%.7f", ",", header=names and f"time,{names}", comments="")
    return path


def learnt(folder, **options):
    return load_windows(find_entries(folder, AUDIO_SUFFIXES), ReadOptions(**options), Framing())


def test_a_folder_gives_the_recordings_of_the_wanted_kind(tmp_path):
    frame = np.random.default_rng(0).uniform(20, 60, (24, 32))
    for name in ("2004.02.12.10.32.39", "run", "run.CSV", "run.txt"):
        table(tmp_path / name, vibrations())
    np.save(tmp_path / "run.npy", vibrations())
    np.save(tmp_path / "view.npy", frame)
    np.savetxt(tmp_path / "view.csv", frame, "%.2f", ";")
    (tmp_path / "README.txt").write_text("Rig 2\n" + "1. 1800 rpm, 20 % load\n" * 50)
    (tmp_path / "LICENSE").write_text("Free for all")
    (tmp_path / "labels.csv").write_text("file,label\n20270102.csv,1\n")
    (tmp_path / "x.csv").touch()
    found = [
        [path.name for path in files_under(tmp_path, each)]
        for each in (AUDIO_SUFFIXES, THERMAL_SUFFIXES)
    ]
    assert found == [
        ["2004.02.12.10.32.39", "run", "run.CSV", "run.npy", "run.txt", "x.csv"],
        ["view.csv", "view.npy", "x.csv"],
    ]


def test_files_of_other_rates_orders_and_units_are_learnt_alike(tmp_path):
    table(tmp_path / "healthy/1.csv", vibrations(3000) * SIZES, "x [g],y [g]")
    other = vibrations(3000, seed=1) * SIZES * 9.80665
    table(tmp_path / "healthy/2.csv", other[:, ::-1], "Y [m/s2],X [m/s2]", rate_hz=5120)
    tone = np.sin(2 * np.pi * 500 * np.arange(6000) / 10240)[:, None] * 0.707 * SIZES
    table(tmp_path / "healthy/3.csv", tone, "x [g],y [g]", rate_hz=10240)
    examples, channels = learnt(tmp_path)
    assert (channels, examples.scale_g) == (("1=x", "2=y"), 1)
    for run in examples.runs:
        assert run.samples[0].std(axis=1) == pytest.approx(SIZES / 2, rel=0.1)
    assert np.abs(np.fft.rfft(examples.runs[2].samples[0, 0])).argmax() * 2.5 == 500
    with pytest.raises(InputError, match="Choose them by name"):
        learnt(tmp_path, channels=(2,))


@pytest.mark.parametrize(
    ("remembered", "names", "columns"),
    [
        (("2=y",), "y,x", [0]),
        (("2=y",), "", [1]),
        (("1=X118_DE_time",), "X097_FE_time,X097_DE_time", [1]),
        (("1=x", "2=y"), "ai0,ai1", [0, 1]),
        (("2=y",), "x,z", None),
        (("2=y",), "x", None),
        (("1=x", "2=y"), "y,z", None),
    ],
)
def test_a_remembered_channel_is_found_by_name_before_number(tmp_path, remembered, names, columns):
    path = table(tmp_path / "a.csv", vibrations(channels=1 if names == "x" else 2), names)
    if columns:
        assert read(path, channels=remembered, is_remembered=True)[0].columns == columns
    else:
        with pytest.raises(InputError, match=r"has no channel .*--channels"):
            read(path, channels=remembered, is_remembered=True)


def test_a_manifest_gives_speeds_and_lists_any_format(tmp_path):
    table(tmp_path / "a.1", vibrations())
    (tmp_path / "list.csv").write_text("file;label;RPM\na.1;healthy;1797,5\nb.mat;worn;\n")
    assert [each.rpm for each in find_entries(tmp_path / "list.csv", AUDIO_SUFFIXES)] == [
        1797.5,
        None,
    ]


def test_a_table_is_diagnosed_and_enrolled_as_its_wav_is(tmp_path, ect):
    samples = gearbox_g(6)
    path = table(tmp_path / "new" / "a.csv", samples * 9.80665, "a (m/s^2)")
    (tmp_path / "new" / "README.txt").write_text("After the rebuild")
    wav = write_wav(tmp_path / "a.wav", samples)
    verdicts = diagnosed(ect, path.parent, wav)
    of_table, of_wav = (
        [v["novelty"] for v in verdicts if v["file"] == str(p)] for p in (path, wav)
    )
    assert of_table == pytest.approx(of_wav, abs=0.01)
    succeeds("enroll", ect, path.parent, "--label", "healthy", "--out", tmp_path / "new.gwm")


def test_inspect_tells_signals_from_frames(tmp_path):
    np.savez(tmp_path / "a.npz", a=vibrations())
    assert json.loads(succeeds("inspect", tmp_path / "a.npz", "--json"))["rate_hz"] is None
    np.save(tmp_path / "a.npy", np.full((24, 32), 30.0))
    assert "width_px: 32" in succeeds("inspect", tmp_path / "a.npy")
    lines = real_data("seu/Miss_30_2.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:20], "0.1\t0.2", *lines[20:30]]))
    assert_refused(gearwatch("inspect", tmp_path / "a.csv"), "line 21, column 3")
