import csv
from dataclasses import fields, replace

import numpy as np
import pytest
import soundfile

from gearwatch_models.errors import InputError
from gearwatch_models.vibration.physics.drivetrain import Drivetrain, ParallelStage
from gearwatch_models.vibration.physics.normals import MAX_CONDITIONS, HealthyStream, fit_normals
from gearwatch_models.vibration.windows import SignalFormat
from tests.support.needs import real_data
from tests.support.physics import (
    BEARING_6205,
    IMS,
    SIMULATED,
    each_second,
    simulated,
    simulated_normals,
)
from tests.support.signals import noise, tone

LISTED = replace(SIMULATED, listed_rpm=(1200, 1800, 2400))
TOOTH_FAULTS = [
    (fault, gear, f"stage1_{gear}")
    for fault in ("chipped", "miss", "root")
    for gear in ("sun", "planet", "ring")
]
BEARING_FAULTS = [
    ("outer", "sun", "drive_outer_race"),
    ("inner", "sun", "drive_inner_race"),
    ("ball", "sun", "drive_rolling_element"),
]


@pytest.fixture(scope="module")
def normals():
    return simulated_normals(with_rpm=False)


def named(samples, rate_hz, drivetrain, normals, **options):
    seconds = each_second(samples, rate_hz, drivetrain, normals, **options)
    return [[change.indicator for change in evidence] for _, evidence in seconds]


def healthy(samples, rate_hz=5120, rpm=None, scale_g=1):
    return HealthyStream(SignalFormat(rate_hz, samples.shape[1], scale_g=scale_g), [samples], rpm)


def read(path):
    return soundfile.read(path, dtype="float32", always_2d=True)


@pytest.mark.parametrize(("speed_hz", "rate_hz"), [(20, 5120), (30, 48_000), (40, 5120)])
@pytest.mark.parametrize(("fault", "gear", "line"), TOOTH_FAULTS + BEARING_FAULTS)
def test_a_seeded_fault_is_named_within_four_seconds(normals, fault, gear, line, speed_hz, rate_hz):
    script = [{"at_s": 4, "fault": fault}]
    samples = simulated(8, rate_hz, speed_hz=speed_hz, damaged_gear=gear, script=script)
    seconds = named(samples, rate_hz, LISTED, normals)
    assert seconds[:4] == [[]] * 4
    parts = {each for *_, each in TOOTH_FAULTS + BEARING_FAULTS}
    assert [each for each in seconds[-1] if each in parts] == [line] == seconds[-1][:1]


def test_two_faults_at_once_and_worn_flanks(normals):
    both = named(simulated(4, fault="combo"), 5120, LISTED, normals)[-1]
    assert both[:2] == ["drive_outer_race", "drive_inner_race"]
    worn = named(simulated(4, seed=1, fault="surface", load=0.8), 5120, LISTED, normals)[-1]
    assert worn[0] == "stage1_mesh"


@pytest.mark.parametrize("speed_hz", [20, 30, 40])
def test_a_healthy_rig_has_no_evidence(normals, speed_hz):
    samples = simulated(30, seed=3, speed_hz=speed_hz)
    assert not any(named(samples, 5120, LISTED, normals) + named(samples, 5120, LISTED, None))


def test_without_normals_a_line_is_measured_against_its_floor():
    _, (change,) = each_second(simulated(2, fault="outer"), 5120, SIMULATED, rpm=1800)[-1]
    assert change.text == f"outer-race line {change.db:.0f} dB over its floor (bearing drive)"
    assert (change.against, change.hz) == ("floor", pytest.approx(107, abs=0.5))


def test_without_geometry_bands_and_statistics_are_named(normals):
    assert named(simulated(2, fault="chipped"), 5120, None, normals)[-1][:2] == ["band", "kurtosis"]


def test_unbalance_is_as_many_decibels_as_it_grew():
    def shaft(amplitude, seed):
        return amplitude * tone(30, 4, 5120) + noise(4, rms=0.05, seed=seed)

    normals = fit_normals([healthy(shaft(0.1, 1), rpm=1800)])
    _, evidence = each_second(shaft(0.5, 2), 5120, Drivetrain(), normals, rpm=1800)[-1]
    assert evidence[0].text == "shaft line 14 dB over baseline (input shaft)"


def test_a_parallel_gears_tooth_is_put_on_its_shaft():
    blows = np.zeros((4 * 5120, 1), np.float32)
    blows[np.arange(0, len(blows), 5120 / (30 * 23 / 61)).astype(int)] = 5
    samples = tone(690, 4, 5120) + noise(4) + blows
    pair = Drivetrain((ParallelStage("pair", 23, 61),))
    _, (change,) = each_second(samples, 5120, pair, rpm=1800)[-1]
    assert change.text.endswith("(driven gear of pair)")


def test_bearings_that_cannot_be_told_apart_are_both_named():
    twins = Drivetrain(bearings=(BEARING_6205, replace(BEARING_6205, name="fan")))
    found = named(simulated(2, fault="outer"), 5120, twins, None, rpm=1800)[-1]
    assert sorted(found) == ["drive_outer_race", "fan_outer_race"]


@pytest.mark.parametrize("with_rpm", [True, False])
def test_a_speed_that_was_not_learnt_is_no_gear_fault(with_rpm):
    normals = simulated_normals(with_rpm=with_rpm, speeds_hz=[30])
    found = named(simulated(4, speed_hz=37), 5120, SIMULATED, normals, rpm=2220)[-1]
    assert set(found) - {"band"} == ({"rpm"} if with_rpm else set())


def test_a_scale_changes_no_evidence():
    def texts(learnt_g, live_g, gain):
        normals = simulated_normals(scale_g=learnt_g, speeds_hz=[30])
        samples = simulated(3, fault="inner") * gain
        _, evidence = each_second(samples, 5120, LISTED, normals, scale_g=live_g)[-1]
        return [change.text for change in evidence]

    assert (
        texts(None, None, 1) == texts(None, 8, 1) == texts(1, None, 1) == texts(1, 8, 1 / 8) != []
    )


def test_normals_from_a_faster_rate_serve_a_slower_one():
    normals = simulated_normals(48_000, speeds_hz=[30])
    samples = simulated(8, script=[{"at_s": 4, "fault": "outer"}])
    seconds = named(samples, 5120, LISTED, normals)
    assert (seconds[:4], seconds[-1][0]) == ([[]] * 4, "drive_outer_race")


def test_a_recording_added_later_becomes_usual(normals):
    samples = simulated(8, fault="outer")
    grown = fit_normals([healthy(samples[: 4 * 5120] / 4, scale_g=4)], normals)
    assert not any(named(samples[4 * 5120 :], 5120, LISTED, grown))
    assert named(simulated(4, fault="inner"), 5120, LISTED, grown)[-1][0] == "drive_inner_race"
    with pytest.raises(InputError, match="2 channel"):
        fit_normals([healthy(noise(1, channels=2))], normals)


def test_normals_stay_small_and_learn_only_sound_seconds():
    ramp = simulated(30, speed_hz=10, script=[{"at_s": 0, "speed_hz": 60, "ramp_s": 30}])
    ramp[6000] = np.nan
    normals = fit_normals([healthy(ramp)])
    normals.check(1)
    assert (len(normals.seconds), normals.seconds.sum()) == (MAX_CONDITIONS, 29)
    assert sum(getattr(normals, field.name).nbytes for field in fields(normals)) < 60_000
    assert fit_normals([healthy(simulated(0.9))]) is None


def test_damaged_normals_are_refused(normals):
    for damage in (
        {"mean_db": normals.mean_db[..., 1:]},
        {"mean_db": normals.mean_db * np.nan},
        {"scatter_db": np.full_like(normals.scatter_db, 60_000)},
        {"seconds": normals.seconds * 0},
        {"rate_hz": normals.rate_hz.astype(int)},
        {"scale_g": np.array([-1.0])},
    ):
        with pytest.raises(ValueError, match="its normals"):
            replace(normals, **damage).check(1)
    with pytest.raises(ValueError, match="wrong shape"):
        normals.check(2)


def test_ims_names_the_outer_race_days_before_it_fails():
    paths = sorted(real_data("ims").glob("*.flac"))
    normals = fit_normals(healthy(*read(path)) for path in paths[:100])
    found = [named(*read(path), IMS, normals)[-1] for path in paths[100:-1]]
    assert not [keys for keys in found[:150] if any(key.startswith("one_") for key in keys)]
    assert {keys[0] for keys in found[180:]} == {"one_outer_race"}


def test_cwru_races():
    """Its 0.014 inch outer race and its balls are not named rightly: see docs/vibration.md."""
    folder = real_data("cwru")
    normals = fit_normals([healthy(*read(folder / "healthy" / "load0.flac"))])
    drivetrain = Drivetrain(bearings=(BEARING_6205,), listed_rpm=(1800,))
    with (folder / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["label"][:5] in ("inner", "outer")]
    rows = [row for row in rows if row["label"] != "outer_014"]
    assert len(rows) == 15
    for row in rows:
        seconds = named(*read(folder / row["file"]), drivetrain, normals)
        # The first second alone may be too coarse to fit a speed.
        assert {keys[0] for keys in seconds[1:]} == {f"drive_{row['label'][:5]}_race"}, row["file"]
