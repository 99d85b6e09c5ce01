"""Accuracy that `velours evaluate` measured, and what it does to later verdicts."""

import json

import pytest
from support.lot import metal_in
from support.mistaken import MistakenLot, flawless, holds, sees_little_metal, takes_metal_for_paper

import velours as package

TEN_PERCENT = {"metal": {"max": "10%"}}


def measured(folder, model, **settings):
    """Gives the evaluation.json of another lot."""
    (folder / "earlier").mkdir()
    lot = MistakenLot(folder / "earlier").fill(120, metal=lambda n: n % 7)
    lot.model = model
    lot.run(limits=TEN_PERCENT, **settings)
    package.evaluate(lot.out, lot.truth())
    return lot.out / "evaluation.json"


def misses_every_other_metal(number, objects):
    return [one for place, one in enumerate(objects) if one[0] != "metal" or (number + place) % 2]


def test_evaluate_gives_each_kind_of_mistake_with_its_interval(lot):
    def model(number, objects):
        (_, first), _, *others = objects
        return [[*others], [("paper", first), objects[1], *others], [*objects, ("metal", [12, 12, 4, 4])], objects][
            number % 4
        ]

    lot.fill(40, metal=2).model = model
    lot.run()
    metal = package.evaluate(lot.out, lot.truth())["classes"]["metal"]
    expected = {"recall": 5 / 8, "missed": 2 / 8, "confused": 1 / 8}
    for basis, false_finds in (("by_count", 1 / 6), ("by_area", 16 / (5 * 144 + 16))):
        rates = metal[basis]
        assert {name: rate["value"] for name, rate in rates.items()} == pytest.approx(
            expected | {"false_finds": false_finds}
        )
        assert all(rate["interval"][0] < rate["value"] < rate["interval"][1] for rate in rates.values())


def test_the_run_after_an_evaluation_knows_what_it_found(lot):
    lot.fill(100, metal=5).model = sees_little_metal
    assert lot.run(limits=TEN_PERCENT)["verdict"] == "pass"
    package.evaluate(lot.out, lot.truth())
    shares = lot.run(limits=TEN_PERCENT)
    assert (shares["verdict"], shares["model_check"]) == ("fail", "measured")
    assert lot.subject().endswith("[accuracy measured earlier]")

    lot.model = flawless
    assert lot.run(limits=TEN_PERCENT, restart=True)["model_check"] == "unchecked"


def test_rates_shift_the_share_of_a_lot_with_another_mix(lot):
    lot.fill(100, metal=2).model = misses_every_other_metal
    unchecked = lot.run(limits={"metal": {"max": "13%"}})
    shares = lot.run(limits={"metal": {"max": "13%"}}, accuracy=measured(lot.folder, lot.model))
    assert (unchecked["verdict"], shares["verdict"]) == ("pass", "inconclusive")
    assert metal_in(shares) == pytest.approx(lot.true_share(), abs=0.005)
    assert holds(shares, lot.true_share())


@pytest.mark.parametrize("model", [takes_metal_for_paper, lambda _, objects: [o for o in objects if o[0] != "metal"]])
@pytest.mark.parametrize(
    "settings",
    [
        {"limits": TEN_PERCENT},
        {"limits": {"paper": {"min": "90%"}}},
        {"limits": {"paper": {"min": "90%"}}, "rest": "paper"},
        {"limits": {"waste": {"max": "10%"}}, "groups": {"waste": ["metal"]}},
    ],
)
def test_a_model_that_does_not_see_a_class_cannot_pass_a_limit_on_it(lot, model, settings):
    lot.fill(60, metal=lambda n: n == 0).model = model
    assert lot.run(accuracy=measured(lot.folder, model), **settings)["verdict"] == "inconclusive"


def outlines_metal_too_large(_, objects):
    return [(kind, [x, y, width + 4 * (kind == "metal"), height]) for kind, (x, y, width, height) in objects]


def splits_metal(_, objects):
    """It finds a false piece beside each one of metal."""
    return objects + [(kind, [x + 12, y, 4, 12]) for kind, (x, y, *_) in objects if kind == "metal"]


@pytest.mark.parametrize("settings", [{}, {"rest": "paper"}])
def test_outlines_that_were_too_large_in_a_dirty_lot_take_little_from_a_clean_one(lot, settings):
    lot.fill(200, metal=lambda n: n % 2)
    true_share = metal_in(lot.run(**settings))
    lot.model = outlines_metal_too_large
    shares = lot.run(accuracy=measured(lot.folder, lot.model, **settings), restart=True, **settings)
    assert metal_in(shares) == pytest.approx(true_share, rel=0.02)
    assert holds(shares, true_share)


@pytest.mark.parametrize("by", ["area", "count"])
def test_false_finds_that_come_with_a_class_gain_a_cleaner_lot_no_pass(lot, by):
    lot.fill(400, metal=lambda n: n % 2).model = splits_metal
    limits = {"metal": {"max": f"{95 * lot.true_share():.2f}%", "by": by}}
    assert lot.run(limits=limits, accuracy=measured(lot.folder, lot.model))["verdict"] == "inconclusive"


def test_outlines_that_are_far_too_large_leave_a_bad_lot_its_fail(lot):
    lot.fill(200, metal=8).model = lambda _, some: [
        (k, [x, y, *[16 if k == "metal" else w] * 2]) for k, (x, y, w, _) in some
    ]
    shares = lot.run(limits={"metal": {"max": "28%"}}, accuracy=measured(lot.folder, lot.model))
    assert (shares["verdict"], holds(shares, lot.true_share())) == ("fail", True)


def test_a_damaged_evaluation_is_not_taken_for_none(lot):
    lot.fill(30, metal=5).model = sees_little_metal
    lot.run(limits=TEN_PERCENT)
    package.evaluate(lot.out, lot.truth())
    file = lot.out / "evaluation.json"
    file.write_text(file.read_text()[:-50])
    with pytest.raises(package.Error, match=r"evaluation\.json.*evaluate again"):
        lot.run(limits=TEN_PERCENT)


def test_a_good_model_still_passes_a_clean_lot(lot):
    shares = lot.fill(100, metal=lambda n: n % 5 == 0).run(limits=TEN_PERCENT, accuracy=measured(lot.folder, flawless))
    assert (shares["verdict"], shares["model_check"]) == ("pass", "measured")


@pytest.mark.parametrize(("model", "is_good_enough"), [(flawless, True), (takes_metal_for_paper, False)])
def test_the_evaluation_opens_with_whether_the_model_is_good_enough(tmp_path, model, is_good_enough):
    file = measured(tmp_path, model)
    assert json.loads(file.read_text())["limits"]["metal"]["good_enough"] is is_good_enough
    page = file.with_suffix(".html").read_text()
    assert page.index("good enough for") < page.index("Recall") < page.index("AP")


@pytest.mark.parametrize("text", ["", "[]", '{"accuracy": {"blocks": []}}', '{"accuracy": 7}'])
def test_a_file_without_accuracy_is_refused(lot, text):
    (lot.folder / "other.json").write_text(text)
    with pytest.raises(package.Error, match="accuracy"):
        lot.fill(1, metal=1).run(accuracy=lot.folder / "other.json")


def test_a_limit_by_mass_is_answered_by_mass(lot):
    lot.fill(120, metal=lambda n: n % 3).model = lambda number, objects: [
        *objects[:-1],
        ("metal" if number % 2 else "paper", objects[-1][1]),
    ]
    answers = []
    for by in ("area", "mass"):
        lot.run(limits={"metal": {"max": "10%", "by": by}}, grammage={"metal": 1200, "paper": 100})
        answers.append(package.evaluate(lot.out, lot.truth())["limits"]["metal"])
    assert answers[0]["fails"] < answers[1]["fails"], "a little paper taken for metal weighs much"
    assert "by area" not in answers[1]["answer"]
