"""One unbroken stream of a sensor's readings, turned into verdicts and indicators."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from gearwatch.pipeline.setup import Setup
from gearwatch.sources.base import SampleBlock
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import ThermalInput
from gearwatch_models.thermal.analyser import MACHINE_STOPPED, ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.indicators import ThermalMeter
from gearwatch_models.thermal.regions import Box
from gearwatch_models.verdict import Decision, Indicators, State, Verdict
from gearwatch_models.vibration.monitor import NO_MODEL, VibrationMonitor
from gearwatch_models.vibration.physics.plots import Spectra
from gearwatch_models.vibration.windows import SignalFormat

_SPECTRA_EVERY_S = 10


@dataclass(frozen=True, slots=True)
class SpectraAt:
    offset_s: float
    spectra: Spectra


Result = Verdict | Indicators | SpectraAt


class VibrationStream:
    def __init__(self, setup: Setup, signal: SignalFormat) -> None:
        if setup.config.needs_a_scale and not signal.scale_g:
            raise InputError("a limit on velocity_mm_s needs the sensor's sensitivity or scale")
        self.monitor = VibrationMonitor(setup.model, signal, setup.drivetrain)

    def push(self, block: SampleBlock) -> Iterable[Result]:
        for result in self.monitor.push(block.samples, tacho=block.tacho, rpm=block.rpm):
            yield result
            is_due = (
                isinstance(result, Indicators) and round(result.offset_s) % _SPECTRA_EVERY_S == 0
            )
            if is_due and (spectra := self.monitor.spectra()):
                yield SpectraAt(result.offset_s, spectra)

    def finish(self) -> Iterable[Result]:
        return self.monitor.finish()


class ThermalStream:
    def __init__(self, setup: Setup) -> None:
        model, config = setup.model, setup.config
        assert config.type == "thermal"
        self._analyser = ThermalAnalyser(model, config.max_warm_up_s) if model else None
        spec = model.bundle.manifest.input if model else None
        trained_ambient = spec.crop.ambient if isinstance(spec, ThermalInput) else None
        regions = {name: Box(*region.box) for name, region in config.regions.items()}
        self._meter = ThermalMeter(regions, config.ambient or trained_ambient)
        self._measured_second = -math.inf

    def push(self, frame: Frame, *, is_stopped: bool) -> Iterable[Result]:
        defect = frame.find_defect()
        indicators = None if defect else self._meter.measure(frame)
        if self._analyser:
            verdict = self._analyser.push(frame, is_stopped=is_stopped)
        elif defect:
            verdict = Verdict(frame.offset_s, Decision(State.NO_SIGNAL, reason=defect))
        else:
            verdict = Verdict(frame.offset_s, MACHINE_STOPPED if is_stopped else NO_MODEL)
        if indicators and round(frame.offset_s) > self._measured_second:
            self._measured_second = round(frame.offset_s)
            yield indicators  # first, so that the verdict heeds a limit that they pass
        yield verdict
