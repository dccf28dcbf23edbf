"""The runtimes that a user can choose. The configuration imports this, so it loads none of them."""

from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from gearwatch_models.bundle import Bundle
    from gearwatch_models.runtimes.base import Runtime

RUNTIMES = {
    "auto": "gpu.opening:open_best",
    "tensorrt": "gpu.opening:open_tensorrt",
    "cpu": "onnx_cpu:open_cpu",
}
"""Each names a function in this package, which takes the bundle, `cache_dir` and `wait`."""

if TYPE_CHECKING:
    RuntimeChoice = str
else:
    RuntimeChoice = Literal[tuple(RUNTIMES)]


def open_runtime(
    bundle: "Bundle", choice: RuntimeChoice, *, cache_dir: Path | None = None, wait: bool = True
) -> "Runtime":
    """Without `wait`, the CPU answers until an engine is ready. Watch `failure` in that case."""
    from gearwatch_models.runtimes.base import NoNetworkRuntime

    if not bundle.manifest.has_network:  # `runtime` is there for the machine's other sensors
        return NoNetworkRuntime()
    opener = resolve_name(f"{__package__}.{RUNTIMES[choice]}")
    runtime: Runtime = opener(bundle, cache_dir=cache_dir, wait=wait)
    return runtime
