"""Objects that people rename, remove and add."""

import json
import re
from datetime import UTC, datetime

import pytest
from PIL import Image
from support.lot import metal_in
from support.mistaken import MistakenLot, flawless, takes_metal_for_paper
from support.moving_belt import SHARES, SyntheticBelt, labelled_pipeline, save, true_counts

import velours as package

SORTED = {
    "crops": {"type": "crop", "in": {"instances": "unique"}},
    "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
}
FREE_CORNER = [(12, 12), (16, 16)]


def counts(shares):
    return tuple(shares["classes"][name]["count"] for name in ("metal", "paper"))


def first_of(lot, photo, kind):
    return next(one["id"] for one in lot.review.objects(photo) if one["class"] == kind)


def test_the_command_renames_removes_adds_and_undoes(lot, velours):
    original = lot.fill(4, metal=1, paper=3).run()
    listed = velours("correct", lot.out, "001.png").stdout
    paper, other, _ = re.findall(r"^\s*(\d+)\s+paper", listed, re.MULTILINE)
    velours("correct", lot.out, "001.png", "--rename", paper, "Metal", "--by=the lab")
    assert counts(lot.run()) == (5, 11)
    velours("correct", lot.out, lot.photos / "001.png", "--remove", other)
    assert counts(lot.run()) == (5, 10)
    velours("correct", lot.out, "002.png", "--add=metal", "--outline=12,12,16,16")
    shares = lot.run()
    assert counts(shares) == (6, 10)
    assert metal_in(shares) == pytest.approx((5 * 144 + 16) / (15 * 144 + 16))

    first = shares["corrections"][0]
    assert (first["photo"], first["from"], first["to"], first["who"]) == ("001.png", "paper", "metal", "the lab")
    assert abs((datetime.now(UTC) - datetime.fromisoformat(first["when"])).total_seconds()) < 600
    assert "renamed object" in lot.page()

    for number in (1, 2, 3):
        velours("correct", lot.out, "--undo", number, "--by=the buyer")
    assert lot.run() == original
    assert velours("correct", lot.out).stdout.count("by the buyer") == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["009.png", "--remove=1"], "009.png"),
        (["001.png", "--remove=99"], "has no object 99"),
        (["001.png", "--add=metl", "--outline=0,0,5,5"], "metal"),
        (["001.png", "--add=metal", "--outline=500,500,600,600"], "covers no pixel"),
        (["--undo=1"], "no correction"),
    ],
)
def test_a_correction_that_names_nothing_is_refused(lot, velours, words, message):
    lot.fill(2, metal=1).run()
    assert message in velours("correct", lot.out, *words, status=1).stderr
    assert lot.review.corrections() == []


def test_a_persons_name_stays_text(lot):
    lot.fill(2, metal=1).run()
    package.Review(lot.out, who="<script>'); --").remove("001.png", first_of(lot, "001.png", "paper"))
    assert lot.run()["corrections"][0]["who"] == "<script>'); --"
    assert "<script>'" not in lot.page()


def test_corrections_outlive_new_limits_a_restart_and_a_new_model(lot):
    lot.fill(4, metal=1, paper=3).model = takes_metal_for_paper
    lot.run()
    x, y, *_ = lot.labels["001.png"][1][0][1]
    lot.review.rename(
        "001.png", next(one["id"] for one in lot.review.objects("001.png") if one["box"][:2] == [x, y]), "metal"
    )
    lot.review.add("002.png", "metal", FREE_CORNER)
    assert counts(lot.run()) == (2, 15)
    assert counts(lot.run(limits={"metal": {"max": "40%"}})) == (2, 15)
    assert counts(lot.run(restart=True)) == (2, 15)

    lot.model = lambda _, objects: objects[:0:-1]  # It misses the renamed object, and numbers the others anew.
    assert counts(lot.run(restart=True)) == (2, 12)
    lot.model = flawless
    assert counts(lot.run(restart=True)) == (5, 12)


def test_evaluate_judges_the_models_own_result(lot):
    lot.fill(4, metal=1, paper=3).run()
    lot.review.remove("001.png", first_of(lot, "001.png", "metal"))
    lot.run()
    assert package.evaluate(lot.out, lot.truth())["classes"]["metal"]["by_count"]["recall"]["value"] == 1


def test_corrections_outlive_a_merge_and_count_once(tmp_path):
    lot = MistakenLot(tmp_path).fill(4, metal=1, paper=3)
    pipeline = package.Pipeline(lot.steps())
    for name in ("000.png", "001.png"):
        lot.out = tmp_path / f"part {name}"
        package.Job(pipeline, lot.photos, lot.out).run()
        lot.review.add(name, "metal", FREE_CORNER)
    lot.out = tmp_path / "merged"
    for _ in range(2):
        package.merge(pipeline, tmp_path.glob("part *"), lot.out)
        assert counts(lot.read("shares")) == (6, 12)
        assert len(lot.review.corrections()) == 2


def test_correcting_the_drawn_photos_does_not_hide_the_models_errors(lot):
    lot.fill(40, metal=1, paper=3).model = lambda _, objects: objects[1:]
    lot.run()
    names = lot.draw(20)
    for name in names:
        x, y, width, height = lot.labels[name][1][0][1]
        lot.review.add(name, "metal", [(x, y), (x + width, y + height)])
    assert metal_in(lot.run(audit=lot.label(names))) == pytest.approx(0.25)


def test_a_moved_crop_renames_its_object(lot):
    lot.fill(3, metal=1, paper=3).run(more=SORTED)
    crop = min((lot.out / "sorted/paper").iterdir())
    moved = crop.rename(lot.out / "sorted/metal" / crop.name)
    for restart in (False, False, True):
        shares = lot.run(more=SORTED, restart=restart)
        assert (counts(shares), len(shares["corrections"])) == ((4, 8), 1)
        assert list(lot.out.glob(f"sorted/*/{crop.name}")) == [moved]

    moved.rename(crop)
    assert counts(lot.run(more=SORTED)) == (3, 9)
    assert list(lot.out.glob(f"sorted/*/{crop.name}")) == [crop]


def test_a_renamed_objects_crop_moves(lot):
    lot.fill(1, metal=1, paper=1).run(more=SORTED)
    made = lot.review.rename("000.png", first_of(lot, "000.png", "paper"), "metal")
    lot.run(more=SORTED)
    assert [file.parent.name for file in lot.out.glob("sorted/*/*.jpg")] == ["metal", "metal"]
    lot.review.undo(made["number"])
    lot.run(more=SORTED)
    assert sorted(file.parent.name for file in lot.out.glob("sorted/*/*.jpg")) == ["metal", "paper"]


def test_an_object_that_several_photos_show_is_corrected_in_all(tmp_path):
    shots = SyntheticBelt(frames=5).shoot([60] * 20)
    job = package.Job(labelled_pipeline(shots, SHARES), save(shots, tmp_path / "photos"), tmp_path / "out")
    job.run()
    review, shot, expected = package.Review(tmp_path / "out"), shots[10], true_counts(shots)
    renamed, removed = [one for one in review.objects(shot.name) if one["class"] != "card"][:2]
    review.rename(shot.name, renamed["id"], "card")
    review.remove(shot.name, removed["id"])
    expected.update(["card"])
    expected.subtract([renamed["class"], removed["class"]])
    job.run()
    classes = json.loads((tmp_path / "out/shares.json").read_text())["classes"]
    assert {name: one["count"] for name, one in classes.items()} == expected


def test_corrected_photos_export_with_their_corrections(lot, velours):
    lot.fill(3, metal=1, paper=3).run()
    assert "no photo has" in velours("training-set", lot.out, "--out", lot.folder / "set", status=1).stderr
    lot.review.rename("001.png", first_of(lot, "001.png", "paper"), "metal")
    velours("training-set", lot.out, "--out", lot.folder / "set")
    labels = json.loads((lot.folder / "set/labels.json").read_text())
    names = {one["id"]: one["name"] for one in labels["categories"]}
    assert [one["file_name"][:3] for one in labels["images"]] == ["001"]
    assert sorted(names[one["category_id"]] for one in labels["annotations"]) == ["metal", "metal", "paper", "paper"]
    assert package.evaluate(lot.out, lot.truth())["accuracy"] is not None
    lot.out = lot.folder / "job on the set"
    steps = {"found": {"type": "load_coco", "file": lot.folder / "set/labels.json"}}
    package.Job(package.Pipeline(steps), lot.folder / "set", lot.out).run()
    assert package.evaluate(lot.out, lot.folder / "set/labels.json")["accuracy"] is None, "they are the model's own"


def test_a_correction_comes_on_top_of_a_photos_labels(lot):
    lot.fill(3, metal=1, paper=3).run()
    lot.review.add("001.png", "metal", FREE_CORNER)
    lot.review.rename("001.png", first_of(lot, "001.png", "paper"), "metal")
    lot.review.remove("001.png", first_of(lot, "001.png", "paper"))
    assert counts(lot.run(audit=lot.label(["001.png"]))) == counts(lot.run()) == (5, 7)


def test_a_photo_that_changed_after_its_correction_keeps_the_lot_from_passing(lot):
    lot.fill(40, metal=0).run()
    made = lot.review.add("001.png", "metal", [(0, 0), (192, 112)])
    with Image.open(lot.photos / "001.png") as image:
        image.save(lot.photos / "001.png", exif=image.getexif(), compress_level=9)
    shares = lot.run()
    assert (shares["verdict"], shares["doubts"]) == ("inconclusive", ["accuracy"])
    lot.review.undo(made["number"])
    assert lot.run()["verdict"] == "pass"


def test_a_moved_crop_is_not_lost_to_a_merge_or_to_other_steps(lot):
    lot.fill(3, metal=1, paper=3).run(more=SORTED)
    crop = min((lot.out / "sorted/paper").iterdir())
    crop.rename(lot.out / "sorted/metal" / crop.name)
    with pytest.raises(package.Error, match="run it once more"):
        package.merge(package.Pipeline(lot.steps(SORTED)), [lot.out], lot.folder / "merged")
    assert counts(lot.run(restart=True)) == (4, 8)
