"""Warm-up and regions. All temperatures are simulated."""

from itertools import accumulate, groupby

import numpy as np
import pytest

from gearwatch.config.simulator import Rig
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_models.errors import InputError
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.indicators import ThermalMeter
from gearwatch_models.thermal.regions import Box
from gearwatch_models.thermal.warm_up import WarmUp

WATCHING = "watching whether the temperature is steady"
COOLING_ROOM = [{"at_s": 100, "room_c": 5, "ramp_s": 2400}]


def spells(reasons):
    return [(reason, len(list(run))) for reason, run in groupby(reasons)]


def waits(rises_c, rooms_c=18, longest_s=3600):
    warm_up, pairs = WarmUp(longest_s), np.broadcast(rises_c, rooms_c)
    return spells(warm_up.reason_to_wait(second, *pair) for second, pair in enumerate(pairs))


def lagging(rooms_c, rise_c=8):
    """The rise over ambient of a steady machine whose metal follows the room in 8 minutes."""
    metal_c = accumulate(rooms_c, lambda metal, room: metal + (room - metal) / 480)
    return rise_c + np.array(list(metal_c)) - rooms_c


def camera_drift(seconds):
    """Frame noise, and a slow drift that a shutter puts right every three minutes."""
    return np.random.default_rng(0).normal(0, 0.03, seconds) + 0.1 * (
        np.arange(seconds) % 180 / 180
    )


@pytest.mark.parametrize("room_c_per_hour", [0, 1.5, -1.5])
def test_a_steady_machine_on_a_drifting_camera_settles_once(room_c_per_hour):
    rooms_c = 18 + room_c_per_hour * np.arange(4000) / 3600
    *before, (then, _) = waits(
        lagging(rooms_c) + camera_drift(4000), rooms_c + 2 * camera_drift(4000)
    )
    assert sum(seconds for _, seconds in before) < (200 if room_c_per_hour else 90)
    assert then is None


@pytest.mark.parametrize("first_s", [0, 2400])
def test_a_rise_that_is_steady_but_wrong_in_a_moving_room_is_waited_for(first_s):
    rooms_c = np.interp(np.arange(6000), (300, 3300), (25, 10))
    rises_c = lagging(rooms_c)[first_s:]
    found = waits(rises_c, rooms_c[first_s:])
    is_judged = np.repeat([reason is None for reason, _ in found], [count for _, count in found])
    assert "the room's temperature is changing" in dict(found)
    assert np.abs(rises_c[is_judged] - 8).max() < 0.6
    assert is_judged[-1]


def test_a_turning_point_is_not_taken_for_steady():
    rises_c = 8 + 2 * np.sin(np.arange(3000) * np.pi / 600)
    assert None not in dict(waits(rises_c + camera_drift(3000)))


def test_a_brief_disturbance_costs_a_brief_wait():
    rises_c = 8 + camera_drift(1200)
    rises_c[600:] += np.minimum(np.arange(600) / 20, 1) * 0.25
    found = waits(rises_c)
    assert "still warming up" in dict(found)
    assert found[-1][0] is None
    assert found[-1][1] > 200


def test_a_warm_up_is_waited_for_until_little_is_left():
    *before, (then, steady_s) = waits(
        12 * (1 - np.exp(-np.arange(4000) / 600)) + camera_drift(4000)
    )
    assert [reason for reason, _ in before][1:] == ["still warming up", WATCHING]
    assert then is None
    assert 12 * np.exp(-(4000 - steady_s) / 600) < 1


def test_the_wait_has_a_limit_which_starts_again_when_the_movement_turns():
    rises_c = np.concatenate([np.arange(900), np.arange(900, 0, -1)]) / 60
    found = waits(rises_c, longest_s=600)
    assert [reason for reason, _ in found][1:] == [
        "still warming up",
        None,
        "still cooling down",
        None,
    ]
    assert found[1][1] == found[3][1] == 600


@pytest.mark.parametrize(
    ("fault", "rig", "seconds", "last"),
    [
        ("both_break", {"warm": False}, 2700, "both_break"),
        ("driving_crack", {"script": [{"at_s": 100, "speed_hz": 0}]}, 900, None),
        ("healthy", {"script": COOLING_ROOM}, 2400, None),
    ],
)
def test_no_wrong_label_while_warming_or_cooling(mspnet_model, fault, rig, seconds, last):
    scene, analyser = ThermalScene(Rig(thermal_fault=fault, **rig)), ThermalAnalyser(mspnet_model)
    labels = [analyser.push(Frame(scene.frame(s), s)).decision.label for s in range(0, seconds, 4)]
    assert set(labels) == {None, fault}
    assert labels[-1] == last


def frame_with(spot_c, second=0):
    celsius = np.full((40, 40), 20, np.float32)
    celsius[:20, 20:] = spot_c
    celsius[5, 25] = 200  # a bad pixel
    return Frame(celsius, second)


def meter():
    return ThermalMeter({"spot": Box(0.55, 0, 1, 0.45)}, ambient=(0, 0.6, 1, 1))


def test_a_regions_indicators():
    measuring = meter()
    values = [
        measuring.measure(frame_with(30 + second / 30, second)).values for second in range(61)
    ]
    assert values[0]["regions"]["spot"]["rate_c_per_min"] is None
    assert values[-1]["ambient"] == 20
    expected = {"mean_c": 32, "max_c": 32, "rise_c": 12, "rate_c_per_min": 2}
    assert values[-1]["regions"]["spot"] == expected


def test_a_slow_camera_has_no_rate_until_it_has_frames_enough():
    measuring = meter()
    values = [measuring.measure(frame_with(30 + 2 * each, 60 * each)).values for each in range(4)]
    assert [each["regions"]["spot"]["rate_c_per_min"] for each in values] == [None, None, None, 2]


def test_limits_are_never_silently_out_of_force():
    with pytest.raises(InputError, match="need temperatures"):
        meter().measure(Frame(np.zeros((9, 9, 3), np.uint8), 0))
