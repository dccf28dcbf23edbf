"""What many verdicts come to, in bounded memory."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from gearwatch_models.verdict import ChangedBand, Decision, State, Verdict
from gearwatch_models.vibration.monitor import ExplainedVerdict
from gearwatch_models.vibration.physics.evidence import MAX_ENTRIES, Change

# What comes up far less often than the rest is mostly the confusion of a fault's first seconds.
_LEAST_SHARE_OF_COMMONEST = 0.25


@dataclass
class Finding:
    """All the verdicts that said the same."""

    first_file: Path
    first_s: float
    count: int = 0
    _confidence_sum: float = 0.0
    _mentions: Counter[str] = field(default_factory=Counter)
    _rank_sums: Counter[str] = field(default_factory=Counter)
    _largest: dict[str, Change] = field(default_factory=dict)
    _most_novel: Verdict | None = None

    def add(self, verdict: Verdict) -> None:
        self.count += 1
        self._confidence_sum += verdict.decision.confidence or 0
        for rank, change in enumerate(evidence_of(verdict)):
            self._mentions[change.indicator] += 1
            self._rank_sums[change.indicator] += rank
            largest = self._largest.get(change.indicator, change)
            self._largest[change.indicator] = max(largest, change, key=lambda each: each.db)
        is_most_novel = not self._most_novel or novelty_of(verdict) > novelty_of(self._most_novel)
        if is_most_novel and (verdict.changed_bands or verdict.changed_envelope_bands):
            self._most_novel = verdict

    @property
    def confidence(self) -> float:
        return self._confidence_sum / self.count

    @property
    def evidence(self) -> list[Change]:
        """Each indicator at its highest, the most specific first."""
        least = _LEAST_SHARE_OF_COMMONEST * max(self._mentions.values(), default=0)
        keys = [key for key, count in self._mentions.most_common() if count >= least]
        keys.sort(key=lambda key: self._rank_sums[key] / self._mentions[key])
        return [self._largest[key] for key in keys[:MAX_ENTRIES]]

    @property
    def bands(self) -> list[str]:
        """Those that had changed in the most novel window."""
        return bands_in_words(self._most_novel) if self._most_novel else []


class Tally:
    def __init__(self) -> None:
        self._findings: dict[Decision, Finding] = {}
        self.count = 0

    def add(self, path: Path, verdict: Verdict) -> None:
        said = verdict.decision
        kind = Decision(said.state, said.label, reason=said.reason)
        if kind not in self._findings:
            self._findings[kind] = Finding(path, verdict.offset_s)
        self._findings[kind].add(verdict)
        self.count += 1

    def findings(self) -> list[tuple[Decision, Finding]]:
        """Every state that came up, the gravest first: a brief fault must not hide in an average.

        Every stream starts by settling, which is no finding, so that comes last.
        """
        return sorted(
            self._findings.items(),
            key=lambda pair: (pair[0].state == State.SETTLING, -pair[0].state, -pair[1].count),
        )


def evidence_of(verdict: Verdict) -> tuple[Change, ...]:
    return verdict.evidence if isinstance(verdict, ExplainedVerdict) else ()


def novelty_of(verdict: Verdict) -> float:
    return verdict.score.novelty if verdict.score else 0.0


def bands_in_words(verdict: Verdict) -> list[str]:
    def words(band: ChangedBand) -> str:
        return f"{band.low_hz:.0f} to {band.high_hz:.0f} Hz {band.change_db:+.0f} dB"

    lines = []
    for name, bands in (
        ("spectrum", verdict.changed_bands or ()),
        ("envelope", verdict.changed_envelope_bands or ()),
    ):
        for channel in dict.fromkeys(band.channel for band in bands):
            own = ", ".join(words(band) for band in bands if band.channel == channel)
            lines.append(f"{name} of channel {channel}: {own}")
    return lines
