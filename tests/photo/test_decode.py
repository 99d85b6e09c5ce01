"""Compares the decoder with Pillow, and feeds it files that must fail."""

import io
import re
import struct
import subprocess

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

OUT_OF_MEMORY = "OutOfMemory: there is not enough memory to decode the photo"

ENCODINGS = {
    "jpeg": ("JPEG", "RGB", {}),
    "jpeg-444": ("JPEG", "RGB", {"subsampling": 0}),
    "jpeg-422": ("JPEG", "RGB", {"subsampling": 1}),
    "jpeg-rgb": ("JPEG", "RGB", {"keep_rgb": True}),
    "jpeg-restarts": ("JPEG", "RGB", {"restart_marker_rows": 1}),
    "jpeg-progressive": ("JPEG", "RGB", {"progressive": True}),
    "jpeg-grey": ("JPEG", "L", {}),
    "jpeg-cmyk": ("JPEG", "CMYK", {}),
    "png": ("PNG", "RGB", {}),
    "png-alpha": ("PNG", "RGBA", {}),
    "png-clear-colour": ("PNG", "P", {"transparency": 3}),
    "tiff": ("TIFF", "RGB", {}),
    "tiff-big": ("TIFF", "RGB", {"big_tiff": True}),
    "tiff-lzw": ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    "tiff-deflate": ("TIFF", "RGB", {"compression": "tiff_adobe_deflate"}),
    "tiff-packbits": ("TIFF", "RGB", {"compression": "packbits"}),
    "tiff-jpeg": ("TIFF", "RGB", {"compression": "jpeg"}),
    "tiff-fax": ("TIFF", "1", {"compression": "group4"}),
    "tiff-alpha": ("TIFF", "RGBA", {}),
    "tiff-grey": ("TIFF", "L", {}),
    "tiff-grey-alpha": ("TIFF", "LA", {}),
    "tiff-palette": ("TIFF", "P", {}),
    "webp": ("WEBP", "RGB", {}),
    "webp-lossless": ("WEBP", "RGB", {"lossless": True}),
    "webp-alpha": ("WEBP", "RGBA", {}),
    "bmp": ("BMP", "RGB", {}),
    "bmp-alpha": ("BMP", "RGBA", {}),
    "bmp-grey": ("BMP", "L", {}),
    "bmp-palette": ("BMP", "P", {}),
    "bmp-1-bit": ("BMP", "1", {}),
}


def encoded(encoding, size=(203, 150), **options):
    file_format, mode, defaults = ENCODINGS[encoding]
    noise = np.random.default_rng(0).integers(0, 256, (40, 50, 4), np.uint8)
    image = Image.fromarray(noise).resize(size)
    image = Image.frombytes(mode, size, image.tobytes()) if mode == "CMYK" else image
    image = image.convert("RGB").convert("P") if mode == "P" else image.convert(mode)
    file = io.BytesIO()
    image.save(file, file_format, **defaults, **options)
    return file.getvalue()


def pillow_pixels(content):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(content)))
    if image.mode.startswith("I;16"):  # Pillow would clip to 255, making nearly all of it white
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.asarray(image.convert("RGB"))


@pytest.fixture
def decode(tmp_path):
    """Gives the pixels, or the reason for failing. Either way nothing may have been printed."""

    def run(content, *spare_bytes):
        file = tmp_path / "photo"
        file.write_bytes(content)
        probe = subprocess.run(["photo_probe", file, *map(str, spare_bytes)], capture_output=True)
        assert probe.stderr == b""
        assert probe.returncode in (0, 1)
        return probe.stdout.decode() if probe.returncode else np.asarray(Image.open(io.BytesIO(probe.stdout)))

    return run


@pytest.fixture
def header(tmp_path):
    """Gives the upright width and height, and the estimate of the peak bytes."""

    def run(content):
        file = tmp_path / "photo"
        file.write_bytes(content)
        return [
            *map(int, subprocess.run(["photo_probe", file, "header"], capture_output=True, check=True).stdout.split())
        ]

    return run


def assert_same(result, expected):
    assert not isinstance(result, str), result
    np.testing.assert_array_equal(result, expected)


def assert_fails(result, reason):
    assert isinstance(result, str), "it was decoded"
    assert re.fullmatch(reason, result)


@pytest.mark.parametrize("folder", ["orientation", "dated", "encodings", "png"])
def test_real_files_give_pillows_pixels(data, decode, subtests, folder):
    files = [file for file in (data / "photo-formats" / folder).iterdir() if file.name != "LICENSE"]
    assert files
    for file in files:
        with subtests.test(file.name):
            assert_same(decode(file.read_bytes()), pillow_pixels(file.read_bytes()))


@pytest.mark.parametrize("folder", ["belt-hdpe/test", "taco-8mp"])
def test_real_belt_and_phone_photos_give_pillows_pixels(data, decode, folder):
    content = min((data / folder).rglob("*.jpg")).read_bytes()
    assert_same(decode(content), pillow_pixels(content))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_gives_pillows_pixels(decode, encoding):
    content = encoded(encoding)
    assert_same(decode(content), pillow_pixels(content))
    assert_same(decode(content + b"\xff\xd8 appended by a phone"), pillow_pixels(content))


@pytest.mark.parametrize("encoding", ["jpeg", "png", "tiff", "webp", "webp-lossless", "bmp"])
def test_one_pixel(decode, encoding):
    content = encoded(encoding, (1, 1))
    assert_same(decode(content), pillow_pixels(content))


def test_ycck_jpeg(decode):
    content = bytearray(encoded("jpeg-cmyk"))
    content[content.index(b"Adobe") + 11] = 2  # the colour transform
    assert_same(decode(content), pillow_pixels(content))


def test_16_bit_tiff_keeps_its_high_byte(decode):
    file = io.BytesIO()
    Image.fromarray(np.arange(65536, dtype=np.uint16).reshape(256, 256)).save(file, "TIFF")
    assert_same(decode(file.getvalue()), pillow_pixels(file.getvalue()))


def test_cmyk_tiff_differs_only_by_rounding(decode):
    file = io.BytesIO()
    Image.open(io.BytesIO(encoded("jpeg-cmyk"))).save(file, "TIFF")
    assert np.abs(decode(file.getvalue()).astype(int) - pillow_pixels(file.getvalue())).max() <= 1


@pytest.mark.parametrize(
    ("bits", "header_length", "masks"),
    [
        (4, 40, None),
        (16, 40, None),
        (16, 40, (0xF800, 0x7E0, 0x1F)),
        (32, 40, (0xFF0000, 0xFF00, 0xFF)),
        (32, 124, (0xFF, 0xFF00, 0xFF0000, 0xFF000000)),
    ],
)
def test_bmps_that_pillow_reads_but_does_not_write(decode, bits, header_length, masks):
    random, (width, height) = np.random.default_rng(0), (37, 11)
    info = struct.pack("<IiiHHI20x", header_length, width, height, 1, bits, 3 if masks else 0)
    info = (info + struct.pack(f"<{len(masks or ())}I", *masks or ())).ljust(header_length, b"\0")
    info += random.bytes(4 * 16) if bits == 4 else b""
    rows = random.bytes((width * bits + 31) // 32 * 4 * height)
    content = struct.pack("<2sI4xI", b"BM", 14 + len(info) + len(rows), 14 + len(info)) + info + rows
    assert_same(decode(content), pillow_pixels(content))


def test_top_down_bmp(decode):
    content = bytearray(encoded("bmp"))
    struct.pack_into("<i", content, 22, -150)
    assert_same(decode(content), pillow_pixels(content))


@pytest.mark.parametrize("encoding", ["jpeg", "png", "webp", "tiff"])
def test_orientations(decode, subtests, encoding):
    for orientation in range(10):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        content = encoded(encoding, exif=exif)
        with subtests.test(orientation=orientation):
            assert_same(decode(content), pillow_pixels(content))
            assert pillow_pixels(content).shape[0] == (203 if 5 <= orientation <= 8 else 150)


def test_flat_jpeg_made_of_zeros_is_not_called_damaged(decode):
    image = Image.new("RGB", (1600, 1200), "gray")
    image.paste("red", (800, 600, 816, 616))
    file = io.BytesIO()
    image.save(file, "JPEG", optimize=True)
    assert bytes(1000) in file.getvalue()
    assert_same(decode(file.getvalue()), pillow_pixels(file.getvalue()))


@pytest.mark.parametrize("length", [1, 2, 200])
def test_padding_before_every_restart_marker_passes(decode, length):
    content = encoded("jpeg-restarts", (320, 2160))
    scan = content.index(b"\xff\xda")
    padded = content[:scan] + re.sub(rb"(?=\xff[\xd0-\xd7])", bytes(length), content[scan:])
    assert_same(decode(padded), pillow_pixels(content))


@pytest.mark.parametrize("encoding", ["jpeg-progressive", "png", "tiff", "tiff-lzw", "webp", "bmp", "bmp-palette"])
def test_cut_files_fail(decode, encoding):
    content = encoded(encoding)
    for length in (20, 100, len(content) // 2, len(content) - 8):
        assert_fails(decode(content[:length]), r"the \w+ is cut short")


@pytest.mark.parametrize("encoding", ["jpeg", "jpeg-restarts", "jpeg-progressive", "png", "tiff-lzw", "tiff-jpeg"])
def test_files_damaged_in_the_middle_fail(decode, encoding):
    content = bytearray(encoded(encoding))
    middle = len(content) // 2
    content[middle : middle + 2048] = bytes(2048)
    assert_fails(decode(content), r"the \w+ is damaged")


@pytest.mark.parametrize(("encoding", "sides_at"), [("bmp", (18, 22)), ("webp-alpha", (24, 27)), ("tiff", (18, 30))])
def test_huge_claims_are_refused_from_the_header(decode, encoding, sides_at):
    content = bytearray(encoded(encoding))
    for offset in sides_at:
        struct.pack_into("<H", content, offset, 30000)
    assert_fails(decode(content, 10 << 20), r"the \w+ claims 3000. x 3000. pixels, and the limit is 250 megapixels.*")


def test_kinds_that_cannot_be_read_are_named(decode):
    animation = encoded("webp", save_all=True, append_images=[Image.new("RGB", (203, 150))])
    assert_fails(decode(animation), "it is an animated WebP, .*")
    assert_fails(decode(encoded("tiff", tiffinfo={ExifTags.Base.NewSubfileType: 1})), "it is a camera's raw file, .*")
    run_length_bmp = bytearray(encoded("bmp-palette"))
    run_length_bmp[30] = 1
    assert_fails(decode(run_length_bmp), "it is a compressed BMP, .*")
    assert_fails(decode(b"BM" + encoded("webp")[2:]), "the WebP is damaged.*")


@pytest.mark.parametrize(
    ("encoding", "orientation"),
    [
        *[(encoding, 1) for encoding in ("jpeg", "jpeg-progressive", "png-alpha", "tiff-deflate", "tiff-jpeg", "bmp")],
        *[(encoding, 6) for encoding in ("jpeg", "png", "tiff", "webp", "webp-lossless", "webp-alpha")],
    ],
)
def test_the_header_gives_the_memory_needed_and_less_is_not_called_damage(decode, header, encoding, orientation):
    file_format, mode, options = ENCODINGS[encoding]
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    file = io.BytesIO()
    picture = Image.new("RGBA", (1600, 1200), "#00808080").convert(mode)
    picture.paste(Image.open(io.BytesIO(encoded(encoding))))
    picture.save(file, file_format, exif=exif, method=0, **options)
    content = file.getvalue()
    expected = pillow_pixels(content)

    width, height, peak = header(content)
    assert (height, width, 3) == expected.shape
    assert_same(decode(content, peak), expected)
    for share in (0.1, 0.55):  # the pixels do not fit, then the codec's own buffers
        assert_fails(decode(content, int(share * peak)), OUT_OF_MEMORY)
    for share in (0.7, 0.85):
        result = decode(content, int(share * peak))
        assert result == OUT_OF_MEMORY if isinstance(result, str) else np.array_equal(result, expected)


def test_a_small_file_with_a_large_claim_is_measured_by_its_claim(header):
    content = bytearray(encoded("jpeg-progressive"))
    struct.pack_into(">HH", content, content.index(b"\xff\xc2") + 5, 10_000, 12_000)
    width, height, peak = header(content)
    assert (width, height) == (12_000, 10_000)
    assert peak / (width * height) == pytest.approx(6, rel=0.01)  # RGB, and 1.5 coefficients of 2 bytes


def test_compressed_text_in_a_png_is_not_inflated(decode, header):
    text = PngImagePlugin.PngInfo()
    for number in range(4):
        text.add_text(f"note {number}", "a" * 7_000_000, zip=True)
    content = encoded("png", pnginfo=text)
    assert_same(decode(content, header(content)[2]), pillow_pixels(encoded("png")))


def test_png_exif_may_follow_the_pixels(decode, header):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    content = encoded("png", exif=exif)
    start, end = content.index(b"eXIf") - 4, content.index(b"IDAT") - 4
    moved = content[:start] + content[end:-12] + content[start:end] + content[-12:]
    assert header(moved)[:2] == [150, 203]
    assert_same(decode(moved), pillow_pixels(content))
    assert_fails(decode(moved.replace(b"\0\x06\0\0", b"\0\x03\0\0")), "the PNG is damaged")


def test_a_jpeg_of_endless_scans_is_refused(decode):
    content = encoded("jpeg-progressive", (8, 8))
    first_scan = content[content.index(b"\xff\xda") : content.index(b"\xff\xc4", content.index(b"\xff\xda"))]
    whole_precision = first_scan[:13] + b"\0" + first_scan[14:]  # which libjpeg lets repeat
    result = decode(content[: content.index(first_scan)] + whole_precision * 501 + b"\xff\xd9")
    assert_fails(result, "the JPEG has more than the limit of 500 scans")
