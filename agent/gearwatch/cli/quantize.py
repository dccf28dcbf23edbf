"""`gearwatch quantize`."""

from typing import TYPE_CHECKING

from gearwatch.cli.options import BundlePath, Data, Out, reads_files, require_writable
from gearwatch.cli.terminal import say
from gearwatch_models.errors import GearwatchError

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions


@reads_files(without=("counts", "rpm"))
def quantize(options: "ReadOptions", bundle: BundlePath, data: Data, out: Out) -> None:
    """Add INT8 for TensorRT, and FP16 if it is missing, where they decide as FP32 does."""
    try:
        from gearwatch_calibration.precision.reduce import with_fp16, with_int8
    except ImportError as error:
        raise GearwatchError(
            f"quantising needs onnx ({error}). In gearwatch's folder, run: "
            "pip install '.[quantize]'"
        ) from error
    from gearwatch_calibration.precision.data import split_features
    from gearwatch_models.bundle import load_bundle, require_network, save_bundle

    require_writable(out)
    reduced = load_bundle(bundle)
    require_network(reduced, bundle)
    calibration, held_out = split_features(reduced, data, options)
    agreements = {}
    if "fp16" not in reduced.graphs:
        reduced, agreements["fp16"] = with_fp16(reduced, held_out)
    reduced, agreements["int8"] = with_int8(reduced, calibration, held_out)
    for precision, agreement in agreements.items():
        say(f"{precision} is {'added' if agreement.is_enough else 'left out'}: {agreement}")
    if any(agreement.is_enough for agreement in agreements.values()):
        save_bundle(reduced, out)
        say(f"Wrote {out}, with {', '.join(reduced.graphs)}")
    if not agreements["int8"].is_enough:
        raise GearwatchError("INT8 would change too many of this model's decisions")
