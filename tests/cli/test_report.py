import base64
import io
from html.parser import HTMLParser

from PIL import Image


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


def test_the_page_has_the_verdict_the_shares_and_the_worst_photos(velours, lot, tmp_path):
    photos = {"a.jpg": {"paper": 20}, "b.jpg": {"metal": 2, "paper": 8}, "c.jpg": {"metal": 6, "paper": 4}}
    velours(*lot(photos, limits={"metal": {"max": 0.1}}), "--set", "report.photos=2")
    page = Page(tmp_path / "out/report.html")
    assert {"Fail: the lot is outside its limits", "20.00%", "80.00%", "at most 10%"} <= set(page.texts)
    assert [figure["aria-label"] for figure in page.all("svg")] == ["c.jpg", "b.jpg"]
    assert len(page.all("path")) == 4
    links = [attributes[key] for _, attributes in page.tags for key in ("href", "src") if key in attributes]
    pictures = [base64.b64decode(link.removeprefix("data:image/jpeg;base64,"), validate=True) for link in links]
    assert [Image.open(io.BytesIO(picture)).size for picture in pictures] == [(20, 10)] * 2


def test_a_file_name_in_another_encoding_leaves_the_files_utf8(velours, example, scenes, tmp_path):
    (tmp_path / "caf\udce9.jpg").symlink_to(scenes / "synthetic-001.jpg")
    velours("run", example / "pipeline.yaml", tmp_path, "--out", tmp_path / "out")
    for name in ("report.html", "instances.json"):
        assert "caf\ufffd.jpg" in (tmp_path / "out" / name).read_text(encoding="utf-8")


def test_names_stay_text_in_the_page_the_folders_and_the_terminal(velours, lot, tmp_path):
    classes = ["<script>", "../x", "..", "a\nb\x1b[2J", "{{ title }}", "é" * 300]
    result = velours(*lot({'"><b>.jpg': dict.fromkeys(classes, 2)}))
    page = Page(tmp_path / "out/report.html")
    assert set(classes) <= set(page.texts)
    assert page.all("script") == page.all("b") == []
    assert "\x1b" not in result.stdout
    crops = [file for file in tmp_path.rglob("*.jpg") if file.parent.name != "photos"]
    assert len({crop.parent for crop in crops}) == len(classes)
    assert {crop.parent.parent for crop in crops} == {tmp_path / "out/sorted"}
