"""Each file format: how to write a simulated one, and the call that a user would read it with."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import cv2
import h5py
import lvm_read
import nptdms
import numpy as np
import pyuff
import scipy.io
import soundfile

from gearwatch_models.arrays import Floats
from tests.support.formats import lvm, save_mat73, save_tdms, save_uff

RATE_HZ = 25_600


class Format(NamedTuple):
    name: str
    write: Callable[[Path, Floats], object]
    peer: str
    read: Callable[[Path], object]


def write_csv(path: Path, samples: Floats, size_bytes: int = 1) -> None:
    """Repeated until it has that size."""
    rows, count = ["".join(f",{value:.6f}" for value in row) for row in samples.tolist()], 0
    with path.open("w") as file:
        file.write("time [s],x [g],y [g],z [g]\n")
        while not count or file.tell() < size_bytes:
            file.writelines(f"{n / RATE_HZ:.8f}{row}\n" for n, row in enumerate(rows, count))
            count += len(rows)


def _write_seu(path: Path, samples: Floats) -> None:
    title = "Frequency Limit\t10000\nSpectral Lines\t1600\nData"
    np.savetxt(path, np.tile(samples, 3)[:, :8], "%.6f", "\t", "\t\n", title, comments="")


def _write_each(save: Callable[[str, Floats], object], suffix: str) -> Callable[..., None]:
    def write(folder: Path, frames_c: Floats) -> None:
        folder.mkdir()
        for number, frame_c in enumerate(frames_c):
            save(f"{folder / str(number)}{suffix}", frame_c)

    return write


def _read_each(read: Callable[[str], object]) -> Callable[[Path], object]:
    return lambda folder: [read(str(path)) for path in folder.iterdir()]


def _coloured(frame_c: Floats) -> Floats:
    return cv2.applyColorMap((3 * frame_c).clip(0, 255).astype(np.uint8), cv2.COLORMAP_INFERNO)


def _write_video(path: Path, frames_c: Floats) -> None:
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), 9, frames_c.shape[:0:-1])
    for frame_c in frames_c:
        video.write(_coloured(frame_c))
    video.release()


def _read_video(path: Path) -> None:
    video = cv2.VideoCapture(str(path))
    while video.read()[0]:
        pass


SIGNALS = {
    "WAV": Format(
        "a.wav",
        lambda path, samples: soundfile.write(path, samples, RATE_HZ, "FLOAT"),
        "soundfile.read",
        lambda path: soundfile.read(path, dtype="float32"),
    ),
    "FLAC": Format(
        "a.flac",
        lambda path, samples: soundfile.write(path, samples / 16, RATE_HZ, "PCM_24"),
        "soundfile.read",
        lambda path: soundfile.read(path, dtype="float32"),
    ),
    "CSV": Format(
        "a.csv",
        write_csv,
        "numpy.loadtxt",
        lambda path: np.loadtxt(path, delimiter=",", skiprows=1),
    ),
    "SEU, eight channels": Format(
        "seu.csv", _write_seu, "numpy.loadtxt", lambda path: np.loadtxt(path, skiprows=3)
    ),
    "LVM, two channels": Format(
        "a.lvm",
        lambda path, samples: path.write_text(lvm(samples[:, :2].astype(float).round(6))),
        "lvm_read.read",
        lambda path: lvm_read.read(str(path), read_from_pickle=False, dump_file=False),
    ),
    "MAT 5": Format(
        "a.mat",
        lambda path, samples: scipy.io.savemat(
            path, {"data": samples, "fs": RATE_HZ}, do_compression=True
        ),
        "scipy.io.loadmat",
        scipy.io.loadmat,
    ),
    "MAT 7.3": Format(
        "73.mat",
        lambda path, samples: save_mat73(path, data=samples, fs=RATE_HZ),
        "h5py",
        lambda path: h5py.File(path)["data"][()],
    ),
    "TDMS": Format(
        "a.tdms",
        lambda path, samples: save_tdms(path, samples, wf_increment=1 / RATE_HZ),
        "TdmsFile.read",
        nptdms.TdmsFile.read,
    ),
    "UFF": Format("a.uff", save_uff, "pyuff", lambda path: pyuff.UFF(str(path)).read_sets()),
    "NPY": Format("a.npy", np.save, "numpy.load", np.load),
    "NPZ": Format(
        "a.npz",
        lambda path, samples: np.savez_compressed(path, data=samples, fs=RATE_HZ),
        "numpy.load",
        lambda path: np.load(path)["data"],
    ),
}
FRAMES = {
    "PNG": Format(
        "png",
        _write_each(lambda name, frame_c: cv2.imwrite(name, _coloured(frame_c)), ".png"),
        "cv2.imread",
        _read_each(cv2.imread),
    ),
    "TIFF in °C": Format(
        "tiff",
        _write_each(cv2.imwrite, ".tiff"),
        "cv2.imread",
        _read_each(lambda name: cv2.imread(name, cv2.IMREAD_ANYDEPTH)),
    ),
    "Temperature CSV": Format(
        "csv",
        _write_each(lambda name, frame_c: np.savetxt(name, frame_c, "%.2f", ","), ".csv"),
        "numpy.loadtxt",
        _read_each(lambda name: np.loadtxt(name, delimiter=",")),
    ),
    "NPY stack": Format("stack.npy", np.save, "numpy.load", np.load),
    "Video": Format("a.mp4", _write_video, "cv2.VideoCapture", _read_video),
}
