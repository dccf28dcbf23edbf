"""Raw samples from a program's standard output."""

import os
import selectors
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field, PrivateAttr, ValidationInfo, model_validator

from gearwatch.children import TetheredChild
from gearwatch.config.section import config_folder
from gearwatch.config.sources import MAX_CHANNELS, Accelerometer
from gearwatch.sources.base import SampleBlock, Source, SourceLostError
from gearwatch.sources.calibration import Calibration
from gearwatch.sources.redaction import redacted
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.vibration.windows import SignalFormat

_READ_BYTES = 1 << 16
_KEPT_COMPLAINT_BYTES, _QUOTED_CHARACTERS = 4096, 300
_SAMPLE_BYTES = {"int16": 2, "int24": 3, "int32": 4, "float32": 4, "float64": 8}


class CommandConfig(Accelerometer):
    """A program that writes raw samples to its standard output. It is restarted when it ends."""

    type: Literal["command"]
    run: tuple[str, ...] = Field(
        min_length=1, repr=False, description="The program and its arguments. No shell is involved."
    )
    rate_hz: float = Field(ge=100, le=2_000_000, description="Samples a second on each channel.")
    format: Literal["int16", "int24", "int32", "float32", "float64"] = Field(
        description="One little-endian sample."
    )
    channel_count: int = Field(
        default=1, ge=1, le=MAX_CHANNELS, description="Channels interleaved in the output."
    )
    timeout_s: float = Field(
        default=10, ge=1, le=600, description="Silence after which the program is restarted."
    )
    _folder: Path = PrivateAttr(default_factory=Path.cwd)

    @property
    def folder(self) -> Path:
        """The program runs here, so that its paths too are relative to the YAML file."""
        return self._folder

    def may_give_volts(self) -> bool:
        return self.format.startswith("float")

    @model_validator(mode="after")
    def _channels_exist(self, info: ValidationInfo) -> "CommandConfig":
        if max(self.channels) > self.channel_count:
            raise ValueError(
                f"channel {max(self.channels)} is chosen, but channel_count is "
                f"{self.channel_count}. Set channel_count to the number the program writes"
            )
        self._folder = config_folder(info)
        return self

    def make_source(self) -> "CommandSource":
        return CommandSource(self)


def decode_samples(raw: bytes, sample_format: str) -> Floats:
    """Little-endian samples as float32, with integers scaled so that full scale is 1."""
    width = _SAMPLE_BYTES[sample_format]
    if sample_format.startswith("float"):
        with np.errstate(over="ignore", invalid="ignore"):
            return np.frombuffer(raw, f"<f{width}").astype(np.float32)
    # Each sample goes into the top of a 32-bit word, which keeps its sign.
    words = np.zeros((len(raw) // width, 4), np.uint8)
    words[:, 4 - width :] = np.frombuffer(raw, np.uint8).reshape(-1, width)
    return words.view("<i4").ravel().astype(np.float32) / np.float32(2**31)


class CommandSource(Source):
    def __init__(self, config: CommandConfig) -> None:
        self._config = config
        self.silence_limit_s = config.timeout_s
        self._columns = [channel - 1 for channel in config.channels]
        self._row_bytes = _SAMPLE_BYTES[config.format] * config.channel_count
        full_scale = 1.0 if config.format.startswith("int") else None
        self._signal = SignalFormat(config.rate_hz, len(self._columns), full_scale)
        volts = Calibration("V", (1.0,) * len(self._columns))
        self._calibration = volts if config.may_give_volts() else None
        self._program = redacted(config.run[0], config.run)
        self._require_program()

    def open(self) -> None:
        try:
            self._child = TetheredChild(
                self._config.run,
                cwd=self._config.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"cannot run `{self._program}`: {cause}") from error
        self._partial_row = self._complaint = b""
        self._pipes = selectors.DefaultSelector()
        # Standard error comes first, so that a program's last words are there when it ends.
        for rank, pipe in enumerate((self._child.stderr, self._child.stdout)):
            assert pipe
            self._pipes.register(pipe, selectors.EVENT_READ, rank)

    def read(self, timeout_s: float) -> SampleBlock | None:
        for pipe, _ in sorted(self._pipes.select(timeout_s), key=lambda ready: ready[0].data):
            chunk = os.read(pipe.fd, _READ_BYTES)
            if pipe.fileobj is self._child.stdout:
                if not chunk:
                    raise SourceLostError(self._epitaph())
                return self._whole_rows(self._partial_row + chunk)
            self._complaint = (self._complaint + chunk)[-_KEPT_COMPLAINT_BYTES:]
            if not chunk:
                self._pipes.unregister(pipe.fileobj)
        return None

    def close(self) -> None:
        self._pipes.close()
        self._child.end()

    def _require_program(self) -> None:
        program, folder = self._config.run[0], self._config.folder
        if any("\0" in argument for argument in self._config.run):
            cause = "an argument holds a null character"
        elif shutil.which(folder / program if "/" in program else program):
            return
        elif " " in program:
            cause = "there is no such program. List each argument apart, as in [arecord, -q]"
        elif not os.path.isfile(folder / program):  # noqa: PTH113 (Path's can raise)
            cause = "there is no such program"
        elif "/" in program:
            cause = "it is not executable. Use chmod +x, or put its interpreter first"
        else:
            cause = f"it is not on the PATH. For the one beside this file, write ./{self._program}"
        raise InputError(f"cannot run `{self._program}`: {cause}")

    def _whole_rows(self, raw: bytes) -> SampleBlock | None:
        whole = len(raw) - len(raw) % self._row_bytes
        self._partial_row = raw[whole:]
        if not whole:
            return None
        rows = decode_samples(raw[:whole], self._config.format)
        samples = rows.reshape(-1, self._config.channel_count)[:, self._columns]
        return SampleBlock(samples, self._signal, calibration=self._calibration)

    def _epitaph(self) -> str:
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(0.2)
        code = self._child.returncode
        how = "closed its output" if code is None else f"ended with code {code}"
        complaint = self._complaint
        if len(complaint) == _KEPT_COMPLAINT_BYTES:
            # In a line that has lost its start, nothing marks a secret.
            complaint = complaint.partition(b"\n")[2]
        lines = redacted(complaint.decode(errors="replace"), self._config.run).strip().splitlines()
        last_line = [line[:_QUOTED_CHARACTERS] for line in lines[-1:]]
        return ": ".join([f"`{self._program}` {how}", *last_line])
