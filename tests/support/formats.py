"""Writes signals in the formats of other programs."""

import h5py
import numpy as np
from nptdms import ChannelObject, RootObject, TdmsWriter

RATE_HZ = 25_600


def times(values):
    return np.arange(len(values)) / RATE_HZ


def save_mat73(path, **variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            is_text = isinstance(value, str)
            stored = (
                np.array([list(map(ord, value))], np.uint16) if is_text else np.atleast_2d(value)
            )
            file[name] = stored.T
            file[name].attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def save_tdms(path, values, **properties):
    with TdmsWriter(str(path)) as writer:
        writer.write_segment([RootObject({"RPM": 1797.0})])
        for start in range(0, len(values), 9000):
            columns = enumerate(values[start : start + 9000].T)
            writer.write_segment(
                [ChannelObject("rig", f"ai{n}", each, properties) for n, each in columns]
            )


def save_records(path, values):
    stamps = np.datetime64("2027-01-02") + (times(values) * 1e9).astype("timedelta64[ns]")
    np.save(path, np.rec.fromarrays([stamps, *values.T], names="when,a,b"))


def save_uff(path, values):
    lines = []
    for number, signal in enumerate(values.T, 1):
        lines += ["    -1", "    58", *["NONE"] * 5]
        lines.append(f"{1:5}{0:10}{0:5}{0:10} {'NONE':10}{number:10}{3:4} {'NONE':10}{0:10}{0:4}")
        lines.append(f"{4:10}{len(signal):10}{1:10}{0:13.5E}{1 / RATE_HZ:13.5E}{0:13.5E}")
        for kind, unit in ((17, "s"), (12, "g"), (0, "NONE"), (0, "NONE")):
            lines.append(f"{kind:10}{0:5}{0:5}{0:5} {'NONE':20} {unit:20}")
        lines += ["".join(f"{each:20.12E}" for each in row) for row in signal.reshape(-1, 4)]
        lines.append("    -1")
    path.write_text("\n".join(lines) + "\n")


def lvm(values, starts=("09:00:00.0",), x="No", step="3.906250E-5"):
    lines = ["LabVIEW Measurement\t", "Separator\tTab", f"X_Columns\t{x}", "***End_of_Header***\t"]
    rows = [
        f"{t:.6f}" * (x == "One") + f"\t{a}\t{b}"
        for t, (a, b) in zip(times(values), values, strict=True)
    ]
    for start, part in zip(starts, np.array_split(rows, len(starts)), strict=True):
        lines += ["\t", "Channels\t2\t\t", f"Time\t{start}\t{start}\t", "Y_Unit_Label\tg\tg\t"]
        lines += [
            f"Delta_X\t{step}\t{step}\t",
            "***End_of_Header***",
            "X_Value\ta\tb\tComment",
            *part,
        ]
    return "\r\n".join(lines) + "\r\n"
