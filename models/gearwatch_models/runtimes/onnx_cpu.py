"""ONNX Runtime on the CPU."""

from typing import TYPE_CHECKING

import numpy as np
import onnxruntime

from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.labels import plain_text
from gearwatch_models.runtimes.base import (
    INPUT,
    OUTPUT,
    Runtime,
    RuntimeFailedError,
    largest_batch,
    verify,
)

if TYPE_CHECKING:
    from gearwatch_models.bundle import Bundle

_FATAL_ONLY = 4


class OnnxCpuRuntime(Runtime):
    def __init__(self, graph: bytes, precision: str = "fp32", note: str | None = None) -> None:
        self._precision, self._note = precision, note
        options = onnxruntime.SessionOptions()
        # Each sensor has a thread, so one core each keeps a large model from delaying the others.
        options.intra_op_num_threads = 1
        options.log_severity_level = _FATAL_ONLY
        # Else a few bytes of the file could have it read in another format than the one vetted.
        options.add_session_config_entry("session.load_model_format", "ONNX")
        if precision != "fp32":  # fusing nodes would change where a reduced graph rounds
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        try:
            self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        except Exception as error:  # its errors share no base class
            raise RuntimeFailedError(
                plain_text(f"ONNX Runtime cannot load the graph: {error}")
            ) from error

    @property
    def name(self) -> str:
        return f"onnxruntime-{self._precision}"

    @property
    def note(self) -> str | None:
        return self._note

    @property
    def metadata(self) -> dict[str, str]:
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def run(self, inputs: Floats) -> Floats:
        if len(inputs) > (most := largest_batch(inputs.shape[1:])):
            starts = range(0, len(inputs), most)
            return np.concatenate([self.run(inputs[at : at + most]) for at in starts])
        try:
            embeddings: Floats = self._session.run([OUTPUT], {INPUT: inputs})[0]
        except Exception as error:
            raise RuntimeFailedError(plain_text(f"ONNX Runtime failed: {error}")) from error
        return embeddings

    def close(self) -> None:
        self._session = None


def open_cpu(bundle: "Bundle", note: str | None = None, **_: object) -> Runtime:
    try:
        runtime = OnnxCpuRuntime(bundle.graphs["fp32"], note=note)
        verify(runtime, bundle.reference)
    except RuntimeFailedError as error:
        raise InputError(f"the bundle is damaged: {error}") from error
    return runtime
