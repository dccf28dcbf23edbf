import csv
import io
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gearwatch_calibration.examples.holdout import hold_out
from gearwatch_calibration.examples.loading import load_pictures, load_windows
from gearwatch_calibration.examples.runs import Examples, Framing, Run
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.manifest_csv import read_manifest
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, THERMAL_SUFFIXES
from gearwatch_calibration.recordings.pictures import NO_OPTIONS
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.errors import InputError
from gearwatch_models.labels import canonical_label
from gearwatch_models.manifest import Crop
from tests.support.needs import real_data
from tests.support.signals import noise, write_wav

CLEAN = "file,label,condition\nok/a.wav,healthy,load0\nbad/b.wav,chipped,load1\n"


def manifest(folder, text):
    path = folder / "manifest.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def windows(folder, **options):
    entries = find_entries(folder, AUDIO_SUFFIXES)
    return load_windows(entries, ReadOptions(**options), Framing())[0]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", ",,\n\n,,,\n"),
        CLEAN.replace("healthy", "Healthy. "),
        "Rig 1, labels by file\n\n" + CLEAN.replace("file,label", '"File","LABEL"'),
        CLEAN.replace("healthy", "Normal"),
        CLEAN + "# still to do, later\n#ok/c.wav,healthy,load2\n",
    ],
)
def test_a_manifest_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert read_manifest(manifest(tmp_path, text)) == [
        Entry(tmp_path / "ok/a.wav", "healthy", "load0"),
        Entry(tmp_path / "bad/b.wav", "chipped", "load1"),
    ]


@given(
    labels=st.lists(st.text('ab é,;"#', min_size=1).filter(str.strip), min_size=1, max_size=5),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_label_survives_a_spreadsheets_quoting(tmp_path, labels, delimiter):
    text = io.StringIO()
    rows = [(label, f"{index}.wav") for index, label in enumerate(labels)]
    for _, name in rows:
        (tmp_path / name).touch()
    csv.writer(text, delimiter=delimiter).writerows([("label", "file"), *rows])
    entries = read_manifest(manifest(tmp_path, text.getvalue()))
    assert [entry.label for entry in entries] == [label.strip() for label in labels]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.wav,healthy\n", "no header"),
        (CLEAN + "c.wav,\n", ":4: the `label` cell is empty"),
        (CLEAN + "ok/a.wav,chipped,load0\n", ":4: a.wav is listed before"),
        (CLEAN + "c,d.wav,miss,load0\n", ":4: more cells"),
        (CLEAN + "c.wav,healthy\u200b\n", ":4: the label .* invisible"),
        (CLEAN + "c.wav,healthy?\n", ":4: the label .* is unclear"),
        ("file,label,label\n", "two columns"),
        ((CLEAN + "ä.wav,miss\n").encode("cp1252"), "not UTF-8"),
        ("file;label;rpm\na.wav;miss;1.800\n", ":2: the rpm `1.800` is unclear"),
    ],
)
def test_an_unclear_manifest_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read_manifest(manifest(tmp_path, text))


def test_a_folder_gives_labels_and_its_manifest_adds_conditions(tmp_path):
    for name in ("Health/a10.wav", "Health/a2.WAV", "Health/._a2.wav", "miss/day 1/b.wav"):
        write_wav(tmp_path / name, noise(0.1))
    manifest(tmp_path, "file,label,condition\nHealth/a10.wav,healthy,hot\n")
    entries = find_entries(tmp_path, AUDIO_SUFFIXES)
    assert [(each.path.name, each.label, each.condition) for each in entries] == [
        ("a2.WAV", "healthy", ""),
        ("a10.wav", "healthy", "hot"),
        ("b.wav", "miss", ""),
    ]


@pytest.mark.parametrize(
    ("name", "samples", "cause"),
    [
        ("loose.wav", noise(1, seed=1), "has no label"),
        ("miss/copy.wav", noise(1), "hold the same data"),
        ("miss/longer.wav", noise(2), "hold the same data"),
        ("miss/flat.wav", np.zeros(9000), "flat.wav cannot be learnt from: the signal is flat"),
        ("miss/brief.wav", noise(0.2), "shorter than one window"),
        ("miss/stereo.wav", noise(1, channels=2), "--channels"),
        ("Chipped/b.wav", noise(1, seed=1), "Spell one class one way"),
    ],
)
def test_data_that_would_mislead_a_model_is_refused(tmp_path, name, samples, cause):
    write_wav(tmp_path / "chipped" / "a.wav", noise(1))
    write_wav(tmp_path / name, samples)
    with pytest.raises(InputError, match=cause):
        windows(tmp_path)


def test_a_manifest_row_that_misses_its_file_is_never_passed_over(tmp_path):
    write_wav(tmp_path / "healthy" / "Run2.wav", noise(1))
    manifest(tmp_path, "file,label\nhealthy/run2.wav,ball\n")
    with pytest.raises(InputError, match=r"run2\.wav: No such file"):
        windows(tmp_path)


def test_a_stop_inside_a_recording_is_not_learnt_as_its_class(tmp_path):
    write_wav(tmp_path / "healthy" / "a.wav", np.concatenate([noise(2), noise(2, rms=1e-4)]))
    assert windows(tmp_path).runs[0].samples.std(axis=-1).min() > 0.01


def test_pictures_and_temperatures_cannot_be_mixed(tmp_path):
    (tmp_path / "healthy").mkdir()
    pixels = np.random.default_rng(0).uniform(0, 255, (40, 40))
    cv2.imwrite(str(tmp_path / "healthy" / "a.png"), pixels.astype(np.uint8))
    cv2.imwrite(str(tmp_path / "healthy" / "b.tiff"), pixels.astype(np.float32))
    with pytest.raises(InputError, match="one kind of frame"):
        load_pictures(find_entries(tmp_path, THERMAL_SUFFIXES), 32, Crop(), NO_OPTIONS)


@pytest.mark.parametrize(
    ("conditions", "assemblies", "way", "held"),
    [
        ("121", "112", "assembly", [2]),
        ("212", "111", "condition", [0, 2]),
        ("111", "111", "recording", [2]),
    ],
)
def test_the_most_independent_part_is_held_out(conditions, assemblies, way, held):
    runs = [
        Run(Entry(Path(f"{index}.wav"), "healthy", condition, assembly), np.full(9, index))
        for index, (condition, assembly) in enumerate(zip(conditions, assemblies, strict=True))
    ]
    split = hold_out(Examples(runs))
    assert (split.by, [run.samples[0] for run in split.held.runs]) == (way, held)
    assert len(split.fit.runs) == 3 - len(held)


@given(count=st.integers(8, 200))
def test_a_cut_in_time_leaves_no_shared_samples(count):
    split = hold_out(
        Examples([Run(Entry(Path("a"), "healthy"), np.arange(count))], Framing(hop=512))
    )
    assert split.held.runs[0].samples[0] - split.fit.runs[0].samples[-1] == 4


def test_a_dead_channel_is_named(tmp_path):
    write_wav(tmp_path / "healthy" / "a.wav", noise(1, channels=3) * [1, 0, 1])
    with pytest.raises(InputError, match=r"flat on channel 2\. Leave that out"):
        windows(tmp_path)


def test_the_seu_set_is_read_as_published(tmp_path):
    chipped = real_data("seu") / "Chipped_30_2.csv"
    for name, delimiter in (("gearset/Chipped_30_2", "\t"), ("bearingset/ball_20_0", ",")):
        path = tmp_path / f"{name}.csv"
        path.parent.mkdir()
        path.write_text(chipped.read_text().replace("\t", delimiter))
    resaved = "Checked on Monday\n\n" + chipped.read_text().replace(".", ",").replace("\t", ";")
    (tmp_path / "gearset" / "Root_30_2.CSV").write_text(resaved)
    entries = find_entries(tmp_path, AUDIO_SUFFIXES)
    assert [(each.label, each.condition) for each in entries] == [
        ("ball", "20_0"),
        ("chipped", "30_2"),
        ("root", "30_2"),
    ]
    expected = np.loadtxt(chipped, np.float32, skiprows=16)[:, [1, 3]]
    for entry in entries:
        recording = open_recording(entry.path, ReadOptions((2, 4)))
        assert recording.signal.rate_hz == 5120
        np.testing.assert_array_equal(np.concatenate(list(recording.blocks(0.4))), expected)
    assert "healthy" in windows(real_data("seu")).labels


@pytest.mark.parametrize(
    "label",
    [
        *("healthy_2", "Healthy-load2", "normal run", "run normal", "0_Normal", "HealthyGear"),
        *("bearinghealthy", "healthy30hz", "helthy", "Healty 2", "OK", "good-1", "baseline"),
        *("no fault", "NoFault", "fault-free", "undamaged", "h e a l t h y"),
    ],
)
def test_a_label_that_may_mean_healthy_never_becomes_a_fault(tmp_path, label):
    write_wav(tmp_path / "chipped/1.wav", noise(1))
    write_wav(tmp_path / label / "2.wav", noise(1, seed=1))
    with pytest.raises(InputError, match=f"/{label}: the label .* learnt as a fault"):
        find_entries(tmp_path, AUDIO_SUFFIXES)
    manifest(tmp_path, f"file,label\n{label}/2.wav,healthy\n")
    assert [each.label for each in find_entries(tmp_path, AUDIO_SUFFIXES)].count("healthy") == 1


def test_the_names_of_faults_and_denials_of_health_are_faults():
    denials = ["abnormal", "Unhealthy_2", "not healthy", "non-normal", "not OK", "subnormal_oil"]
    for label in (*denials, "broken_tooth", "Noload", "no oil", "heat", "heavy", "base crack"):
        assert canonical_label(label) == label
