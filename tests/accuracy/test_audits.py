"""Audits, from the draw to the verdict."""

import json

import numpy as np
import pytest
from support.lot import Lot, by_colour, metal_in
from support.mistaken import MistakenLot, flawless, holds, metal_interval, sees_little_metal, write_coco
from support.oracles import run_oracle

import velours as package


def test_an_audit_turns_a_weak_models_pass_into_a_fail(lot):
    lot.fill(100, metal=3).model = sees_little_metal
    unchecked = lot.run(limits={"metal": {"max": "10%"}})
    assert (unchecked["verdict"], unchecked["model_check"]) == ("pass", "unchecked")

    audited = lot.audit(30, limits={"metal": {"max": "10%"}})
    assert (audited["verdict"], audited["model_check"]) == ("fail", "audited")
    assert holds(audited, lot.true_share())
    assert audited["classes"]["metal"]["model_area_share"] == pytest.approx(metal_in(unchecked))
    assert audited["model_errors"]["labelled_photos"] == 30
    assert lot.subject().endswith("[audited on this lot]")
    assert "audited.json" in lot.page()


@pytest.mark.parametrize("is_drawn", [True, False])
def test_a_second_composition_cannot_pass_without_the_labels_of_the_first(lot, is_drawn):
    lot.fill(100, metal=3).model = sees_little_metal
    strict = {"type": "composition", "in": {"instances": "unique"}, "limits": {"metal": {"max": "8%"}}}
    lot.run(more={"strict": strict})
    assert lot.read("strict")["verdict"] == "pass"

    file = lot.label(lot.draw(60) if is_drawn else list(lot.labels)[:60])
    lot.run(audit=file, more={"strict": strict})
    assert lot.read("strict")["verdict"] == "inconclusive"
    assert "Name their file under `audit` here too" in str(lot.read("strict")["remarks"])
    lot.run(audit=file, more={"strict": strict | {"audit": file}})
    assert lot.read("strict")["verdict"] == "fail"


def test_the_command_writes_the_photos_with_the_models_outlines(lot, velours):
    lot.fill(40, metal=1).model = sees_little_metal
    lot.run()
    said = velours("audit", lot.out, "--photos=12", "--out", lot.folder / "audit").stdout
    labels = json.loads((lot.folder / "audit/labels.json").read_text())
    assert "12 photos" in said
    for image in labels["images"]:
        name = image["file_name"][:3] + ".png"
        assert (lot.folder / "audit" / image["file_name"]).read_bytes() == (lot.photos / name).read_bytes()
        own = [one for one in labels["annotations"] if one["image_id"] == image["id"]]
        assert sorted(one["bbox"] for one in own) == sorted(box for _, box in lot.found()[name][1])
        assert all(isinstance(one["segmentation"], list) for one in own), "both tools edit polygons"
    assert lot.run()["model_errors"]["waiting_photos"] == 12
    assert "choose a new one" in velours("audit", lot.out, "--out", lot.folder / "audit", status=1).stderr


def test_no_photo_is_run_again(lot):
    lot.fill(30, metal=1)
    calls = []
    package.Job(by_colour(lot, calls), lot.photos, lot.out).run()
    calls.clear()
    audited = lot.label(lot.draw(20))
    package.Job(by_colour(lot, calls, audit=audited), lot.photos, lot.out).run()
    assert (calls, lot.read("shares")["model_check"]) == ([], "audited")


def test_an_audit_that_finds_no_mistake_still_leaves_a_margin(lot):
    unchecked = lot.fill(100, metal=lambda n: n % 10 == 0).run()
    audited = lot.audit(20)
    assert metal_in(audited) == pytest.approx(metal_in(unchecked))
    assert audited["model_errors"]["mistaken_photos"] == 0
    # With 95% confidence, 20 photos without a miss rule out misses in 14% of the others, and no fewer.
    assert metal_interval(audited)[1] > metal_in(audited) + 0.14 * 80 / 1010


def test_as_many_photos_as_it_asks_for_settle_the_verdict(lot):
    settings = {"limits": {"metal": {"max": "15%"}}}
    lot.fill(300, metal=1).run(**settings)
    first = lot.label(lot.draw(3), "first.json")
    open_lot = lot.run(audit=first, **settings)
    assert open_lot["verdict"] == "inconclusive"

    asked = open_lot["limits"]["metal"]["photos_to_audit"]
    assert f"About {asked} more" in lot.review.audit(lot.folder / "too few", 1)["remarks"][0]
    settled = lot.run(audit=[first, lot.label(lot.draw(asked, "more"))], **settings)
    assert (settled["verdict"], settled["model_errors"]["labelled_photos"]) == ("pass", 3 + asked)


@pytest.mark.parametrize(("later_photos", "check"), [(0, "audited"), (20, "measured")])
def test_as_many_photos_give_a_wider_interval_if_they_took_two_draws(tmp_path, later_photos, check):
    highs = []
    for sizes in ([40], [20, 20]):
        (folder := tmp_path / str(len(sizes))).mkdir()
        lot = MistakenLot(folder).fill(70, metal=1)
        package.Job(by_colour(lot), lot.photos, lot.out).run()
        files = [lot.label(lot.draw(size, f"audit {draw}"), f"{draw}.json") for draw, size in enumerate(sizes)]
        lot.fill(later_photos, metal=1, first=70)
        package.Job(by_colour(lot, audit=files), lot.photos, lot.out).run()
        assert lot.read("shares")["model_check"] == check
        highs.append(metal_interval(lot.read("shares"))[1])
    assert highs[0] + 1e-4 < highs[1]


def test_a_further_draw_doubles_the_audit_and_so_narrows_the_interval(lot):
    lot.fill(200, metal=1).run(limits={})
    files, highs = [], []
    for draw in range(3):
        files.append(lot.label(lot.draw(None, f"audit {draw}"), f"{draw}.json"))
        shares = lot.run(audit=files, limits={})
        highs.append(metal_interval(shares)[1])
        assert (shares["model_errors"]["labelled_photos"], shares["model_errors"]["draws"]) == (20 * 2**draw, draw + 1)
    assert highs[0] > highs[1] > highs[2]
    assert "The photos came in 3 draws" in (lot.out / "report.html").read_text()


def test_an_audit_of_every_photo_gives_the_truth(lot):
    lot.fill(25, metal=lambda n: n % 4).model = sees_little_metal
    lot.run()
    assert metal_in(lot.audit(25)) == pytest.approx(lot.true_share())


def test_picked_photos_replace_their_results_and_say_nothing_of_the_others(lot):
    lot.fill(50, metal=3).model = sees_little_metal
    lot.run()
    shares = lot.run(audit=lot.label(["001.png", "002.png"]))
    assert (shares["model_check"], shares["model_errors"]["relabelled_photos"]) == ("unchecked", 2)
    assert shares["classes"]["metal"]["count"] == 3 * (5 + 2)
    assert metal_in(shares) == pytest.approx(21 / 521)


def test_skipping_the_bad_photos_gains_no_pass(lot):
    lot.fill(100, metal=lambda n: 5 * (n % 3 == 1)).model = sees_little_metal
    lot.run()
    drawn = lot.draw(60)
    clean = [name for name in drawn if int(name[:3]) % 3 != 1]
    shares = lot.run(audit=lot.label(clean))
    assert shares["model_errors"]["skipped_photos"] == len(drawn) - len(clean)
    assert shares["verdict"] == "inconclusive"
    assert holds(shares, lot.true_share())


def test_an_audit_does_not_stand_for_photos_that_came_after_its_draw(lot):
    def check(**settings):
        package.Job(by_colour(lot, **settings), lot.photos, lot.out).run()
        return lot.read("shares")["model_check"]

    lot.fill(30, metal=1)
    assert check() == "unchecked"
    audited = lot.label(lot.draw(25))
    assert check(audit=audited) == "audited"
    lot.fill(60, metal=1, first=30)
    assert check(audit=audited) == "measured"


def test_an_audit_outlives_a_restart_and_a_new_model(lot):
    lot.fill(60, metal=3).model = sees_little_metal
    lot.run()
    before = lot.audit(20)
    assert lot.run(audit=lot.folder / "audited.json", restart=True) == before
    lot.model = flawless
    after = lot.run(audit=lot.folder / "audited.json", restart=True)
    assert (after["model_check"], after["model_errors"]["mistaken_photos"]) == ("audited", 0)


def test_exported_photos_are_no_evidence_for_another_model(lot):
    lot.fill(60, metal=3).model = sees_little_metal
    lot.run()
    before = lot.audit(20)
    exported = lot.review.export_training_set(lot.folder / "training")
    assert (exported["photos"], exported["objects"]) == (20, 20 * 13)
    assert lot.run(audit=lot.folder / "audited.json") == before

    lot.model = flawless
    assert lot.run(audit=lot.folder / "audited.json", restart=True)["model_check"] == "unchecked"
    assert package.evaluate(lot.out, lot.folder / "training/labels.json")["accuracy"] is None
    assert package.evaluate(lot.out, lot.folder / "audited.json")["accuracy"] is None
    assert lot.run()["model_check"] == "unchecked"


def test_the_audits_of_merged_jobs_count_together(tmp_path):
    whole, files = MistakenLot(tmp_path).fill(60, metal=3), []
    whole.model = sees_little_metal
    pipeline = package.Pipeline(whole.steps())
    for part in range(2):
        whole.out = tmp_path / f"part {part}"
        package.Job(pipeline, [whole.photos / name for name in list(whole.labels)[part::2]], whole.out).run()
        files.append(whole.label(whole.draw(12, f"audit {part}"), f"{part}.json"))
    whole.out = tmp_path / "merged"
    package.merge(package.Pipeline(whole.steps(audit=files)), tmp_path.glob("part *"), whole.out)
    shares = whole.read("shares")
    assert (shares["model_check"], shares["model_errors"]["labelled_photos"]) == ("audited", 24)
    assert holds(shares, whole.true_share())


def test_labels_of_a_class_that_the_pipeline_lacks_are_refused(lot):
    lot.fill(5, metal=1).run()
    file = lot.label(lot.draw(5))
    file.write_text(file.read_text().replace('"metal"', '"metl"'))
    with pytest.raises(package.Error, match="metl"):
        lot.run(audit=file)


def test_an_audit_file_that_went_through_datumaro_gives_the_same_figures(lot):
    lot.fill(60, metal=2).model = sees_little_metal
    lot.run()
    names = lot.draw(25)
    file = lot.folder / "audit/labels.json"
    labels = json.loads(file.read_text())
    metal = next(one["id"] for one in labels["categories"] if one["name"] == "metal")
    for image, name in zip(labels["images"], names, strict=True):
        for one in lot.labels[name][1]:
            if one not in lot.found()[name][1]:
                x, y, w, h = box = one[1]
                added = {"id": 1000 + len(labels["annotations"]), "image_id": image["id"], "category_id": metal}
                ring = [x, y, x + w, y, x + w, y + h, x, y + h]
                labels["annotations"].append(added | {"bbox": box, "segmentation": [ring], "iscrowd": 0})
    file.write_text(json.dumps(labels))
    direct = lot.run(audit=file)
    assert direct["classes"] == lot.run(audit=lot.label(names))["classes"]

    script = """import sys, datumaro
datumaro.Dataset.import_from(sys.argv[1], "coco_instances").export(sys.argv[2], "coco_instances")"""
    # CVAT reads an upload from such a place.
    upload = lot.folder / "upload/annotations/instances_default.json"
    upload.parent.mkdir(parents=True)
    (lot.folder / "upload/images/default").mkdir(parents=True)
    upload.write_bytes(file.read_bytes())
    run_oracle("-c", script, upload, lot.folder / "download")
    returned = lot.folder / "download/annotations/instances_default.json"
    assert "licenses" in json.loads(returned.read_text())
    assert lot.run(audit=returned) == direct


def test_the_share_is_that_of_ppi_python(lot):
    """With `rest`, every photo has the same whole, so the ratio is a mean."""
    random = np.random.default_rng(0)
    lot.fill(400, metal=lambda _: int(random.integers(10)), paper=2)
    lot.model = lambda number, objects: objects[number % 3 :]
    settings = {"rest": "paper"}
    lot.run(**settings)
    names = lot.draw(80)
    shares = lot.run(audit=lot.label(names), **settings)

    def metal_of(labels, names):
        return [sum(kind == "metal" for kind, _ in labels[name][1]) * 144 / (192 * 112) for name in names]

    samples = [metal_of(lot.labels, names), metal_of(lot.found(), names), metal_of(lot.found(), lot.labels)]
    script = """import json, sys, numpy, ppi_py
samples = [numpy.array(one) for one in json.loads(sys.argv[1])]
print(*ppi_py.ppi_mean_pointestimate(*samples, lam=1), *numpy.ravel(ppi_py.ppi_mean_ci(*samples, alpha=0.05, lam=1)))"""
    share, low, high = map(float, run_oracle("-c", script, json.dumps(samples)).split())
    assert metal_in(shares) == pytest.approx(share)
    own_low, own_high = metal_interval(shares)
    # Ours allows for rare and large mistakes, and for the chance of which objects were photographed.
    assert own_low < low < high < own_high
    assert own_high - own_low < 2 * (high - low)


@pytest.mark.parametrize("spelling", ["images/default/{}", "/data/upload/1/9f2c11aa-{}", "{}_png.rf.0c7e.jpg"])
def test_a_tool_may_change_the_photos_names(lot, spelling):
    lot.fill(30, metal=1).run()
    names = lot.draw(20)
    assert lot.run(audit=lot.label(names, "tool.json", spelling.format)) == lot.run(audit=lot.label(names))


def test_another_lots_audit_is_not_taken_for_photos_of_the_same_names(lot):
    lot.fill(30, metal=0).run()
    monday = lot.label(lot.draw(28))
    lot.out = lot.folder / "tuesday"
    shares = lot.fill(30, metal=2).run(audit=monday)
    assert (shares["verdict"], shares["model_check"]) == ("fail", "unchecked")
    assert "of no use for this lot: 28 photos" in " ".join(shares["remarks"])


def test_labels_that_nobody_checked_are_refused(lot):
    lot.fill(30, metal=3).model = sees_little_metal
    lot.run()
    lot.draw(20)
    with pytest.raises(package.Error, match="just as they were drawn"):
        lot.run(audit=lot.folder / "audit/labels.json")


def test_boxes_are_no_audit_of_outlines(lot):
    lot.fill(5, metal=1).run()
    with pytest.raises(package.Error, match="only a box"):
        lot.run(audit=lot.folder / "labels.json")


def test_an_export_that_lost_its_objects_gains_no_pass(lot):
    lot.fill(100, metal=10).run(rest="paper")
    file = lot.label(lot.draw(100))
    file.write_text(json.dumps(json.loads(file.read_text()) | {"annotations": []}))
    assert "accuracy" in lot.run(audit=file, rest="paper")["doubts"]


def test_a_name_that_two_photos_have_is_refused(lot):
    for camera in "ab":
        lot.add(f"{camera}/000.png", metal=1)
    file = write_coco(lot.folder / "picked.json", {"000.png": lot.labels["a/000.png"]})
    with pytest.raises(package.Error, match="could be this photo or a/000"):
        package.Job(package.Pipeline(Lot.steps(lot, {"audit": file})), lot.photos, lot.out).run()


def test_a_lot_does_not_pass_by_leaving_out_an_audit(lot):
    lot.fill(100, metal=1).model = sees_little_metal
    assert lot.run()["verdict"] == "pass"
    assert lot.audit(40)["verdict"] == "fail"
    forgetful = lot.run()
    assert (forgetful["verdict"], forgetful["doubts"]) == ("inconclusive", ["accuracy"])
    assert "Name its file" in " ".join(forgetful["remarks"])


def test_an_audit_that_passes_a_burst_by_does_not_vouch_for_the_model(lot):
    lot.fill(200, metal=lambda n: 30 * (100 <= n < 116)).model = lambda _, some: [o for o in some if o[0] != "metal"]
    lot.run()
    for number in range(100):
        (lot.out / "job.review.sqlite").unlink(missing_ok=True)
        names = lot.draw(10, f"audit {number}")
        if not any(100 <= int(name[:3]) < 116 for name in names):
            break
    shares = lot.run(audit=lot.label(names))
    assert (metal_in(shares), shares["verdict"]) == (0, "inconclusive")
    assert holds(shares, lot.true_share())
