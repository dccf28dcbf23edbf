"""Captures from a camera or a network stream through OpenCV."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from gearwatch.sources.drivers.child import DeviceLostError
from gearwatch.sources.drivers.frame_picker import FramePicker
from gearwatch_calibration.recordings.video import keep_16_bits
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError
from gearwatch_models.thermal.cameras import LEPTON_TELEMETRY_SHAPE, TC001_SHAPE, decode_celsius
from gearwatch_models.thermal.opencv import opencv

_POLL_S = 0.15
# Once opened, a TC001 gives about 2 s of noise, and a Lepton calibrates its shutter.
_RADIOMETRIC_START_UP_S = 2.5
_PIXEL_FORMATS = {"lepton": "Y16 ", "tc001": "YUYV", "y16": "Y16 "}
# The driver takes the nearest size it has, which gives an 80 x 60 Lepton its telemetry too.
_SHAPES = {"lepton": LEPTON_TELEMETRY_SHAPE, "tc001": TC001_SHAPE}

Shot = tuple[Floats, float]
"""Pixels, and when they came on the monotonic clock, which all processes share."""


def capture(
    device: str,
    camera_format: str,
    rate_hz: float,
    scale_c: float | None,
    offset_c: float | None,
    shape: tuple[int, int] | None,
    timeout_s: int,
) -> Iterator[Shot]:
    """A thread takes every frame from the driver, so that none grows old in its queue."""
    is_stream, is_colour = "://" in device, camera_format == "colour"
    if is_stream:
        camera = _open_stream(device, timeout_s)
    else:
        camera = _open_device(device, timeout_s)
        _choose_mode(camera, camera_format, shape or _SHAPES.get(camera_format))

    def decode(raw: Floats) -> Floats:
        return _rgb(raw) if is_colour else decode_celsius(raw, camera_format, scale_c, offset_c)

    has_just_started = not (is_stream or is_colour)
    start_up_s = _RADIOMETRIC_START_UP_S if has_just_started else 0
    due: SimpleQueue[Shot] = SimpleQueue()
    picker = FramePicker(decode, start_up_s, rate_hz)
    # Never shut down: a read can block for good, and this process is ended from outside.
    reader = ThreadPoolExecutor(1).submit(_drain, camera, picker, due)
    while not reader.done():
        picker.require_alive(time.monotonic())
        with suppress(Empty):
            yield due.get(timeout=_POLL_S)
    reader.result()
    raise DeviceLostError("the camera is silent: it gives no frames, or was disconnected")


def _drain(camera: Any, picker: FramePicker, due: "SimpleQueue[Shot]") -> None:
    cv2 = opencv()
    height, width = (
        int(camera.get(key)) for key in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
    )
    while camera.grab():
        if not picker.wants(now := time.monotonic()):
            continue
        decoded, raw = camera.retrieve()
        if not decoded or raw is None:
            continue
        if raw.dtype == np.uint8 and raw.size == 2 * height * width:
            raw = raw.reshape(height, width, 2)  # some OpenCVs give one row of bytes
        if (pixels := picker.pick(raw, now)) is not None and due.empty():
            due.put((pixels, now))


def _rgb(raw: Floats) -> Floats:
    if raw.dtype != np.uint8 or raw.shape[2:] != (3,):
        raise InputError(
            "it gives 16-bit frames, which `colour` would cut to 8 bits. Use `lepton` or `y16`"
        )
    cv2 = opencv()
    rgb: Floats = cv2.cvtColor(raw, cv2.COLOR_BGR2RGB)
    return rgb


def _open_stream(url: str, timeout_s: int) -> Any:
    """No message may quote the address, which can hold a password."""
    cv2 = opencv()
    settings = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, 1000 * timeout_s]
    settings += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, 1000 * timeout_s]
    settings += [cv2.CAP_PROP_N_THREADS, 1]  # each further thread holds one frame back
    camera = cv2.VideoCapture(url, cv2.CAP_FFMPEG, settings)
    if not camera.isOpened():
        raise DeviceLostError(
            "the camera is silent: its address gives no video, or it refuses the login"
        )
    keep_16_bits(camera)
    return camera


def _open_device(device: str, timeout_s: int) -> Any:
    cv2 = opencv()
    path = Path(f"/dev/video{device}" if device.isdecimal() else device)
    if not path.exists():
        raise DeviceLostError(f"there is no camera at {path}")
    if not path.is_char_device():
        raise InputError(f"{path} is not a camera. For a video or images, use `type: file`.")
    if not os.access(path, os.R_OK | os.W_OK):
        raise DeviceLostError(f"no permission to open {path}; this user needs the group `video`")
    os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = str(timeout_s)
    camera = cv2.VideoCapture(str(path), cv2.CAP_V4L2)
    if not camera.isOpened():
        raise DeviceLostError(f"{path} is busy, or gives no video")
    return camera


def _choose_mode(camera: Any, camera_format: str, shape: tuple[int, int] | None) -> None:
    cv2 = opencv()
    if wanted := _PIXEL_FORMATS.get(camera_format):
        camera.set(cv2.CAP_PROP_FOURCC, _fourcc(wanted))
    if shape:
        camera.set(cv2.CAP_PROP_FRAME_HEIGHT, shape[0])
        camera.set(cv2.CAP_PROP_FRAME_WIDTH, shape[1])
    # `set` reports success even when OpenCV fell back on a colour format, whose two bytes a pixel
    # would pass for counts.
    chosen = camera.get(cv2.CAP_PROP_FOURCC)
    if wanted and chosen != _fourcc(wanted):
        raise InputError(
            f"the camera offers no {wanted.strip()} frames, which `format: {camera_format}` needs. "
            "Try its other video node, or `format: colour` for 8-bit video."
        )
    if wanted or chosen == _fourcc("Y16 "):
        camera.set(cv2.CAP_PROP_CONVERT_RGB, 0)


def _fourcc(name: str) -> int:
    return int.from_bytes(name.encode(), "little")
