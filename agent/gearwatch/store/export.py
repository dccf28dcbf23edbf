"""The history as CSV: one line for every ten seconds, with each sensor's columns side by side."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, TextIO

from gearwatch.payloads import utc_text
from gearwatch.store.history import read_rows
from gearwatch_calibration.recordings.spreadsheet import guarded
from gearwatch_models.verdict import State

_FIRST_COLUMNS = ("time", "state", "code", "maintenance")


def write_csv(folder: Path, since: float, until: float, out: TextIO) -> int:
    """Returns how many lines it wrote. It reads twice, since the header must come first."""
    columns, count = dict.fromkeys(_FIRST_COLUMNS), 0
    for line in _lines(folder, since, until):
        columns |= dict.fromkeys(line)
        count += 1
    writer = csv.DictWriter(out, _grouped(list(columns)), extrasaction="ignore")
    writer.writeheader()
    for line in islice(_lines(folder, since, until), count):
        writer.writerow({name: guarded(e) if isinstance(e, str) else e for name, e in line.items()})
    return count


def _lines(folder: Path, since: float, until: float) -> Iterator[dict[str, Any]]:
    for (time, _), rows in groupby(read_rows(folder, since, until), key=lambda row: row[:2]):
        line: dict[str, Any] = {"time": utc_text(time), "code": 0, "maintenance": 0}
        for _, _, sensor, values in rows:
            machine = values.pop("machine")
            line["code"] = max(line["code"], machine["code"])
            line["maintenance"] |= machine["maintenance"]
            line |= {f"tag:{name}": value for name, value in machine["tags"].items()}
            line |= {f"{sensor}.{name}": value for name, value in values.items()}
        yield line | {"state": State(line["code"]).word}


def _grouped(columns: list[str]) -> list[str]:
    """Tags, then each sensor's columns together, however late one of them first turns up."""
    groups: dict[str, list[str]] = {"tag": []}
    for name in columns[len(_FIRST_COLUMNS) :]:
        groups.setdefault(re.split("[.:]", name)[0], []).append(name)
    return list(chain(_FIRST_COLUMNS, *groups.values()))
