import pickle
import sys
import tracemalloc

import cv2
import numpy as np
import pytest

from gearwatch.cli.options import picture_options
from gearwatch.sources.picture_file import PictureFileConfig, PictureFileSource
from gearwatch_calibration.recordings.dataset import find_entries
from gearwatch_calibration.recordings.paths import THERMAL_SUFFIXES
from gearwatch_calibration.recordings.pictures import (
    MAX_FRAME_BYTES,
    PictureOptions,
    read_image,
    thermal_frames,
)
from gearwatch_calibration.recordings.summary import summarise_frames
from gearwatch_models.errors import GearwatchError, InputError
from tests.support.needs import real_data
from tests.support.video import lepton_frame, tc001_frame, warm_scene_c

SCENE_C = warm_scene_c(60, 80)
COUNTS = lepton_frame(SCENE_C, telemetry=False)
LEPTON = PictureOptions("lepton")
RGB = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)


def saved(path, pixels):
    if path.suffix == ".npy":
        np.save(path, pixels)
    elif path.suffix == ".csv":
        np.savetxt(path, pixels, "%g", ",")
    elif path.suffix == ".yuyv":
        pixels.tofile(path)
    else:
        assert cv2.imwrite(str(path), pixels)
    return path


def test_the_real_lepton_stack():
    path = real_data("cameras") / "lepton_y16_20_frames.npy"
    frames = list(thermal_frames(path, 8, options=LEPTON))
    first = frames[0].pixels
    assert [frame.offset_s for frame in frames] == [index / 8 for index in range(20)]
    assert (first.min(), first.max(), first[60, 80]) == pytest.approx((20.39, 33.41, 22.08))


def test_the_real_tc001_frame():
    pixels = read_image(real_data("cameras") / "tc001_256x384.yuyv")
    found = pixels.min(), pixels.max(), pixels[96, 128]
    assert found == pytest.approx((16.04, 44.54, 39.85), abs=0.005)


def test_the_real_flir_jpeg():
    assert summarise_frames(real_data("cameras") / "flir_radiometric.jpg") == {
        "kind": "celsius", "frames": 1, "width_px": 640, "height_px": 480,
        "min_c": 22.74, "mean_c": 28.26, "max_c": 35.25,
    }  # fmt: skip


def test_a_flir_jpeg_is_no_picture_when_damaged_or_without_its_library(tmp_path, monkeypatch):
    path = real_data("cameras") / "flir_radiometric.jpg"
    (tmp_path / "renamed.png").write_bytes(path.read_bytes().replace(b"FLIR\0\1\1", b"FLIR\0\1\2"))
    with pytest.raises(InputError, match=r"renamed\.png: its FLIR temperatures are missing"):
        read_image(tmp_path / "renamed.png")
    monkeypatch.setitem(sys.modules, "flyr", None)
    with pytest.raises(GearwatchError, match=r"\[formats\]") as refusal:
        read_image(path)
    assert refusal.value.exit_code == 1


def test_other_makers_radiometric_jpegs_are_no_pictures(tmp_path):
    path = saved(tmp_path / "a.jpg", RGB)
    assert read_image(path).shape == RGB.shape
    plain, raw = path.read_bytes(), COUNTS.tobytes()
    in_app3 = plain[:2] + b"\xff\xff\xe3" + (len(raw) + 2).to_bytes(2, "big") + raw + plain[2:]
    appended = plain + b"HDRI" + np.array([1, 1, 80, 60], "<u4").tobytes() + raw
    for content in (in_app3, appended):
        path.write_bytes(content)
        with pytest.raises(InputError, match="radiometric JPEG, but not FLIR's"):
            read_image(path)


@pytest.mark.parametrize(
    ("name", "stored", "options"),
    [
        ("a.png", COUNTS, LEPTON),
        ("a.png", lepton_frame(SCENE_C), LEPTON),
        ("a.png", np.dstack([COUNTS] * 3), LEPTON),
        ("a.tiff", COUNTS // 4, picture_options("0.04,-273.15")),
        ("a.tiff", np.round(SCENE_C * 100).astype(np.int16), picture_options("0.01,0")),
        ("a.tiff", SCENE_C.astype(np.float32), PictureOptions()),
        ("a.tiff", SCENE_C, LEPTON),
        ("a.npy", SCENE_C.astype(">f8"), LEPTON),
        ("a.npy", np.asfortranarray(COUNTS.astype(">u2")), LEPTON),
        ("a.npy", COUNTS[None, ..., None].astype(np.int64), LEPTON),
        ("a.csv", SCENE_C, LEPTON),
        ("a.csv", COUNTS, LEPTON),
    ],
)
def test_one_scene_in_every_format(tmp_path, name, stored, options):
    path = saved(tmp_path / name, stored)
    (in_folder,) = thermal_frames(tmp_path, options=options)
    for pixels in (read_image(path, options=options), in_folder.pixels):
        assert pixels.dtype == np.float32
        np.testing.assert_allclose(pixels, SCENE_C, atol=0.04)


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("a.png", RGB[..., ::-1]),
        ("a.png", np.dstack([RGB[..., ::-1], np.full((12, 16), 255, np.uint8)])),
        ("a.png", RGB[..., ::-1].astype(np.uint16) * 257),
        ("a.npy", RGB),
        ("a.npy", RGB[None]),
    ],
)
def test_pictures_have_red_first(tmp_path, name, stored):
    np.testing.assert_array_equal(read_image(saved(tmp_path / name, stored)), RGB)


@pytest.mark.parametrize(
    ("name", "stored", "options", "cause"),
    [
        ("a.png", COUNTS, PictureOptions(), "scale is not known"),
        ("a.csv", COUNTS, PictureOptions(), "scale is not known"),
        ("a.png", (COUNTS >> 8).astype(np.uint8), LEPTON, "cut to 8"),
        ("a.png", COUNTS // 4, LEPTON, "impossible"),
        ("a.png", lepton_frame(SCENE_C, shutter=2), LEPTON, "shutter"),
        ("a.tiff", COUNTS.astype(np.float32), LEPTON, "saved as integers"),
        ("a.tiff", SCENE_C + 273.15, PictureOptions(), "looks like kelvin"),
        ("a.npy", RGB / 255, PictureOptions(), "3 numbers for each pixel"),
        ("a.npy", np.zeros(9000), PictureOptions(), r"shape \(9000,\)"),
        ("a.npy", np.zeros((9000, 8)), PictureOptions(), "not a thermal frame"),
        ("a.npy", np.zeros((0, 60, 80)), PictureOptions(), "not numbers as|damaged"),
        ("a.npy", np.array([{}]), PictureOptions(), "not a plain array"),
        ("a.npy", lepton_frame(SCENE_C, shutter=0), LEPTON, "every frame"),
        ("a.yuyv", COUNTS, PictureOptions(), "has 9600 bytes"),
        ("a.yuyv", np.full((384, 256), 19000, "<u2"), PictureOptions(), "top half"),
        ("Manifest.csv", SCENE_C, PictureOptions(), "manifest"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_named_with_the_cause(
    tmp_path, name, stored, options, cause
):
    with pytest.raises(InputError, match=f"{name}.*({cause})"):
        list(thermal_frames(saved(tmp_path / name, stored), options=options))


@pytest.mark.parametrize("typed", ["leptn", "Y16", "0.01,", "lepton,0.01,0", "0,0", "1,nan"])
def test_options_that_make_no_sense_are_refused(typed):
    with pytest.raises(InputError, match=r"format|scale"):
        picture_options(typed)


def test_a_pickle_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "a.npy").write_bytes(pickle.dumps(Trap()))
    np.save(tmp_path / "b.npy", np.array([Trap()]))
    for name in ("a.npy", "b.npy"):
        with pytest.raises(InputError, match="not a plain array"):
            read_image(tmp_path / name)
    assert not (tmp_path / "sprung").exists()


def test_a_large_stack_is_not_loaded_and_a_large_frame_is_refused(tmp_path):
    stack = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint16, (50_000, 60, 80))
    stack[0] = COUNTS
    tracemalloc.start()
    first = next(thermal_frames(tmp_path / "a.npy", options=LEPTON))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_allclose(first.pixels, SCENE_C, atol=0.01)
    assert peak_bytes < MAX_FRAME_BYTES < stack.nbytes / 10
    with pytest.raises(InputError, match="the limit for one frame"):
        read_image((tmp_path / "a.npy").rename(tmp_path / "a.csv"))


def test_a_stack_replays_without_its_shutter_frames(tmp_path):
    stack = [lepton_frame(SCENE_C + n, shutter=state) for n, state in enumerate([0, 3, 1, 2, 3])]
    path = saved(tmp_path / "a.npy", stack)
    config = PictureFileConfig(type="file", path=path, format="lepton", rate_hz=2)
    frames = list(PictureFileSource(config).readings())
    assert [frame.offset_s for frame in frames] == [0.5, 1, 2]
    assert [round((frame.pixels - SCENE_C).mean()) for frame in frames] == [1, 2, 4]


def test_a_folder_is_one_sequence_without_its_manifest(tmp_path):
    scene_c = warm_scene_c(192, 256)
    saved(tmp_path / "frame10.yuyv", tc001_frame(scene_c + 1))
    saved(tmp_path / "frame9.csv", scene_c)
    (tmp_path / "manifest.csv").write_text("file,label\nframe9.csv,healthy\n")
    rises = [(frame.pixels - scene_c).mean() for frame in thermal_frames(tmp_path)]
    assert rises == pytest.approx([0, 1], abs=0.01)


def test_a_data_sets_tables_are_frames_and_its_manifest_is_not(tmp_path):
    (tmp_path / "healthy").mkdir()
    frame = saved(tmp_path / "healthy" / "1.csv", SCENE_C)
    (tmp_path / "manifest.csv").write_text("file,label\nhealthy/1.csv,healthy\n")
    assert [entry.path for entry in find_entries(tmp_path, THERMAL_SUFFIXES)] == [frame]


def test_a_tiffs_later_pages_are_not_lost_silently(tmp_path):
    page = SCENE_C.astype(np.float32)
    cv2.imwritemulti(str(tmp_path / "preview.tiff"), [page, page[::4, ::4].copy()])
    np.testing.assert_array_equal(read_image(tmp_path / "preview.tiff"), page)
    cv2.imwritemulti(str(tmp_path / "stack.tiff"), [page, page + 1])
    with pytest.raises(InputError, match="several pages"):
        read_image(tmp_path / "stack.tiff")


def test_16_bit_video_is_not_cut_to_8_bits(tmp_path):
    path, codec = tmp_path / "a.mkv", cv2.VideoWriter_fourcc(*"FFV1")
    depth = [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, 9, (80, 60), depth)
    for rise in range(3):
        writer.write(COUNTS + 100 * rise)
    writer.release()
    frames = [frame.pixels for frame in thermal_frames(path, options=LEPTON)]
    np.testing.assert_allclose(frames, [SCENE_C, SCENE_C + 1, SCENE_C + 2], atol=0.01)
    with pytest.raises(InputError, match="scale is not known"):
        next(thermal_frames(path))
