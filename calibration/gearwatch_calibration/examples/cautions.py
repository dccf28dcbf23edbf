"""What a data set is too thin for, said before anybody relies on the model."""

from gearwatch_calibration.examples.holdout import fewest_examples, grouping_of
from gearwatch_calibration.examples.runs import Examples, Framing
from gearwatch_models.errors import InputError
from gearwatch_models.labels import HEALTHY
from gearwatch_models.manifest import Manifest, VibrationInput
from gearwatch_models.vibration.physics.buffer import USABLE_SHARE

NO_HEALTHY = "No label is `healthy` (or `health`, `normal`), so this model never says healthy."
FAULTS_UNSEEN = (
    "`healthy` is known in conditions in which some faults are not. How they look there is only "
    "inferred, so a slight one may be missed. Record the faults there too."
)
HEALTHY_ON_TRUST = (
    "Running was added to `healthy` later. A new load and a fault that the model has not learnt "
    "can look alike, and a fault in there would be called healthy."
)
_AMPLE_SECONDS, _AMPLE_FRAMES = 5.0, 5
_CLASSES_WORTH_TRAINING = 3


def require_enough(examples: Examples) -> None:
    """Some of every class must be left to calibrate on."""
    needed = fewest_examples(examples.overlap)
    shortages = [
        f"`{label}` has {examples.amount(longest)} and needs {examples.amount(needed)} at least"
        for label in examples.labels
        if not grouping_of(runs := examples.runs_of(label))[1]
        and (longest := max(len(run.samples) for run in runs)) < needed
    ]
    if shortages:
        raise InputError(f"too little data: {'; '.join(shortages)}; {_ample(examples)} does well")


def cautions_about(examples: Examples) -> tuple[str, ...]:
    cautions = []
    if HEALTHY not in examples.labels:
        cautions.append(NO_HEALTHY)
    conditions = {k: {run.entry.condition for run in examples.runs_of(k)} for k in examples.labels}
    if any(conditions.get(HEALTHY, set()) - each for each in conditions.values()):
        cautions.append(FAULTS_UNSEEN)
    one_assembly = []
    for label in examples.labels:
        runs = examples.runs_of(label)
        if len({run.entry.assembly for run in runs}) == 1:
            one_assembly.append(f"`{label}`")
        if caution := shortfall_caution(examples, label):
            cautions.append(caution)
    if one_assembly:
        which = (
            "Every class" if len(one_assembly) == len(examples.labels) else ", ".join(one_assembly)
        )
        cautions.append(
            f"{which}: from one assembly only, so the model may have learnt the mounting and not "
            "the fault. Rebuild the rig, record again, and fill in the manifest's `assembly`."
        )
    return tuple(cautions)


def training_advice(manifest: Manifest) -> str | None:
    """Templates alone notice a fault. A network earns its place in telling several apart."""
    spec, counts = manifest.input, manifest.origin.examples
    if not isinstance(spec, VibrationInput):
        return None  # its network takes a new class as it took the others
    ample_count = (_AMPLE_SECONDS * spec.rate_hz - spec.window) // spec.hop
    ample = [label for label in manifest.labels if counts.get(label, 0) >= ample_count]
    unlearnt = [each for each in ample if each in manifest.scoring.beyond_network]
    if len(ample) < _CLASSES_WORTH_TRAINING or not set(unlearnt) - {HEALTHY}:
        return None
    narrower = f" It hears only up to {USABLE_SHARE * Framing.rate_hz:.0f} Hz without --model-rate."
    return (
        f"No network has learnt `{'`, `'.join(unlearnt)}`, and there is enough data for one. With "
        "all the recordings in DATA, run `gearwatch train ect DATA --out BUNDLE`."
    ) + narrower * (spec.rate_hz > Framing.rate_hz)


def shortfall_caution(examples: Examples, label: str) -> str | None:
    missing = _shortfall(examples, label)
    return missing and f"`{label}` has little data. Record {missing} more."


def _shortfall(examples: Examples, label: str) -> str | None:
    counts = [len(run.samples) for run in examples.runs_of(label)]
    if examples.timing is None:
        missing = _AMPLE_FRAMES - sum(counts)
        return f"{missing} frame(s)" if missing > 0 else None
    missing_s = _AMPLE_SECONDS - sum(map(examples.timing.seconds, counts))
    return f"{missing_s:.1f} s" if missing_s > examples.timing.window_s else None


def _ample(examples: Examples) -> str:
    return f"{_AMPLE_SECONDS:g} s" if examples.timing else f"{_AMPLE_FRAMES} frames"
