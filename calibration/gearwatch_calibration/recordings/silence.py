"""The level under which no running machine is heard."""

from gearwatch_models.vibration.windows import SignalFormat

_FAINTEST_G, _FAINTEST_SHARE_OF_FULL_SCALE = 1e-3, 1e-4


def is_nearly_silent(rms: float, signal: SignalFormat) -> bool:
    if signal.scale_g:
        return rms * signal.scale_g < _FAINTEST_G
    return rms < _FAINTEST_SHARE_OF_FULL_SCALE * (signal.full_scale or 0)
