"""JPEGs that end as cameras end them, and those that only look so."""

import io
import itertools

import numpy as np
import pytest
from PIL import Image

import velours as library

END = b"\xff\xd9"
MAKERS_BYTES = np.random.default_rng(0).bytes(600).replace(END, b"")


@pytest.fixture(
    params=[{}, {"optimize": True, "subsampling": 0}, {"restart_marker_blocks": 7}, {"progressive": True}], ids=str
)
def jpegs(request):
    """Of several sizes, so that their last bytes are filled in every way."""

    def make(number):
        noise = np.random.default_rng(number).integers(0, 256, (20, 25, 3), np.uint8)
        file = io.BytesIO()
        Image.fromarray(noise).resize((150 + number, 110)).save(file, "JPEG", **request.param)
        return file.getvalue()

    return [make(number) for number in range(24)]


def outcome(content):
    try:
        return library.Photo(content).pixels.tobytes()
    except library.PhotoError as error:
        return str(error)


@pytest.mark.parametrize(
    "tail",
    [b"", b"\xff", bytes(512), b"\xff" * 512, bytes(512) + END, MAKERS_BYTES.replace(b"\xff", b"") + END],
    ids=["nothing", "half a marker", "zeros", "erased flash", "zeros and marker", "a maker's bytes"],
)
def test_a_whole_picture_is_read_however_it_ends(jpegs, tail):
    for jpeg in jpegs:
        assert outcome(jpeg[:-2] + tail) == Image.open(io.BytesIO(jpeg)).tobytes()


def test_a_makers_bytes_may_look_like_markers(jpegs):
    for jpeg in (one for one in jpegs if b"\xff\xc2\0" not in one):
        assert outcome(jpeg[:-2] + MAKERS_BYTES + b"\xff\xd3\xff\x07" + END) == outcome(jpeg)


@pytest.mark.parametrize("padding", [b"", b"\0", b"\xff", b"\x55"])
@pytest.mark.parametrize("end", [b"", END])
def test_a_cut_picture_fails_padded_or_not(jpegs, padding, end):
    for jpeg in jpegs:
        for lost in (100, 300, len(jpeg) // 2):
            for length in (lost, 50_000):
                cut = jpeg[:-lost] + padding * length + end
                assert outcome(cut) in ("the JPEG is cut short", "the JPEG is damaged"), (lost, length)


def test_a_cut_picture_is_not_filled_from_an_earlier_frame(jpegs):
    for jpeg, earlier in itertools.pairwise(one for one in jpegs if b"\xff\xc2\0" not in one):
        assert isinstance(outcome(jpeg[: 2 * len(jpeg) // 3] + earlier[1000:-50]), str)


def test_padding_can_stand_in_only_for_the_last_corner(jpegs):
    for jpeg in (one for one in jpegs if b"\xff\xc2\0" not in one):
        whole = np.asarray(Image.open(io.BytesIO(jpeg)))
        for lost in range(3, 40):
            if isinstance(found := outcome(jpeg[:-lost] + bytes(500) + END), bytes):
                rows, columns, _ = np.nonzero(np.frombuffer(found, np.uint8).reshape(whole.shape) != whole)
                assert (rows >= whole.shape[0] - 17).all() and (columns >= whole.shape[1] - 17).all()


@pytest.mark.parametrize("end", [b"", END])
def test_a_progressive_jpeg_that_stops_between_scans_is_cut_short(end):
    file = io.BytesIO()
    Image.effect_mandelbrot((160, 120), (-2, -1, 1, 1), 50).save(file, "JPEG", progressive=True)
    assert outcome(file.getvalue()[: file.getvalue().rindex(b"\xff\xc4")] + end) == "the JPEG is cut short"


def test_frames_in_a_row_are_no_photo_but_an_mpo_is():
    frames = [Image.new("RGB", (64, 48), colour) for colour in ("red", "green", "blue")]
    stream, mpo = io.BytesIO(), io.BytesIO()
    for frame in frames:
        frame.save(stream, "JPEG")
    frames[0].save(mpo, "MPO", save_all=True, append_images=frames[1:])
    assert outcome(stream.getvalue()).startswith("it is an MJPEG recording")
    assert outcome(stream.getvalue().replace(END, b"")).startswith("it is an MJPEG recording")
    assert outcome(mpo.getvalue()) == Image.open(mpo).tobytes()
