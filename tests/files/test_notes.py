import numpy as np
import pytest

from gearwatch.sources.audio_file import AudioFileConfig, AudioFileSource
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.examples.loading import load_pictures, load_windows
from gearwatch_calibration.examples.runs import Framing
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.notes import Notes, notes_path, write_notes
from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, THERMAL_SUFFIXES, files_under
from gearwatch_calibration.recordings.pictures import NO_OPTIONS, thermal_frames
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import Crop
from tests.support.commands import diagnosed, succeeds
from tests.support.signals import gearbox_g, noise, write_wav


def recorded(path, samples, **fields):
    if path.suffix == ".npy":
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, samples)
    else:
        write_wav(path, samples)
    usual = {"machine": "rig", "time": "2027-01-02T09:30:00Z", "source": "live", "rate_hz": 5120}
    write_notes(path, Notes(sensor=path.stem.split("-")[0], **usual | fields))
    return path


def frames(count):
    return np.random.default_rng(0).uniform(20, 60, (count, 24, 32)).astype(np.float32)


def learnt(folder, **options):
    return load_windows(find_entries(folder, AUDIO_SUFFIXES), ReadOptions(**options), Framing())[0]


def test_notes_give_what_a_wav_header_cannot(tmp_path):
    path = recorded(tmp_path / "a.wav", noise(1), rate_hz=5119.6, scale_g=20, full_scale=2, rpm=900)
    recording = open_recording(path, ReadOptions(scale_g=3))
    signal = recording.signal
    assert (signal.rate_hz, signal.scale_g, signal.full_scale) == (5119.6, 20, 2)
    assert (recording.rpm, recording.notes.machine) == (900, "rig")


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        (ReadOptions((3, "axial")), [0, 1]),
        (ReadOptions((2, 1), is_remembered=True), [0, 1]),
        (ReadOptions((2, 1)), [1, 0]),
        (ReadOptions((2,)), [1]),
    ],
)
def test_a_sensors_own_file_is_read_whole(tmp_path, options, columns):
    samples = noise(1, channels=2)
    (block,) = open_recording(recorded(tmp_path / "a.wav", samples), options).blocks()
    np.testing.assert_array_equal(block, samples[:, columns])


def test_only_the_event_is_learnt(tmp_path):
    capture = tmp_path / "chipped" / "capture"
    samples = np.vstack([noise(11, rms=0.2), noise(2, rms=1)])
    recorded(capture / "housing.wav", samples, event_span_s=(11, 13), source="simulated")
    recorded(capture / "housing-2.wav", noise(1, seed=1), event_span_s=(0, 0))
    recorded(capture / "housing-3.wav", noise(1, seed=2), event_span_s=(0, 0.1))
    recorded(capture / "camera.npy", frames(9), rate_hz=2, event_span_s=(2.2, 4.5))
    (run,) = learnt(tmp_path).runs
    np.testing.assert_array_equal(run.samples[0, 0], samples[11 * 5120 :, 0][:2048])
    assert (len(run.samples), run.entry.simulated) == (9, True)
    pictures, _ = load_pictures(find_entries(tmp_path, THERMAL_SUFFIXES), 32, Crop(), NO_OPTIONS)
    assert pictures.counts() == {"chipped": 4}
    assert [frame.offset_s for frame in thermal_frames(capture)] == [i / 2 for i in range(9)]


def test_a_capture_without_its_event_is_refused(tmp_path):
    recorded(tmp_path / "chipped" / "housing.wav", noise(1), event_span_s=(1, 1))
    with pytest.raises(InputError, match="nothing to learn"):
        learnt(tmp_path)


def test_files_of_different_scales_are_learnt_in_one(tmp_path):
    recorded(tmp_path / "healthy" / "a.wav", noise(1), scale_g=2)
    recorded(tmp_path / "healthy" / "a-2.wav", noise(1, seed=1) / 10, scale_g=20)
    examples = learnt(tmp_path)
    assert examples.scale_g == 2
    assert [run.samples.std() for run in examples.runs] == pytest.approx([0.1, 0.1], rel=0.05)
    write_wav(tmp_path / "healthy" / "b.wav", noise(1, seed=2))
    with pytest.raises(InputError, match=r"b\.wav does not.*--scale"):
        learnt(tmp_path)


@pytest.mark.parametrize(
    ("model_id", "alarm_sensor", "chosen"),
    [("m1", "motor", "housing"), ("other", "motor", "motor"), (None, "camera", None)],
)
def test_a_capture_gives_the_files_of_one_sensor(tmp_path, model_id, alarm_sensor, chosen):
    for sensor, model in (("housing", "m1"), ("motor", "m2")):
        for name in (f"{sensor}.wav", f"{sensor}-2.wav"):
            recorded(tmp_path / name, noise(0.1), model=model, alarm_sensor=alarm_sensor)
    recorded(tmp_path / "camera.npy", frames(2), alarm_sensor=alarm_sensor)
    if chosen:
        found = files_under(tmp_path, AUDIO_SUFFIXES, model_id)
        assert [path.name for path in found] == [f"{chosen}.wav", f"{chosen}-2.wav"]
    else:
        with pytest.raises(InputError, match=r"housing and motor\. Choose one"):
            files_under(tmp_path, AUDIO_SUFFIXES, model_id)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:40], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: text.replace("5120", "-1"), "damaged .rate_hz"),
        (lambda text: text.replace('version": 1', 'version": 2'), "later gearwatch"),
    ],
)
def test_notes_that_cannot_be_trusted_are_refused(tmp_path, change, cause):
    notes = notes_path(recorded(tmp_path / "a.wav", noise(1)))
    notes.write_text(change(notes.read_text()))
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / "a.wav", ReadOptions())


def test_a_file_source_replays_a_capture_with_its_gaps(tmp_path):
    for name in ("housing.wav", "housing-2.wav"):
        recorded(tmp_path / name, noise(3), source="simulated", rpm=600)
    source = AudioFileSource(AudioFileConfig.model_construct(path=tmp_path, channels=(3,), speed=0))
    blocks = list(source.readings())
    assert [block.follows_gap for block in blocks] == [False, False, True, False]
    assert (source.origin, blocks[0].rpm) == ("simulated", 600)


def test_a_capture_is_diagnosed_whole_and_enrolled_with_no_options(tmp_path, ect):
    capture = tmp_path / "capture"
    recorded(capture / "housing.wav", gearbox_g(9) / 50, scale_g=50, event_span_s=(3, 9))
    recorded(capture / "camera.npy", frames(3), rate_hz=1)
    last = diagnosed(ect, capture)[-1]
    assert (last["state"], last["offset_s"]) == ("healthy", 9)
    succeeds("enroll", ect, capture, "--label", "healthy", "--out", tmp_path / "new.gwm")


def test_a_devices_channels_are_never_learnt_in_another_order_than_it_gives_them(tmp_path):
    recorded(tmp_path / "healthy" / "a.wav", noise(4, channels=3))
    with pytest.raises(InputError, match="would learn them in another"):
        learnt(tmp_path, channels=(3, 1, 2))
    with pytest.raises(InputError, match="would learn them in another"):
        learn_baseline([tmp_path], ReadOptions((3, 1, 2)))
    for channels in ((1, 2, 3), (3, 1)):
        spec = learn_baseline([tmp_path], ReadOptions(channels)).manifest.input
        again = open_recording(tmp_path / "healthy" / "a.wav", options_for(spec, ReadOptions()))
        assert again.columns == [each - 1 for each in channels]


def test_a_capture_is_learnt_beside_the_replayed_files_with_their_channels(tmp_path):
    write_wav(tmp_path / "healthy" / "a.wav", noise(1, channels=3))
    samples = noise(1, channels=2, seed=1)
    recorded(tmp_path / "healthy" / "b.wav", samples, channels=(2, 1))
    np.testing.assert_array_equal(
        learnt(tmp_path, channels=(2, 1)).runs[1].samples[0].T, samples[:2048]
    )


@pytest.mark.parametrize(
    ("remembered", "columns"),
    [(("1=z",), [1]), ((2,), [0]), ((3, 2), [1, 0]), ((7, 8), [0, 1]), ((1,), None)],
)
def test_a_replays_recording_gives_the_channels_that_it_notes(tmp_path, remembered, columns):
    path = recorded(tmp_path / "a.wav", noise(1, channels=2), channels=("2=y", "3=z"))
    options = ReadOptions(remembered, is_remembered=True)
    if columns:
        assert open_recording(path, options).columns == columns
    else:
        with pytest.raises(InputError, match="from channel 2=y, 3=z of a file, not from channel 1"):
            open_recording(path, options)
