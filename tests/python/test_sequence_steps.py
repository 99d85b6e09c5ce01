"""A step in sequence gives the same values however a job gets its photos done. test_ray.py has the case of Ray."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import ExifTags, Image
from support.lot import lot, sees_colours
from support.sequence import expected_trails, take_photos, trail_pipeline, trails_in

import velours

__all__ = ["lot"]


@pytest.fixture
def photos(tmp_path):
    return take_photos(tmp_path / "photos")


def test_in_one_run(photos, tmp_path):
    velours.Job(trail_pipeline(), tmp_path / "photos", tmp_path / "out").run()
    assert trails_in(tmp_path / "out") == expected_trails()


def test_after_a_kill(photos, tmp_path):
    code = """
import sys, velours
from support.sequence import trail_pipeline
velours.Job(trail_pipeline(dies_on=104), *sys.argv[1:]).run()
"""
    words = [sys.executable, "-c", code, tmp_path / "photos", tmp_path / "out"]
    assert subprocess.run(words, cwd=Path(__file__).parents[1], check=False).returncode == -signal.SIGKILL
    done = velours.job_status(tmp_path / "out").lot.done
    assert 0 < done < len(photos)

    progress = []
    velours.Job(trail_pipeline(), tmp_path / "photos", tmp_path / "out").run(on_progress=progress.append)
    assert progress[0].to_do == len(photos) - done
    assert trails_in(tmp_path / "out") == expected_trails()


def test_merged_from_shards(photos, tmp_path):
    shards = [tmp_path / f"shard {number}" for number in range(3)]
    for number, shard in enumerate(shards):
        velours.Job(trail_pipeline(), photos[number::3], shard).run()
        assert not trails_in(shard).items() <= expected_trails().items()
    velours.merge(trail_pipeline(), shards, tmp_path / "out")
    assert trails_in(tmp_path / "out") == expected_trails()


def test_a_session_gives_its_values_with_each_photo(photos):
    session = velours.Session(trail_pipeline())
    in_time = sorted(
        photos, key=lambda file: Image.open(file).getexif().get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal]
    )
    trails = [session.process(file, camera=file.parent.name)["trail"].values for file in in_time]
    assert sorted(trails) == sorted(expected_trails().values())


@velours.step(in_sequence=True, disjoint=True)
class Confirm:
    """Like a tracker, it believes in a class only once two photos in a row show it."""

    def __init__(self, reads_pixels: bool = False) -> None:
        self.before, self.reads_pixels = set(), reads_pixels

    def run(
        self, instances: velours.Instances, photo: velours.Photo, cells: velours.FrameSignature
    ) -> velours.Instances:
        assert cells.luma.shape == (27, 48) and cells.luma.max() > 200
        assert not self.reads_pixels or photo.pixels.any()
        before, self.before = self.before, set(instances.class_names)
        return instances.with_items(one for one in instances if one.class_name in before)


def confirming(lot, **settings):
    steps = lot.steps(shares={"in": {"instances": "confirm"}}) | {
        "found": {"type": "find"},
        "confirm": {"type": "confirm", "in": {"instances": "unique"}, **settings},
    }
    return velours.Pipeline(steps, steps=[sees_colours(), Confirm])


@pytest.mark.parametrize("reads_pixels", [False, True])
def test_a_bad_lot_does_not_pass_once_its_bad_photos_have_left(lot, reads_pixels):
    files = [lot.add(f"{minute}.png", metal=8 * (minute >= 60), minute=minute) for minute in range(80)]
    pipeline = confirming(lot, reads_pixels=reads_pixels)
    assert velours.Job(pipeline, lot.photos, lot.out).run().summaries["shares"].verdict == "fail"
    for file in files[60:]:
        file.unlink()
    assert velours.Job(pipeline, lot.photos, lot.folder / "alone").run().summaries["shares"].verdict == "pass"

    velours.Job(pipeline, lot.photos, lot.out).run()
    shares = lot.read("shares")
    assert (shares["verdict"], shares["doubts"], shares["photos"]["departed"]) == ("inconclusive", ["departed"], 20)
    assert "pass" not in lot.verdicts()


@pytest.mark.parametrize(("reads_pixels", "verdict", "failed"), [(False, "pass", 0), (True, "inconclusive", 1)])
def test_a_replayed_photo_that_is_gone_fails_alone_and_only_if_its_pixels_are_read(lot, reads_pixels, verdict, failed):
    files = [lot.add(f"{minute}.png", minute=minute) for minute in range(60)]
    pipeline = confirming(lot, reads_pixels=reads_pixels)
    velours.Job(pipeline, lot.photos, lot.folder / "part").run()
    files[30].unlink()
    velours.merge(pipeline, [lot.folder / "part"], lot.out)
    shares = lot.read("shares")
    assert (shares["verdict"], shares["photos"]["failed"], shares["photos"]["done"]) == (verdict, failed, 60 - failed)


def test_only_a_class_with_run_can_be_in_sequence():
    def function(photo: velours.Photo) -> None: ...

    class Summary:
        def add(self) -> None: ...
        def finish(self) -> None: ...

    for body in (function, Summary):
        with pytest.raises(velours.InvalidArgument, match="must be a class with the method `run`"):
            velours.step(in_sequence=True)(body)
