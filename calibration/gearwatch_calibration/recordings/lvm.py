"""LabVIEW's measurement text files."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from gearwatch_calibration.recordings.contents import Rate
from gearwatch_calibration.recordings.sniffing import open_text
from gearwatch_calibration.recordings.text.titles import rounding_of
from gearwatch_calibration.recordings.timing import UNSET_STEP, rate_of_step
from gearwatch_calibration.recordings.variables import Variables, in_memory, library
from gearwatch_calibration.recordings.whole_files import loaded_whole, require_at_most
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError

MAX_MB = 256
_DAY_S = 86_400
_CLOCK_JITTER_S = 0.02  # without a time base of its own, a segment gets the computer's time


@loaded_whole
def open_lvm(path: Path) -> Variables:
    require_at_most(MAX_MB, path.stat().st_size, "Save it as TDMS")
    with open_text(path) as file:
        text = _tidied(file.read())
    # Not lvm_read.read, which loads a pickle that lies beside the file, and writes one.
    lvm = library("lvm_read").read_str(text)
    first, *rest = segments = [lvm[index] for index in range(lvm["Segments"])]
    names = first["Channel names"]
    for number, segment in enumerate(rest, 2):
        same_step = np.array_equal(segment["Delta_X"], first["Delta_X"], equal_nan=True)
        if segment["Channel names"] != names or not same_step:
            raise InputError(f"segment {number} has other channels or another rate. Split it there")
    table = np.concatenate([_padded(each["data"], len(names)) for each in segments])
    has_one_x = lvm.get("X_Columns", "One") == "One"
    written_steps = re.search(r"^Delta_X(.*)", text, re.MULTILINE)
    separator = written_steps[1][0] if written_steps else "\t"
    steps = written_steps[1].split(separator)[1:] if written_steps else []
    found = Variables()
    for column, name in enumerate(names):
        # A channel's settings stand over the X column, where it has one of its own.
        place = max(column - (lvm.get("X_Columns") != "No"), 0)
        if name == "Comment" or (name == "X_Value" and np.isnan(table[:, column]).all()):
            continue
        if _setting(first, "X_Dimension", place if has_one_x else 0).lower() == "frequency":
            raise InputError("it holds a spectrum, not a recording in time")
        values = _without_padding(table[:, column], name)
        rate = _rate(steps[place] if place < len(steps) else "")
        if name == "X_Value":
            found.series.append(in_memory("time", values, "s" if rate else ""))
        else:
            found.series.append(
                in_memory(name, values, _setting(first, "Y_Unit_Label", place), rate)
            )
            if rate and lvm.get("X_Columns") == "No":
                _refuse_gaps(segments, rate)
    return found


def _tidied(text: str) -> str:
    """The library starts a segment at each empty line, and knows commas only when told of them."""
    text = re.sub(r"\n[\t, ]*(?=\n)", "", text.rstrip() + "\n")
    text = re.sub(r"(?s)\*\*\*Start_Special\*\*\*.*?\*\*\*End_Special\*\*\*[^\n]*\n", "", text)
    text = re.sub(r"\n((?:(?:Notes|Test_\w+|UUT_\S+)[\t,].*\n)*Channels[\t,])", r"\n\n\1", text)
    if "Separator\tTab" in text[:200]:
        text = text.replace(",", ".")
    return text


def _padded(rows: Floats, width: int) -> Floats:
    rows = rows[:, :width] if len(rows) else np.empty((0, width))
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])), constant_values=np.nan)


def _setting(segment: dict[str, Any], name: str, place: int) -> str:
    return str(next(iter(segment.get(name, [])[place:]), ""))


def _without_padding(values: Floats, name: str) -> Floats:
    """A channel may end before the others."""
    known = np.flatnonzero(~np.isnan(values))
    values = values[: known[-1] + 1 if len(known) else 0]
    if len(known) < len(values):
        row = np.isnan(values).argmax() + 1
        raise InputError(
            f"sample {row} of `{name}` is missing. Fill it in, or split the file there"
        )
    return values


def _rate(step: str) -> Rate | None:
    if not step or float(step) in (0, UNSET_STEP):
        return None
    return rate_of_step(float(step), rounding_of(step))


def _refuse_gaps(segments: list[dict[str, Any]], rate: Rate) -> None:
    """Each segment must start where the last ended, unless all have the time of the first."""
    starts_s = []
    for segment in segments:
        hours, minutes, seconds = map(float, (_setting(segment, "Time", 0) or "0:0:0").split(":"))
        starts_s.append(3600 * hours + 60 * minutes + seconds + segment.get("X0", [0])[0])
    for number, step_s in enumerate(np.diff(starts_s) % _DAY_S, 1):
        length_s = len(segments[number - 1]["data"]) / rate.hz
        if step_s and abs(step_s - length_s) > _CLOCK_JITTER_S + rate.slack * length_s:
            raise InputError(
                f"there is a gap in time of {step_s - length_s:.3g} s before segment {number + 1}. "
                "Split the file there"
            )
