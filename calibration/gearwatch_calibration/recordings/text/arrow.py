"""Arrow parses numbers faster than NumPy, which in a long table pays for loading it."""

import numpy as np
import pyarrow.csv  # type: ignore[import-untyped, import-not-found, unused-ignore]

from gearwatch_models.arrays import Floats


def parse_rows(text: str, delimiter: str, width: int, columns: list[int]) -> Floats | None:
    """None unless every line is empty, or has `width` cells with numbers in these columns."""
    if text.startswith("\ufeff"):  # Arrow drops it, but only where a chunk happens to start
        return None
    names, content = list(map(str, range(width))), text.encode()
    try:
        table = pyarrow.csv.read_csv(
            pyarrow.py_buffer(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=False),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pyarrow.float64()),
                include_columns=list(map(str, columns)),
                null_values=[],
            ),
        )
    except pyarrow.ArrowException:
        return None
    # Arrow's own `to_numpy` imports pandas.
    return np.array([np.from_dlpack(each.combine_chunks()) for each in table.columns]).T
