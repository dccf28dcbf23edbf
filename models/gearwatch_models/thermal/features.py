"""The thermal front end."""

import numpy as np

from gearwatch_models.arrays import Floats
from gearwatch_models.manifest import Crop, ThermalInput
from gearwatch_models.scoring import Features
from gearwatch_models.thermal.frames import Frame
from gearwatch_models.thermal.opencv import opencv
from gearwatch_models.thermal.regions import Box

_COARSE_PX, _HEAT_STEPS, _SHAPE_PX = 16, 12, 8
_PATTERN_PX, _SAMPLES_PER_CELL = 6, 4
# In standard deviations of the warm part. A box is 3.5 wide, so this stays inside the outline,
# which changes with the camera's angle more than a fault changes anything.
_PATTERN_WIDTH = 3.0
_TINY = 1e-9
# Finer towards the hot end, where the machine is.
_HEAT_EDGES = np.round(_COARSE_PX**2 * (1 - np.linspace(1, 0, _HEAT_STEPS + 1) ** 2)).astype(int)


def picture(frame: Frame, size_px: int, crop: Crop) -> Floats:
    """(planes, size, size): colours from 0 to 1, or the rise over ambient in degrees C."""
    cv2 = opencv()
    wanted = Box(*crop.region or ()).of(frame.clean_pixels)
    small: Floats = cv2.resize(wanted, (size_px, size_px), interpolation=cv2.INTER_AREA)
    if frame.kind == "colour":
        return small.transpose(2, 0, 1).astype(np.float32) / 255
    # The room changes more in a day than faults differ.
    rise_c: Floats = small - np.float32(frame.ambient_c(crop.ambient))
    return rise_c[None]


def signature_widths(spec: ThermalInput) -> dict[str, int]:
    heat = _HEAT_STEPS * (3 if spec.kind == "colour" else 1)
    return {"heat": heat, "shape": _SHAPE_PX**2, "pattern": _PATTERN_PX**2}


def thermal_features(pictures: Floats, spec: ThermalInput) -> Features:
    """The scale is the bundle's, never the frame's own: how hot it is must survive.

    The signature is how much of the picture is how hot, the shape of what is warm, and where on
    that the heat lies. A camera that has been nudged changes none of them.
    """
    scaled = pictures / np.float32(spec.span_c)
    cells = _coarse(scaled)
    ranked = np.take_along_axis(cells, cells.sum(axis=1, keepdims=True).argsort(axis=-1), axis=-1)
    steps = np.add.reduceat(ranked, _HEAT_EDGES[:-1], axis=-1) / np.diff(_HEAT_EDGES)
    inputs = np.repeat(scaled, spec.planes // scaled.shape[1], axis=1)
    shapes = [_centred_shape(each) for each in cells.sum(axis=1)]
    patterns = [_pattern(each) for each in scaled.sum(axis=1)]
    return Features(inputs, np.hstack([steps.reshape(len(pictures), -1), shapes, patterns]))


def _centred_shape(cells: Floats) -> Floats:
    cv2 = opencv()
    warmth = ((cells - cells.mean()) / (cells.std() + _TINY)).reshape(_COARSE_PX, _COARSE_PX)
    weights = np.maximum(warmth, 0) + _TINY
    places = np.arange(_COARSE_PX)
    centre = [float(weights.sum(axis=axis) @ places / weights.sum()) for axis in (0, 1)]
    centred = cv2.getRectSubPix(warmth, (_COARSE_PX, _COARSE_PX), centre)
    shape: Floats = cv2.resize(centred, (_SHAPE_PX, _SHAPE_PX), interpolation=cv2.INTER_AREA)
    return shape.ravel()


def _pattern(warmth: Floats) -> Floats:
    """The rise over the background, on a grid that moves and scales with the warm part."""
    cv2 = opencv()
    smooth = cv2.GaussianBlur(warmth, (5, 5), 1)
    some = smooth[::2, ::2].ravel()
    rise = smooth - np.partition(some, len(some) // 4)[len(some) // 4]
    # Pixels count by their own warmth, so that the level is the machine's however small it looks.
    warm = np.maximum(rise, 0).ravel()
    weights = warm * warm
    level = float(weights @ warm) / (float(weights.sum()) + _TINY) + _TINY
    # The mask is full at three quarters of that level, so a hot spot does not pull the grid along.
    moments = cv2.moments(np.clip(rise * (2 / level) - 0.5, _TINY, 1))
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    spread = np.sqrt(np.array([moments["mu20"], moments["mu02"]]) / moments["m00"])
    side = _PATTERN_PX * _SAMPLES_PER_CELL
    step = _PATTERN_WIDTH * spread / side
    samples = cv2.warpAffine(
        rise,
        np.column_stack([np.diag(step), centre - step * (side - 1) / 2]),
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    cells: Floats = cv2.resize(samples, (_PATTERN_PX, _PATTERN_PX), interpolation=cv2.INTER_AREA)
    return cells.ravel()


def contrast(pictures: Floats) -> Floats:
    """Of shapes, not of noise."""
    contrasts: Floats = _coarse(pictures).std(axis=-1).max(axis=-1)
    return contrasts


def _coarse(pictures: Floats) -> Floats:
    count, planes, size_px, _ = pictures.shape
    cell_px = size_px // _COARSE_PX
    rows = pictures.reshape(count, planes, _COARSE_PX, cell_px, size_px).mean(axis=3)
    cells: Floats = rows.reshape(count, planes, _COARSE_PX**2, cell_px).mean(axis=-1)
    return cells
