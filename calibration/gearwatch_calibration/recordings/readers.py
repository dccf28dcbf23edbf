"""Which reader opens which vibration recording."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from gearwatch_calibration.recordings.audio import AudioContents
from gearwatch_calibration.recordings.contents import Contents
from gearwatch_calibration.recordings.lvm import open_lvm
from gearwatch_calibration.recordings.matlab import open_mat
from gearwatch_calibration.recordings.numpy_files import open_npy, open_npz
from gearwatch_calibration.recordings.paths import SOUND_SUFFIXES, UFF_SUFFIXES, require_readable
from gearwatch_calibration.recordings.recording import ReadOptions, Recording
from gearwatch_calibration.recordings.sniffing import usual_suffix
from gearwatch_calibration.recordings.tdms import open_tdms
from gearwatch_calibration.recordings.text.table import TextContents
from gearwatch_calibration.recordings.uff import open_uff
from gearwatch_calibration.recordings.variables import VariableContents
from gearwatch_models.errors import InputError, blamed_on

_READERS: dict[str, Callable[[Path], Contents]] = {
    **dict.fromkeys(SOUND_SUFFIXES, AudioContents),
    **dict.fromkeys(UFF_SUFFIXES, partial(VariableContents, open_uff, "a UFF file")),
    ".npy": partial(VariableContents, open_npy, "a NumPy array"),
    ".npz": partial(VariableContents, open_npz, "a NumPy archive"),
    ".mat": partial(VariableContents, open_mat, "a MAT file"),
    ".tdms": partial(VariableContents, open_tdms, "a TDMS file"),
}


def open_contents(path: Path, options: ReadOptions) -> Contents:
    """By how the file begins, or else by its name. Whatever is left is taken for text."""
    require_readable(path)
    with blamed_on(path):
        if (suffix := usual_suffix(path)) == ".lvm":  # one without LabVIEW's header is a table
            contents: Contents = VariableContents(open_lvm, "an LVM file", path)
        else:
            as_text = partial(TextContents, decimal=options.decimal)
            contents = _READERS.get(suffix or path.suffix.lower(), as_text)(path)
        if not contents.signals:
            raise InputError("it holds no signal, only times, counters or single numbers")
    return contents


def open_recording(path: Path, options: ReadOptions) -> Recording:
    return Recording(path, open_contents(path, options), options)
