"""Captures from a sound card through PortAudio."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from gearwatch.sources.digiducer import calibration_in
from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch.sources.found import SoundInput
from gearwatch_models.errors import GearwatchError, InputError

# A sound server accepts any rate and resamples in secret, so its likeliest own rate is tried first.
_PREFERRED_RATE_HZ = 48_000
_OTHER_RATES_HZ = (44_100, 96_000, 32_000, 22_050, 16_000, 8_000)
_BLOCK_S, _BUFFER_S = 0.05, 0.2
_CARD_NUMBER = re.compile(r"(?<=hw:)\d+")


def capture(
    name: str, channel_count: int, rate_hz: float | None
) -> Iterator[tuple[bytes, float, int, bool, str]]:
    """Interleaved float32, its true rate and channel count, an overflow flag, the device's name."""
    sounddevice = _library()
    try:
        device = find_input(name, list(sounddevice.query_devices()))
        if channel_count > device["max_input_channels"]:
            raise InputError(
                f"`{device['name']}` has {device['max_input_channels']} input(s), "
                f"so there is no channel {channel_count}"
            )
        settings = _settings(device, channel_count)
        rate_hz = _usable_rate_hz(sounddevice, device, settings, rate_hz)
        length = round(_BLOCK_S * rate_hz)
        stream = sounddevice.RawInputStream(
            samplerate=rate_hz, blocksize=length, latency=_BUFFER_S, **settings
        )
        stream.start()
        while True:
            samples, overflowed = stream.read(length)
            yield bytes(samples), stream.samplerate, stream.channels, overflowed, device["name"]
    except sounddevice.PortAudioError as error:
        raise DeviceLostError(f"sound card `{name}`: {error.args[0]}") from error


def survey() -> Iterator[list[SoundInput]]:
    sounddevice = _library()
    rates_hz = sorted((_PREFERRED_RATE_HZ, *_OTHER_RATES_HZ))
    yield [
        SoundInput(
            device=device["name"],
            channel_count=device["max_input_channels"],
            rates_hz=tuple(r for r in rates_hz if _works(sounddevice, _settings(device, 1), r)),
            calibration=calibration_in(device["name"]),
        )
        for device in _inputs(sounddevice.query_devices())
    ]


def _library() -> Any:
    try:
        import sounddevice
    except (ImportError, OSError) as error:
        raise GearwatchError(
            f"sound cards need PortAudio, which cannot be loaded ({error}). "
            "Install it: sudo apt install libportaudio2"
        ) from error
    return sounddevice


def _settings(device: dict[str, Any], channel_count: int) -> dict[str, Any]:
    # Asked for one channel, a sound server would hand over the average of two.
    channel_count = max(channel_count, min(2, device["max_input_channels"]))
    return {"device": device["index"], "channels": channel_count, "dtype": "float32"}


def _inputs(devices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [device for device in devices if device["max_input_channels"] > 0]


def find_input(name: str, devices: list[dict[str, Any]]) -> dict[str, Any]:
    """By name only. The card's number in a name is ignored: it changes between boots."""
    inputs, wanted = _inputs(devices), _CARD_NUMBER.sub("", name).casefold()
    matches = [device for device in inputs if device["name"] == name and "hw:" not in name] or [
        device for device in inputs if wanted in _CARD_NUMBER.sub("", device["name"]).casefold()
    ]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(f"`{device['name']}`" for device in matches or inputs) or "none"
    if matches:
        raise InputError(f"`{name}` matches several sound cards: {names}. Give more of the name.")
    raise DeviceLostError(f"no free sound card is named like `{name}` (found: {names})")


def _works(sounddevice: Any, settings: dict[str, Any], rate_hz: float) -> bool:
    with suppress(sounddevice.PortAudioError):
        sounddevice.check_input_settings(samplerate=rate_hz, **settings)
        return True
    return False


def _usable_rate_hz(
    sounddevice: Any, device: dict[str, Any], settings: dict[str, Any], wanted_hz: float | None
) -> float:
    works = partial(_works, sounddevice, settings)
    if wanted_hz and works(wanted_hz):
        return wanted_hz
    usual_hz = (_PREFERRED_RATE_HZ, device["default_samplerate"], *_OTHER_RATES_HZ)
    usable_hz: float | None = next(filter(works, usual_hz), None)
    if usable_hz is None:
        raise DeviceLostError(f"`{device['name']}` cannot be opened at any usual rate")
    if wanted_hz:
        raise InputError(
            f"`{device['name']}` cannot record at {wanted_hz:g} Hz. Remove `rate_hz`: it will "
            f"record at {usable_hz:g} Hz, and gearwatch resamples."
        )
    return usable_hz
