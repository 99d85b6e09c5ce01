"""A stopped belt and a dirty lens, made from real photos and seen by a real model."""

import csv
import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageFilter


@pytest.fixture
def run(velours, pipeline, data, tmp_path):
    def run(photos, **settings):
        file = pipeline(
            detect={"type": "mask_detect", "model": data / "belt-hdpe/maskrcnn.pt", "classes": ["hdpe", "other"]},
            unique={"type": "priority_nms", "in": {"instances": "detect"}},
            shares={"type": "composition", "in": {"instances": "unique"}, **settings},
            report={"type": "report", "in": {"composition": "shares", "instances": "unique"}},
            mail={"type": "send_mail", "in": {"report": "report"}, "dry_run": True, "from": "a@b.org", "to": "c@d.org"},
        )
        velours("run", file, photos, "--out", tmp_path / "out")
        return json.loads((tmp_path / "out/shares.json").read_text())

    return run


@pytest.fixture
def photos(data, tmp_path):
    return shutil.copytree(data / "belt-hdpe/test", tmp_path / "photos", copy_function=shutil.copyfile)


def photo_rows(tmp_path):
    with (tmp_path / "out/shares.photos.csv").open() as file:
        return list(csv.DictReader(file))


def add_haze(file, strength, blur):
    image = Image.open(file).filter(ImageFilter.GaussianBlur(blur))
    Image.blend(image, Image.new("RGB", image.size, (190, 185, 175)), strength).save(file, quality=90)


@pytest.mark.parametrize("shaken", [False, True])
def test_a_stopped_belt_counts_once_and_is_listed(run, photos, tmp_path, shaken):
    moving = run(photos)
    assert moving["photos"]["stills"] == moving["photos"]["flagged"] == []
    worst = max(photo_rows(tmp_path), key=lambda row: int(row["area of other"]))["photo"]
    random = np.random.default_rng(0)
    pixels = np.asarray(Image.open(photos / worst), dtype=np.float32)
    for number in range(20):
        copy = photos / f"{worst}-{number:02}.jpg"
        if shaken:
            moved = np.roll(pixels, random.integers(-1, 2, 2), (0, 1)) * random.uniform(0.95, 1.05)
            noise = 3 * random.standard_normal(pixels.shape[:2], np.float32)[..., None]
            Image.fromarray((moved + noise).clip(0, 255).astype(np.uint8)).save(copy, quality=85)
        else:
            shutil.copyfile(photos / worst, copy)

    stopped = run(photos)
    for name, share in moving["classes"].items():
        assert stopped["classes"][name] == share | {"sightings": stopped["classes"][name]["sightings"]}
    assert (stopped["classes"]["other"]["sightings"] > moving["classes"]["other"]["sightings"]) == shaken
    assert stopped["photos"]["stills"] == [{"first": worst, "last": f"{worst}-19.jpg", "repeats": 20}]
    page = (tmp_path / "out/report.html").read_text()
    assert "20 photos left out" in page
    assert f"{worst}-00.jpg" not in page
    assert run(photos, stills="count_all")["classes"]["other"]["area_share"] > 0.2


@pytest.mark.parametrize(("strength", "blur", "count"), [(0.45, 0, 8), (0.2, 4, 8), (0, 6, 8), (0.3, 4, 15)])
def test_a_hazy_stretch_is_flagged_in_the_page_and_the_subject(run, photos, tmp_path, strength, blur, count):
    hazy = sorted(photos.iterdir())[-count:]
    for file in hazy:
        add_haze(file, strength, blur)
    run(photos)
    flagged = {row["photo"] for row in photo_rows(tmp_path) if row["flagged"] == "1"}
    assert len(flagged ^ {file.name for file in hazy}) <= 1
    assert "Check the camera" in (tmp_path / "out/report.html").read_text()
    assert "Subject: NO VERDICT (check the camera" in (tmp_path / "out/mail.eml").read_text()


def test_a_whole_day_of_haze_shows_against_a_good_one_and_gets_no_verdict(run, photos, tmp_path):
    limits = {"other": {"max": "90%"}}
    run(photos)
    good_day = shutil.copy(tmp_path / "out/shares.json", tmp_path / "good.json")
    assert run(photos, good_day=good_day, limits=limits)["verdict"] == "pass"
    for file in photos.iterdir():
        add_haze(file, 0.3, 3)
    result = run(photos, good_day=good_day, limits=limits)
    [stretch] = result["photos"]["flagged"]
    assert stretch["photos"] == 22
    assert stretch["departures"]["sharpness"]["value"] < stretch["departures"]["sharpness"]["good_day"]
    assert result["verdict"] == "inconclusive"


@pytest.mark.parametrize("folder", ["belt-hdpe/train", "belt-boxes/images"])
def test_a_running_belt_with_a_clean_lens_raises_no_alarm(run, data, folder):
    found = run(data / folder)["photos"]
    assert found["stills"] == []
    assert [
        stretch for stretch in found["flagged"] if {"brightness", "contrast", "sharpness"} & set(stretch["departures"])
    ] == []


def test_a_failure_that_rests_on_hazy_photos_is_not_stated_as_fact(velours, belt, written, tmp_path):
    photos = {f"{n:03}.png": {"metal": 80, "paper": 5} if n >= 120 else {"metal": 1, "paper": 84} for n in range(200)}
    command = belt(photos, shares={"limits": {"metal": {"max": 0.04}}})
    velours(*command)
    assert written("shares")["verdict"] == "fail"
    for number in range(120, 200):
        add_haze(tmp_path / f"photos/{number}.png", 0.5, 0)
    velours(*command)
    assert written("shares")["verdict"] == "inconclusive"
    assert "not flagged give 1.18%" in written("shares")["remarks"][0]


def test_a_small_object_that_moves_over_a_plain_belt_is_no_still_stretch(velours, belt, written, tmp_path):
    command = belt({f"{number}.png": {"paper": 40} for number in range(5)})
    labels = json.loads((tmp_path / "labels.json").read_text())
    background = Image.open(tmp_path / "photos/0.png").copy()
    for number in range(5):
        left = 45 + 8 * number
        photo = background.copy()
        photo.paste("white", (left, 20, left + 4, 24))
        photo.save(tmp_path / f"photos/{number}.png")
        labels["annotations"].append({"image_id": f"{number}.png", "category_id": "paper", "bbox": [left, 20, 4, 4]})
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    velours(*command)
    assert written("shares")["photos"]["counted"] == 5


@pytest.mark.parametrize("working", [0, 10])
def test_a_covered_camera_does_not_pass_for_clean_material(velours, belt, written, tmp_path, working):
    photos = {f"{number}.png": {"metal": 2} if number < working else {} for number in range(200)}
    command = belt(photos | {"other/x.png": {"metal": 1}}, shares={"rest": "paper", "limits": {"metal": {"max": 0.01}}})
    for number in range(working, 200):
        Image.new("RGB", (96, 54)).save(tmp_path / f"photos/{number}.png")
    velours(*command)
    assert written("shares")["verdict"] == "inconclusive"
    [stretch] = written("shares")["photos"]["flagged"]
    assert (stretch["first"], stretch["last"], list(stretch["departures"])) == (f"{working}.png", "199.png", ["blank"])
