"""Adds rows to a data set's manifest, and leaves what the user has written there as it is."""

import csv
import io
import json
import re
import shutil
from pathlib import Path

from gearwatch_calibration.recordings.manifest_csv import find_header
from gearwatch_calibration.recordings.spreadsheet import guarded
from gearwatch_models.atomic import replacing
from gearwatch_models.labels import plain_text


def add_row(path: Path, row: dict[str, str]) -> None:
    """In the file's own encoding, delimiter and line ends. The caller locks its folder."""
    content = (path.exists() and path.read_bytes()) or b"file,label\n"
    encoding = json.detect_encoding(content)
    lines = io.StringIO(content.decode(encoding), newline="").readlines()
    index, delimiter, columns = find_header(lines, path)
    header = lines[index].rstrip("\r\n")
    ending = lines[index].removeprefix(header) or "\n"
    added = [name for name in row if name not in columns]
    longer = delimiter.join([header, *added]) + ending
    text = io.StringIO()
    text.writelines(longer if line.rstrip("\r\n") == header else line for line in lines)
    if not re.search(r"[\r\n]\Z", text.getvalue()):
        text.write(ending)
    writer = csv.writer(text, delimiter=delimiter, lineterminator=ending)
    writer.writerow(guarded(plain_text(row.get(name, "")).strip()) for name in (*columns, *added))
    with replacing(path.resolve()) as draft:
        draft.write_bytes(text.getvalue().encode(encoding))
        if path.exists():
            shutil.copymode(path, draft)
