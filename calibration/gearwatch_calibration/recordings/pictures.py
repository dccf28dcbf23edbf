"""Thermal recordings: files of one frame, folders of them, NumPy stacks and video."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np

from gearwatch_calibration.recordings.notes import read_notes
from gearwatch_calibration.recordings.paths import (
    IMAGE_SUFFIXES,
    MANIFEST_NAME,
    STACK_SUFFIXES,
    describe,
    files_under,
    require_readable,
)
from gearwatch_calibration.recordings.radiometric_jpeg import embedded_celsius
from gearwatch_calibration.recordings.stacks import open_stack
from gearwatch_calibration.recordings.temperature_csv import parse_table
from gearwatch_calibration.recordings.video import keep_16_bits
from gearwatch_models.arrays import Floats
from gearwatch_models.errors import InputError, blamed_on
from gearwatch_models.thermal import cameras
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.opencv import opencv

DEFAULT_FRAME_RATE_HZ = 1.0
MAX_FRAME_BYTES = 32 * 2**20
# Folders are full of other text files, so the last two are read only when named.
_TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
_COLDEST_KELVIN_SCENE = 200


@dataclass(frozen=True)
class PictureOptions:
    """What a file's counts mean. Files that hold temperatures are read as they are."""

    format: cameras.RadiometricFormat | None = None
    scale_c: float | None = None
    """With `y16`, degrees C = count x scale_c + offset_c."""
    offset_c: float | None = None
    event_only: bool = False
    """Of a capture, read only the part in which the alarm's condition held."""

    def __post_init__(self) -> None:
        formats = get_args(cameras.RadiometricFormat)
        if self.format not in (None, *formats):
            raise InputError(f"`{self.format}` is no camera format. Use {', '.join(formats)}")
        try:
            cameras.check_scale(self.format, self.scale_c, self.offset_c)
        except ValueError as error:
            raise InputError(str(error)) from error


NO_OPTIONS = PictureOptions()


def read_image(path: Path, *, options: PictureOptions = NO_OPTIONS) -> Floats:
    """The pixels of a file that holds one frame."""
    suffix = path.suffix.lower()
    if suffix in STACK_SUFFIXES:
        if len(stack := open_stack(path)) > 1:
            raise InputError(f"{path} holds {len(stack)} frames, not one")
        with blamed_on(path):
            return _pixels(stack[0], options)
    require_readable(path)
    if path.name.lower() == MANIFEST_NAME:
        raise InputError(f"{path} is a data set's manifest, not a frame")
    if path.stat().st_size > MAX_FRAME_BYTES:
        raise InputError(f"{path} is over {MAX_FRAME_BYTES >> 20} MB, the limit for one frame")
    content = path.read_bytes()
    with blamed_on(path):
        if suffix == ".yuyv":
            return _raw_tc001(content, options)
        if suffix in _TABLE_SUFFIXES:
            return _pixels(parse_table(content, expects_counts=bool(options.format)), options)
        if (celsius := embedded_celsius(content)) is not None:
            return cameras.possible_celsius(celsius, "Its calibration may be damaged")
    stored = _decode_image(path, content)
    with blamed_on(path):
        return _pixels(stored, options)


def images_in(folder: Path) -> list[Path]:
    """NumPy files count only where there is nothing else, or if gearwatch recorded them."""
    stacks = files_under(folder, STACK_SUFFIXES)
    if images := list(filter(read_notes, stacks)) or files_under(folder, IMAGE_SUFFIXES) or stacks:
        return images
    raise InputError(f"{folder} holds no images ({describe(IMAGE_SUFFIXES | STACK_SUFFIXES)})")


def image_frames(
    paths: Sequence[Path],
    rate_hz: float = DEFAULT_FRAME_RATE_HZ,
    *,
    options: PictureOptions = NO_OPTIONS,
) -> Iterator[Frame]:
    """One sequence, with a frame for each image. A stack gives all of its own."""
    index = 0.0
    for path in paths:
        if path.suffix.lower() in STACK_SUFFIXES:
            stack, notes = open_stack(path), read_notes(path)
            if notes and options.event_only and (wanted := notes.event_range) is not None:
                stack = stack[wanted.start : wanted.stop]
            step = rate_hz / notes.rate_hz if notes else 1
            timed = (((index + place * step) / rate_hz, raw) for place, raw in enumerate(stack))
            yield from _sequence(path, timed, options) if len(stack) else ()
            index += len(stack) * step
        else:
            yield Frame(read_image(path, options=options), index / rate_hz)
            index += 1


def video_frames(
    path: Path, rate_hz: float | None = None, *, options: PictureOptions = NO_OPTIONS
) -> Iterator[Frame]:
    """Every frame, or at most `rate_hz` of them for each second of video.

    A stack has no times, so all its frames come at the rate in its notes, or else at `rate_hz`.
    """
    if path.suffix.lower() in IMAGE_SUFFIXES | STACK_SUFFIXES | _TABLE_SUFFIXES:
        return image_frames([path], rate_hz or DEFAULT_FRAME_RATE_HZ, options=options)
    return _sequence(path, _decode_video(path, rate_hz), options)


def thermal_frames(
    path: Path, rate_hz: float | None = None, *, options: PictureOptions = NO_OPTIONS
) -> Iterator[Frame]:
    """The frames of a folder, an image, a stack or a video."""
    if path.is_dir():
        return image_frames(images_in(path), rate_hz or DEFAULT_FRAME_RATE_HZ, options=options)
    return video_frames(path, rate_hz, options=options)


def _sequence(
    path: Path, timed: Iterable[tuple[float, Floats]], options: PictureOptions
) -> Iterator[Frame]:
    frame = None
    for offset_s, raw in timed:
        with suppress(cameras.ShutterError):
            with blamed_on(f"{path} at {offset_s:g} s" if offset_s else path):
                frame = Frame(_pixels(raw, options), offset_s)
            yield frame
    if frame is None:
        raise InputError(f"{path}: every frame was taken before or during a shutter calibration")


def _pixels(stored: Floats, options: PictureOptions) -> Floats:
    """A frame's pixels, from (height, width) or (height, width, channels) with red first."""
    if stored.dtype.kind == "f":
        return _stored_celsius(stored)
    is_colour = stored.shape[2:] == (3,)
    if is_colour and stored.dtype != np.uint8 and (stored == stored[..., :1]).all():
        stored, is_colour = stored[..., 0], False
    if options.format:
        return cameras.decode_celsius(stored, options.format, options.scale_c, options.offset_c)
    if stored.dtype == np.uint8 and stored.shape[2:] != (2,):
        return np.array(stored if is_colour else np.dstack([stored] * 3), order="C")
    if stored.dtype == np.uint16 and is_colour:
        return (stored >> 8).astype(np.uint8)
    raise InputError(
        "it holds a camera's counts, whose temperature scale is not known. State the camera's "
        "format (lepton, tc001), or y16 with a scale and an offset"
    )


def _stored_celsius(stored: Floats) -> Floats:
    remedy = "Floating-point values must be degrees C, and counts must be saved as integers"
    if stored.ndim != 2:
        raise InputError(f"it has {stored.shape[2]} numbers for each pixel. {remedy}")
    celsius = cameras.possible_celsius(stored, remedy)
    if (celsius > _COLDEST_KELVIN_SCENE).all():
        raise InputError(
            f"even its coldest pixel is {celsius.min():.0f}, which looks like kelvin. "
            "Save it in degrees C, or give a table the first line `Unit: K`"
        )
    return celsius


def _raw_tc001(content: bytes, options: PictureOptions) -> Floats:
    height, width = cameras.TC001_SHAPE
    if len(content) != 2 * height * width:
        raise InputError(
            f"it has {len(content)} bytes, but one raw TC001 frame has {2 * height * width}"
        )
    words = np.frombuffer(content, "<u2").reshape(height, width)
    if options.format != "tc001" and not cameras.is_grey_yuyv(words[: height // 2]):
        raise InputError("its top half is not a TC001's grey picture. If it is one, say `tc001`")
    return cameras.tc001_celsius(words)


def _decode_image(path: Path, content: bytes) -> Floats:
    cv2 = opencv()
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    try:
        stored: Floats | None = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
        is_tiff = stored is not None and content[:2] in (b"II", b"MM")
        pages = cv2.imreadmulti(str(path), 1, 1, flags=flags)[1] if is_tiff else ()
    except cv2.error:
        stored = None
    if stored is None:
        raise InputError(f"{path} is damaged, or is not an image ({describe(IMAGE_SUFFIXES)})")
    if pages and pages[0].shape == stored.shape:  # a smaller page is only a preview
        raise InputError(f"{path} has several pages. Save one frame a file, or a NumPy stack")
    return stored[..., 2::-1] if stored.ndim == 3 else stored


def _decode_video(path: Path, rate_hz: float | None) -> Iterator[tuple[float, Floats]]:
    cv2 = opencv()
    require_readable(path)
    # An absolute path, so that FFmpeg cannot take a name like `http:x.avi` for an address.
    video = cv2.VideoCapture(str(path.absolute()))
    due_s, is_empty = 0.0, True
    try:
        keep_16_bits(video)
        while video.grab():
            offset_s = video.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if rate_hz and offset_s + 1e-6 < due_s:
                continue
            decoded, stored = video.retrieve()
            if not decoded:
                raise InputError(f"{path} is damaged at {offset_s:.1f} s")
            due_s, is_empty = due_s + 1 / rate_hz if rate_hz else 0.0, False
            yield offset_s, stored[..., ::-1] if stored.ndim == 3 else stored
    finally:
        video.release()
    if is_empty:
        raise InputError(f"{path} is damaged, or is not a video that OpenCV can read")


def is_one_frame(path: Path) -> bool:
    """Such files join their neighbours in a sequence. Any other is a sequence by itself."""
    with suppress(InputError):
        if path.suffix.lower() in STACK_SUFFIXES:
            return len(open_stack(path)) == 1 and not read_notes(path)
    return path.suffix.lower() in IMAGE_SUFFIXES
