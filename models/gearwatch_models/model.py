"""A bundle on a runtime: features in, scores out."""

import math
from pathlib import Path

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.bundle import Bundle, load_bundle
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.pooling import Pooler
from gearwatch_models.runtimes.base import Runtime, RuntimeFailedError
from gearwatch_models.runtimes.choice import RuntimeChoice, open_runtime
from gearwatch_models.scoring import Features, Scorer, marks_of
from gearwatch_models.verdict import Decision, Score, State

_NOT_A_NUMBER = Decision(State.NO_SIGNAL, reason="the model's output is not a number")
_MISFIT = Decision(State.NO_SIGNAL, reason="the bundle's parts do not fit each other")


class Model:
    """Any number of threads may share one: it holds no stream's state. It owns its runtime."""

    def __init__(self, bundle: Bundle, runtime: Runtime) -> None:
        self.bundle = bundle
        self.runtime = runtime
        self._labels, self._scoring = bundle.manifest.labels, bundle.manifest.scoring
        self._scorer = Scorer(bundle.classes, self._labels, self._scoring)

    def score(self, features: Features) -> list[Score | Decision]:
        try:
            embeddings = self.runtime.run(features.inputs)
        except RuntimeFailedError as error:
            return [Decision(State.NO_SIGNAL, reason=str(error))] * len(features.inputs)
        return self.score_embedded(embeddings, features.signatures)

    def score_embedded(self, embeddings: Floats, signatures: Floats) -> list[Score | Decision]:
        marks = marks_of(signatures, embeddings, self._scoring)
        if marks.shape[1] != self._scoring.views[-1].stop:
            return [_MISFIT] * len(marks)
        with np.errstate(all="ignore"):
            probabilities, novelties, *rest = self._scorer.judge(embeddings, marks)
        return [
            Score(dict(zip(self._labels, shares, strict=True)), novelty, *kept)
            if math.isfinite(novelty + sum(shares))
            else _NOT_A_NUMBER
            for shares, novelty, *kept in zip(
                probabilities.tolist(), novelties, marks, *rest, strict=True
            )
        ]

    def changes(self, scores: list[Score]) -> tuple[Floats, Floats]:
        return self._scorer.changes(np.add.reduce([score.marks for score in scores]) / len(scores))

    def pooler(self) -> Pooler:
        return Pooler(self._scorer, self._labels, self.bundle.manifest.evidence.span)

    def close(self) -> None:
        self.runtime.close()


def open_model(path: Path, choice: RuntimeChoice = "cpu", *, wait: bool = True) -> Model:
    bundle = load_bundle(path)
    with blamed_on(path, InputError):
        return Model(bundle, open_runtime(bundle, choice, wait=wait))
