"""What the last seconds of a sensor show about the sensor, its wiring and the drivetrain."""

from collections import Counter
from collections.abc import Iterator

from gearwatch.commissioning.findings import Finding
from gearwatch.commissioning.levels import (
    CHECK_THE_CHAIN,
    REMEDIES,
    Levels,
    defects_in,
    describe_frame,
    joined,
    levels_of,
)
from gearwatch.commissioning.sampler import Sampler
from gearwatch.commissioning.tones import find_hum
from gearwatch.config.machine import MachineConfig
from gearwatch.store.tape import Piece
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.physics.buffer import LONGEST_SPAN_S, LongBuffer, whole_seconds
from gearwatch_models.vibration.physics.lines import lines_of
from gearwatch_models.vibration.physics.speed_fit import SPEED_TOLERANCE, SpeedFitter
from gearwatch_models.vibration.windows import SignalFormat

_LEAST_HEADROOM_DB = 10
_MOST_OFFSET_SHARE = 0.1
_MOST_RATE_ERROR = 0.01
_SHAFT_HARMONICS = range(1, 7)
_SEE_DEVICES = "See `gearwatch devices` for what is there, and check the cable"
_LOSS_REMEDIES = {
    "soundcard": f"{_SEE_DEVICES}. A card that another program holds is not found",
    "daq": _SEE_DEVICES,
    "camera": f"{_SEE_DEVICES}, `device` and `format`",
    "command": "Run the program by hand, and compare what it writes with `source`",
}


def signal_findings(sampler: Sampler, config: MachineConfig) -> Iterator[Finding]:
    name, pieces, source = sampler.name, sampler.pieces(), sampler.config.source
    loss_remedy = _LOSS_REMEDIES.get(source.type, "Check its `source`")
    if sampler.failure or not pieces:
        yield Finding("FAIL", name, sampler.failure or "no data came", loss_remedy)
    elif sampler.config.type == "thermal":
        yield _frames(sampler, pieces)
    elif sum(each.duration_s for each in pieces) < 1:
        yield Finding("FAIL", name, "not one second came without a gap", loss_remedy)
    else:
        samples, signal = joined(pieces)
        yield from _stream(sampler, signal)
        numbers = getattr(source, "channels", None) or range(1, signal.channel_count + 1)
        rpm, found = sampler.latest.rpm, list[Finding]()
        for number, own, levels in zip(numbers, samples.T, levels_of(samples, signal), strict=True):
            found += _channel(f"{name} channel {number}", own, levels, rpm)
        yield from found
        if all(each.grade != "FAIL" for each in found):
            yield from _speed(f"{name} speed", samples, signal, rpm, config)


def _frames(sampler: Sampler, pieces: list[Piece]) -> Finding:
    frames = [each.reading for each in pieces if isinstance(each.reading, Frame)]
    if defect := frames[-1].find_defect():
        return Finding("FAIL", sampler.name, defect, "Check the lens cap and the source's `format`")
    if frames[-1].kind == "colour":
        remedy = "If the camera is radiometric, set `format`: warm-up and limits need temperatures"
        return Finding("note", sampler.name, describe_frame(frames[-1]), remedy)
    return Finding("ok", sampler.name, describe_frame(frames[-1]))


def _stream(sampler: Sampler, signal: SignalFormat) -> Iterator[Finding]:
    name, news = sampler.name, sampler.latest
    rate = f"{news.origin}, {signal.rate_hz:g} Hz"
    if measured_hz := news.measured_rate_hz:
        rate += f", and {measured_hz:g} Hz by the clock"
    if measured_hz and abs(measured_hz / signal.rate_hz - 1) > _MOST_RATE_ERROR:
        yield Finding("FAIL", name, rate, "Set `rate_hz` to what the device really gives")
    elif signal.scale_g:
        yield Finding("ok", name, f"{rate}, {signal.scale_g:.4g} g at a value of 1")
    else:
        remedy = "For levels in g and mm/s, give `sensitivity_mv_g` or run `gearwatch calibrate`"
        yield Finding("note", name, f"{rate}, no scale", remedy)
    if sampler.gap_count and news.origin == "live":
        remedy = "Use a USB port without a hub, a lower `rate_hz`, or a less busy computer"
        text = f"samples were lost {sampler.gap_count} time(s)"
        yield Finding("FAIL" if sampler.gap_count > 1 else "note", name, text, remedy)


def _channel(subject: str, channel: Floats, levels: Levels, rpm: float | None) -> Iterator[Finding]:
    signal = levels.signal
    defects = defects_in(channel, signal)
    if any(defects):
        ((defect, count),) = Counter(filter(None, defects)).most_common(1)
        text = f"{defect}, {count / len(defects):.0%} of the time ({levels})"
        yield Finding("FAIL", subject, text, REMEDIES[defect])
        return
    if levels.is_nearly_silent:
        remedy = f"Start the machine. If it runs: {CHECK_THE_CHAIN.replace('Check', 'check')}"
        yield Finding("FAIL", subject, f"nearly silent ({levels})", remedy)
        return
    yield Finding("ok", subject, str(levels))
    if levels.headroom_db is not None and levels.headroom_db < _LEAST_HEADROOM_DB:
        remedy = "Turn the gain down before you record"
        yield Finding("note", subject, "little headroom, and a fault will be louder", remedy)
    if signal.full_scale and abs(levels.offset) > _MOST_OFFSET_SHARE * signal.full_scale:
        text = f"the DC offset takes {abs(levels.offset) / signal.full_scale:.0%} of the range"
        yield Finding("note", subject, text, "Let an IEPE sensor settle, or use AC coupling")
    if hum := find_hum(channel, signal.rate_hz):
        text = f"{hum.hz} Hz and {hum.harmonics} harmonic(s) hold {hum.share:.0%} of the power"
        remedy = "Ground the sensor at one point only, and keep its cable away from the motor's"
        if rpm is None or any(
            abs(order * rpm / 60 / hum.hz - 1) < SPEED_TOLERANCE for order in _SHAFT_HARMONICS
        ):
            text += f": either mains hum or a line of a shaft at {rpm or 60 * hum.hz:.0f} rpm"
            remedy = f"Hum stays when the machine stops. {remedy}"
        else:
            text = f"mains hum: {text}"
        yield Finding("note", subject, text, remedy)


def _speed(
    subject: str, samples: Floats, signal: SignalFormat, rpm: float | None, config: MachineConfig
) -> Iterator[Finding]:
    drivetrain = config.drivetrain.drivetrain() if config.drivetrain else None
    compare = "Compare `drivetrain` with the machine, and keep the speed steady"
    if rpm == 0:
        remedy = "Start the machine. If it runs, check `drivetrain.speed`"
        yield Finding("note", subject, "0 rpm", remedy)
    elif rpm is None and drivetrain and drivetrain.listed_rpm:
        yield Finding("FAIL", subject, "the spectrum fits none of the listed speeds", compare)
    elif rpm is None and config.tacho:
        remedy = "Start the machine. If it runs, check the tacho's cable and `channel`"
        yield Finding("FAIL", subject, "the tacho gives no speed", remedy)
    elif rpm is None and config.speed_topic:
        remedy = "Check `topic` and `key`, and that it is published at least every few seconds"
        yield Finding("FAIL", subject, f"none came on {config.speed_topic.topic}", remedy)
    elif rpm is None and drivetrain:
        yield Finding("note", subject, "not known, so no line is named", "Add `drivetrain.speed`")
    elif rpm and drivetrain and drivetrain.stages:
        buffer = LongBuffer(signal.rate_hz)
        for second in whole_seconds(signal).push(samples):
            buffer.append(second.samples)
        if SpeedFitter(lines_of(drivetrain)).choose(buffer.last(LONGEST_SPAN_S).spectrum, (rpm,)):
            yield Finding("ok", subject, f"{rpm:.0f} rpm, and the shaft and mesh lines fit")
        else:
            text = f"{rpm:.0f} rpm, but the shaft and mesh lines do not stand out at that speed"
            yield Finding("note", subject, text, compare)
    elif rpm:
        yield Finding("ok", subject, f"{rpm:.0f} rpm")
