"""Text in a CSV cell. A spreadsheet would run one that starts like a formula."""

import re

_FORMULA = re.compile(r"(?![+-]?\d+(\.\d+)?\Z)['\s]*[=+@-]")


def guarded(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if guarded(cell[1:]) == cell else cell
