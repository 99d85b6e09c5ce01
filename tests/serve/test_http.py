"""`velours serve` as a program meets it. The limit is 5% of metal."""

import csv
import io
import json
import os
import shutil
from functools import partial

import pytest
from PIL import Image
from support.clock import wait_until
from support.serving import serving

import velours as library

TOKEN = "a-made-up-token-of-the-tests"
ODD = "=<img src=x>"
LOTS = f"Lot,Supplier,Start,End\nA,Nord,2026-06-01 23:00,2026-06-02 00:00\nB,{ODD},2026-06-02 00:00,2026-06-02 01:00\n"


@pytest.fixture
def job(lot):
    """A finished batch of two lots, of which B fails."""
    for minute in range(0, 60, 2):
        lot.add(f"a{minute}.png", minute=17 * 60 + minute)
        lot.add(f"b{minute}.png", 8, minute=18 * 60 + minute)
    (lot.folder / "lots.csv").write_text(LOTS)
    lot.run(periods={"lots": lot.folder / "lots.csv"})
    return lot.out


@pytest.fixture
def site(job):
    with serving(job) as site:
        yield site


def first_photo(site):
    return site.json("/api/review")["photos"][0]["checksum"]


def test_the_status_is_that_of_the_command(site, job, velours):
    status = site.json("/api/status")
    assert status == json.loads(velours("status", job, "--json").stdout)
    assert [status[key] for key in ("state", "verdict", "is_final")] == ["finished", "fail", True]
    assert status["zone"] == "UTC"
    assert site.json("/api/status?lot=A")["verdict"] == "pass"
    assert "no verdict for" in site.json("/api/status?lot=C", status=404)["error"]
    assert site.url.startswith("http://127.0.0.1:")


def test_a_runs_exit_code_can_be_its_verdict(lot, pipeline, velours):
    for minute in range(30):
        lot.add(f"{minute}.png", 1, minute=minute)
    command = ["run", pipeline(**lot.steps()), lot.photos, "--out", lot.out, "--exit-code"]
    for limit, status in {"1%": 4, "9%": 5, "50%": 0}.items():
        velours(*command, f"--set=shares.limits.metal.max={limit}", status=status)
    library.Review(lot.out).add("0.png", "metal", [(0, 0), (50, 50)])
    assert "yet to reach these figures" in velours("status", lot.out, "--exit-code", status=5).stdout
    velours(*command, "--set=shares.limits={}", status=5)


def test_the_history_is_filtered_and_its_csv_has_no_formula(site, lot):
    def ids(query):
        return [entry["id"] for entry in site.json(f"/api/history?kind=lot&{query}")["entries"]]

    assert [ids(query) for query in ("", "field.Supplier=NORD", "from=2026-06-02", "to=2026-05-31")] == [
        ["B", "A"],
        ["A"],
        ["B"],
        [],
    ]
    assert site.json("/api/history")["fields"] == {"Supplier": [ODD, "Nord"]}
    assert "is not a day" in site.ask("/api/history?from=June").text
    rows = list(csv.DictReader(io.StringIO(site.ask("/api/history.csv?kind=lot").text)))
    assert [(row["id"], row["verdict"], row["Supplier"]) for row in rows] == [
        ("A", "pass", "Nord"),
        ("B", "fail", "'" + ODD),
    ]
    assert float(rows[1]["metal by area"]) == lot.read("periods")["slices"][1]["classes"]["metal"]["area_share"]


def test_only_the_jobs_own_files_are_served(site, job, lot):
    report = site.ask("/api/report")
    assert report.text == lot.page() and "sandbox" in report.headers["Content-Security-Policy"]
    assert Image.open(io.BytesIO(site.ask(f"/api/photo.jpg?photo={first_photo(site)}").bytes)).size == (192, 112)
    for path in (
        "/job.sqlite",
        "/../lots.csv",
        "/api/../../lots.csv",
        "/%2e%2e/lots.csv",
        "/api/report?entry=99",
        "/a" * 3000,
    ):
        assert site.ask(path).status == 404
    assert site.ask(f"/api/photo.jpg?photo={lot.photos}/a0.png").status == 400
    (job / "report.html").unlink()
    (job / "report.html").symlink_to(lot.folder / "lots.csv")
    assert site.ask("/api/report").status == 404


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://elsewhere.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content_Type": "text/plain"}, 415),
        ({"Content_Type": "text/plain; application/json"}, 415),
        ({"X_Forwarded_For": "127.0.0.2"}, 403),
    ],
)
def test_another_site_can_change_nothing(site, job, headers, status):
    change = {"photo": first_photo(site), "object": 1, "class": None}
    site.json("/api/corrections", change, status, **headers)
    assert library.Review(job).corrections() == []
    site.json("/api/corrections", change, Origin=site.url.rstrip("/"))


def test_bad_requests_are_refused_by_name_and_change_nothing(site, job):
    photo = first_photo(site)
    for body, status, cause in [
        (b"[" * 60_000, 400, "nested too deeply"),
        (b"photo=a", 400, "a JSON object"),
        ({"photo": photo, "object": 1}, 400, "give the new class"),
        ({"photo": photo, "object": 1, "klass": "metal"}, 400, 'unknown key "klass"'),
        ({"photo": photo, "object": 1.5, "class": "metal"}, 400, "a whole number"),
        ({"photo": photo, "object": 1, "class": "metl"}, 409, 'did you mean "metal"'),
        ({"photo": photo, "class": "metal", "outline": [1, 2]}, 400, "a list of points"),
        ({"photo": photo, "class": "metal", "outline": [[0, 0], [1e300, 5]]}, 409, ""),
        ({"photo": photo, "who": "x" * 70_000}, 413, "at most 65536 bytes"),
    ]:
        assert cause in site.json("/api/corrections", body, status)["error"]
    assert "lots_by_request" in site.json("/api/lots/open", {"id": 1}, 409)["error"]
    assert site.ask("/api/corrections").status == site.ask("/api/audit/draw").status == 404
    assert site.ask("/", Range="bytes=0-1,2-3").status >= 400
    assert library.Review(job).corrections() == []


def test_any_other_address_or_name_needs_a_token(job, velours):
    for words, token in [(["--address=0.0.0.0"], ""), (["--allow-host=line.example"], ""), ([], "short")]:
        environment = os.environ | {"VELOURS_SERVE_TOKEN": token}
        assert "set VELOURS_SERVE_TOKEN" in velours("serve", job, *words, status=1, env=environment).stderr
    with serving(job, "--allow-host=Line.example", token=TOKEN) as site:
        assert site.ask("/").status == 200
        for wrong in (
            {},
            {"Authorization": "Bearer "},
            {"Authorization": f"Bearer {TOKEN}{TOKEN}"},
            {"Cookie": "velours-0="},
        ):
            assert site.ask("/api/status", **wrong).status == site.ask("/api/login", {}, **wrong).status == 401
        cookie = site.ask("/api/login", {}, Authorization=f"Bearer {TOKEN}").headers["Set-Cookie"]
        assert TOKEN not in cookie and "HttpOnly; SameSite=Strict" in cookie
        assert (
            site.json("/api/status", Cookie=f"a=b; {cookie.split(';')[0]}", Host="line.example:443")["verdict"]
            == "fail"
        )
        site.json("/api/status", status=403, Authorization=f"Bearer {TOKEN}", Host="elsewhere.example")


def test_a_taken_port_and_a_folder_without_a_job_are_named(site, job, velours):
    assert "Address already in use" in velours("serve", job, f"--port={site.port}", status=1).stderr
    assert "there is no job here" in velours("serve", job.parent, "--port=0", status=1).stderr


def test_several_jobs_go_by_name_and_a_write_must_name_its_own(job, lot):
    shutil.copytree(job, other := lot.folder / "line 2" / "out")
    with serving(job, other) as site:
        assert site.json("/api/jobs")["jobs"] == [f"{lot.folder.name}/out", "line 2/out"]
        change = {"photo": first_photo(site), "object": 1, "class": "metal"}
        site.json("/api/corrections", change, 400)
        site.json("/api/corrections?job=line+2/out", change)
    assert [len(library.Review(folder).corrections()) for folder in (job, other)] == [0, 1]


def settled_review(site):
    wait_until(lambda: not (review := site.json("/api/review"))["lacks_review"] or review["update_error"])
    return site.json("/api/review")


def test_a_correction_reaches_a_finished_jobs_files_as_a_run_would_bring_it(site, job, lot):
    site.json("/api/corrections", {"photo": first_photo(site), "object": 1, "class": "metal", "who": "the lab"})
    assert settled_review(site)["update_error"] is None
    served = lot.read("shares")
    assert (served["classes"]["metal"]["count"], served["corrections"][0]["who"]) == (241, "the lab")
    wait_until(lambda: library.job_status(job).state == "finished")  # the figures come before the folder is given back
    assert lot.run(periods={"lots": lot.folder / "lots.csv"}) == served


def test_a_pipeline_that_is_gone_keeps_the_work_and_withholds_the_verdict(site, job, lot):
    (lot.folder / "labels.json").unlink()
    site.json("/api/corrections", {"photo": first_photo(site), "object": 1, "class": "metal"})
    assert "labels.json" in settled_review(site)["update_error"]
    assert (site.json("/api/status")["is_final"], len(library.Review(job).corrections())) == (False, 1)


def check_round(site, entry=0, mend=lambda photo: None):
    """Draws a round, and gives each photo once it is confirmed."""
    site.json("/api/audit/draw", {"entry": entry})
    while photo := site.json(f"/api/review?entry={entry}")["round"]["next"]:
        mend(site.json(f"/api/photo?photo={photo}"))
        site.json("/api/audit/check", {"photo": photo, "outcome": "confirmed"})
        yield photo


def find_metal(site, photo):
    site.json("/api/corrections", {"photo": photo["checksum"], "object": photo["objects"][0]["id"], "class": "metal"})


def test_an_audit_corrects_the_whole_lot_and_outlasts_a_merge(lot, tmp_path):
    """Each photo has a piece of metal that the model takes for paper."""
    for minute in range(100):
        lot.add(f"{minute}.png", 0, 10 + minute % 3, minute=minute)
    assert lot.run()["verdict"] == "pass"
    with serving(lot.out) as site:
        drawn = list(check_round(site, mend=partial(find_metal, site)))
        settled_review(site)
    here = lot.read("shares")
    assert (here["verdict"], here["model_check"]) == ("fail", "audited")
    low, high = here["classes"]["metal"]["area_interval"]
    assert low < 100 / 1099 < high and len(drawn) == here["model_errors"]["labelled_photos"] < 100
    assert library.Review(lot.out).export_training_set(tmp_path / "set")["photos"] == len(drawn)
    merged = library.merge(library.Pipeline(lot.steps()), [lot.out], tmp_path / "merged")
    assert merged.summaries["shares"].json["classes"] == here["classes"]


def test_a_round_is_offered_as_large_as_it_will_be(lot):
    for minute in range(23):
        lot.add(f"{minute}.png", 0, 40, minute=minute)
    lot.run()
    with serving(lot.out) as site:
        sizes = []
        while offered := settled_review(site)["next_round"]:
            sizes.append(len(list(check_round(site))))
            assert sizes[-1] == offered
    assert sum(sizes) == 23


def test_a_further_round_doubles_the_audit_and_widens_the_interval_only_at_first(lot):
    for minute in range(120):
        lot.add(f"{minute}.png", 0, 40, minute=minute)
    lot.run(shares={"limits": {"metal": {"max": "50%"}}})
    with serving(lot.out) as site:
        first = len(list(check_round(site)))
        before = settled_review(site)["lot"]
        highs = [settled_review(site)["lot"]["limits"][0]["interval"][1] for _ in check_round(site)]
    assert before["audited_photos"] == first == len(highs)
    assert highs[0] > before["limits"][0]["interval"][1] > highs[-1]


def test_an_audit_narrows_the_interval_and_passes_only_when_its_round_is_whole(lot):
    for minute in range(60):
        lot.add(f"{minute}.png", 0, 40, minute=minute)
    lot.run()
    with serving(lot.out) as site:
        steps = [(photo, settled_review(site)["lot"]) for photo in check_round(site)]
        assert [figures["verdict"] for _, figures in steps] == ["inconclusive"] * (len(steps) - 1) + ["pass"]
        highs = [figures["limits"][0]["interval"][1] for _, figures in steps]
        assert highs[0] > highs[9] > highs[-1]

        def check(photo, outcome, status=200):
            site.json("/api/audit/check", {"photo": photo, "outcome": outcome}, status)

        (before, _), (last, _) = steps[-2:]
        check(before, "undone", 409)
        check(last, "undone")
        check(before, "undone")
        check(last, "confirmed", 409)  # nobody may choose which photos to check
        site.json("/api/audit/draw", {}, 409)
        check(before, "skipped")
        check(last, "confirmed")
        assert settled_review(site)["lot"]["limits"][0]["interval"][1] > highs[-1]


def test_an_audit_of_a_closed_day_is_of_its_photos_and_brings_no_mail_for_each_check(lot, watched):
    names = [
        lot.add(f"{day}_{minute}.png", 0, 40, minute=24 * 60 * day + minute).name
        for day in (0, 1)
        for minute in range(40)
    ]
    line = watched()
    line.upload(*names)
    line.start()
    line.until(lambda: line.metric("periods_closed_total") == 2)
    with serving(lot.out) as site:
        finals = []
        for photo in check_round(site, line.history()[0]["entry"]):
            assert site.json(f"/api/photo?photo={photo}")["name"].startswith("0_")
            line.until(lambda: not line.status()["lacks_review"])
            finals.append(line.status("2026-06-01")["is_final"])
    assert finals == [False] * (len(finals) - 1) + [True]
    assert [(one["verdict"], one["model_check"]) for one in line.history()] == [
        ("pass", "audited"),
        ("pass", "unchecked"),
    ]
    assert line.metric("corrections_total") == 0


def test_corrections_that_are_undone_after_a_confirmation_leave_the_audit_too(lot):
    for minute in range(60):
        lot.add(f"{minute}.png", 4, 36, minute=minute)
    assert lot.run()["verdict"] == "fail"
    review = library.Review(lot.out)
    with serving(lot.out) as site:

        def hide_the_metal(photo):
            for one in photo["objects"]:
                if one["class"] == "metal":
                    review.rename(photo["name"], one["id"], "paper")

        list(check_round(site, mend=hide_the_metal))
        assert settled_review(site)["lot"]["shares"]["metal"] < 0.05
        for correction in review.corrections():
            review.undo(correction["number"])
        figures = settled_review(site)["lot"]
    assert figures["shares"]["metal"] == pytest.approx(0.1) and figures["verdict"] != "pass"
    assert lot.subject() is not None  # the draft follows too


def test_a_round_that_is_all_skipped_passes_nothing(lot):
    for minute in range(40):
        lot.add(f"{minute}.png", 0, 40, minute=minute)
    assert lot.run()["verdict"] == "pass"
    with serving(lot.out) as site:
        site.json("/api/audit/draw", {})
        while photo := site.json("/api/review")["round"]["next"]:
            site.json("/api/audit/check", {"photo": photo, "outcome": "skipped"})
        assert settled_review(site)["lot"]["verdict"] == "inconclusive"


def test_a_batchs_lot_answers_for_the_limits_of_every_composition(job, lot):
    steps = lot.steps(periods={"lots": lot.folder / "lots.csv"})
    steps["other"] = steps["shares"] | {"limits": {"paper": {"max": "5%"}}}
    for more, verdict in [
        ({}, "inconclusive"),
        ({"again": steps["periods"] | {"in": {"composition": "other"}}}, "fail"),
    ]:
        library.Job(library.Pipeline(steps | more), lot.photos, job).run()
        assert library.Line(job).status("A")["verdict"] == verdict


def test_an_hour_and_its_first_quarter_do_not_answer_for_each_other(lot):
    for minute in range(60):
        lot.add(f"{minute}.png", 5 if minute < 15 else 0, 40, minute=minute)
    steps = lot.steps(periods={"every": "15min"})
    steps["whole_hours"] = steps["periods"] | {"every": "1h"}
    library.Job(library.Pipeline(steps), lot.photos, lot.out).run()
    line, name = library.Line(lot.out), "2026-06-01 06:00"
    with pytest.raises(library.Error, match="no verdict for"):
        line.status(name)
    for end, verdict in (("06:15", "fail"), ("07:00", "pass")):
        assert line.status(f"{name} (2026-06-01T06:00:00+00:00 to 2026-06-01T{end}:00+00:00)")["verdict"] == verdict


@pytest.mark.parametrize(
    ("instances", "is_mistaken", "expected"),
    [
        ("unique", False, ("pass", "audited")),
        ("unique", True, ("fail", "audited")),
        ("other", False, ("pass", "unchecked")),
        ("other", True, ("inconclusive", "unchecked")),
    ],
)
def test_an_audit_reaches_the_limits_of_a_second_composition(lot, instances, is_mistaken, expected):
    for minute in range(100):
        lot.add(f"{minute}.png", 0, 10, minute=minute)
    steps = lot.steps(shares={"limits": {"metal": {"max": "50%"}}})
    steps["other"] = steps["unique"]
    steps["strict"] = {"type": "composition", "in": {"instances": instances}, "limits": {"metal": {"max": "5%"}}}
    library.Job(library.Pipeline(steps), lot.photos, lot.out).run()
    with serving(lot.out) as site:
        list(check_round(site, mend=lambda photo: is_mistaken and find_metal(site, photo)))
        figures = settled_review(site)["lot"]
    assert (figures["verdict"], figures["model_check"]) == expected
    assert ("Another composition's audit" in str(figures["remarks"])) == (figures["verdict"] == "inconclusive")


def test_a_lots_name_that_is_missing_never_gives_the_jobs_verdict(site, job):
    assert {site.ask(path).status for path in ("/api/status?lot=", "/api/status?id=A")} == {400}
    site.json("/api/lots/close", {"id": ""}, 400)
    with pytest.raises(library.InvalidArgument, match="name is empty"):
        library.Line(job).status("")
