import csv
from collections import Counter

import cv2
import numpy as np
import pytest
import soundfile

from gearwatch.simulator.dataset import write_dataset
from gearwatch_models.errors import GearwatchError, InputError

SMALL = {"seconds": 0.2, "speeds_hz": (20,), "loads": (0.5,), "mountings": 2, "rooms_c": (22,)}


def manifest(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_dataset(folder, seed=1, **SMALL)
    return folder


@pytest.mark.parametrize(("kind", "classes"), [("vibration", 9), ("thermal", 6)])
def test_the_manifest_lists_every_file_and_every_class_in_every_mounting(data, kind, classes):
    rows = manifest(data / kind)
    assert list(rows[0]) == ["file", "label", "condition", "rpm", "assembly", "source"]
    assert {data / kind / row["file"] for row in rows} == set((data / kind).glob("*/*"))
    assert all(row["file"].startswith(row["label"] + "/") for row in rows)
    assert {row["source"] for row in rows} == {"simulated"}
    pairs = Counter((row["label"], row["assembly"]) for row in rows)
    assert len(pairs) == 2 * classes
    assert len(set(pairs.values())) == 1


def test_recordings_are_float_wav_in_g(data):
    row = manifest(data / "vibration")[0]
    path = data / "vibration" / row["file"]
    info = soundfile.info(path)
    assert (info.samplerate, info.channels, info.frames, info.subtype) == (5120, 1, 1024, "FLOAT")
    assert row["rpm"] == "1200"
    assert 0.04 < soundfile.read(path)[0].std() < 0.15


def test_frames_are_degrees_and_none_repeats(data):
    frames = [cv2.imread(str(path), cv2.IMREAD_UNCHANGED) for path in data.rglob("*.tiff")]
    assert (frames[0].dtype, frames[0].shape) == (np.float32, (120, 160))
    assert frames[0][:, 0].mean() == pytest.approx(22, abs=0.1)
    assert len({frame[0].tobytes() for frame in frames}) == len(frames)


def test_frames_at_a_higher_load_are_warmer(tmp_path):
    write_dataset(tmp_path, seed=1, **SMALL, frame_loads=(0.2, 0.8))
    hottest_c = {
        row["condition"]: cv2.imread(str(tmp_path / "thermal" / row["file"]), -1).max()
        for row in manifest(tmp_path / "thermal")
        if row["label"] == "healthy"
    }
    assert hottest_c["room22c-load80"] > hottest_c["room22c-load20"] + 4


@pytest.mark.parametrize(("seed", "same"), [(1, True), (2, False)])
def test_the_seed_decides_the_data(data, tmp_path, seed, same):
    write_dataset(tmp_path / "new", seed=seed, **SMALL)
    first, second = (
        soundfile.read(min(folder.rglob("*.wav")))[0] for folder in (data, tmp_path / "new")
    )
    assert np.array_equal(first, second) == same


def test_existing_files_are_left_alone(tmp_path):
    notes = tmp_path / "old" / "notes.txt"
    notes.parent.mkdir()
    notes.write_text("mine")
    with pytest.raises(InputError, match="already holds files"):
        write_dataset(tmp_path, seed=0)
    with pytest.raises(InputError, match="is a file"):
        write_dataset(notes, seed=0)
    with pytest.raises(GearwatchError, match="cannot write"):
        write_dataset(notes / "data", seed=0)
    assert set(tmp_path.rglob("*")) == {notes.parent, notes}


def test_a_bad_length_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError):
        write_dataset(tmp_path, seed=0, seconds=float("nan"))
    assert not list(tmp_path.iterdir())
