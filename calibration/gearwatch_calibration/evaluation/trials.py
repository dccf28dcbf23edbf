"""Plays labelled data through the analysers, as it is and with noise added."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from gearwatch_calibration.bundle_data import options_for
from gearwatch_calibration.diagnosis import diagnose, frames_of
from gearwatch_calibration.examples.fingerprints import fingerprint
from gearwatch_calibration.examples.loading import sequences_of, windows_of
from gearwatch_calibration.examples.runs import Framing
from gearwatch_calibration.recordings.entry import Entry
from gearwatch_calibration.recordings.readers import open_recording
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import ThermalInput, VibrationInput
from gearwatch_models.model import Model
from gearwatch_models.thermal.analyser import ThermalAnalyser
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.verdict import State, Verdict
from gearwatch_models.vibration.analyser import VibrationAnalyser
from gearwatch_models.vibration.resampling import Resampler

SIGNAL_TO_NOISE_DB = (10.0, 7.0, 4.0, 1.0, -2.0)
NOISE_SHARES_OF_FULL_SCALE = (0.01, 0.02, 0.05, 0.1)
_LEAD_IN_S, _LEAD_IN_FRAMES = 2.0, 2


@dataclass(frozen=True, slots=True)
class Outcome:
    """Of one window or frame."""

    top_label: str | None
    top_probability: float
    novelty: float | None
    state: State
    label: str | None
    is_counted: bool
    """Whether it comes late enough for its decision to count as published."""


@dataclass
class Trial:
    """One recording or sequence."""

    entry: Entry
    outcomes: list[Outcome]
    interval_s: float | None
    noisy_outcomes: dict[float, list[Outcome]] = field(default_factory=dict)
    fingerprints: list[int] = field(default_factory=list)


def run_trials(
    model: Model, entries: list[Entry], options: ReadOptions, *, with_noise: bool
) -> Iterator[Trial]:
    spec, rng = model.bundle.manifest.input, np.random.default_rng(0)
    options = replace(options, event_only=True)
    if isinstance(spec, VibrationInput):
        levels = SIGNAL_TO_NOISE_DB if with_noise else ()
        for entry in entries:
            yield _vibration_trial(model, spec, entry, options_for(spec, options), levels, rng)
    else:
        shares = NOISE_SHARES_OF_FULL_SCALE if with_noise else ()
        for sequence in sequences_of(entries):
            yield _thermal_trial(model, spec, sequence, options, shares, rng)


def _outcome(verdict: Verdict, is_counted: bool) -> Outcome:
    score, decision = verdict.score, verdict.decision
    top = score.top_label if score else None
    return Outcome(
        top,
        score.probabilities[top] if score and top else 0.0,
        score.novelty if score else None,
        decision.state,
        decision.label,
        is_counted,
    )


def _last_counts(outcomes: list[Outcome]) -> list[Outcome]:
    """So that a snapshot shorter than the lead-in still has its say."""
    return [*outcomes[:-1], *(replace(each, is_counted=True) for each in outcomes[-1:])]


def _window_outcome(verdict: Verdict) -> Outcome:
    return _outcome(verdict, verdict.offset_s > _LEAD_IN_S + 1e-9)


def _vibration_trial(
    model: Model,
    spec: VibrationInput,
    entry: Entry,
    options: ReadOptions,
    levels_db: tuple[float, ...],
    rng: np.random.Generator,
) -> Trial:
    verdicts = diagnose(model, [entry.path], replace(options, rpm=entry.rpm or options.rpm))
    outcomes = [_window_outcome(each) for _, each in verdicts]
    is_timed = any(each.is_counted for each in outcomes)  # a snapshot gives no rate of alarms
    trial = Trial(entry, _last_counts(outcomes), spec.hop / spec.rate_hz if is_timed else None)

    recording = open_recording(entry.path, options)
    signal = replace(recording.signal, rate_hz=spec.rate_hz, full_scale=None)
    windows = windows_of(recording, Framing.of(spec), trial.fingerprints)
    variances = [each.samples.var(axis=1) for each in windows if not each.defect]
    rms = np.sqrt(np.mean(variances, axis=0)) if variances else 0.0

    analysers = {level_db: VibrationAnalyser(model, signal) for level_db in levels_db}
    noisy: dict[float, list[Outcome]] = {level_db: [] for level_db in levels_db}
    for block in _resampled(recording, spec.rate_hz) if levels_db else ():
        for level_db, analyser in analysers.items():
            noise = rng.standard_normal(block.shape) * rms * 10 ** (-level_db / 20)
            heard = analyser.push((block + noise).astype(np.float32))
            noisy[level_db] += map(_window_outcome, heard)
    trial.noisy_outcomes = {level_db: _last_counts(each) for level_db, each in noisy.items()}
    return trial


def _resampled(recording: Recording, rate_hz: float) -> Iterator[Floats]:
    signal = recording.signal
    resampler = Resampler(signal.rate_hz, rate_hz, signal.channel_count)
    for block in recording.blocks():
        yield resampler.push(block)
    yield resampler.push(np.empty((0, signal.channel_count), np.float32), last=True)


def _thermal_trial(
    model: Model,
    spec: ThermalInput,
    sequence: list[Entry],
    options: ReadOptions,
    shares: tuple[float, ...],
    rng: np.random.Generator,
) -> Trial:
    """Frames that somebody labelled are taken to show a steady machine."""
    paths = [entry.path for entry in sequence]
    verdicts = enumerate(diagnose(model, paths, options, is_warm=True))
    outcomes = [_outcome(each, index >= _LEAD_IN_FRAMES) for index, (_, each) in verdicts]
    trial = Trial(sequence[0], _last_counts(outcomes), None)

    analysers = {share: ThermalAnalyser(model, longest_warm_up_s=0) for share in shares}
    noisy: dict[float, list[Outcome]] = {share: [] for share in shares}
    for index, (_, frame) in enumerate(frames_of(paths, spec, options)):
        trial.fingerprints.append(fingerprint(frame.pixels))
        for share, analyser in analysers.items():
            verdict = analyser.push(_with_noise(frame, share, spec, rng))
            noisy[share].append(_outcome(verdict, index >= _LEAD_IN_FRAMES))
    trial.noisy_outcomes = {share: _last_counts(each) for share, each in noisy.items()}
    return trial


def _with_noise(frame: Frame, share: float, spec: ThermalInput, rng: np.random.Generator) -> Frame:
    noise = share * rng.standard_normal(frame.pixels.shape, np.float32)
    if frame.kind == "celsius":
        return replace(frame, pixels=frame.pixels + noise * np.float32(spec.span_c))
    return replace(frame, pixels=(frame.pixels + 255 * noise).round().clip(0, 255).astype(np.uint8))
