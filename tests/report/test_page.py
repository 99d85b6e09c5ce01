import base64
import csv
import io
import json
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import velours as library

EVERYTHING = {
    "split": {"type": "time_split", "in": {"composition": "shares"}, "zone": "UTC"},
    "tree": {"type": "tree", "in": {"composition": "shares", "instances": "unique"}},
    "report": {"in": {"composition": "shares", "instances": "unique", "slices": "split", "tree": "tree"}},
}


class Page(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(file.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def test_the_page_has_the_verdict_the_shares_the_worst_photos_and_the_heaviest_crops(velours, belt, written, tmp_path):
    photos = {"a.jpg": {"paper": 20}, "b.jpg": {"metal": 2, "paper": 8}, "c.jpg": {"metal": 6, "paper": 4}}
    velours(*belt(photos, shares={"limits": {"metal": {"max": 0.01}}}, report={"photos": 2, "crops": 6}))
    page = Page(tmp_path / "out/report.html")
    interval = "{:.2%} to {:.2%}".format(*written("shares")["classes"]["metal"]["area_interval"])
    assert {"Fail: the lot is outside its limits", "20.00%", "80.00%", "Limit: at most 1%", interval} <= set(page.texts)
    assert [figure["aria-label"] for figure in page.all("svg")] == ["c.jpg", "b.jpg"]
    assert len(page.all("path")) == 20
    assert [(crop["alt"], crop["title"]) for crop in page.all("img")] == [("metal", "c.jpg")] * 5 + [("metal", "b.jpg")]
    links = [tag["href"] for tag in page.all("image")] + [tag["src"] for tag in page.all("img")]
    pictures = [base64.b64decode(link.removeprefix("data:image/jpeg;base64,"), validate=True) for link in links]
    assert [Image.open(io.BytesIO(picture)).size for picture in pictures] == [(96, 54)] * 2 + [(6, 10)] * 5 + [(2, 10)]


def test_the_tree_nests_groups_and_sorts_crops_that_look_alike(velours, belt, written, tmp_path):
    groups = {"unwanted": ["non_paper", "kraft"], "non_paper": ["metal"]}
    photos = {f"{number}.png": {"metal": 10 + number, "kraft": 5, "paper": 20} for number in range(4)}
    command = belt(photos, shares={"groups": groups}, **EVERYTHING)
    for number in range(4):
        Image.new("RGB", (96, 54), "red" if number % 2 else "blue").save(tmp_path / f"photos/{number}.png")
    velours(*command)

    def outline(branch):
        return {branch["name"]: [outline(inner) for inner in branch["branches"]] or branch["count"]}

    unwanted, paper = written("tree")["branches"]
    assert outline(unwanted) == {"unwanted": [{"non_paper": [{"metal": 20}]}, {"kraft": 20}]}
    sets = [sorted({crop["photo"] for crop in crops}) for crops in paper["look_alikes"]]
    assert sorted(sets) == [["0.png", "2.png"], ["1.png", "3.png"]]
    assert len(Page(tmp_path / "out/report.html").all("details")) == 5

    first = (tmp_path / "out/report.html").read_bytes()
    velours(*command)
    assert (tmp_path / "out/report.html").read_bytes() == first, "a rerun draws its crops later, but the same"


def test_the_tree_goes_by_descriptors_where_there_are_any(belt, tmp_path):
    @library.step(classes=["paper"])
    def describe(instances: library.Instances) -> library.Labels:
        ids = np.array([instance.id for instance in instances])
        return library.Labels(["paper"], ids, np.ones((len(ids), 1)), np.stack([ids == ids[0], ids != ids[0]], 1))

    tree = EVERYTHING["tree"] | {"in": EVERYTHING["tree"]["in"] | {"labels": "described"}}
    described = {"type": "describe", "in": {"instances": "unique"}}
    _, file, photos, *_ = belt({f"{n}.png": {"paper": 20} for n in range(4)}, tree=tree, described=described)
    session = library.Session(library.Pipeline(file, steps=[describe]))
    for photo in sorted(photos.iterdir()):
        session.process(photo)
    [paper] = session.finish()["tree"]["branches"]
    assert [len(crops) for crops in paper["look_alikes"]] == [16, 4]


def test_10000_photos_stay_under_10_mb(tmp_path):
    """Noise is the worst case for JPEG, and every photo is a slice of its own."""
    classes = [f"class {number}" for number in range(20)]
    random = np.random.default_rng(0)
    masks = [
        library.Mask.from_array(np.pad(np.ones((300, 300), bool), ((0, 240), (x, 660 - x)))) for x in (0, 330, 660)
    ]
    small = library.Mask.from_array(np.eye(8, dtype=bool) & (np.arange(8) == 0))

    @library.step(classes=classes, disjoint=True)
    def find(photo: library.Photo) -> library.Instances:
        shapes = masks if photo.size[0] > 8 else [small]
        found = [
            library.Instance(i, str(random.choice(classes)), 1, (0, 0, 1, 1), mask) for i, mask in enumerate(shapes)
        ]
        return library.Instances(photo.size, found)

    steps = {
        "unique": {"type": "find"},
        "shares": {"type": "composition", "in": {"instances": "unique"}, "limits": {c: {"max": 0.05} for c in classes}},
        "split": EVERYTHING["split"] | {"every": "1s", "name_pattern": "epoch_s"},
        "tree": EVERYTHING["tree"] | {"crops": 200},
        "report": EVERYTHING["report"] | {"type": "report", "photos": 100, "crops": 48},
    }
    session = library.Session(library.Pipeline(steps, steps=[find]), folder=tmp_path)
    for number in range(10_000):
        noise = random.integers(256, size=(540, 960, 3) if number < 200 else (8, 8, 3), dtype=np.uint8)
        session.process(noise, name=f"{1_780_000_000 + 2 * number}.jpg")
    session.finish()
    assert 5e6 < (tmp_path / "report.html").stat().st_size < 10e6


HARNESS = """<!doctype html><iframe src="report.html" style="width: {}px; border: 0"></iframe><pre></pre><script>
onload = () => {{
  const page = frames[0].document;
  document.querySelector("pre").textContent = JSON.stringify({{
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    images: [...page.images].map(image => image.naturalWidth),
    loaded: frames[0].performance.getEntriesByType("resource").length,
    headings: [...page.querySelectorAll("h2")].map(heading => heading.textContent),
  }});
}};
</script>"""


@pytest.mark.parametrize("width", [360, 1280])
def test_the_demos_page_opens_in_chromium(velours, example, scenes, tmp_path, width):
    if shutil.which("chromium") is None:
        pytest.skip("chromium is not installed")
    velours("run", example / "pipeline.yaml", scenes, "--out", tmp_path)
    (tmp_path / "harness.html").write_text(HARNESS.format(width))
    options = "--headless --no-sandbox --enable-logging=stderr --allow-file-access-from-files --dump-dom"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *options.split(), *offline, f"--user-data-dir={tmp_path}/profile", tmp_path / "harness.html"]
    result = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120)

    assert "CONSOLE" not in result.stderr
    seen = json.loads(re.search("<pre>(.*)</pre>", result.stdout)[1])
    assert (seen["overflow"], seen["loaded"]) == (0, 0)
    assert len(seen["images"]) > 20 and all(seen["images"])
    assert seen["headings"][1:7] == [
        "Composition",
        "Timeline",
        "When was it worst?",
        "The worst photos",
        "The objects that weigh most",
        "What was found",
    ]


def test_a_file_name_in_another_encoding_leaves_the_files_utf8(velours, example, scenes, tmp_path):
    (tmp_path / "caf\udce9.jpg").symlink_to(scenes / "synthetic-001.jpg")
    velours("run", example / "pipeline.yaml", tmp_path, "--out", tmp_path / "out")
    for name in ("report.html", "instances.json"):
        assert "caf\ufffd.jpg" in (tmp_path / "out" / name).read_text(encoding="utf-8")


def test_names_stay_text_in_the_page_the_tables_the_folders_and_the_terminal(velours, belt, tmp_path):
    classes = ["<script>", "../x", "..", "a\nb\x1b[2J", "{{ title }}", "é" * 300, "=1+1"]
    (tmp_path / "lots.csv").write_text("id,start,end\n=2+2<b>,2026-05-28 0:00,2026-05-29 0:00\n")
    steps = EVERYTHING | {
        "split": EVERYTHING["split"] | {"lots": "lots.csv", "name_pattern": "epoch_s"},
        "shares": {"groups": {"@<b>": classes}, "limits": {name: {"max": 0} for name in ["@<b>", *classes]}},
        "crops": {"type": "crop", "in": {"instances": "unique"}},
        "sorted": {"type": "sort_by_class", "in": {"crops": "crops"}},
    }
    names = ['"><b>.jpg', "=3+3\n1780000000.jpg"]
    result = velours(*belt({name: dict.fromkeys(classes, 2) for name in names}, **steps))
    for table, expected in {"shares": "'=1+1", "shares.photos": "'" + names[1], "split": "'=2+2<b>"}.items():
        with (tmp_path / f"out/{table}.csv").open(newline="") as file:
            rows = list(csv.reader(file))
        assert len({len(row) for row in rows}) == 1
        assert not any(cell.startswith(tuple("=+-@")) for row in rows for cell in row)
        assert any(expected in row for row in rows)
    page = Page(tmp_path / "out/report.html")
    assert set(classes) <= set(page.texts)
    assert page.all("script") == page.all("b") == []
    assert "\x1b" not in result.stdout
    crops = [file for file in tmp_path.rglob("*.jpg") if file.parent.name != "photos"]
    assert len({crop.parent for crop in crops}) == len(classes)
    assert {crop.parent.parent for crop in crops} == {tmp_path / "out/sorted"}
