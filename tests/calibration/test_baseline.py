"""`gearwatch baseline`. Signals are simulated unless they come from IMS or SpectraQuest."""

import json
import tracemalloc
from collections import Counter

import numpy as np
import pytest
import soxr

from gearwatch.cli.options import without_companions
from gearwatch.config.geometry import noted_drivetrain
from gearwatch.config.simulator import Rig, Step
from gearwatch.simulator.gearbox import Gearbox
from gearwatch_calibration.baseline import excerpts
from gearwatch_calibration.baseline.doubts import ONE_RECORDING
from gearwatch_calibration.baseline.learning import learn_baseline
from gearwatch_calibration.diagnosis import diagnose
from gearwatch_calibration.enrolment.dismissal import dismissed
from gearwatch_calibration.enrolment.enrolling import enrol
from gearwatch_calibration.recordings.notes import Notes, write_notes
from gearwatch_calibration.recordings.recording import ReadOptions
from gearwatch_models.bundle import load_bundle, save_bundle
from gearwatch_models.errors import InputError
from gearwatch_models.model import Model, open_model
from gearwatch_models.runtimes.choice import open_runtime
from tests.support.commands import assert_refused, diagnosed, gearwatch, succeeds, vibration
from tests.support.needs import real_data
from tests.support.physics import SIMULATED_SECTION
from tests.support.signals import noise, tone, write_wav

PLAIN = ReadOptions()
NOTES = {"machine": "rig", "sensor": "a", "time": "2027-01-02", "source": "live", "rate_hz": 5120}
FAULTS = ("chipped", "miss", "root", "surface", "ball", "combo", "inner", "outer")


def gearbox(seconds=4, take=1, **rig):
    return Gearbox(Rig(**rig), take=take).read(round(seconds * 5120))[:, :1]


def model_of(bundle):
    return Model(bundle, open_runtime(bundle, "cpu"))


def verdicts(model, path):
    return [verdict for _, verdict in diagnose(model, [path], PLAIN)]


def words(bundle, *paths):
    """What is published after each file's first 2 s."""
    model = model_of(bundle)
    late = (v.decision for path in paths for v in verdicts(model, path) if v.offset_s > 2)
    return Counter(each.label or each.state.word for each in late)


@pytest.fixture
def file(tmp_path):
    def write(samples, name=None, *options):
        name = name or f"{len(list(tmp_path.iterdir()))}.wav"
        return write_wav(tmp_path / name, samples, *options)

    return write


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Knows 20 and 30 Hz, each at two loads."""
    folder = tmp_path_factory.mktemp("baseline")
    for speed in (20, 30):
        for load in (0.2, 0.8):
            write_wav(folder / f"{speed}-{load}.wav", gearbox(8, 0, speed_hz=speed, load=load))
    succeeds("baseline", folder, "--out", folder / "rig.gwm")
    return folder / "rig.gwm"


@pytest.fixture(scope="module")
def bundle(saved):
    return load_bundle(saved)


def test_a_real_bearing_is_doubted_three_days_before_it_fails():
    files = sorted(real_data("ims").glob("*.flac"))
    model = model_of(learn_baseline(files[:100], PLAIN))
    last = {n: verdicts(model, files[n])[-1] for n in range(100, len(files))}
    states = [None] * 100 + [each.decision.state.word for each in last.values()]
    assert states[100:250].count("healthy") >= 0.99 * 150
    assert "unknown" not in states[100:250]
    assert any(states[n : n + 3] == ["unknown"] * 3 for n in range(250, 271))
    assert "healthy" not in states[281:]
    assert states[-1] == "stopped"
    trend = [
        np.median([last[n + k].score.novelty for k in range(20)]) for n in (200, 280, 350, 470)
    ]
    assert trend == sorted(trend)
    assert 3000 < last[300].changed_bands[0].low_hz < 6000
    assert any(each.low_hz < 230.5 < each.high_hz for each in last[300].changed_envelope_bands)


def test_a_real_broken_tooth_is_unknown_and_new_loads_are_not():
    def runs(label, loads):
        return [real_data("spectraquest") / label / f"load{load:02}.flac" for load in loads]

    bundle = learn_baseline(runs("healthy", (0, 20, 40, 60)), ReadOptions((2, 3, 4)))
    healthy = words(bundle, *runs("healthy", (10, 30, 50)))
    broken = words(bundle, *runs("broken_tooth", range(0, 70, 10)))
    assert healthy["healthy"] >= 0.99 * healthy.total()
    assert broken["unknown"] >= 0.99 * broken.total()


def test_another_load_or_mounting_is_healthy_and_every_fault_unknown(bundle, file):
    same = [file(gearbox(speed_hz=speed, seed=seed)) for speed in (20, 30.3) for seed in (0, 1)]
    assert set(words(bundle, *same)) == {"healthy"}
    assert set(words(bundle, *(file(gearbox(fault=fault)) for fault in FAULTS))) == {"unknown"}
    assert set(words(bundle, file(gearbox(speed_hz=0)))) == {"stopped"}


@pytest.mark.parametrize("kind", ["saved", "ect"])
def test_an_unknown_verdict_names_the_band_of_a_new_line(kind, file, request):
    path = request.getfixturevalue(kind)
    lines = diagnosed(path, file(gearbox(2)), file(gearbox(1) + 0.2 * tone(1230, 1, 5120)))
    assert lines[-1]["state"] == "unknown"
    band = lines[-1]["changed_bands"][0]
    assert band["channel"] == 1
    assert 1150 < band["low_hz"] < 1230 < band["high_hz"] < 1310
    assert band["change_db"] > 10
    assert not any("changed_bands" in line for line in lines if line["state"] != "unknown")


@pytest.mark.parametrize("full_scale_g", [8, 400])
def test_the_empty_upper_band_of_a_sound_card_alarms_only_when_it_fills(file, full_scale_g):
    def card(samples, extra=0, quality="HQ"):
        wide = soxr.resample(samples, 5120, 48_000, quality) + extra
        return file(wide / full_scale_g, None, 48_000, "PCM_16")

    bundle = learn_baseline([card(gearbox(20, 0))], PLAIN)
    assert bundle.manifest.input.rate_hz == 48_000
    assert ONE_RECORDING in bundle.manifest.origin.cautions
    dither = noise(4, 48_000, rms=0.3 * full_scale_g / 32768)
    same = [card(gearbox(), dither), card(gearbox(load=1, speed_hz=30.4)), card(gearbox(load=0))]
    assert set(words(bundle, *same)) == {"healthy"}
    whistle = card(gearbox(), 0.03 * tone(15_000, 4, 48_000))
    assert set(words(bundle, whistle, card(gearbox(fault="ball")))) == {"unknown"}


def test_knocks_ramps_and_stops_in_the_recording_are_not_learnt(file, caplog):
    script = (Step(at_s=5, knock=True), Step(at_s=30, speed_hz=0, ramp_s=6))
    bundle = learn_baseline([file(gearbox(45, 0, script=script))], PLAIN)
    assert "stopped or changing" in caplog.text
    assert set(words(bundle, file(gearbox()))) == {"healthy"}
    others = [file(gearbox(speed_hz=0)), file(gearbox(speed_hz=15)), file(gearbox(fault="ball"))]
    assert "healthy" not in words(bundle, *others)


def test_memory_does_not_grow_with_the_recording(file, monkeypatch):
    monkeypatch.setattr(excerpts, "MOST_EXCERPTS", 8)
    peaks = []
    for seconds in (100, 600):
        path = file(noise(seconds))
        tracemalloc.start()
        learn_baseline([path], PLAIN)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 2e6


def test_only_the_healthy_part_of_a_data_set_is_learnt(file, tmp_path):
    first, second = (file(gearbox(take=take), f"data/Normal/{take}.wav") for take in (1, 2))
    broken = file(gearbox(fault="miss"), "data/miss/1.wav")
    listing = tmp_path / "rig.csv"
    listing.write_text(f"file,label\n{first},healthy\n{second},healthy\n{broken},miss\n")
    ways = [[first, second, first], [first.parent], [tmp_path / "data"], [listing]]
    marks = [learn_baseline(paths, PLAIN).classes.templates.marks for paths in ways]
    assert all(np.array_equal(marks[0], each) for each in marks)
    with pytest.raises(InputError, match="nothing here is labelled `healthy`"):
        learn_baseline([tmp_path], PLAIN)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (gearbox(speed_hz=0), "odd.wav: channel 1 is .* dB quieter"),
        (np.zeros((20_000, 1)), "odd.wav cannot be learnt from: the signal is flat"),
        (gearbox(0.5), "odd.wav cannot be learnt from: it needs 0.8 s"),
        (np.hstack([gearbox(), gearbox()]), "odd.wav has 2. Choose"),
    ],
    ids=["stopped", "dead", "short", "channels"],
)
def test_a_file_that_cannot_be_healthy_is_refused(file, samples, cause):
    with pytest.raises(InputError, match=cause):
        learn_baseline([file(gearbox()), file(samples, "odd.wav")], PLAIN)


def cautions_for(*paths):
    return " ".join(learn_baseline(list(paths), PLAIN).manifest.origin.cautions)


def test_a_file_that_looks_faulty_is_learnt_only_with_sure(file, tmp_path):
    paths = [file(gearbox(load=load)) for load in (0.2, 0.5, 0.8)]
    odd, out = file(gearbox(fault="outer"), "odd.wav"), tmp_path / "out.gwm"
    result = gearwatch("baseline", *paths, odd, "--out", out)
    assert_refused(result, "odd.wav: quite unlike", "--sure")
    assert not out.exists()
    assert "odd.wav: quite unlike" in succeeds("baseline", *paths, odd, "--out", out, "--sure")


@pytest.mark.parametrize("fault", FAULTS)
def test_faulty_files_are_refused_among_few_or_varied_ones_and_in_pairs(file, fault):
    first, second, slow, fast = (
        file(gearbox(2, take, speed_hz=speed)) for take, speed in enumerate((30, 30, 20, 40))
    )
    bad = [file(gearbox(2, take, fault=fault), f"odd{take}.wav") for take in (5, 6)]
    for good in ([first], [first, slow, fast], [first, second, bad[1]]):
        with pytest.raises(InputError, match=r"odd5\.wav"):
            cautions_for(*good, bad[0])


def test_a_new_line_is_no_other_speed_where_its_own_is_known(file):
    odd = file(gearbox() + 0.4 * tone(1230, 4, 5120), "odd.wav")
    with pytest.raises(InputError, match=r"odd\.wav: quite unlike"):
        cautions_for(file(gearbox(speed_hz=20)), file(gearbox(take=2)), odd)


def test_another_speed_or_load_is_learnt_though_it_is_not_stated(file):
    light, heavy, slow = gearbox(13, load=0), gearbox(13, 2, load=1), gearbox(13, speed_hz=17)
    assert not cautions_for(file(light), file(heavy))
    assert "slow.wav: taken to be at another" in cautions_for(file(light), file(slow, "slow.wav"))
    mixed = file(np.vstack([heavy, slow]), "mixed.wav")
    assert "mixed.wav: the signal changes" in cautions_for(file(light), mixed)


@pytest.mark.parametrize("speed_hz", [29.45, 29.55, 29.65, 30.45, 30.55])
def test_a_motor_that_slips_with_its_load_is_learnt_but_no_fault_with_it(file, speed_hz):
    usual, rig = [gearbox(4, take) for take in range(3)], {"speed_hz": speed_hz, "load": 1}
    paths = [file(each) for each in usual]
    assert not cautions_for(*paths, file(gearbox(**rig)))
    mixed = file(np.vstack([*usual, gearbox(13, **rig)]), "mixed.wav")
    assert "mixed.wav: the signal changes" in cautions_for(mixed)
    with pytest.raises(InputError, match=r"odd\.wav: quite unlike"):
        cautions_for(*paths, file(gearbox(fault="root", **rig), "odd.wav"))


def test_no_load_is_as_loud_as_another_unit(file):
    with pytest.raises(InputError, match=r"metric\.wav: quite unlike"):
        cautions_for(file(gearbox()), file(9.81 * gearbox(take=2), "metric.wav"))


def test_a_manifest_states_the_conditions_of_files_that_are_named_without_it(file, tmp_path):
    usual = file(gearbox(), "healthy/1.wav")
    other = file(gearbox(take=2) + 0.4 * tone(1230, 4, 5120), "healthy/2.wav")
    rows = "file,label,condition\nhealthy/1.wav,healthy,idle\nhealthy/2.wav,healthy,pumping\n"
    (tmp_path / "manifest.csv").write_text(rows)
    assert not cautions_for(usual, other)
    assert not cautions_for(usual.parent)


def test_a_fault_part_of_the_way_or_a_sensor_that_was_off_is_refused(file):
    with pytest.raises(InputError, match=r"mixed\.wav: the signal changes"):
        cautions_for(file(np.vstack([gearbox(13), gearbox(9, fault="outer")]), "mixed.wav"))
    off = file(noise(4, rms=0.05), "off.wav")
    with pytest.raises(InputError, match=r"off\.wav: a channel holds only even noise"):
        cautions_for(file(gearbox()), off)
    assert "only even noise" in cautions_for(off)


def test_a_fault_in_the_last_seconds_is_left_out(file):
    ending = file(np.vstack([gearbox(12.6), gearbox(fault="outer")]))
    bundle = learn_baseline([ending], PLAIN)
    assert set(words(bundle, file(gearbox(take=2, fault="outer")))) == {"unknown"}


def test_a_stated_speed_explains_another_spectrum_but_not_blows(file, tmp_path):
    def cautions(*rows):
        listing = tmp_path / "listing.csv"
        listing.write_text("file,label,rpm\n" + "".join(f"{f},healthy,{rpm}\n" for f, rpm in rows))
        return cautions_for(listing)

    usual, other = file(gearbox()), file(gearbox(take=2) + 0.4 * tone(1230, 4, 5120), "other.wav")
    assert not cautions((usual, 1800), (other, 1200))
    with pytest.raises(InputError, match=r"other\.wav: quite unlike"):
        cautions((usual, 1800), (other, 1790))
    with pytest.raises(InputError, match=r"odd\.wav: blows"):
        cautions((usual, 1800), (file(gearbox(speed_hz=20, fault="miss"), "odd.wav"), 1200))


def test_a_standstill_alone_is_refused_and_a_copy_is_no_second_recording(file):
    still = gearbox(speed_hz=0)
    for path, scale_g in ((file(still), 1), (file(still / 8, None, 5120, "PCM_24"), None)):
        with pytest.raises(InputError, match="nearly silent"):
            learn_baseline([path], ReadOptions(scale_g=scale_g))
    bundle = learn_baseline([file(gearbox()), file(gearbox())], PLAIN)
    assert ONE_RECORDING in bundle.manifest.origin.cautions
    assert bundle.normals.seconds.sum() == 4


@pytest.mark.parametrize("stated_by", ["folder", "manifest", "notes"])
def test_what_is_labelled_a_fault_is_not_learnt_as_healthy(bundle, file, tmp_path, stated_by):
    data = tmp_path / "data"
    good = file(gearbox(6), "data/healthy/1.wav")
    bad = file(
        gearbox(6, fault="outer"), f"data/{'outer' if stated_by == 'folder' else 'healthy'}/2.wav"
    )
    if stated_by == "manifest":
        (data / "Manifest.CSV").write_text("file,label\nhealthy/2.wav,outer\n")
    if stated_by == "notes":
        write_notes(bad, Notes(**NOTES, label="outer"))
    for paths in ([good, bad], list(data.iterdir()), list(data.glob("*/*"))):
        origin = learn_baseline(without_companions(paths), PLAIN).manifest.origin
        assert origin.examples == {"healthy": 29}
    assert set(words(enrol(bundle, [data], "healthy", PLAIN), bad)) == {"unknown"}
    assert words(enrol(bundle, [data], "Outer", PLAIN), good, bad).keys() == {"healthy", "Outer"}
    if stated_by != "folder":
        with pytest.raises(InputError, match=r"labelled `outer`.*--sure"):
            enrol(bundle, [bad], "healthy", PLAIN)
        assert "worn" in enrol(bundle, [bad], "worn", PLAIN).manifest.labels


def test_it_grows_by_faults_and_speeds_and_keeps_its_faults(bundle, file, tmp_path):
    for fault in ("outer", "miss"):
        bundle = enrol(bundle, [file(gearbox(6, fault=fault))], fault, PLAIN)
    bundle = enrol(bundle, [file(gearbox(10, speed_hz=40))], "healthy", PLAIN)
    save_bundle(bundle, tmp_path / "grown.gwm")
    bundle = load_bundle(tmp_path / "grown.gwm")
    for fault in ("healthy", "outer", "miss"):
        assert set(words(bundle, file(gearbox(take=2, fault=fault, load=0.7)))) == {fault}
    assert set(words(bundle, file(gearbox(take=2, speed_hz=40)))) == {"healthy"}
    assert bundle.normals.seconds.sum() == 4 * 8 + 10  # the faults are no part of them
    assert set(words(bundle, file(gearbox(fault="surface")))) == {"unknown"}
    assert "healthy" not in words(bundle, *(file(gearbox(speed_hz=40, fault=f)) for f in FAULTS))

    both = [file(gearbox(10, 3, fault=fault)) for fault in ("outer", "miss")]
    with pytest.raises(InputError, match="`outer`, `miss` would read healthy"):
        enrol(bundle, both, "healthy", PLAIN, is_sure=True)


@pytest.mark.parametrize(("fault", "sign"), [("surface", "mesh line"), ("chipped", "kurtosis")])
def test_wear_and_blows_are_not_dismissed_unasked(bundle, file, fault, sign):
    capture = file(gearbox(8, fault=fault))
    write_notes(capture, Notes(**NOTES, rpm=1800))
    drivetrain = noted_drivetrain(SIMULATED_SECTION, capture).drivetrain()
    with pytest.raises(InputError, match=f"{sign}.*--sure"):
        dismissed(bundle, [capture], [], drivetrain if fault == "surface" else None, is_sure=False)


@pytest.mark.parametrize("kind", ["saved", "ect"])
def test_a_false_alarm_is_dismissed_by_enrolling_its_capture(kind, file, request):
    before = load_bundle(request.getfixturevalue(kind))
    capture = file(gearbox(20, script=(Step(at_s=8, speed_hz=36, ramp_s=2),)))
    write_notes(capture, Notes(**NOTES, event_span_s=(9, 20)))
    again = file(gearbox(8, take=2, speed_hz=36))
    assert "healthy" not in words(before, again)
    after = enrol(before, [capture], "healthy", PLAIN, is_sure=True)
    assert set(words(after, again, file(gearbox()))) == {"healthy"}
    faulty = [file(gearbox(speed_hz=speed, fault=f)) for f in FAULTS for speed in (30, 36)]
    assert "healthy" not in words(after, *faulty)


def test_the_other_commands_take_a_bundle_without_a_network(saved, file, tmp_path):
    assert "baseline" in succeeds("inspect", saved)
    assert "needs no engine" in succeeds("build", saved)
    assert open_model(saved, "tensorrt").runtime.name == "numpy"
    file(gearbox(), "data/healthy/1.wav"), file(gearbox(fault="root"), "data/root/1.wav")
    report = ("--report", tmp_path / "report.html")
    found = json.loads(succeeds("evaluate", saved, tmp_path / "data", "--json", *report))
    assert found["untrained_classes"]["root"]["unknown"] == 1
    assert_refused(gearwatch("bench", saved), "no network")
    out = ("--out", tmp_path / "out.gwm")
    assert_refused(gearwatch("quantize", saved, tmp_path / "data", *out), "no network")


def test_the_agent_runs_it(saved, file, subscriber, start_agent):
    path = file(np.vstack([gearbox(), gearbox(fault="inner")]))
    sensors = {"housing": vibration(saved, type="file", path=path, speed=10)}
    assert start_agent(sensors, runtime="tensorrt").process.wait(30) == 0
    assert subscriber.wait("sensor/housing/verdict", state="healthy")
    assert subscriber.wait("sensor/housing/verdict", state="unknown")["changed_bands"]
