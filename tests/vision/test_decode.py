import contextlib
import functools
import io
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

from faceward.errors import FacewardError, Reason
from faceward.vision.decode import decode, encode_png, read_picture
from tests.programs import needs_files
from tests.vision.pictures import heic, portrait, refusal, saved
from tools.testbed.data import SHARED

# Pytest undoes the filter with which the decoder silences Pillow.
pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")


def deep(image):
    return np.asarray(image).astype(np.uint16) * 257


def by_opencv(extension, array, *options):
    return cv2.imencode(extension, array, options)[1].tobytes()


AS_TEXT = (cv2.IMWRITE_PXM_BINARY, 0)
COLOUR = {
    "JPEG": lambda image: saved(image, "JPEG", quality=95),
    "progressive JPEG": lambda image: saved(image, "JPEG", quality=95, progressive=True),
    "CMYK JPEG": lambda image: saved(image.convert("CMYK"), "JPEG", quality=95),
    "JPEG with extra frames": lambda image: saved(
        image, "MPO", quality=95, save_all=True, append_images=[portrait(1, 1)]
    ),
    "JPEG with broken EXIF": lambda image: saved(
        image, "JPEG", quality=95, exif=b"Exif\0\0II*\0\x08\0\0\0\xff\xff"
    ),
    "PNG": saved,
    "palette PNG": lambda image: saved(image.quantize()),
    "alpha PNG": lambda image: saved(image.convert("RGBA")),
    "16-bit PNG": lambda image: by_opencv(".png", deep(image)[:, :, ::-1]),
    "WebP": lambda image: saved(image, "WEBP", quality=95),
    "HEIC": heic,
    "HEIC in tiles": lambda image: heic(image, tile_size=64),
    "AVIF": lambda image: saved(image, "AVIF", quality=90, speed=10),
    "alpha AVIF": lambda image: saved(image.convert("RGBA"), "AVIF", quality=90, speed=10),
    "animated AVIF": lambda image: saved(
        image, "AVIF", quality=90, speed=10, save_all=True, append_images=[portrait(1)]
    ),
    "BMP": lambda image: saved(image, "BMP"),
    "TIFF": lambda image: saved(image, "TIFF", compression="tiff_lzw"),
    "16-bit TIFF": lambda image: by_opencv(".tiff", deep(image)[:, :, ::-1]),
    "animated GIF": lambda image: saved(image, "GIF", save_all=True, append_images=[portrait(1)]),
    "PPM": lambda image: saved(image, "PPM"),
    "16-bit PPM": lambda image: by_opencv(".ppm", deep(image)[:, :, ::-1]),
    "10-bit PPM": lambda image: (
        b"P6 %d %d 1020\n" % image.size + (np.asarray(image, np.uint16) * 4).astype(">u2").tobytes()
    ),
    "plain PPM": lambda image: by_opencv(".ppm", np.asarray(image)[:, :, ::-1], *AS_TEXT),
}
GREY = {
    "JPEG": COLOUR["JPEG"],
    "PNG": saved,
    "alpha PNG": lambda image: saved(image.convert("LA")),
    "16-bit PNG": lambda image: by_opencv(".png", deep(image)),
    "16-bit TIFF": lambda image: by_opencv(".tiff", deep(image)),
    "PGM": COLOUR["PPM"],
    "16-bit PGM": lambda image: by_opencv(".pgm", deep(image)),
    "plain PGM": lambda image: by_opencv(".pgm", np.asarray(image), *AS_TEXT),
    "plain 16-bit PGM": lambda image: by_opencv(".pgm", deep(image), *AS_TEXT),
}
FAMILIES = (
    *("JPEG", "progressive JPEG", "PNG", "WebP", "HEIC", "AVIF", "BMP", "TIFF"),
    *("PPM", "16-bit PPM", "plain PPM"),
)


@functools.cache
def file_of(kind):
    return saved(portrait(), "GIF") if kind == "GIF" else COLOUR[kind](portrait())


def assert_shows(photo, image):
    pixels = decode(photo)
    assert pixels.dtype == np.uint8
    assert pixels.shape == np.shape(image)
    assert abs(pixels - np.asarray(image, float)).mean() < 2


@pytest.mark.parametrize("kind", COLOUR)
def test_a_colour_file_gives_the_clean_picture(kind):
    assert_shows(file_of(kind), portrait())


@pytest.mark.parametrize("kind", GREY)
def test_a_grey_file_gives_the_clean_grey_picture(kind):
    grey = portrait().convert("L")
    assert_shows(GREY[kind](grey), grey)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIC", "AVIF"])
def test_every_exif_orientation_comes_out_upright(format, orientation):
    stored, exif = portrait(), Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    if format == "HEIC":
        photo = heic(stored, exif=exif.tobytes())
    else:
        photo = saved(
            stored, format, exif=exif.tobytes(), **({} if format == "TIFF" else {"quality": 95})
        )
    stored.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(saved(stored, exif=exif))))
    assert_shows(photo, upright)
    assert read_picture(photo, enough=50)[1] == upright.size


@pytest.mark.parametrize(
    "text", [b"P1 3 2\n01 0 # no sample: 1\n110", b"P2 3 2 7\n7 0 7 #1\r 0\t0 007\n"]
)
def test_plain_text_samples_may_be_spaced_and_commented_freely(text):
    assert decode(text).tolist() == [[255, 0, 255], [0, 0, 255]]


def test_a_picture_that_is_converted_in_bands_has_no_seams():
    image = portrait(scale=12).quantize()
    whole = image.convert("RGB").reduce(3)
    assert read_picture(saved(image, "BMP"), enough=400)[0].tobytes() == whole.tobytes()


JPEG_KINDS = {
    "baseline": {},
    "optimised": {"optimize": True, "subsampling": "4:2:2"},
    "with restarts": {"restart_marker_rows": 1},
    "progressive": {"progressive": True},
    "progressive with restarts": {"progressive": True, "restart_marker_rows": 1},
}


@pytest.mark.parametrize("kind", JPEG_KINDS)
def test_a_jpeg_that_lacks_only_its_end_marker_is_whole(kind):
    for index in range(6):
        photo = saved(portrait(index), "JPEG", **JPEG_KINDS[kind])
        for unended in (photo[:-1], photo[:-2], photo[:-2] + bytes(100)):
            assert np.array_equal(decode(unended), decode(photo))


@pytest.mark.parametrize("kind", JPEG_KINDS)
def test_a_jpeg_that_lacks_any_picture_data_is_refused(kind):
    photo = saved(portrait(), "JPEG", quality=90, **JPEG_KINDS[kind])
    markers = [found.start() for found in re.finditer(rb"\xff[\xc4\xd0-\xd7\xda]", photo)]
    for length in [*markers, *range(len(photo) - 40, len(photo) - 3)]:
        assert refusal(photo[:length]).reason is Reason.DAMAGED_PICTURE, len(photo) - length


def test_what_lies_under_transparent_pixels_is_not_seen():
    hidden = portrait()
    hidden.putalpha(0)
    assert (decode(saved(hidden)) == 255).all()


@needs_files(SHARED / "images/pngsuite")
def test_every_file_of_pngsuite_decodes_as_opencv_reads_it():
    files = sorted((SHARED / "images" / "pngsuite").glob("*.png"))
    assert files
    for file in files:
        pixels = np.atleast_3d(decode(file.read_bytes()))
        if not Image.open(file).has_transparency_data:
            assert abs(pixels - cv2.imread(str(file))[:, :, ::-1].astype(int)).max() <= 1, file


def test_encoding_loses_nothing():
    for pixels in (np.asarray(portrait()), np.asarray(portrait().convert("L"))):
        assert np.array_equal(decode(encode_png(pixels)), pixels)


def test_an_empty_file_is_called_empty():
    assert refusal(b"").reason is Reason.EMPTY_FILE


@pytest.mark.parametrize("data", [b"id,photo\n007,a.jpg\n", b"%PDF-1.7\n", b"\0" * 100, b"x"])
def test_a_file_that_is_no_picture_is_called_so(data):
    assert refusal(data).reason is Reason.NOT_A_PICTURE


@pytest.mark.parametrize("format", ["EPS", "ICO", "JPEG2000", "PCX", "TGA", "SGI", "DDS", "QOI"])
def test_no_other_decoder_is_reachable(format):
    assert refusal(saved(portrait(), format)).reason is Reason.NOT_A_PICTURE


def test_floating_point_samples_are_refused_by_name():
    assert "floating-point" in refusal(saved(portrait().convert("F"), "TIFF")).message


@pytest.mark.parametrize("kind", [*FAMILIES, "GIF"])
def test_a_cut_off_file_is_called_cut_off(kind):
    whole = file_of(kind)
    for length in (20, len(whole) // 2, len(whole) * 9 // 10):
        error = refusal(whole[:length])
        assert error.reason is Reason.DAMAGED_PICTURE
        assert "cut off" in error.message


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from([*FAMILIES, "GIF"]), st.integers(0, 400), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_gives_pixels_or_a_refusal(kind, offset, damage):
    photo = bytearray(file_of(kind))
    photo[offset : offset + len(damage)] = damage
    with contextlib.suppress(FacewardError):
        assert decode(bytes(photo)).dtype == np.uint8


def test_only_two_huge_pictures_are_decoded_at_once(monkeypatch):
    photo = saved(Image.new("1", (5_000, 4_000)))
    prepare, inside, counts = PngImagePlugin.PngImageFile.load_prepare, set(), []

    def watched(image):
        inside.add(threading.get_ident())
        counts.append(len(inside))
        time.sleep(0.05)
        inside.remove(threading.get_ident())
        prepare(image)

    monkeypatch.setattr(PngImagePlugin.PngImageFile, "load_prepare", watched)
    with ThreadPoolExecutor(6) as threads:
        pictures = list(threads.map(lambda _: read_picture(photo, 1_000)[0], range(6)))
    assert max(counts) <= 2
    assert {picture.size for picture in pictures} == {(1_000, 800)}
