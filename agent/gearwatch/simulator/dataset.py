"""Writes labelled simulated recordings and frames in the form that training reads."""

import csv
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple, get_args

import soundfile

from gearwatch.config.simulator import Fault, Rig, ThermalFault
from gearwatch.simulator.gearbox import Gearbox
from gearwatch.simulator.seeds import Stream, generator
from gearwatch.simulator.thermal import ThermalScene
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import GearwatchError, InputError
from gearwatch_models.thermal.opencv import opencv

_MIN_SECONDS, _MAX_SECONDS = 0.1, 3600


class _Row(NamedTuple):
    file: str
    label: str
    condition: str
    rpm: str
    assembly: str
    source: str = "simulated"


def write_dataset(
    folder: Path,
    *,
    seed: int,
    seconds: float = 10,
    speeds_hz: Sequence[float] = (20, 30, 40),
    loads: Sequence[float] = (0.2, 0.5, 0.8),
    mountings: int = 3,
    rooms_c: Sequence[float] = (15, 18, 22, 26),
    frames: int = 2,
    frame_loads: Sequence[float] = (0.5,),
) -> None:
    """Fills `vibration/` and `thermal/` under `folder`, each with a manifest.

    Every class is recorded in every mounting, so that a mounting says nothing about the label.
    `frames` counts those of one class, room, load and mounting.
    """
    if not _MIN_SECONDS <= seconds <= _MAX_SECONDS:
        raise InputError(f"a recording lasts {_MIN_SECONDS} to {_MAX_SECONDS} s, not {seconds:g} s")
    seeds = generator(seed, Stream.DATASET).integers(2**32, size=mountings)
    assemblies = {f"mounting-{seed}-{n}": int(drawn) for n, drawn in enumerate(seeds, 1)}
    vibration, thermal = folder / "vibration", folder / "thermal"
    try:
        _require_empty(folder)
        rows = _write_frames(thermal, assemblies, rooms_c, frame_loads, frames)
        _write_manifest(thermal, list(rows))
        rows = _write_recordings(vibration, assemblies, speeds_hz, loads, seconds)
        _write_manifest(vibration, list(rows))
    except (OSError, soundfile.LibsndfileError) as error:
        raise GearwatchError(f"cannot write the simulated data to {folder}: {error}") from error


def _require_empty(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new or empty folder")
    if any(not path.is_dir() for path in folder.rglob("*")):
        raise InputError(f"{folder} already holds files. Name a new or empty folder")


def _write_recordings(
    folder: Path,
    assemblies: dict[str, int],
    speeds_hz: Sequence[float],
    loads: Sequence[float],
    seconds: float,
) -> Iterator[_Row]:
    recordings = product(get_args(Fault), speeds_hz, loads, assemblies)
    for take, (fault, speed_hz, load, assembly) in enumerate(recordings):
        rig = Rig(seed=assemblies[assembly], fault=fault, speed_hz=speed_hz, load=load)
        gearbox = Gearbox(rig, take=take)
        samples_g = gearbox.read(round(seconds * gearbox.rate_hz))[:, 0]
        condition = f"{speed_hz:g}hz-load{100 * load:g}"
        file = f"{fault}/simulated-{condition}-{assembly}.wav"
        (folder / fault).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / file, samples_g, gearbox.rate_hz, subtype="FLOAT")
        yield _Row(file, fault, condition, f"{60 * speed_hz:g}", assembly)


def _write_frames(
    folder: Path,
    assemblies: dict[str, int],
    rooms_c: Sequence[float],
    loads: Sequence[float],
    frames: int,
) -> Iterator[_Row]:
    scenes = product(get_args(ThermalFault), rooms_c, loads, assemblies)
    for take, (fault, room_c, load, assembly) in enumerate(scenes):
        rig = Rig(seed=assemblies[assembly], thermal_fault=fault, room_c=room_c, load=load)
        scene = ThermalScene(rig)
        condition = f"room{room_c:g}c" + (f"-load{100 * load:g}" if len(loads) > 1 else "")
        (folder / fault).mkdir(parents=True, exist_ok=True)
        for number in range(frames):
            file = f"{fault}/simulated-{condition}-{assembly}-{number + 1}.tiff"
            # The machine is steady, so a time of its own only gives each frame its own noise.
            _write_tiff(folder / file, scene.frame(take * frames + number))
            yield _Row(file, fault, condition, f"{60 * rig.speed_hz:g}", assembly)


def _write_tiff(path: Path, frame_c: Floats) -> None:
    if not opencv().imwrite(str(path), frame_c):
        raise OSError(f"OpenCV could not write {path.name}")


def _write_manifest(folder: Path, rows: list[_Row]) -> None:
    with (folder / "manifest.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([_Row._fields, *rows])
