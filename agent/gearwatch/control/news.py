"""What a listener hears of a sensor, and its form on the socket: a line of JSON, then arrays."""

import io
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

from numpy.lib import format as npy

from gearwatch.sources.base import Origin, Reading, SampleBlock
from gearwatch.store.tape import Piece
from gearwatch_models.arrays import Floats
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.vibration.windows import SignalFormat

HEARTBEAT = b"\n"
_PLACE = ("stretch", "end_s", "unix_time")


@dataclass(frozen=True)
class News:
    sensor: str
    pieces: list[Piece] = field(default_factory=list)
    origin: Origin = "live"
    model: str | None = None
    rpm: float | None = None
    tags: dict[str, str] = field(default_factory=dict)
    measured_rate_hz: float | None = None
    loss: str | None = None
    """Why no readings come."""
    is_last: bool = False
    fault: str | None = None
    """The one that a running agent names."""


def encoded(news: News) -> bytes:
    headings, arrays = [], io.BytesIO()
    for piece in news.pieces:
        heading: dict[str, Any] = {key: getattr(piece, key) for key in _PLACE}
        reading = piece.reading
        npy.write_array(arrays, piece.values)
        if isinstance(reading, SampleBlock):
            heading |= {"signal": asdict(reading.signal), "tacho": reading.tacho is not None}
            heading |= {"follows_gap": reading.follows_gap, "rpm": reading.rpm}
            if reading.tacho is not None:
                npy.write_array(arrays, reading.tacho)
        else:
            heading["offset_s"] = reading.offset_s
        headings.append(heading)
    return json.dumps(vars(news) | {"pieces": headings}).encode() + b"\n" + arrays.getvalue()


def decoded(link: io.BufferedIOBase) -> Iterator[News | None]:
    """None for a heartbeat. It ends with the connection, even in the middle of a piece."""
    while line := link.readline():
        if line == HEARTBEAT:
            yield None
            continue
        try:
            fields = json.loads(line)
            pieces = [
                Piece(_reading(each, link), **{key: each[key] for key in _PLACE})
                for each in fields.pop("pieces")
            ]
        except ValueError:
            return
        yield News(pieces=pieces, **fields)


def _reading(heading: dict[str, Any], link: io.BufferedIOBase) -> Reading:
    values: Floats = npy.read_array(link)
    if "signal" not in heading:
        return Frame(values, heading["offset_s"])
    tacho = npy.read_array(link) if heading["tacho"] else None
    signal = SignalFormat(**heading["signal"])
    return SampleBlock(values, signal, heading["follows_gap"], heading["rpm"], tacho)
