"""Small files that ask for much work are refused, and large files that users bring are read."""

import struct
import zlib

import pillow_heif
import pytest
from PIL import Image, ImageFile

from faceward import limits
from faceward.errors import Reason
from faceward.vision.decode import decode, read_picture
from tests.vision.pictures import heic, portrait, refusal, saved

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")

GREY = Image.new("L", (64, 64), 90)
JPEG, PNG, GIF = (saved(GREY, format) for format in ("JPEG", "PNG", "GIF"))


def chunk(kind, data=b""):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_claiming(width, height):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    return PNG[:8] + header + PNG[33:]


def png_with(chunks):
    return PNG[:33] + chunks + PNG[33:]


def jpeg_with(marker, body, count):
    return JPEG[:2] + (struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body) * count + JPEG[2:]


def jpeg_claiming(marker, side):
    start = JPEG.index(b"\xff\xc0")
    frame = struct.pack(">BBHBHH", 0xFF, marker, 11, 8, side, side)
    return JPEG[:start] + frame + JPEG[start + len(frame) :]


def jpeg_of_many_scans():
    photo = saved(GREY, "JPEG", progressive=True)
    return photo[:-2] + photo[photo.rindex(b"\xff\xda") : -2] * 40 + photo[-2:]


def tiff_with(*tags):
    """Each tag is (number, type, count, value or offset)."""
    tags = sorted([(256, 4, 1, 64), (257, 4, 1, 64), (258, 3, 1, 8), (262, 3, 1, 1), *tags])
    entries = b"".join(struct.pack("<HHII", *tag) for tag in tags)
    return b"II*\0" + struct.pack("<IH", 8, len(tags)) + entries + bytes(2**20)


def run_length_bmp(side, data):
    info = struct.pack("<IiiHHIIiiII", 40, side, side, 1, 8, 1, len(data), 0, 0, 2, 0)
    return b"BM" + struct.pack("<III", 0, 0, 62) + info + b"\0\0\0\0\x5a\x5a\x5a\0" + data


def with_item_sizes(photo, old, new):
    """A HEIC or AVIF file whose items of one size claim another."""
    before, after = (b"ispe" + struct.pack(">III", 0, side, side) for side in (old, new))
    assert before in photo
    return photo.replace(before, after)


def avif_of_a_larger_frame():
    """Its item says 64×64, and its AV1 sequence header 16,384×16,384."""
    photo = saved(GREY, "AVIF", speed=10)
    start = photo.index(b"\x12\x00\x0a", photo.index(b"mdat")) + 4
    bits = "00011" + "11111" + "1101" * 2 + "1" * 28 + "00"
    return photo[:start] + int(bits, 2).to_bytes(6) + photo[start + 6 :]


def large_exif():
    return b"Exif\0\0II*\0\x08\0\0\0" + bytes(600_000)


COSTLY = {
    "a long file": (lambda: JPEG.ljust(limits.PHOTO_BYTES + 1, b"\0"), "48 MiB"),
    "too many pixels": (lambda: png_claiming(10_000, 12_001), "120 megapixels"),
    "one column": (lambda: png_claiming(1, 119_000_000), "pixels a side"),
    "one row": (lambda: png_claiming(119_000_000, 1), "pixels a side"),
    "empty PNG chunks": (lambda: png_with(chunk(b"IDAT") * 70_000), "PNG chunks"),
    "inflating PNG chunks": (
        lambda: png_with(chunk(b"iCCP", b"p\0\0" + zlib.compress(bytes(10**6))) * 100),
        "compressed metadata",
    ),
    "many JPEG scans": (jpeg_of_many_scans, "JPEG scans"),
    "many JPEG comments": (lambda: jpeg_with(0xFE, b"", 5_000), "JPEG segments"),
    "much JPEG EXIF": (lambda: jpeg_with(0xE1, b"Exif" + bytes(60_000), 10), "metadata"),
    "arithmetic JPEG": (lambda: jpeg_claiming(0xCA, 5_000), "arithmetic"),
    "much HEIC EXIF": (
        lambda: heic(GREY, exif=large_exif()),
        "metadata",
    ),
    "a GIF comment": (lambda: GIF.replace(b",", b"!\xfe" + b"\x01x" * 10**4 + b"\0,", 1), "header"),
    "a PGM comment": (lambda: b"P5 #" + b"x" * 10**5 + b"\n1 1 255\n\0", "header"),
    "many TIFF strips": (lambda: tiff_with((273, 1, 10**6, 200), (278, 4, 1, 1)), "strips"),
    "many TIFF tags": (lambda: tiff_with(*((k, 3, 1, 0) for k in range(1000, 6000))), "tags"),
    "a long TIFF tag": (lambda: tiff_with((273, 4, 1, 200), (282, 3, 400_000, 200)), "values"),
    "a huge TIFF tile": (
        lambda: tiff_with((259, 3, 1, 8), (322, 4, 1, 2**15), (323, 4, 1, 2**15), (324, 4, 1, 200)),
        "megapixels for TIFF",
    ),
    "a TIFF tile far larger than its picture": (
        lambda: tiff_with((259, 3, 1, 8), (322, 4, 1, 7168), (323, 4, 1, 7168), (324, 4, 1, 200)),
        "in tiles",
    ),
    "a large run-length BMP": (lambda: run_length_bmp(10_000, b"\0\1"), "run-length"),
    "a long run-length BMP": (lambda: run_length_bmp(64, bytes(3 * 2**20)), "run-length"),
    "huge HEIC tiles": (
        lambda: with_item_sizes(heic(portrait(), tile_size=64), 64, 8_000),
        "in tiles",
    ),
    "a large AVIF": (lambda: with_item_sizes(saved(GREY, "AVIF"), 64, 8_000), "AVIF"),
    "an AVIF larger than it says": (avif_of_a_larger_frame, "megapixels for AVIF"),
}


@pytest.mark.parametrize("kind", COSTLY)
def test_a_costly_file_is_refused_by_its_limit_before_decoding(kind, monkeypatch):
    make, limit = COSTLY[kind]
    photo = make()
    for decoder in (ImageFile.ImageFile, pillow_heif.HeifImageFile):
        monkeypatch.setattr(decoder, "load", lambda _: pytest.fail("it was decoded"))
    error = refusal(photo)
    assert error.reason is Reason.PICTURE_TOO_LARGE
    assert limit in error.message


@pytest.mark.parametrize("format", ["PNG", "WEBP"])
def test_huge_exif_is_not_parsed(format):
    assert "metadata" in refusal(saved(GREY, format, exif=large_exif())).message


def test_a_picture_at_the_pixel_limit_reaches_its_decoder():
    assert refusal(png_claiming(10_000, 12_000)).reason is Reason.DAMAGED_PICTURE


def test_hevc_data_larger_than_its_item_says_is_refused():
    photo = with_item_sizes(heic(GREY.resize((1_024, 1_024))), 1_024, 64)
    assert "limit" in str(refusal(photo).__cause__)  # libheif's own, before it decodes


def test_tiff_strips_may_not_read_the_file_many_times_over():
    photo = tiff_with((259, 3, 1, 32773), (273, 4, 1, 200), (279, 4, 1, 2**30))
    assert refusal(photo).reason is Reason.DAMAGED_PICTURE


ORDINARY = {
    "a JPEG with megabytes of depth data": lambda: jpeg_with(0xE1, b"depth" * 13_000, 100),
    "a JPEG with megabytes of Photoshop paths": lambda: jpeg_with(
        0xED, b"Photoshop 3.0\0" + b"8BIM\0\0\0\0\0\0\0\0" * 5_000, 100
    ),
    "a padded JPEG": lambda: JPEG[:2] + b"\xff" * 10**6 + JPEG[2:],
    "a TIFF with a strip for each row": lambda: saved(GREY, "TIFF", tiffinfo={278: 1}),
    "a BigTIFF": lambda: saved(GREY, "TIFF", big_tiff=True),
    "a run-length BMP": lambda: run_length_bmp(64, b"\x40\1\0\0" * 64),
}


@pytest.mark.parametrize("kind", ORDINARY)
def test_an_unusual_but_cheap_file_is_read(kind):
    pixels = decode(ORDINARY[kind]())
    assert pixels.shape[:2] == (64, 64)
    assert (pixels == 90).all()


@pytest.mark.parametrize(
    ("header", "sample"), [(b"P6 3264 2448 65535\n", b"\x5a\x5a"), (b"P3 1920 1080 255\n", b"90 ")]
)
def test_a_large_ppm_is_read_without_a_python_decoder(header, sample, monkeypatch):
    monkeypatch.setattr(Image, "DECODERS", {})
    width, height = map(int, header.split()[1:3])
    image, size = read_picture(header + sample * (3 * width * height), enough=500)
    assert size == (width, height)
    assert image.getextrema() == ((90, 90),) * 3
