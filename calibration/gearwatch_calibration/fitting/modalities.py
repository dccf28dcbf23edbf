"""The marks and views of vibration and of thermal data."""

from functools import partial

import numpy as np

from gearwatch_calibration.fitting.pictures import varied
from gearwatch_calibration.fitting.spectra import SpectrumBank, noise_share
from gearwatch_calibration.fitting.stretches import Embed, Modality, ViewPlan
from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import Evidence, ThermalInput, VibrationInput, View
from gearwatch_models.scoring import Features
from gearwatch_models.thermal.features import signature_widths, thermal_features
from gearwatch_models.vibration import wide_bands
from gearwatch_models.vibration.features import vibration_features, view_widths
from gearwatch_models.vibration.transform import Transform

_SPEEDS = (1.0, 0.97, 0.98, 0.99, 1.01, 1.02, 1.03)
# `healthy` allows no line out of place, and a high one passes to the next band within 0.1 %.
_SPEEDS_BETWEEN = np.linspace(min(_SPEEDS), max(_SPEEDS), 161)
# Signal to noise in dB at each level after the clean one. The last is noise with nothing to hear.
_NOISE_RANGES_DB = ((15, 32), (7, 15), (1, 7), (-4, 1), (-25, -10))
_BAD_DAY_DB = (-4, 8)
_SHAPE_RADIUS = 0.25  # shapes this far apart correlate by 0.97
_LEVEL_RADIUS_DB = 5
_NUDGES = 16


class Vibration(Modality):
    stretch_length, most_stretches, most_templates = 22, 60, 9
    has_floor = True
    variation_count = len(_SPEEDS)
    healthy_margin, fault_margin = 1.5, 1.35
    drowned_level: int | None = len(_NOISE_RANGES_DB)

    def __init__(self, spec: VibrationInput, evidence: Evidence) -> None:
        self._spec, self.pool = spec, evidence.span

    def features(self, samples: Floats) -> Features:
        return vibration_features(samples, self._spec)

    def plans(self, embedding_width: int) -> list[ViewPlan]:
        channels = len(self._spec.channels)
        bands, floor, level = _views(**view_widths(self._spec))
        return [
            # A new line ends `healthy`. A fault with a new line is still that fault.
            ViewPlan(_peaked(bands), 0.7, gain_blocks=channels, fault_share=100),
            ViewPlan(floor, 0.03, is_pooled=True, gain_blocks=channels, fault_share=0.85),
            ViewPlan(level, None, smallest_radius=_LEVEL_RADIUS_DB),
        ]

    def disturbed(self, samples: Floats, rng: np.random.Generator) -> Floats:
        shares = noise_share(rng.uniform(*_BAD_DAY_DB, (len(samples), 1, 1)))
        noise_rms = np.sqrt(shares * samples.var(axis=-1, keepdims=True), dtype=np.float32)
        disturbed: Floats = samples + noise_rms * rng.standard_normal(samples.shape, np.float32)
        return disturbed

    def varied_marks(self, samples: Floats, embed: Embed, rng: np.random.Generator) -> Floats:
        bank, count = SpectrumBank(samples), len(samples)
        shares = [np.zeros(count)]
        # The noise changes slowly along the stretch, so that pooling does not average that away.
        shares += [noise_share(np.linspace(*db, count)) for db in _NOISE_RANGES_DB]
        marks = [[bank.signatures(speed, share, rng) for speed in _SPEEDS] for share in shares[:-1]]
        # Only its shape may tell drowned from the level before, so it is made no louder.
        louder_db = 10 * np.log10((1 + shares[-1]) / (1 + shares[-2]))
        drowned = bank.signatures(1.0, shares[-1], rng) - louder_db[:, None]
        return np.array([*marks, [drowned] * len(_SPEEDS)], np.float32)

    def marks_between(self, samples: Floats, rng: np.random.Generator) -> Floats | None:
        bank, clean = SpectrumBank(samples), np.zeros(len(samples))
        return np.array([bank.signatures(e, clean, rng).mean(axis=0) for e in _SPEEDS_BETWEEN])


class Baseline(Vibration):
    """Healthy data alone says little of how far things drift, so least spreads stand in for it."""

    stretch_length, most_templates, most_folds = 10, 48, 256
    variation_count = len(wide_bands.SPEEDS)
    has_floor = False
    drowned_level = None

    def plans(self, embedding_width: int) -> list[ViewPlan]:
        channels = len(self._spec.channels)
        bands, envelope, level = _views(**view_widths(self._spec))
        plan = partial(
            ViewPlan,
            shrinkage=0.4,
            is_pooled=True,
            gain_blocks=channels,
            own_share=0.5,
            least_spread=0.7,
            most_spread=2.0,
        )
        return [
            plan(
                _peaked(bands), smallest_radius=1.7, masks_db=wide_bands.band_masks_db(self._spec)
            ),
            plan(_peaked(envelope), smallest_radius=1.5),
            ViewPlan(level, None, smallest_radius=_LEVEL_RADIUS_DB),
        ]

    def varied_marks(self, samples: Floats, embed: Embed, rng: np.random.Generator) -> Floats:
        return wide_bands.masked(unmasked_marks(samples), self._spec)[None]

    def marks_between(self, samples: Floats, rng: np.random.Generator) -> None:
        """Its bands overlap and widen, so a line glides from one template to the next."""


def unmasked_marks(windows: Floats) -> Floats:
    """A baseline's, as (speeds, windows, marks)."""
    return wide_bands.signatures(Transform(windows), wide_bands.SPEEDS).astype(np.float32)


class Thermal(Modality):
    stretch_length, most_stretches, most_templates = 2, 30, 24
    drifts = True
    healthy_margin, fault_margin = 1.2, 1.35  # the held-out frames are already disturbed

    def __init__(self, spec: ThermalInput) -> None:
        self._spec = spec

    def features(self, samples: Floats) -> Features:
        return thermal_features(samples, self._spec)

    def plans(self, embedding_width: int) -> list[ViewPlan]:
        widths = signature_widths(self._spec)
        heat, shape, pattern, embedding = _views(**widths, embedding=embedding_width)
        # The hotter a fault, the more it drifts, and the further it lies from all the others.
        return [
            ViewPlan(heat, 0.1, own_share=1.6),
            ViewPlan(shape, None, smallest_radius=_SHAPE_RADIUS),
            # Heat in a new place ends `healthy`, even if there is no more of it than before.
            ViewPlan(pattern, 0.1, fault_share=100),
            ViewPlan(embedding, 0.5, own_share=0.8),
        ]

    def disturbed(self, samples: Floats, rng: np.random.Generator) -> Floats:
        return varied(samples, self._spec, rng)

    def varied_marks(self, samples: Floats, embed: Embed, rng: np.random.Generator) -> Floats:
        nudged = self.disturbed(np.concatenate([samples] * _NUDGES), rng)
        features = self.features(np.concatenate([samples, nudged]))
        return np.hstack([features.signatures, embed(features.inputs)])[None, None]


def modality_of(spec: VibrationInput | ThermalInput, evidence: Evidence) -> Modality:
    if isinstance(spec, ThermalInput):
        return Thermal(spec)
    return (Baseline if spec.front_end == "wide_bands" else Vibration)(spec, evidence)


def _views(**widths: int) -> list[View]:
    stops = np.cumsum(list(widths.values())).tolist()
    pairs = zip(widths.items(), stops, strict=True)
    return [View(name=name, start=stop - width, stop=stop) for (name, width), stop in pairs]


def _peaked(view: View) -> View:
    return view.model_copy(update={"is_peaked": True})
