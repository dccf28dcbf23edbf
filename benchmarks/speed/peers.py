"""The published networks as a user would run them, on one thread. Libraries load on first use."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Run = Callable[[np.ndarray], np.ndarray]

# Both libraries report their use by default. OpenVINO does without a package that it cannot import.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


def export(network: Any, shape: tuple[int, ...], path: Path) -> Path:
    """Writes the ONNX file and, beside it, the torch module."""
    import torch

    example = torch.zeros(1, *shape)
    torch.save(network.eval(), path.with_suffix(".pt"))
    torch.onnx.export(
        network, (example,), path, input_names=["input"], output_names=["embedding"],
        dynamic_axes={"input": {0: "batch"}}, opset_version=17, dynamo=False,
    )  # fmt: skip
    return path


def in_torch(path: Path, _shape: tuple[int, ...]) -> Run:
    import torch

    torch.set_num_threads(1)
    module = torch.load(path.with_suffix(".pt"), weights_only=False)
    network = torch.compile(module, dynamic=False, options={"freezing": True})
    return torch.inference_mode()(lambda inputs: network(torch.from_numpy(inputs)).numpy())


def in_onnx_runtime(path: Path, _shape: tuple[int, ...]) -> Run:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    return lambda inputs: session.run(None, {"input": inputs})[0]


def in_openvino(path: Path, shape: tuple[int, ...], **settings: str) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(path)
    model.reshape(list(shape))  # a fixed shape gets the best kernels
    one_thread = {"INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}
    request = core.compile_model(model, "CPU", one_thread | settings).create_infer_request()
    return lambda inputs: request.infer(inputs, share_inputs=True, share_outputs=True)[0]


def in_openvino_fp32(path: Path, shape: tuple[int, ...]) -> Run:
    return in_openvino(path, shape, INFERENCE_PRECISION_HINT="f32")


IN_FP32 = {"torch": in_torch, "ONNX Runtime": in_onnx_runtime, "OpenVINO FP32": in_openvino_fp32}
PEERS = IN_FP32 | {"OpenVINO": in_openvino}


def title(name: str) -> str:
    """Left alone, OpenVINO takes a lower precision on a CPU that has one."""
    if name != "OpenVINO":
        return name
    import openvino

    precision = openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return f"OpenVINO at its default, {precision}"
