"""One unbroken stream of samples in, verdicts out. Live input and files both come through here."""

from functools import partial

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.decision import Decider
from gearwatch_models.errors import InputError
from gearwatch_models.manifest import VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.scoring import Features
from gearwatch_models.verdict import ChangedBand, ChangedBands, Decision, Score, State, Verdict
from gearwatch_models.vibration.changes import changed_bands
from gearwatch_models.vibration.features import loudest_rms, vibration_features
from gearwatch_models.vibration.windows import SignalFormat, Window, Windower

_MOST_WINDOWS, _MOST_SAMPLES = 64, 2**20  # in one batch
_BANDS_LAST_S = 0.99  # they are renewed each second, as the evidence is
_STOPPED = Decision(State.STOPPED, reason="far quieter than the machine ever was when running")

Finding = tuple[float, Score | Decision]
"""Of one window alone, with the time at which that ends."""


class VibrationAnalyser:
    """`cut` and `decide` share no state and `examine` has none, so threads can share the work."""

    def __init__(self, model: Model, signal: SignalFormat) -> None:
        spec = model.bundle.manifest.input
        if not isinstance(spec, VibrationInput):
            raise InputError("this is vibration, but the model was trained on thermal images")
        spec.require_channels(signal.channel_count)
        self._model, self._spec = model, spec
        self._windower = Windower(signal, spec.rate_hz, spec.window, spec.hop)
        self._pooler = model.pooler()
        self._decider = Decider(model.bundle.manifest.evidence, self._pooler.is_familiar)
        self._gain = spec.gain_for(signal.scale_g)
        self._batch = max(1, min(_MOST_WINDOWS, _MOST_SAMPLES // spec.window // len(spec.channels)))
        self._bands: ChangedBands | None = None
        self._bands_due_s = 0.0

    def push(self, samples: Floats) -> list[Verdict]:
        """Takes float32 (samples, channels), which the caller must not change afterwards."""
        return self.decide(self.examine(self.cut(samples)))

    def samples_until_due(self) -> int:
        return self._windower.samples_until_due()

    def finish(self) -> list[Verdict]:
        return self.decide(self.examine(self._windower.finish()))

    def cut(self, samples: Floats) -> list[Window]:
        return self._windower.push(samples)

    def examine(self, windows: list[Window]) -> list[Finding]:
        findings: list[Finding] = []
        for first in range(0, len(windows), self._batch):
            batch = windows[first : first + self._batch]
            scores = iter(self._score([each.samples for each in batch if not each.defect]))
            for each in batch:
                defect = Decision(State.NO_SIGNAL, reason=each.defect) if each.defect else None
                findings.append((each.end_s, defect or next(scores)))
        return findings

    def decide(self, findings: list[Finding]) -> list[Verdict]:
        if len(findings) > 1:
            self._pooler.foresee([each for _, each in findings if isinstance(each, Score)])
        return [self._explained(self._decider.decide(*each)) for each in findings]

    def _explained(self, verdict: Verdict) -> Verdict:
        if verdict.decision.state != State.UNKNOWN:
            self._bands = None
            return verdict
        if not self._bands or verdict.offset_s >= self._bands_due_s:
            self._bands = ChangedBands(partial(self._changed_bands, self._decider.suspects()))
            self._bands_due_s = verdict.offset_s + _BANDS_LAST_S
        return Verdict(verdict.offset_s, verdict.decision, verdict.score, self._bands)

    def _changed_bands(self, suspects: list[Score]) -> dict[str, tuple[ChangedBand, ...]]:
        views = self._model.bundle.manifest.scoring.views
        return changed_bands(*self._model.changes(suspects), views, self._spec)

    def _score(self, sound_windows: list[Floats]) -> list[Score | Decision]:
        if not sound_windows:
            return []
        windows = np.array(sound_windows)
        if self._gain != 1:
            windows *= np.float32(self._gain)
        features = vibration_features(windows, self._spec)
        # NaN is not quiet: it goes on to the model, which reports it.
        running = [not rms < self._spec.stopped_rms for rms in loudest_rms(features, self._spec)]
        if not all(running):
            features = Features(features.inputs[running], features.signatures[running])
        scores = iter(self._model.score(features) if any(running) else ())
        return [next(scores) if is_running else _STOPPED for is_running in running]
