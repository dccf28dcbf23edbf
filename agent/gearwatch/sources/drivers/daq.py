"""Captures from a USB DAQ through MCC's uldaq. Written from its source; untried on hardware."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from gearwatch.sources.drivers.child import DeviceLostError, MissingLibraryError
from gearwatch.sources.found import Daq
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

_POLL_S, _RING_S = 0.025, 2.0
_IN_USE = (
    "is in use by another program, or by a sensor whose `source` differs in more than its "
    "channels and scale"
)
# The library puts these in place of the serial number of a device that it cannot ask.
_UNREACHABLE = {
    "INTERFACE CLAIMED": _IN_USE,
    "NO PERMISSION": "may not be opened by this user. Install uldaq's udev rules, and replug it",
}


def capture(
    name: str,
    channels: tuple[int, ...],
    iepe_channels: tuple[int, ...],
    coupling: str,
    range_v: float,
    rate_hz: float,
    settle_s: float,
) -> Iterator[tuple[Floats, float, bool]]:
    """Volts as (samples, channels), their true rate, and whether some were lost before them."""
    uldaq = _library()
    try:
        descriptor = _find(name, uldaq.get_daq_device_inventory(uldaq.InterfaceType.USB))
        device = uldaq.DaqDevice(descriptor)
        daq = _describe(uldaq, device)
        _require_fit(daq, (*channels, *iepe_channels), range_v, rate_hz)
        if (iepe_channels or coupling == "ac") and not daq.has_iepe:
            raise InputError(f"`{daq.device}` has neither IEPE current nor AC coupling")
        device.connect()
        inputs = device.get_ai_device()
        if daq.has_iepe:
            _condition(uldaq, inputs.get_config(), daq.channel_count, iepe_channels, coupling)
        scan = _Scan(uldaq, inputs, channels, _ranges(uldaq, inputs.get_info())[range_v], rate_hz)
        unsettled, follows_gap = round(settle_s * scan.rate_hz), False
        while True:
            time.sleep(_POLL_S)
            volts = scan.take()
            if volts is None:
                follows_gap = not unsettled
                continue
            volts, unsettled = volts[unsettled:], max(unsettled - len(volts), 0)
            if len(volts):
                yield volts, scan.rate_hz, follows_gap
                follows_gap = False
    except uldaq.ULException as error:
        if error.error_code == uldaq.ULError.USB_INTERFACE_CLAIMED:
            raise DeviceLostError(f"DAQ `{name}` {_IN_USE}") from error
        if error.error_code == uldaq.ULError.BAD_RATE:
            raise InputError(
                f"`{name}` cannot read that many channels at {rate_hz:g} Hz. Lower `rate_hz`"
            ) from error
        raise DeviceLostError(f"DAQ `{name}`: {error.error_message}") from error


def survey() -> Iterator[list[Daq | str]]:
    uldaq = _library()
    found: list[Daq | str] = []
    for descriptor in uldaq.get_daq_device_inventory(uldaq.InterfaceType.USB):
        if descriptor.unique_id in _UNREACHABLE:
            found.append(_why_unreachable(descriptor))
        else:
            with suppress(InputError):
                found.append(_describe(uldaq, uldaq.DaqDevice(descriptor)))
    yield found


class _Scan:
    """A continuous scan into a ring, which the library overwrites without a word."""

    _taken: int

    def __init__(
        self, uldaq: Any, inputs: Any, channels: tuple[int, ...], span: Any, rate_hz: float
    ) -> None:
        self._uldaq, self._inputs = uldaq, inputs
        first, last, length = min(channels), max(channels), round(_RING_S * rate_hz)
        self._columns = [channel - first for channel in channels]
        buffer = uldaq.create_float_buffer(last - first + 1, length)
        self._ring = np.ctypeslib.as_array(buffer).reshape(length, -1)
        self._arguments = (
            first - 1, last - 1, uldaq.AiInputMode.SINGLE_ENDED, span, length, rate_hz,
            uldaq.ScanOption.CONTINUOUS, uldaq.AInScanFlag.DEFAULT, buffer,
        )  # fmt: skip
        self._start()

    def take(self) -> Floats | None:
        """What has come since the last call. None if some of it is lost."""
        try:
            start, stop = self._taken, self._count()
            rows = np.arange(max(start, stop - len(self._ring)), stop)
            volts: Floats = self._ring.take(rows, axis=0, mode="wrap")[:, self._columns]
            # Asked after the copy, since the library writes on meanwhile.
            is_lapped = self._count() - start >= len(self._ring)
        except self._uldaq.ULException as error:
            if error.error_code.name not in ("OVERRUN", "ADC_OVERRUN"):
                raise
            self._start()
            return None
        self._taken = stop
        return None if is_lapped else volts.astype(np.float32)

    def _start(self) -> None:
        self._inputs.scan_stop()  # a DT9837 scans on after its last reader was killed
        self.rate_hz: float = self._inputs.a_in_scan(*self._arguments)
        self._taken = 0

    def _count(self) -> int:
        state, progress = self._inputs.get_scan_status()
        if state != self._uldaq.ScanStatus.RUNNING:
            raise DeviceLostError("the DAQ has stopped scanning")
        return int(progress.current_scan_count)


def _library() -> Any:
    try:
        import uldaq
    except ImportError as error:
        raise MissingLibraryError(
            "a DAQ needs the extra `daq`. In gearwatch's checkout: pip install '.[daq]'"
        ) from error
    except (OSError, AttributeError) as error:  # an old library lacks functions
        raise MissingLibraryError(
            f"a DAQ needs MCC's libuldaq 1.2 or later, which cannot be loaded ({error}). Build "
            "and install it from https://github.com/mccdaq/uldaq, then run: sudo ldconfig"
        ) from error
    return uldaq


def _name_of(descriptor: Any) -> str:
    return f"{descriptor.product_name} {descriptor.unique_id}"


def _why_unreachable(descriptor: Any) -> str:
    return f"a {descriptor.product_name or 'DAQ'} {_UNREACHABLE[descriptor.unique_id]}"


def _find(name: str, descriptors: list[Any]) -> Any:
    """A serial number must be whole, or an absent DAQ's could match another's."""
    free = [each for each in descriptors if each.unique_id not in _UNREACHABLE]
    matches = [
        each
        for each in free
        if all(
            word == each.unique_id.casefold() or word in each.product_name.casefold()
            for word in name.casefold().split()
        )
    ]
    if len(matches) == 1:
        return matches[0]
    names = ", ".join(f"`{_name_of(each)}`" for each in matches or free) or "none"
    if matches:
        raise InputError(f"`{name}` matches several DAQs: {names}. Give the serial number.")
    causes = [_why_unreachable(each) for each in descriptors if each not in free]
    raise DeviceLostError(
        "; ".join([f"no free DAQ is named like `{name}` (found: {names})", *causes])
    )


def _describe(uldaq: Any, device: Any) -> Daq:
    name, inputs = _name_of(device.get_descriptor()), device.get_ai_device()
    info = inputs.get_info() if inputs else None
    if not info or not info.has_pacer():
        raise InputError(f"`{name}` has no analog inputs that it can scan")
    return Daq(
        device=name,
        channel_count=info.get_num_chans_by_mode(uldaq.AiInputMode.SINGLE_ENDED),
        has_iepe=info.supports_iepe(),
        ranges_v=tuple(_ranges(uldaq, info)),
        max_rate_hz=info.get_max_scan_rate(),
    )


def _ranges(uldaq: Any, info: Any) -> dict[float, Any]:
    """The bipolar ones by their volts, which only their names hold, such as BIP2PT5VOLTS."""
    return {
        float(match[1].replace("PT", ".")): span
        for span in info.get_ranges(uldaq.AiInputMode.SINGLE_ENDED)
        if (match := re.fullmatch(r"BIP(.+)VOLTS", span.name))
    }


def _require_fit(daq: Daq, channels: tuple[int, ...], range_v: float, rate_hz: float) -> None:
    if max(channels) > daq.channel_count:
        lack = f"has {daq.channel_count} input(s), so there is no channel {max(channels)}"
    elif range_v not in daq.ranges_v:
        choices = " or ".join(f"{each:g}" for each in daq.ranges_v)
        lack = f"has no range of {range_v:g} V. Set `range_v` to {choices}"
    elif rate_hz > daq.max_rate_hz:
        lack = f"cannot record at {rate_hz:g} Hz. Set `rate_hz` to {daq.max_rate_hz:g} or less"
    else:
        return
    raise InputError(f"`{daq.device}` {lack}")


def _condition(
    uldaq: Any, settings: Any, channel_count: int, iepe_channels: tuple[int, ...], coupling: str
) -> None:
    """Takes effect when the scan starts. DC coupling would clip on an IEPE sensor's bias."""
    for index in range(channel_count):
        is_powered = index + 1 in iepe_channels
        settings.set_chan_coupling_mode(
            index, uldaq.CouplingMode["AC" if is_powered else coupling.upper()]
        )
        settings.set_chan_iepe_mode(index, uldaq.IepeMode["ENABLED" if is_powered else "DISABLED"])
