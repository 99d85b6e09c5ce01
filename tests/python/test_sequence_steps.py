"""A step in sequence gives the same values however a job gets its photos done. test_ray.py has the case of Ray."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import ExifTags, Image
from support.sequence import expected_trails, take_photos, trail_pipeline, trails_in

import velours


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


def test_only_a_class_with_run_can_be_in_sequence():
    def function(photo: velours.Photo) -> None: ...

    class Summary:
        def add(self) -> None: ...
        def finish(self) -> None: ...

    for body in (function, Summary):
        with pytest.raises(velours.InvalidArgument, match="must be a class with the method `run`"):
            velours.step(in_sequence=True)(body)
