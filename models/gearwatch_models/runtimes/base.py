"""The interface that every runtime has, and the check that each passes before it is trusted."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.errors import GearwatchError

if TYPE_CHECKING:
    from gearwatch_models.bundle import Reference

INPUT, OUTPUT = "input", "embedding"
TOLERANCES = {"int8": 0.05, "fp16": 0.02, "fp32": 1e-3}
"""For each precision, in order of preference: the largest `deviation` that a runtime may show."""

_MOST_INPUTS, _MOST_INPUT_VALUES = 32, 2**14

_Self = TypeVar("_Self", bound="Runtime")


class RuntimeFailedError(GearwatchError):
    """A graph could not be loaded or run, or gave wrong results."""


class WrongResultsError(RuntimeFailedError):
    """It ran, so trying again will not help."""


class Runtime(ABC):
    """What `open_runtime` gives may be run by several threads at once."""

    @property
    @abstractmethod
    def name(self) -> str:
        """As published, such as `onnxruntime-fp32`. It may change from one run to the next."""

    @property
    def note(self) -> str | None:
        """Why this is not the best runtime for the bundle."""
        return None

    @property
    def failure(self) -> RuntimeFailedError | None:
        """Set once it can never run again. Any thread may ask, and the answer is immediate."""
        return None

    @abstractmethod
    def run(self, inputs: Floats) -> Floats:
        """Embeddings for a float32 batch of any size. The caller owns the result."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class NoNetworkRuntime(Runtime):
    """A baseline's. Its embeddings are empty."""

    @property
    def name(self) -> str:
        return "numpy"

    def run(self, inputs: Floats) -> Floats:
        return np.empty((len(inputs), 0), np.float32)

    def close(self) -> None:
        pass


def largest_batch(input_shape: tuple[int, ...]) -> int:
    """That the CPU runs at once. Its memory grows with the batch, and is never returned."""
    return min(max(_MOST_INPUT_VALUES // max(math.prod(input_shape), 1), 1), _MOST_INPUTS)


def deviation(outputs: Floats, expected: Floats) -> float:
    """The largest distance between two embeddings, as a share of the expected one's length."""
    lengths = np.linalg.norm(expected, axis=1)
    with np.errstate(all="ignore"):
        return float((np.linalg.norm(outputs - expected, axis=1) / lengths).max())


def verify(runtime: Runtime, reference: "Reference", tolerance: float = TOLERANCES["fp32"]) -> None:
    outputs = runtime.run(reference.inputs)
    if outputs.shape != reference.outputs.shape:
        raise WrongResultsError(f"{runtime.name} gives outputs of the wrong shape")
    worst = deviation(outputs, reference.outputs)
    if not np.isfinite(worst):
        raise WrongResultsError(f"{runtime.name} gives NaN or infinity on the reference inputs")
    if worst > tolerance:
        raise WrongResultsError(
            f"{runtime.name} is off by {worst:.2%} on the reference inputs, "
            f"where {tolerance:.2%} is allowed"
        )
