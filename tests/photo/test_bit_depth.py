"""Industrial cameras' files: 10, 12 and 14 bits in 16, and PGM and PPM."""

import io
import json
import struct
import subprocess
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

import velours as library

GREY = np.random.default_rng(0).integers(0, 256, (37, 50), np.uint16)
COLOUR = np.random.default_rng(1).integers(0, 256, (37, 50, 3), np.uint16)


def deepened(picture, bits):
    """With noise in the added bits, as a sensor has."""
    noise = np.random.default_rng(2).integers(0, 1 << (bits - 8), picture.shape, np.uint16)
    return picture << (bits - 8) | noise


def encoded(samples, suffix):
    return cv2.imencode(suffix, samples if samples.ndim == 2 else samples[..., ::-1])[1].tobytes()


def with_significant_bits(png, bits):
    chunk = b"sBIT" + bytes([bits])
    return png[:33] + struct.pack(">I", 1) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[33:]


def assert_shows(photo, picture):
    np.testing.assert_array_equal(photo.pixels, picture if picture.ndim == 3 else np.dstack([picture] * 3))


def reason(source, **options):
    with pytest.raises(library.PhotoError) as refusal:
        _ = library.Photo(source, **options).pixels
    return str(refusal.value)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["grey", "colour"])
def test_an_undeclared_depth_is_asked_for_and_then_used(picture, suffix, bits):
    file = encoded(deepened(picture, bits), suffix)
    assert f"{{type: bit_depth, bits: {bits}}}" in reason(file)
    assert_shows(library.Photo(file, bit_depth=bits), picture)
    assert f"more than the stated bit depth of {bits - 1}" in reason(file, bit_depth=bits - 1)
    assert_shows(library.Photo(encoded(deepened(picture, 16), suffix)), picture)


def test_a_dark_photo_stays_dark():
    assert_shows(library.Photo(encoded(deepened(GREY // 8, 12), ".png"), bit_depth=12), GREY // 8)
    assert_shows(library.Photo(encoded(deepened(GREY // 8, 16), ".png"), bit_depth=16), GREY // 8)
    assert_shows(library.Photo(encoded(0 * GREY, ".png")), 0 * GREY)


def test_a_hot_pixel_or_a_white_clock_does_not_pass_for_the_full_range():
    samples, expected = deepened(GREY, 12), GREY.copy()
    samples[0, :20], expected[0, :20] = 65535, 255
    samples[9, 9], expected[9, 9] = 40000, 255
    assert "bits: 12" in reason(encoded(samples, ".png"))
    assert_shows(library.Photo(encoded(samples, ".png"), bit_depth=12), expected)


def test_a_png_declares_its_depth_whether_it_is_stretched_or_not():
    samples = deepened(GREY, 12)
    for stored in (samples, samples << 4, samples << 4 | samples >> 8):
        assert_shows(library.Photo(with_significant_bits(encoded(stored, ".png"), 12)), GREY)
    with_hot_pixel = GREY << 4
    with_hot_pixel[0, 0] = 40007
    assert "bit depth" in reason(with_significant_bits(encoded(with_hot_pixel, ".png"), 12))
    either_way = with_significant_bits(encoded(GREY << 4, ".png"), 12)
    assert "bit depth" in reason(either_way)
    assert_shows(library.Photo(either_way, bit_depth=12), GREY)


def tiff_by_pillow(samples, tags):
    file = io.BytesIO()
    Image.fromarray(samples).save(file, "TIFF", tiffinfo=tags)
    return file.getvalue()


def test_a_tiff_declares_its_depth_but_not_by_its_own_brightest_value():
    max_sample_value = 281
    assert_shows(library.Photo(tiff_by_pillow(deepened(GREY, 12), {max_sample_value: 4095})), GREY)
    dark = deepened(GREY // 3, 12)
    assert "bit depth" in reason(tiff_by_pillow(dark, {max_sample_value: int(dark.max())}))


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_a_tiff_of_packed_samples(bits):
    samples = deepened(GREY, bits)
    rows = np.packbits((samples[..., None] >> np.arange(bits)[::-1] & 1).reshape(len(samples), -1), axis=1).tobytes()
    tags = {256: 50, 257: 37, 258: bits, 259: 1, 262: 1, 273: 8, 278: 37, 279: len(rows)}
    directory = b"".join(struct.pack("<HHII", tag, 4, 1, value) for tag, value in tags.items())
    file = b"II*\0" + struct.pack("<I", 8 + len(rows)) + rows + struct.pack("<H", len(tags)) + directory + bytes(4)
    if bits == 12:  # the one that Pillow reads
        np.testing.assert_array_equal(Image.open(io.BytesIO(file)), samples)
    assert_shows(library.Photo(file), GREY)


@pytest.mark.parametrize("layout", ["-B", "-r 5 -c zip:2", "-t -w 16 -l 32 -c lzw"])
def test_every_layout_of_a_deep_tiff(tmp_path, layout):
    (tmp_path / "plain.tif").write_bytes(encoded(deepened(COLOUR, 12), ".tif"))
    subprocess.run(["tiffcp", *layout.split(), "plain.tif", "other.tif"], cwd=tmp_path, check=True)
    assert_shows(library.Photo(tmp_path / "other.tif", bit_depth=12), COLOUR)


def test_a_deep_tiff_with_a_plane_for_each_colour():
    planes = deepened(COLOUR, 16).transpose(2, 0, 1).astype("<u2").tobytes()
    size = len(planes) // 3
    lists = struct.pack("<6I", 8, 8 + size, 8 + 2 * size, size, size, size)
    at = 8 + len(planes)
    tags = [
        (256, 1, 50),
        (257, 1, 37),
        (258, 1, 16),
        (262, 1, 2),
        (273, 3, at),
        (277, 1, 3),
        (279, 3, at + 12),
        (284, 1, 2),
    ]
    directory = b"".join(struct.pack("<HHII", tag, 4, count, value) for tag, count, value in tags)
    file = b"II*\0" + struct.pack("<I", at + 24) + planes + lists + struct.pack("<H", len(tags)) + directory + bytes(4)
    assert_shows(library.Photo(file), COLOUR)


def test_a_pillow_image_is_read_as_its_file_would_be():
    image = Image.fromarray(deepened(GREY, 12))
    assert "bits: 12" in reason(image)
    assert_shows(library.Photo(image, bit_depth=12), GREY)


@pytest.mark.parametrize("picture", [GREY, COLOUR], ids=["pgm", "ppm"])
@pytest.mark.parametrize("is_binary", [1, 0])
def test_pgm_and_ppm(picture, is_binary):
    stored = (picture if picture.ndim == 2 else picture[..., ::-1]).astype(np.uint8)
    file = cv2.imencode(".pnm", stored, [cv2.IMWRITE_PXM_BINARY, is_binary])[1].tobytes()
    assert_shows(library.Photo(file), picture)
    assert "is cut short" in reason(file[:-20])


@pytest.mark.parametrize("header", [b"P5 50 37 %d\n", b"P5\r\n# a camera\r\n\r\n50\t37\r\n%d\r\n", b"P5#\n50 37#\n%d "])
def test_a_pgm_declares_its_white(header):
    assert_shows(library.Photo(header % 4095 + deepened(GREY, 12).astype(">u2").tobytes()), GREY)
    coarse = (GREY % 101).astype(np.uint8).tobytes()
    by_pillow = np.asarray(Image.open(io.BytesIO(b"P5 50 37 100\n" + coarse)), int)
    assert np.abs(library.Photo(header % 100 + coarse).pixels[..., 0] - by_pillow).max() <= 1
    assert reason(header % 99 + coarse) == "the PGM is damaged"


def test_a_pgm_is_refused_from_its_header():
    assert "the limit is 250 megapixels" in reason(b"P5 30000 30000 255\n")
    assert reason(b"P2 15000 15000 255\n1") == "the PGM is cut short"


@pytest.fixture
def deep_scenes(scenes, tmp_path):
    """Two of the demo's scenes in 8 bits and in 12."""
    for number, file in enumerate(sorted(scenes.glob("*.jpg"))[:2]):
        picture = np.asarray(Image.open(file).reduce(2))
        for folder, samples in {"8": picture, "12": deepened(picture.astype(np.uint16), 12)}.items():
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / f"{number}.png").write_bytes(encoded(samples, ".png"))


@pytest.mark.usefixtures("deep_scenes")
def test_a_pipeline_states_the_depth_for_jobs_sessions_and_evaluations(velours, pipeline, example, tmp_path):
    steps = {
        "detect": {"type": "mask_detect", "model": example / "models/detector.pt"},
        "found": {"type": "save_coco", "in": {"instances": "detect"}},
    }
    velours("run", pipeline(**steps), tmp_path / "8", "--out", tmp_path / "plain")
    expected = json.loads((tmp_path / "plain/found.json").read_text())
    assert len(expected["annotations"]) > 2

    job = (tmp_path / "12", "--out", tmp_path / "job")
    assert "0.png: its 16-bit values fit in 12 bits" in velours("run", pipeline(**steps), *job, status=3).stderr
    file = pipeline(**steps, sensor={"type": "bit_depth", "bits": 12})
    velours("run", file, *job)
    assert json.loads((tmp_path / "job/found.json").read_text()) == expected
    assert "sensor.bits" in velours("run", file, *job, "--set=sensor.bits=14", status=1).stderr

    found = library.Session(library.Pipeline(file)).process(tmp_path / "12/0.png")["detect"]
    assert found.areas.tolist() == [one["area"] for one in expected["annotations"] if one["image_id"] == 1]

    (tmp_path / "labels.json").write_text(json.dumps(expected | {"annotations": expected["annotations"][1:]}))
    velours("evaluate", tmp_path / "job", tmp_path / "labels.json")
    assert (tmp_path / "job/evaluation.html").read_text().count("<svg") >= 2


def test_a_pipeline_has_one_depth(velours, pipeline):
    file = pipeline(one={"type": "bit_depth", "bits": 12}, two={"type": "bit_depth", "bits": 10})
    assert "another step states the bit depth too" in velours("check", file, status=2).stderr
