"""velours merge, against one run over all the photos."""

import json
import shutil

import pytest

import velours as library

PHOTOS = {f"{camera}/{number}.png": {"metal": 1 + number, "paper": 40} for camera in "ab" for number in range(12)}
STEPS = {
    "crops": {"type": "crop", "in": {"instances": "unique"}, "classes": ["metal"]},
    "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
    "found": {"type": "save_coco", "in": {"instances": "unique"}},
    "shares": {"limits": {"metal": {"max": "50%"}}},
}


@pytest.fixture
def parts(velours, belt, tmp_path):
    """Runs a job on some of the photos, and gives its folder."""
    _, file, photos, *_ = belt(PHOTOS, **STEPS)

    def run(name, *places, status=0):
        velours("run", file, *(photos / place for place in places), "--out", tmp_path / name, status=status)
        return tmp_path / name

    run.merge = lambda *jobs, status=0: velours("merge", file, *jobs, "--out", tmp_path / "out", status=status)
    run.file, run.photos = file, photos
    return run


def test_parts_that_overlap_give_the_files_of_one_run(parts, velours, figures, written, tmp_path):
    jobs = [parts("1", "b"), parts("2", *list(PHOTOS)[:7]), parts("3", *list(PHOTOS)[5:14])]
    whole = figures(parts("whole", "."))
    assert parts.merge(*jobs, jobs[0]).stdout.startswith("24 of 24 photos done\n")
    assert figures(tmp_path / "out") == whole
    assert written("job")["steps"]["labels"]["seconds"] > 0
    assert library.merge(library.Pipeline(parts.file), jobs[::-1], tmp_path / "out").lot.done == 24
    assert figures(tmp_path / "out") == whole
    assert "(24 in earlier runs)" in velours("run", parts.file, parts.photos, "--out", tmp_path / "out").stdout


def test_a_failure_counts_unless_another_job_did_the_photo(parts, written):
    intact = (parts.photos / "a/3.png").read_bytes()
    (parts.photos / "a/3.png").write_bytes(intact[:100])
    first = parts("1", ".", status=3)
    assert "a/3.png: " in parts.merge(first, status=3).stderr
    assert written("shares")["verdict"] == "inconclusive"
    (parts.photos / "a/3.png").write_bytes(intact)
    again = parts("2", "a/3.png")
    for jobs in ((first, again), (again, first)):
        parts.merge(*jobs)
        assert written("shares")["verdict"] == "pass"


def test_an_unfinished_job_keeps_the_lot_from_passing_until_a_second_attempt_is_merged(parts, written, tmp_path):
    job = library.Job(library.Pipeline(parts.file), parts.photos, tmp_path / "stopped")
    with pytest.raises(library.Cancelled):
        job.run(on_progress=lambda progress: progress.worked == 20 and job.cancel())
    assert "b/11.png: its job has not got to it" in parts.merge(tmp_path / "stopped", status=3).stderr
    assert (written("shares")["photos"]["done"], written("shares")["verdict"]) == (20, "inconclusive")
    again = parts("again", shutil.copytree(parts.photos, tmp_path / "scratch"))
    for jobs in ((tmp_path / "stopped", again), (again, tmp_path / "stopped")):
        assert parts.merge(*jobs).stdout.startswith("24 of 24 photos done")


def test_copies_count_once_and_photos_out_of_reach_cost_only_pictures(parts, written, tmp_path):
    shutil.copytree(parts.photos / "a", tmp_path / "scratch/a")
    jobs = parts("1", "a"), parts("2", tmp_path / "scratch/a")
    shutil.rmtree(parts.photos)
    assert "pictures are left out" in parts.merge(*jobs).stderr
    assert written("shares")["classes"] == json.loads((jobs[0] / "shares.json").read_text())["classes"]


def test_other_models_and_two_photos_at_one_path_are_refused(parts, velours, tmp_path):
    first = parts("1", "a")
    shutil.copy(parts.photos / "b/1.png", parts.photos / "a/1.png")
    assert "did different photos at" in parts.merge(first, parts("2", "a"), status=1).stderr
    assert "there is no job here" in parts.merge(first, parts.photos, status=1).stderr
    assert "one of the jobs to merge" in velours("merge", parts.file, first, "--out", first, status=1).stderr

    with (tmp_path / "labels.json").open("a") as labels:
        labels.write("\n")
    assert f"{first}: it was made with another labels.file" in parts.merge(parts("3", "b"), first, status=1).stderr
    assert not (tmp_path / "out").exists()


def test_results_are_not_credited_to_a_file_that_came_after_the_check(parts, tmp_path):
    pipeline = library.Pipeline(parts.file)
    with (tmp_path / "labels.json").open("a") as labels:
        labels.write("\n")
    with pytest.raises(library.Error, match=r"labels\.json has changed since the check"):
        library.Job(pipeline, parts.photos, tmp_path / "out").run()
