"""Videos, against the frames that the ffmpeg command takes out of them."""

from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image
from support.ffmpeg import ffmpeg

import velours as library

PERIODS = {"type": "time_split", "in": {"composition": "shares"}, "zone": "Europe/Paris", "every": "10s"}


def record(file, levels, seconds="N/10", *options):
    """A synthetic video whose frames are each of one shade of grey."""
    raw = file.with_suffix(".raw")
    raw.write_bytes(b"".join(bytes([level]) * 64 * 48 for level in levels))
    source = ["-f", "rawvideo", "-pix_fmt", "gray", "-s", "64x48", "-r", "10", "-i", raw]
    ffmpeg(
        *source,
        "-vf",
        f"setpts='round(({seconds})/TB)'",
        "-fps_mode",
        "passthrough",
        "-pix_fmt",
        "yuv420p",
        "-g",
        "25",
        "-crf",
        "1",
        *options,
        file,
    )
    return file


class Shades:
    """Notes what each frame shows, and when."""

    def __init__(self):
        self.seen = seen = {}
        self.pixels = pixels = []

        @library.step(classes=["x"], disjoint=True, version=1)
        def look(photo: library.Photo) -> library.Instances:
            seen[photo.name] = (round(photo.pixels.mean() / 4), photo.time)
            pixels.append(photo.pixels.copy())
            return library.Instances(photo.size, [])

        steps = {"look": {"type": "look"}, "shares": {"type": "composition", "in": {"instances": "look"}}}
        self.pipeline = library.Pipeline(steps, steps=[look])

    def numbers(self):
        return [number for number, _ in self.seen.values()]


@pytest.fixture
def whole(pipeline):
    def make(**periods):
        return pipeline(
            whole={"type": "whole_photo"},
            unique={"type": "priority_nms", "in": {"instances": "whole"}},
            shares={"type": "composition", "in": {"instances": "unique"}, "stills": "count_all"},
            periods=PERIODS | periods,
        )

    return make


def test_a_belts_video_gives_the_results_of_its_frames_as_photos(velours, pipeline, data, device, written, tmp_path):
    video = data / "belt-boxes/video.mp4"
    (tmp_path / "frames").mkdir()
    exact = ["-sws_flags", "bicubic", "-pix_fmt", "bgr24"]
    ffmpeg("-i", video, "-vf", "select=not(mod(n\\,3))", "-fps_mode", "passthrough", *exact, tmp_path / "frames/%d.bmp")
    file = pipeline(
        detect={
            "type": "mask_detect",
            "model": data / "belt-hdpe/maskrcnn.pt",
            "classes": ["hdpe", "other"],
            "size": 320,
        },
        unique={"type": "priority_nms", "in": {"instances": "detect"}},
        shares={"type": "composition", "in": {"instances": "unique"}},
        found={"type": "save_coco", "in": {"instances": "unique"}},
        report={"type": "report", "in": {"composition": "shares", "instances": "unique"}},
    )
    velours("run", file, tmp_path / "frames", "--out", tmp_path / "out")
    expected, shares = written("found"), written("shares")
    assert len(expected["annotations"]) > 10 and shares["photos"]["overlapping"] > 10

    assert "sightings" in velours("run", file, video, "--every", 0.5, "--out", tmp_path / "out", "--restart").stdout
    assert [image["file_name"] for image in written("found")["images"]] == [
        f"video.mp4#t={n / 2:.3f}" for n in range(23)
    ]
    assert written("found")["annotations"] == expected["annotations"]
    for name, share in shares["classes"].items():
        assert written("shares")["classes"][name]["count"] == pytest.approx(share["count"], abs=1)
        assert written("shares")["classes"][name]["sightings"] == share["sightings"]
    page = (tmp_path / "out/report.html").read_text()
    assert "(23 in earlier runs)" in velours("run", file, video, "--every", 0.5, "--out", tmp_path / "out").stdout
    assert (tmp_path / "out/report.html").read_text() == page


@pytest.mark.parametrize("suffix", [".mp4", ".MKV", ".ts"])
def test_a_stopped_job_goes_on_in_the_middle_of_a_video(tmp_path, suffix):
    video = record(tmp_path / f"belt{suffix}", [4 * (n % 61) for n in range(300)], "N/10", "-c:v", "libx264")
    shades, start = Shades(), datetime(2026, 6, 1, 6, tzinfo=UTC)
    job = library.Job(shades.pipeline, video, tmp_path / "out", every=0.7, start=start)
    with pytest.raises(library.Cancelled):
        job.run(on_progress=lambda progress: progress.worked == 20 and job.cancel())
    shades.seen.clear()
    assert job.run().lot.done == 43
    assert shades.numbers() == [n % 61 for n in range(140, 300, 7)]
    assert shades.seen[f"belt{suffix}#t=14.700"][1] == start.replace(second=14, microsecond=700_000)


def test_frames_go_by_their_time_where_the_rate_changes(tmp_path):
    video = record(tmp_path / "belt.mp4", range(0, 240, 4), "if(lt(N,30),N/10,N-27)")
    shades = Shades()
    library.Job(shades.pipeline, video, tmp_path / "out", every=2).run()
    assert shades.numbers() == [0, 20, *range(31, 60, 2)]


def test_a_gap_gives_no_frames_and_a_trimmed_video_is_whole(tmp_path):
    shades = Shades()
    video = record(tmp_path / "gap.mp4", range(0, 160, 4), "if(lt(N,20),N/10,N/10+60)")
    library.Job(shades.pipeline, video, tmp_path / "out").run()
    assert {name: number for name, (number, _) in shades.seen.items()} == {
        f"gap.mp4#t={second}.000": number for second, number in {0: 0, 1: 10, 62: 20, 63: 30}.items()
    }
    whole = record(tmp_path / "whole.mp4", [80] * 100, "N/10", "-g", "250")
    ffmpeg("-ss", "6", "-i", whole, "-c", "copy", tmp_path / "trimmed.mp4")
    assert library.Job(shades.pipeline, tmp_path / "trimmed.mp4", tmp_path / "out").run().lot == library.Lot(4, [])

    part = record(tmp_path / "part.ts", [80] * 50, "N/10", "-c:v", "libx264").read_bytes()
    (tmp_path / "joined.ts").write_bytes(part + part)
    with pytest.raises(library.Error, match="its times go back"):
        library.Job(shades.pipeline, tmp_path / "joined.ts", tmp_path / "out").run()


def test_no_frame_is_taken_twice(tmp_path):
    shades, video = Shades(), record(tmp_path / "belt.mp4", range(0, 40, 4))
    library.Job(shades.pipeline, video, tmp_path / "out", every=0.01).run()
    assert shades.numbers() == list(range(10))


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_turned_video_is_upright(tmp_path, degrees):
    ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:r=10:d=0.5", "-pix_fmt", "yuv420p", tmp_path / "belt.mp4")
    ffmpeg("-display_rotation", degrees, "-i", tmp_path / "belt.mp4", "-c", "copy", tmp_path / "turned.mp4")
    ffmpeg("-i", tmp_path / "turned.mp4", "-frames:v", "1", tmp_path / "first.bmp")
    shades = Shades()
    library.Job(shades.pipeline, tmp_path / "turned.mp4", tmp_path / "out").run()
    assert np.abs(shades.pixels[0] - np.asarray(Image.open(tmp_path / "first.bmp"), int)).mean() < 3


def test_frames_are_timed_from_the_start_or_the_name(velours, whole, written, tmp_path):
    video = record(tmp_path / "20260601_063005.mp4", [100] * 200)
    out = ("--out", tmp_path / "out")

    def slices():
        return {one["name"]: one["photos"]["done"] for one in written("periods")["slices"]}

    velours("run", whole(name_pattern="%Y%m%d_%H%M%S"), video, *out)
    assert slices() == {"2026-06-01 06:30:00": 5, "2026-06-01 06:30:10": 10, "2026-06-01 06:30:20": 5}
    for start in ("2026-06-02 08:00", "2.6.2026 8:00", "2026-06-02T06:00:00Z"):
        assert (
            "(20 in earlier runs)"
            in velours("run", whole(name_pattern="%Y%m%d_%H%M%S"), video, *out, "--start", start).stdout
        )
        assert slices() == {"2026-06-02 08:00:00": 10, "2026-06-02 08:00:10": 10}
    (tmp_path / "out").rename(tmp_path / "part")
    velours("merge", whole(), tmp_path / "part", *out)
    assert slices() == {"2026-06-02 08:00:00": 10, "2026-06-02 08:00:10": 10}

    refusals = {
        "3/4/2026 8:00": "day or the month first",
        "2026-10-25 02:30": "showed it twice",
        "8:00": "not a date and time",
    }
    for start, reason in refusals.items():
        assert reason in velours("run", whole(), video, *out, "--start", start, status=1).stderr
    other = record(tmp_path / "other.mp4", [100])
    assert "several videos" in velours("run", whole(), video, other, *out, "--start=2026-06-02 08:00", status=1).stderr


def test_broken_videos_fail_by_name_and_folders_give_videos_only_when_asked(velours, whole, written, tmp_path):
    (folder := tmp_path / "belt").mkdir()
    noise = ["-f", "lavfi", "-i", "nullsrc=s=64x48:r=10:d=20,geq=random(1)*255:128:128"]
    ffmpeg(*noise, "-movflags", "faststart", tmp_path / "whole.mp4")
    intact = (tmp_path / "whole.mp4").read_bytes()
    (folder / "cut.mp4").write_bytes(intact[: len(intact) // 2])
    (folder / "text.mp4").write_text("no video")
    Image.fromarray(np.zeros((8, 8, 3), np.uint8)).save(folder / "photo.png")
    command = ("run", whole(), folder, "--out", tmp_path / "out")
    assert velours(*command).stdout.startswith("1 of 1 photo done")

    lines = velours(*command, "--every=1", status=3).stderr.splitlines()
    photos = written("job")["photos"]
    assert photos["total"] == 22 and 5 < len(photos["failed"]) < 16
    assert lines == [f"{one['file']}: {one['reason']}" for one in photos["failed"]]
    assert "cut.mp4#t=19.000: the video is cut short before this frame" in lines
    assert lines[-1].startswith("text.mp4#t=0.000: it is not a video")

    (folder / "cut.mp4").write_bytes(intact)
    (folder / "text.mp4").unlink()
    assert velours(*command, "--every=1").stdout.startswith("21 of 21 photos done (1 in earlier runs)")
