"""Videos as recorders write them: in segments, with sound, and with no container."""

import os
import struct
import subprocess
from pathlib import Path

import pytest
from support.ffmpeg import ffmpeg

import velours as library

X264 = ("-c:v", "libx264", "-g", "25")


def record(file, *options, seconds=6):
    """A synthetic video of 10 frames a second, whose nth frame has the grey level 4 n."""
    ffmpeg(
        "-f", "lavfi", "-i", f"nullsrc=s=64x48:r=10:d={seconds},format=gray,geq='4*mod(N,60)'", *options,
        "-pix_fmt", "yuvj420p" if "mjpeg" in options else "yuv420p", "-q:v", "2", file,
    )  # fmt: skip
    return file


@pytest.fixture
def run(tmp_path):
    """Gives the number of each frame that was done, and the reasons of those that failed."""

    def go(videos, every=1):
        numbers = []

        @library.step(classes=["x"], version=1)
        def look(photo: library.Photo) -> library.Instances:
            numbers.append(round(photo.pixels.mean() / 4))
            return library.Instances(photo.size, [])

        job = library.Job(
            library.Pipeline({"look": {"type": "look"}}, steps=[look]), videos, tmp_path / "out", every=every
        )
        return numbers, [one["reason"] for one in job.run(restart=True).json["photos"]["failed"]]

    return go


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts", "flv", "asf"])
def test_a_clock_that_starts_an_hour_in(run, tmp_path, suffix):
    assert run(record(tmp_path / f"a.{suffix}", *X264, "-output_ts_offset", 3600)) == ([0, 10, 20, 30, 40, 50], [])


def test_a_later_fragment_of_an_mp4_stream_is_whole(run, tmp_path):
    record(tmp_path / "x.m3u8", "-c:v", "libx264", "-g", 10, "-hls_time", 3, "-hls_segment_type", "fmp4", seconds=12)
    (tmp_path / "late.mp4").write_bytes((tmp_path / "init.mp4").read_bytes() + (tmp_path / "x3.m4s").read_bytes())
    assert run(tmp_path / "late.mp4") == ([30, 40, 50], [])


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "ts"])
def test_each_segment_of_a_recording_is_whole(run, tmp_path, suffix):
    record(tmp_path / f"part%d.{suffix}", "-c:v", "libx264", "-g", 10, "-f", "segment", "-segment_time", 3, seconds=12)
    numbers, failed = run(tmp_path)
    assert (numbers, failed) == ([0, 10, 20, 30, 40, 50] * 2, [])


@pytest.mark.parametrize("suffix", ["mkv", "mp4", "avi", "ts", "flv", "asf", "mpg"])
def test_sound_may_outlast_the_picture(run, tmp_path, suffix):
    video = record(tmp_path / f"a.{suffix}", "-f", "lavfi", "-i", "sine=d=15", *X264)
    assert run(video) == ([0, 10, 20, 30, 40, 50], [])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mkv", ()),
        ("a.mkv", ("-output_ts_offset", 3600)),
        ("a.mp4", ("-movflags", "faststart", "-output_ts_offset", 15)),
        ("a.mov", ("-movflags", "faststart", "-timecode", "01:00:00:00")),
        ("a.avi", ()),
        ("a.flv", ()),
    ],
)
def test_a_cut_recording_still_fails_for_just_the_frames_that_it_lacks(run, tmp_path, name, options):
    noise = (
        "-f",
        "lavfi",
        "-i",
        "nullsrc=s=64x48:r=10:d=20,geq=random(1)*255:128:128",
        "-f",
        "lavfi",
        "-i",
        "sine=d=20",
    )
    ffmpeg(*noise, *X264, *options, video := tmp_path / name)
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    done, failed = run(video)
    assert 8 <= len(done) <= 12 and len(done) + len(failed) in (20, 21)
    assert failed[-1] == "the video is cut short before this frame"


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.264", "libx264"), ("a.h265", "libx265")])
def test_a_raw_stream_in_a_folder_is_read_at_its_own_rate(run, tmp_path, name, codec):
    record(tmp_path / name, "-c:v", codec, "-f", "hevc" if codec == "libx265" else "h264")
    assert run(tmp_path, every=1.5) == ([0, 15, 30, 45], [])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mjpeg", ("-f", "mjpeg")),
        ("a.h265", ("-c:v", "libx265", "-x265-params", "vui-timing-info=0", "-f", "hevc")),
    ],
)
def test_a_raw_stream_without_a_rate_fails_by_name_with_a_remedy_that_works(run, tmp_path, name, options):
    record(tmp_path / name, *options)
    done, (reason,) = run(tmp_path)
    remedy = reason.split("with: ffmpeg ")[1].replace("FRAME_RATE", "10").replace("FILE", name)
    subprocess.run(["ffmpeg", "-v", "error", *remedy.split()], cwd=tmp_path, check=True)
    numbers, failed = run(tmp_path / "NEW.mp4")
    assert done == failed == []
    assert [number - numbers[0] for number in numbers] == [0, 10, 20, 30, 40, 50]  # ffmpeg may drop the first two


def test_a_dahua_recording(run, tmp_path):
    """FFmpeg cannot write the format, so each frame gets its header here, and ffprobe vouches for the result."""
    stream = record(tmp_path / "raw", "-c:v", "libx264", "-bf", 0, "-x264-params", "aud=1", "-f", "h264").read_bytes()
    delimiter = b"\0\0\0\1\x09"
    size_and_codec = bytes([0x80, 0, 64 // 8, 48 // 8, 0x81, 0, 8, 10])
    with (tmp_path / "a.dav").open("wb") as file:
        for number, frame in enumerate(stream.split(delimiter)[1:]):
            data = size_and_codec + delimiter + frame
            length, date = 32 + len(data), 26 << 26 | 6 << 22 | 1 << 17 | number // 10
            kind, clock = 0xFC if number else 0xFD, (64_000 + 100 * number) % 65_536
            file.write(struct.pack("<4sB3xIIIHBx", b"DHAV", kind, number, length, date, clock, len(size_and_codec)))
            file.write(data + struct.pack("<4sI", b"dhav", length))
    assert b"format_name=dhav" in subprocess.check_output(["ffprobe", "-v", "error", "-show_format", file.name])
    assert run(tmp_path) == ([0, 10, 20, 30, 40, 50], [])


def test_a_dahua_file_that_cannot_be_read_does_not_vanish(run, tmp_path):
    (tmp_path / "a.dav").write_bytes(b"DHAV" + bytes(500))
    done, (reason,) = run(tmp_path)
    assert done == [] and "not a video" in reason


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("open.mp4", (*X264, "-x264-params", "open-gop=1")),
        ("refresh.mkv", (*X264, "-x264-params", "intra-refresh=1")),
        ("reordered.avi", X264),
        ("simple.avi", ("-c:v", "mpeg4")),
        ("frames.avi", ("-c:v", "mjpeg")),
        ("old.mpg", ("-c:v", "mpeg2video", "-bf", 2, "-r", 25)),
        ("web.webm", ("-g", 25)),
    ],
)
def test_skipping_ahead_gives_the_same_frames(run, tmp_path, name, options):
    assert run(record(tmp_path / name, *options), every=2.8) == ([0, 28, 56], [])


def test_a_stream_that_begins_between_key_frames_starts_at_the_first(run, tmp_path):
    whole = record(tmp_path / "whole.ts", *X264, "-sc_threshold", 0)
    ffmpeg("-i", whole, "-ss", 1, "-c", "copy", "-copyinkf", tmp_path / "late.ts")
    numbers, failed = run(tmp_path / "late.ts")
    assert numbers[0] == 25 and len(numbers) >= 4 and failed == []


@pytest.mark.parametrize(("every", "most_packets"), [(0.1, 600), (20, 120)])
def test_a_video_is_decoded_once_at_most(velours, pipeline, tmp_path, every, most_packets):
    video = record(tmp_path / "a.mp4", *X264, seconds=60)
    counter = {"LD_PRELOAD": str(Path(__file__).parents[2] / "build/lib/libcounted_packets.so")}
    command = ("run", pipeline(whole={"type": "whole_photo"}), video, "--every", every, "--out", tmp_path / "out")
    packets = int(velours(*command, env=os.environ | counter).stderr.split("packets: ")[1])
    assert 60 / every <= packets <= most_packets + 10  # FFmpeg tries a few when it opens a file
