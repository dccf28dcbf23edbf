"""NI's TDMS, read one segment at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any

from gearwatch_calibration.recordings import words
from gearwatch_calibration.recordings.timing import UNSET_STEP, rate_of_step
from gearwatch_calibration.recordings.variables import Series, Variables, library
from gearwatch_models.arrays import Floats


@contextmanager
def open_tdms(path: Path) -> Iterator[Variables]:
    nptdms = library("nptdms")
    with path.open("rb") as file, nptdms.TdmsFile.open(file) as tdms:
        found = Variables(settings=list(tdms.properties.items()))
        channels = [each for group in tdms.groups() for each in group.channels() if len(each)]
        names = [channel.name for channel in channels]
        for holder in (*tdms.groups(), *channels):
            found.settings += [each for each in holder.properties.items() if each[0][:3] != "wf_"]
        for channel in channels:
            facts = channel.properties
            step, step_unit = facts.get("wf_increment"), str(facts.get("wf_xunit_string", ""))
            is_twice = names.count(channel.name) > 1
            name = f"{channel.group_name}/{channel.name}" if is_twice else channel.name
            if words.is_frequency(str(facts.get("wf_xname", "")), step_unit):
                found.left_out.append(f"`{name}` is a spectrum, not a recording")
            elif len(channel) == 1:
                found.add(name, channel[:])
            elif channel.dtype.kind in "uifM":
                rate = None
                if step and step > 0 and step != UNSET_STEP:
                    rate = rate_of_step(step * (words.seconds_per(step_unit) or 1))
                unit = str(facts.get("unit_string") or facts.get("NI_UnitDescription", ""))
                pieces = partial(_segments, file, channel)
                found.series.append(Series(name, len(channel), pieces, unit, rate))
        yield found


def _segments(file: IO[bytes], channel: Any) -> Iterator[Floats]:
    for chunk in channel.data_chunks():
        place = file.tell()
        yield chunk[:]
        file.seek(place)  # other channels have been read from the same file meanwhile
