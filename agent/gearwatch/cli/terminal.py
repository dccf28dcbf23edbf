"""Prints text that may hold users' names and labels."""

import logging
import re
import sys
from collections.abc import Sequence

_CONTROL_CHARACTERS = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
"""With those that break a line or turn the direction of writing."""


def harmless(text: object) -> str:
    return _CONTROL_CHARACTERS.sub(lambda match: ascii(match[0])[1:-1], str(text))


class HarmlessFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return harmless(super().format(record))


def say(text: object) -> None:
    print(harmless(text), flush=True)


def table_lines(rows: Sequence[Sequence[object]]) -> list[str]:
    cells = [[harmless(cell).replace("\n", " ") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def say_table(rows: Sequence[Sequence[object]]) -> None:
    say("\n".join(table_lines(rows)))


def complain(error: Exception | str) -> None:
    print(f"gearwatch: {harmless(error)}", file=sys.stderr)
