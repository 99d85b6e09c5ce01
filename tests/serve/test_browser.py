"""The line's page in Chromium, against a watch in real time. The belt's labels stand in for a model."""

import json
import shutil
import time
from datetime import UTC, datetime
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from support.clock import RealClock
from support.serving import serving

import velours as library

ODD = "<img src=x onerror=alert(1)>"
TOKEN = "a-made-up-token-of-the-tests"

expect.set_options(timeout=40_000)


@pytest.fixture
def page():
    """It fails the test on a script's error, and on any request that leaves the machine."""
    if shutil.which("chromium") is None:
        pytest.skip("chromium is not installed")
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=offline)
        page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
        page.on("pageerror", faults.append)
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request.url))
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def lab_line(data, velours, pipeline, make_plant, tmp_path):
    """A watch, and the first run of the lab belt as if it had been photographed in the last minutes."""
    velours("labels", data / "belt-moving/data.yaml", data / "belt-moving", "--out", tmp_path / "labels.json")
    labels = json.loads((tmp_path / "labels.json").read_text())
    frames = sorted(data.glob("belt-moving/*/images/labtrash1_*"), key=lambda file: file.name)
    names = {file.name: f"lab_{second}.jpg" for second, file in enumerate(frames, int(time.time()) - 300)}
    (tmp_path / "photos").mkdir()
    for file in frames:
        shutil.copy(file, tmp_path / "photos" / names[file.name])
    for image in labels["images"]:
        image["file_name"] = names.get(image["file_name"].split("/")[-1], image["file_name"])
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    shares = {"composition": "shares"}
    file = pipeline(
        found={"type": "load_coco", "file": "labels.json"},
        unique={"type": "priority_nms", "in": {"instances": "found"}},
        shares={"type": "composition", "in": {"instances": "unique"}, "limits": {"metal": {"max": "7%"}}},
        days={"type": "time_split", "in": shares, "zone": daylight_zone(), "name_pattern": "%c_%s"},
        alarms={"type": "alarms", "in": shares, "window": "14s"},
        report={"type": "report", "in": shares | {"instances": "unique"}},
    )
    line = make_plant(["run", file, tmp_path / "photos", "--out", tmp_path / "out"], tmp_path)
    line.clock = RealClock()
    line.start(grace=600)
    return line, list(names.values())


def daylight_zone():
    """One in which the day does not end during a test."""
    return f"Etc/GMT{time.gmtime().tm_hour - 12:+}"


def fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    fits = page.evaluate("document.documentElement.scrollWidth <= 360")
    page.set_viewport_size({"width": 1440, "height": 900})
    return fits


def test_the_page_follows_the_lab_belt_through_an_alarm_and_a_correction(page, lab_line):
    line, names = lab_line
    line.until(line.status, seconds=200)

    def feed(some):
        line.upload(*some)
        expect(page.locator(".lot")).to_contain_text(f"{names.index(some[-1]) + 1} photos")
        last = f"{datetime.fromtimestamp(int(some[-1][4:-4]), UTC):%FT%T}"
        line.until(lambda: (line.status()["recent"] or {}).get("until", "").startswith(last), seconds=200)

    with serving(line.out) as site:
        page.goto(site.url)
        expect(page.get_by_text("Waiting for the first photo")).to_be_visible()
        line.upload(names[0])
        expect(page.locator(".camera")).to_contain_text("Alive")
        feed(names[1:12])
        expect(page.locator(".banner")).to_have_count(0)
        first_frame = page.locator(".camera img").get_attribute("src")

        feed(names[12:33])
        expect(page.locator(".banner.fail")).to_contain_text("metal was")
        expect(page.locator(".camera img")).not_to_have_attribute("src", first_frame)
        expect(page.locator(".camera .object")).not_to_have_count(0)
        assert fits_a_phone(page)
        feed(names[33:56])
        feed(names[56:64])
        expect(page.locator(".banner")).to_have_count(0)
        expect(page.locator(".list")).to_contain_text("cleared")

        page.get_by_role("link", name="Review").first.click()
        share = page.locator(".figures .share")
        expect(page.locator(".hint")).to_contain_text("Object 1 of")
        page.locator(".object", has_text="cardboard").first.dispatch_event("click")
        expect(page.locator(".hint")).to_contain_text("cardboard")
        before = share.inner_text()
        page.keyboard.press("2")  # metal
        expect(share).not_to_have_text(before)
        assert float(share.inner_text()[:-1]) == pytest.approx(100 * line.status()["lot"]["shares"]["metal"], abs=0.05)
        assert float(share.inner_text()[:-1]) > float(before[:-1])
        page.keyboard.press("u")
        expect(share).to_have_text(before)

        page.keyboard.press("x")
        page.keyboard.press("d")
        box = page.locator("svg.drawing").bounding_box()
        page.mouse.move(box["x"] + 10, box["y"] + 10)
        page.mouse.down()
        for x, y in [(0.1, 0.02), (0.1, 0.1), (0.02, 0.1)]:
            page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        page.mouse.up()
        page.keyboard.press("2")
        expect(page.locator(".hint")).to_contain_text("You added")
        assert fits_a_phone(page)
        changes = [
            (bool(one["from"]), one["to"], bool(one["undone_when"])) for one in library.Review(line.out).corrections()
        ]
        assert changes == [(True, "metal", True), (True, None, False), (False, "metal", False)]

        line.stop()
        expect(page.locator(".banner")).to_contain_text("The watch is not running")
    expect(page.locator(".banner")).to_contain_text("No connection")


def test_a_finished_job_behind_a_token_has_its_history_and_an_audit_and_names_stay_text(page, lot):
    for minute in range(0, 120, 2):
        lot.add(f"{ODD}{minute}.png", 0, 40, minute=minute)
    rows = [f"{ODD},{ODD},2026-06-01 06:00,2026-06-01 07:00", "B,Nord,2026-06-01 07:00,2026-06-01 08:00"]
    (lot.folder / "lots.csv").write_text("\n".join(["id,supplier,start,end", *rows]))
    lot.run(periods={"lots": lot.folder / "lots.csv"})
    with serving(lot.out, token=TOKEN) as site:
        page.goto(site.url + "#view=history")
        for token in ("a wrong one", TOKEN):
            page.get_by_label("token").fill(token)
            page.keyboard.press("Enter")
        expect(page.locator(".entries tbody tr")).to_have_count(2)
        expect(page.locator(".dot")).to_have_count(2)
        page.get_by_label("supplier").select_option(ODD)
        expect(page.locator(".entries tbody tr")).to_have_count(1)
        expect(page.locator(".entries tbody th")).to_contain_text(ODD)
        assert fits_a_phone(page)
        with page.expect_download() as download:
            page.get_by_text("Download CSV").click()
        assert len(download.value.path().read_text().splitlines()) == 2

        page.get_by_role("link", name="Review").first.click()
        expect(page.locator(".desk h2")).to_contain_text(ODD)
        page.get_by_role("button", name="photos").click()
        expect(page.locator(".audit")).to_contain_text("0 of")
        drawn = site.json("/api/review", Authorization=f"Bearer {TOKEN}")["round"]["photos"]
        expect(page.get_by_text("drawn for the audit")).to_be_visible()
        press = "document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter', bubbles: true}));"
        page.evaluate(3 * press)
        expect(page.locator(".audit")).to_contain_text(f"1 of {drawn}")  # nobody has seen the next two
        page.reload()
        page.get_by_role("button", name="Undo").click()
        for checked in range(drawn):
            expect(page.locator(".audit")).to_contain_text(f"{checked} of {drawn}")
            page.keyboard.press("Enter")
        expect(page.locator(".audit")).to_contain_text("The audit has settled the verdict")
        expect(page.locator(".figures")).to_contain_text("Audited on this lot")
        expect(page.locator("img[src=x]")).to_have_count(0)
