"""`runtime: auto` and `runtime: tensorrt`. Nothing of the GPU's is loaded unless it can be used."""

import logging
from pathlib import Path

from gearwatch_models.bundle import Bundle
from gearwatch_models.runtimes.base import Runtime, RuntimeFailedError
from gearwatch_models.runtimes.gpu.presence import has_gpu, missing_library
from gearwatch_models.runtimes.onnx_cpu import open_cpu

log = logging.getLogger(__name__)


def open_best(bundle: Bundle, *, cache_dir: Path | None, wait: bool) -> Runtime:
    if not has_gpu():
        return open_cpu(bundle, "no NVIDIA GPU was found")
    if missing := missing_library():
        log.warning("the GPU is not used: %s", missing)
        return open_cpu(bundle, missing)
    return _open(bundle, cache_dir, wait=wait, is_required=False)


def open_tensorrt(bundle: Bundle, *, cache_dir: Path | None, wait: bool) -> Runtime:
    if missing := missing_library():
        raise RuntimeFailedError(f"`runtime: tensorrt` cannot be met: {missing}")
    return _open(bundle, cache_dir, wait=wait, is_required=True)


def _open(bundle: Bundle, cache_dir: Path | None, *, wait: bool, is_required: bool) -> Runtime:
    from gearwatch_models.runtimes.gpu.switching import SwitchingRuntime

    runtime = SwitchingRuntime(bundle, open_cpu(bundle), cache_dir, is_required=is_required)
    try:
        if wait:
            runtime.wait()
    except BaseException:
        runtime.close()
        raise
    return runtime
