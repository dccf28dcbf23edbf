"""The saved results as Markdown."""

from collections.abc import Callable
from functools import partial
from statistics import mean
from typing import Any

from benchmarks.runs import cell_of, markdown
from benchmarks.vibration.splits import CWRU_SPLITS, FAULTS, SPECTRAQUEST_SPLITS
from gearwatch_calibration.training.ect import Augmentation

SEEDS = (0, 1, 2)
ABLATIONS = {
    "all": ("The default", Augmentation()),
    "speed": ("No speed jitter", Augmentation(speed_share=0)),
    "noise": ("No noise", Augmentation(noisy_share=0)),
    "colour": ("No random colouring", Augmentation(colour_db=0)),
    "gain": ("No gain jitter", Augmentation(gain_db=0)),
}
_CHANGES = ("gain +3 dB", "gain -3 dB", "inverted", "DC offset")
_LEFT_OUT = [f"left-out-{fault}" for fault in FAULTS]
_ACCURACY_CASES = (
    (CWRU_SPLITS, "clean", "CWRU, unseen load"),
    (CWRU_SPLITS, "noisy", "The same, at -2 dB"),
    (SPECTRAQUEST_SPLITS, "clean", "SpectraQuest, loads 0-30 to 50-60"),
)

Cell = Callable[..., str]


def _names(prefix: str, splits: tuple[str, ...], seeds: tuple[int, ...] = SEEDS) -> list[str]:
    return [f"{prefix}-{split}-{seed}" for split in splits for seed in seeds]


def tables(results: dict[str, Any]) -> str:
    cell = partial(cell_of, results)
    parts = [_accuracy(cell), _published(cell), _ablations(cell)]
    if found := results.get("novelty-parts"):
        heads = [
            "`unknown` on",
            "Left-out faults",
            "Strangers",
            "Healthy, as it is",
            "8 dB louder",
            "With a whine",
            "With a tone at 2380 Hz",
        ]
        parts.append(
            markdown(heads, [[k, *(f"{100 * x:.1f}" for x in v)] for k, v in found.items()])
        )
    return "\n\n".join(parts)


def _accuracy(cell: Cell) -> str:
    ours = {"clean": ["accuracy"], "noisy": ["noise", -1, "accuracy"]}
    rows = [
        [
            title,
            cell(_names("peer-paper", splits, (0,)), kind),
            cell(_names("peer-wdcnn", splits), kind),
            cell(_names("peer-spectrum", splits), kind),
            f"**{cell(_names('default', splits), *ours[kind])}**",
        ]
        for splits, kind, title in _ACCURACY_CASES
    ]
    return markdown(["Accuracy, %", "Paper ECT", "WDCNN", "Spectrum", "gearwatch"], rows)


def _published(cell: Cell) -> str:
    loads, channels = _names("default", CWRU_SPLITS), _names("default", SPECTRAQUEST_SPLITS)
    first = _names("default", CWRU_SPLITS + SPECTRAQUEST_SPLITS, (0,))
    sim, right, wrong = ["simulated"], ("published", "right"), ("published", "wrong")
    stranger = ("strangers", "untrained_classes", "stranger")

    def untrained(run: dict[str, Any]) -> Any:
        return next(iter(run["unseen"]["untrained_classes"].values()))

    def lost(before: str, after: str) -> Callable[[dict[str, Any]], float]:
        return lambda run: run.get(before, run)["accuracy"] - run[after]["accuracy"]

    rows = {
        "Right label, later in a trained run: all / healthy alone": " / ".join(
            cell(["later"], *keys, *right) for keys in ([], ["classes", "healthy"])
        ),
        "Right label, unseen load": cell(loads, *right),
        "Right label, unseen load at -2 dB": cell(loads, "noise", -1, *right),
        "Wrong label, unseen load": cell(loads, *wrong),
        "Wrong label, unseen load at -2 dB": cell(loads, "noise", -1, *wrong),
        "SpectraQuest: broken tooth as `healthy`": cell(channels, "missed_fault"),
        "SpectraQuest: right label / `unknown`": f"{cell(channels, *right)} / "
        + cell(channels, "published", "unknown"),
        **{
            f"SpectraQuest, only healthy {way} at higher loads: missed / right label": " / ".join(
                cell([f"wider-{name}" for name in SPECTRAQUEST_SPLITS], way, *keys)
                for keys in (["missed_fault"], right)
            )
            for way in ("trained", "enrolled")
        },
        "Each CWRU fault left out: `unknown`, mean / worst fault": " / ".join(
            cell(_LEFT_OUT, untrained, "unknown", over=over) for over in (mean, min)
        ),
        "Each CWRU fault left out: `healthy`, worst fault": cell(
            _LEFT_OUT, untrained, "healthy", over=max
        ),
        "Another machine, noise, hum or a sweep given a label, mean / worst model": " / ".join(
            cell([*first, "later"], *stranger, "wrong", over=over) for over in (mean, max)
        ),
        "Enrolled from 5 s, other loads: accuracy / right label": " / ".join(
            cell(_LEFT_OUT, "enrolled", *keys) for keys in (["accuracy"], right)
        ),
        "Points that the other classes lose to it, worst": cell(
            _LEFT_OUT, lost("others_before", "others_after"), over=max
        ),
        **{
            f"Points lost, {change}: CWRU / SpectraQuest": " / ".join(
                cell(names, lost("", change)) for names in (first[:3], first[3:])
            )
            for change in _CHANGES
        },
        "Simulated, re-mounted: accuracy / right label": " / ".join(
            cell(sim, "fresh", *keys) for keys in (["accuracy"], right)
        ),
        "Simulated, untrained speeds: wrong label / fault as `healthy`": " / ".join(
            cell(sim, "speeds", *keys) for keys in (wrong, ["missed_fault"])
        ),
        "Seconds to train on one core: CWRU / simulated": " / ".join(
            cell(names, "training_s", by=1) for names in (loads, sim)
        ),
        "Seconds to enrol": cell(_LEFT_OUT, "enrolling_s", by=1),
    }
    return markdown(["Case", "%"], [list(row) for row in rows.items()])


def _ablations(cell: Cell) -> str:
    cases = (*_ACCURACY_CASES, (SPECTRAQUEST_SPLITS, "louder", "The same, 3 dB louder"))

    def row(title: str, key: str, ways: tuple[str, ...]) -> list[str]:
        return [
            title,
            *(
                " / ".join(cell(_names(f"ablation-{key}", splits, (0,)), way, kind) for way in ways)
                for splits, kind, _ in cases
            ),
        ]

    rows = [row(title, key, ("network", "both")) for key, (title, _) in ABLATIONS.items()]
    rows.append(row("Templates alone", "all", ("templates",)))
    return markdown(["Network alone / with templates", *(case[2] for case in cases)], rows)
