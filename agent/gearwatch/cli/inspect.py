"""`gearwatch inspect`."""

import json
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gearwatch.cli.options import Json, reads_files
from gearwatch.cli.terminal import say
from gearwatch_calibration.evaluation.words import percent

if TYPE_CHECKING:
    from gearwatch_calibration.recordings.recording import ReadOptions
    from gearwatch_models.bundle import Bundle


@reads_files(without=("rpm",))
def inspect(
    options: "ReadOptions",
    file: Annotated[Path, typer.Argument(help="A bundle, recording, image, video or folder.")],
    as_json: Json = False,
) -> None:
    """Show what a bundle or a recording holds."""
    from gearwatch_calibration.recordings.paths import AUDIO_SUFFIXES, all_files_under, holds_frames
    from gearwatch_calibration.recordings.summary import summarise, summarise_frames
    from gearwatch_models.bundle import load_bundle

    if _is_bundle(file):
        bundle = load_bundle(file)
        facts = {"model": bundle.model_id, "precisions": list(bundle.graphs)}
        facts |= bundle.manifest.model_dump(mode="json")
        say(json.dumps(facts) if as_json else describe_bundle(bundle))
    elif file.is_dir() and (recordings := all_files_under(file, AUDIO_SUFFIXES)):
        summaries = {str(each): summarise(each, options) for each in recordings}
        texts = (f"{name}\n{_describe_recording(each)}" for name, each in summaries.items())
        say(json.dumps(summaries) if as_json else "\n\n".join(texts))
    elif file.is_dir() or options.counts.format or (holds_frames(file) and not options.channels):
        facts = summarise_frames(file, options=options.counts)
        say(json.dumps(facts) if as_json else "\n".join(f"{k}: {v}" for k, v in facts.items()))
    else:
        summary = summarise(file, options)
        say(json.dumps(summary) if as_json else _describe_recording(summary))


def _is_bundle(file: Path) -> bool:
    """NumPy's archives and spreadsheets are zip files too."""
    if file.suffix.lower() == ".gwm":
        return True
    try:
        with zipfile.ZipFile(file) as archive:
            return "manifest.json" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def save_and_describe(bundle: "Bundle", out: Path) -> None:
    from gearwatch_models.bundle import save_bundle

    save_bundle(bundle, out)
    say(f"Wrote {out}\n{describe_bundle(bundle)}")


def describe_bundle(bundle: "Bundle") -> str:
    manifest = bundle.manifest
    spec, origin = manifest.input, manifest.origin
    if spec.type == "vibration":
        unit = "windows"
        scale = f"{spec.scale_g:g} g at a value of 1" if spec.scale_g else "scale not stated"
        takes = (
            f"channel {', '.join(map(str, spec.channels))} at {spec.rate_hz:g} Hz ({scale}), "
            f"in windows of {spec.window} every {spec.hop}"
        )
    else:
        unit, takes = "frames", f"{spec.kind} frames, at {spec.size_px} px"
    right = percent(origin.held_out_accuracy)
    rows = {
        "model": f"{bundle.model_id}: {manifest.network.name}, {origin.preset} preset",
        "input": takes,
        "data": f"{origin.data}{' (simulated)' if origin.simulated else ''}, seed {origin.seed}",
        unit: ", ".join(f"{label} {origin.examples.get(label, 0)}" for label in manifest.labels),
        "held out": f"by {origin.held_out_by}; {right} of those were right",
    }
    if normals := bundle.normals:
        speeds = sorted({round(each) for each in normals.rpm.tolist() if each > 0})
        at = f", at {', '.join(map(str, speeds))} rpm" if speeds else ""
        rows["evidence"] = f"against {normals.seconds.sum():.0f} s of healthy signal{at}"
    lines = [*rows.items(), *(("caution", each) for each in origin.cautions)]
    return "\n".join(f"{name:<10}{text}" for name, text in lines)


def _describe_recording(summary: dict[str, Any]) -> str:
    lines = [] if summary["rpm"] is None else [f"{summary['rpm']:g} rpm"]
    for each in summary["channels"]:
        count, rate_hz = each["samples"], each["rate_hz"]
        timing = (
            f"{rate_hz:g} Hz, {count / rate_hz:g} s" if rate_hz else "rate unknown (give --rate)"
        )
        lines.append(
            f"channel {each['name']}: {timing}, {count} samples, std {each['std']} {each['unit']}"
        )
    return "\n".join(lines)
