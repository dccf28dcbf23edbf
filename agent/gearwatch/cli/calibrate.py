"""`gearwatch calibrate`."""

import math
from typing import Annotated

import typer

from gearwatch.cli.live import Config, listen_and_show, load_machine
from gearwatch.cli.options import positive
from gearwatch.cli.terminal import say
from gearwatch_models.errors import GearwatchError, InputError, blamed_on

_SECONDS = 5.5  # the part that makes no whole second, at the start, is left to settle
_CLOSE_ENOUGH = 0.01


def calibrate(
    config: Config,
    sensor: Annotated[
        str | None, typer.Option(metavar="NAME", help="Unless there is only one accelerometer.")
    ] = None,
    g: Annotated[
        float | None,
        typer.Option("--g", callback=positive, help="The shaker's RMS in g. By default 1."),
    ] = None,
    m_s2: Annotated[
        float | None, typer.Option("--m-s2", callback=positive, help="The same in m/s^2.")
    ] = None,
    hz: Annotated[
        float, typer.Option(min=10, callback=positive, help="The shaker's frequency.")
    ] = 159.2,
) -> None:
    """Measure an accelerometer's scale on a reference shaker."""
    from gearwatch.commissioning.levels import joined
    from gearwatch.commissioning.listening import agent_for, chosen_sensors
    from gearwatch.commissioning.sampler import Sampler
    from gearwatch.commissioning.shaker import measure_tone
    from gearwatch_models.units import STANDARD_GRAVITY_M_S2

    if g and m_s2:
        raise InputError("give --g or --m-s2, not both")
    reference_g = m_s2 / STANDARD_GRAVITY_M_S2 if m_s2 else g or 1
    machine = load_machine(config)
    chosen = chosen_sensors(machine, [sensor] if sensor else None)
    names = [name for name in chosen if machine.sensors[name].type == "vibration"]
    if len(names) != 1:
        raise InputError(
            f"give --sensor with one accelerometer among: {', '.join(machine.sensors)}"
        )
    name, own = names[0], machine.sensors[names[0]]
    sampler = Sampler(name, own, _SECONDS)
    listen_and_show(machine, agent_for(machine, config), {name: sampler}, _SECONDS)
    with blamed_on(name):
        if sampler.failure or not sampler.pieces():
            raise GearwatchError(sampler.failure or "no data came")
        samples, signal = joined(sampler.pieces())
        tone = measure_tone(samples, signal, hz)

    scale_g, channels = reference_g / tone.rms, getattr(own.source, "channels", None)
    say(
        f"{name} channel {channels[tone.column] if channels else tone.column + 1}: "
        f"{tone.hz:.1f} Hz with {tone.distortion:.1%} distortion, taken as {reference_g:.4g} g RMS "
        f"({reference_g * STANDARD_GRAVITY_M_S2:.4g} m/s^2)"
    )
    if sensitivity := getattr(own.source, "sensitivity_mv_g", None):
        assert signal.scale_g
        line = f"sensitivity_mv_g: {sensitivity * signal.scale_g / scale_g:.5g}"
    else:
        line = f"scale_g: {scale_g:.5g}"
    say(f"Put this into its `source` in {config}, and leave the gain as it is:\n  {line}")
    has_model = bool(own.model and own.model.exists())
    say("\n".join(_comparison(signal.scale_g, scale_g, has_model=has_model)))


def _comparison(present_g: float | None, measured_g: float, *, has_model: bool) -> list[str]:
    if not present_g:
        return ["It has no scale at present."]
    ratio = present_g / measured_g
    remarks = [
        f"The present scale, {present_g:.5g} g at a value of 1, reads {abs(ratio - 1):.1%} too "
        f"{'high' if ratio > 1 else 'low'}; the measured one is {measured_g:.5g}."
    ]
    if abs(ratio - 1) < _CLOSE_ENOUGH:
        return [*remarks, "That is within what this can tell, so it may stay."]
    if math.isclose(ratio, math.sqrt(0.5), rel_tol=0.05):
        remarks.append("That is the ratio of RMS to peak. Is the shaker's level given as a peak?")
    if has_model:
        remarks.append(
            "A model that was learnt with the present scale would hear the change as one in the "
            "machine. Unless the sensor or the gain has changed since, record and learn again."
        )
    return remarks
