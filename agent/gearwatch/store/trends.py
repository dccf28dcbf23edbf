"""A long stretch of the history as a few hundred steps, which hide neither a fault nor a gap."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from gearwatch.store.history import HISTORY_NAME, ROW_S, reading
from gearwatch_models.verdict import State

MOST_STEPS = 360
_SLICE_S = 600  # one query's share, so that the agent's writes never wait long


@dataclass(frozen=True, slots=True)
class Step:
    start: int
    state: State | None
    """The machine's gravest. None if part of the time was not watched, and the rest hid nothing."""
    lows: list[float | None]
    highs: list[float | None]


def step_for(span_s: int) -> int:
    unit_s = ROW_S if span_s <= MOST_STEPS * _SLICE_S else _SLICE_S
    return math.ceil(span_s / MOST_STEPS / unit_s) * unit_s


def trend(
    folder: Path, until: float, span_s: int, sensor: str, keys: Sequence[str]
) -> Iterator[Step]:
    """Of the rows that have ended by `until`, with the range of each of that sensor's `keys`."""
    if not (folder / HISTORY_NAME).exists():
        return
    step_s, end = step_for(span_s), int(until // ROW_S * ROW_S)
    # A word among the numbers counts as none, since SQLite ranks text over every number.
    numbers = [
        f"CASE WHEN sensor = :sensor AND json_type(json, :key{n}) IN ('real', 'integer') "
        f"THEN json_extract(json, :key{n}) END"
        for n in range(len(keys))
    ]
    columns = [
        "count(DISTINCT time), min(era), max(era), max(json_extract(json, '$.machine.code'))",
        *(f"min({each}), max({each})" for each in numbers),
    ]
    query = f"SELECT {', '.join(columns)} FROM rows WHERE time >= :start AND time < :stop"
    names = {"sensor": sensor} | {f"key{n}": f"$.{json.dumps(key)}" for n, key in enumerate(keys)}
    with reading(folder) as file:
        earlier: set[str] | None = None
        for start in range((end - span_s) // step_s * step_s, end, step_s):
            stop = min(start + step_s, end)
            slices = [
                file.execute(
                    query, names | {"start": at, "stop": min(at + _SLICE_S, stop)}
                ).fetchone()
                for at in range(start, stop, _SLICE_S)
            ]
            counts, firsts, lasts, codes, *ranges = (
                [each for each in column if each is not None]
                for column in zip(*slices, strict=True)
            )
            # A new era is a restart, which can fall within one row and so leave none out.
            eras = {*firsts, *lasts}
            is_one_run = len(eras) == 1 and (earlier is None or eras <= earlier)
            is_whole = is_one_run and sum(counts) * ROW_S >= stop - start
            gravest, earlier = max(codes, default=State.HEALTHY), eras
            yield Step(
                start,
                State(gravest) if is_whole or gravest >= State.NO_SIGNAL else None,
                [min(each, default=None) for each in ranges[::2]],
                [max(each, default=None) for each in ranges[1::2]],
            )
