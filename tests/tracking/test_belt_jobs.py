"""Jobs on a synthetic moving belt: the record, the page, the crops, and video."""

import base64
import io
import json
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from support.moving_belt import (
    COLOURS,
    HEIGHT,
    SHARES,
    START,
    WIDTH,
    SyntheticBelt,
    labelled_pipeline,
    run_live,
    save,
    true_counts,
)

import velours

STEPS = SHARES | {
    "shares": SHARES["shares"] | {"limits": {"metal": {"max": "3%"}}},
    "periods": {
        "type": "time_split",
        "in": {"composition": "shares"},
        "zone": "Europe/Paris",
        "every": "20s",
        "name_pattern": "epoch_ms",
    },
    "crops": {"type": "crop", "in": {"instances": "unique"}},
    "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
    "tree": {"type": "tree", "in": {"composition": "shares", "instances": "unique"}, "crops": 200},
    "report": {"type": "report", "in": {"composition": "shares", "instances": "unique"}},
}
METAL_PLACES = (2300, 2420, 2540, 2660, 2780)


@pytest.fixture(scope="module")
def belt():
    """Its metal lies together, and passes from 06:00:25 to 06:00:35 UTC."""
    belt = SyntheticBelt(frames=14, objects_per_frame=0)
    for number, x in enumerate(METAL_PLACES):
        belt.drop(x, 40 + 25 * number, "metal", (30 + 4 * number, 25))
    for _ in range(70):
        belt.drop(
            belt.random.uniform(0, 14 * WIDTH), belt.random.uniform(0, HEIGHT), belt.random.choice(["card", "plastic"])
        )
    return belt


@pytest.fixture(scope="module")
def shots(belt):
    return belt.shoot([80] * 51)


@pytest.fixture(scope="module")
def job(shots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("belt")
    velours.Job(labelled_pipeline(shots, STEPS), save(shots, folder / "photos"), folder / "out").run()
    return folder / "out"


def files_in(folder):
    return {
        file.name: file.read_bytes()
        for file in folder.iterdir()
        if file.is_file() and not file.name.startswith(("job.", "."))
    }


def classes_in(folder):
    return json.loads((folder / "shares.json").read_text())["classes"]


def test_each_object_has_one_crop_one_leaf_and_one_slice(job, shots):
    truth = true_counts(shots)
    assert Counter(crop.parent.name for crop in job.glob("sorted/*/*.jpg")) == truth
    assert sorted(Image.open(crop).size for crop in job.glob("sorted/metal/*.jpg")) == [
        pytest.approx((30 + 4 * n, 25), abs=1) for n in range(5)
    ]
    branches = json.loads((job / "tree.json").read_text())["branches"]
    assert {branch["name"]: sum(map(len, branch["look_alikes"])) for branch in branches} == truth
    slices = json.loads((job / "periods.json").read_text())["slices"]
    assert [one["classes"]["metal"]["count"] for one in slices] == [0, 5, 0]
    assert sum(one["classes"]["card"]["count"] for one in slices) == truth["card"]


def test_the_page_shows_each_object_once_with_its_time(job):
    heaviest = (job / "report.html").read_text().partition("The objects that weigh most")[2].partition("<h2>")[0]
    times = re.findall(r"<small>2026-06-01 08:00:(\d\d)</small>", heaviest)
    # The largest comes first, and each is at its best in the middle of the picture.
    assert list(map(int, times)) == pytest.approx([(x - WIDTH / 2) / 80 for x in reversed(METAL_PLACES)], abs=0.6)


def test_the_worst_stretch_is_unrolled_with_its_metal_in_the_warning_colour(job, belt):
    section = (job / "report.html").read_text().partition("When was it worst?")[2].partition("<h2>")[0]
    first, last = map(int, re.findall(r"<strong>2026-06-01 08:00:(\d\d)</strong>", section))
    assert 80 * first < METAL_PLACES[0] and METAL_PLACES[-1] < 80 * last + WIDTH
    colours = Counter(re.findall(r'stroke="(#\w+)"[^>]*><title>(\w+)', section))
    assert {key: count for key, count in colours.items() if "metal" in key or "#e5342a" in key} == {
        ("#e5342a", "metal"): 5
    }

    picture = np.asarray(Image.open(io.BytesIO(base64.b64decode(re.search(r'base64,([^"]+)', section)[1]))), float)
    assert picture.shape[:2] == pytest.approx((HEIGHT, 80 * (last - first) + WIDTH), abs=4)
    inside = picture[4 : HEIGHT - 4, 4:-4].astype(np.float32)
    likeness = cv2.matchTemplate(belt.pixels.astype(np.float32), inside, cv2.TM_CCOEFF_NORMED)
    assert likeness.max() > 0.95
    assert likeness.max(axis=0).argmax() == pytest.approx(belt.margin + 80 * first + 4, abs=3)


def test_the_worst_photos_do_not_overlap(job):
    page = (job / "report.html").read_text()
    seconds = sorted(map(int, re.findall(r'<figcaption title="\d+.png">2026-06-01 08:00:(\d\d)', page)))
    assert len(seconds) == 6 and min(np.diff(seconds)) * 80 >= WIDTH


def test_a_long_name_without_a_time_is_shortened(shots, tmp_path):
    named = [replace(shot, time=None, name=f"é{n:02}_{'é' * 50}.png") for n, shot in enumerate(shots[25:30])]
    run_live(named, {name: STEPS[name] for name in ("unique", "shares", "report")}, tmp_path)
    captions = re.findall(r"<(?:small|strong)>(é[^<]*)", (tmp_path / "report.html").read_text())
    assert captions and all(re.fullmatch(r"é0\d_é{13}…é{4}\.png", caption) for caption in captions)


def test_a_resumed_job_writes_the_same(job, shots, tmp_path):
    photos = job.parent / "photos"
    pipeline = labelled_pipeline(shots, STEPS)
    velours.Job(pipeline, sorted(photos.iterdir())[:28], tmp_path).run()
    velours.Job(pipeline, photos, tmp_path).run()
    assert files_in(tmp_path) == files_in(job)
    assert {crop.name: crop.read_bytes() for crop in tmp_path.glob("sorted/*/*.jpg")} == {
        crop.name: crop.read_bytes() for crop in job.glob("sorted/*/*.jpg")
    }


def test_shards_are_merged_without_their_photos(job, shots, tmp_path):
    photos = sorted(shutil.copytree(job.parent / "photos", tmp_path / "photos").iterdir())
    pipeline = labelled_pipeline(shots, STEPS)
    for shard in range(5):  # too far apart to overlap by themselves
        velours.Job(pipeline, photos[shard::5], tmp_path / f"shard{shard}").run()
    shutil.rmtree(tmp_path / "photos")
    velours.merge(pipeline, sorted(tmp_path.glob("shard*")), tmp_path / "all")
    assert classes_in(tmp_path / "all") == classes_in(job)


def test_names_copies_and_sizes_change_no_count(job, shots, tmp_path):
    def doubled(shot):
        objects = [
            (n, kind, velours.Mask.from_array(mask.to_array().repeat(2, 0).repeat(2, 1)))
            for n, kind, mask in shot.objects
        ]
        return replace(shot, pixels=shot.pixels.repeat(2, 0).repeat(2, 1), objects=objects)

    random = np.random.default_rng(0)
    mixed = [doubled(shot) if n % 3 == 0 else shot for n, shot in enumerate(shots)] + shots[10:30:2]
    mixed = [replace(shot, name=f"{random.choice(['a', 'b'])}/{random.bytes(4).hex()}_{shot.name}") for shot in mixed]
    steps = {name: STEPS[name] for name in ("unique", "shares", "periods")}
    velours.Job(labelled_pipeline(mixed, steps), save(mixed, tmp_path / "photos"), tmp_path / "out").run()
    for kind, share in classes_in(job).items():
        figures = {key: share[key] for key in ("count", "sightings", "area_share")}
        assert {key: classes_in(tmp_path / "out")[kind][key] for key in figures} == pytest.approx(figures, abs=0.001)


def record(frames, file):
    """At 25 frames a second."""
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{WIDTH}x{HEIGHT}", "-r", "25", "-i", "-"]
    command = ["ffmpeg", "-v", "error", *source, "-pix_fmt", "yuv420p", "-preset", "ultrafast", file]
    subprocess.run(command, input=b"".join(shot.pixels.tobytes() for shot in frames), check=True)
    return [replace(shot, name=f"{file.name}#t={n / 25:.3f}") for n, shot in enumerate(frames)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """Of a belt that speeds up, stands for four seconds and goes on."""
    belt = SyntheticBelt(frames=11, objects_per_frame=6, seed=6)
    places = np.cumsum([0] + [6] * 150 + [11] * 100 + [0] * 100 + [8] * 125)
    file = tmp_path_factory.mktemp("video") / "belt.mp4"
    return file, record([belt.photograph(place, START) for place in places], file), places


def test_a_video_that_freezes_does_not_pass(video, tmp_path):
    shots = record(video[1][:140] + [video[1][139]] * 400, tmp_path / "frozen.mp4")
    steps = SHARES | {"shares": SHARES["shares"] | {"limits": {"metal": {"max": "99%"}}}}
    lot = (
        velours.Job(labelled_pipeline(shots, steps), tmp_path / "frozen.mp4", tmp_path / "out")
        .run()
        .summaries["shares"]
    )
    assert (lot.verdict, lot.json["doubts"]) == ("inconclusive", ["unseen"])
    assert lot.json["seen"] == pytest.approx(0.28, abs=0.05)


def test_a_job_keeps_the_frames_that_it_took_each_second(video, tmp_path):
    file, shots, _ = video
    pipeline = labelled_pipeline(shots, SHARES)
    earlier = velours.Job(pipeline, file, tmp_path, every=1).run()
    now = velours.Job(pipeline, file, tmp_path).run()
    lot = now.summaries["shares"]
    assert now.lot.done > earlier.lot.done and lot.json["photos"]["departed"] == 0
    assert {kind: lot.classes[kind].count for kind in COLOURS} == true_counts(shots)


def test_a_video_takes_a_tenth_of_the_frames_for_the_same_count(video, tmp_path):
    file, shots, places = video
    lots = {}
    for name, every in (("picked", None), ("all", 0.04)):
        velours.Job(labelled_pipeline(shots, SHARES), file, tmp_path / name, every=every).run()
        lots[name] = json.loads((tmp_path / name / "shares.json").read_text())
        assert {kind: lots[name]["classes"][kind]["count"] for kind in COLOURS} == true_counts(shots)
    print({name: lot["photos"]["done"] for name, lot in lots.items()})
    assert 10 * lots["picked"]["photos"]["done"] <= lots["all"]["photos"]["done"] == len(shots)
    assert lots["picked"]["classes"]["metal"]["pieces_per_minute"] == pytest.approx(
        lots["all"]["classes"]["metal"]["pieces_per_minute"], rel=0.03
    )

    seconds = re.findall(r"#t=([\d.]+),", (tmp_path / "picked/shares.photos.csv").read_text())
    steps = np.diff([places[round(25 * float(second))] for second in seconds]) / WIDTH
    assert steps.max() <= 0.52 and np.median(steps) > 0.42 and np.sum(steps < 0.3) <= 1
