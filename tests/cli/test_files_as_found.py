"""Photos, class lists and COCO files as people have them, and past the limits."""

import io
import json
import shutil

from PIL import Image, ImageOps


def labels(sizes, annotations=(), classes=("métal",)):
    return {
        "images": [{"id": name, "file_name": name, "width": w, "height": h} for name, (w, h) in sizes.items()],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
        "annotations": [{"category_id": 0, **annotation} for annotation in annotations],
    }


def encoded(file_format):
    file = io.BytesIO()
    Image.radial_gradient("L").crop((0, 0, 200, 100)).save(file, file_format)
    return file.getvalue()


def test_an_untidy_folder_is_read_and_its_bad_photos_fail_by_name(velours, pipeline, tmp_path):
    good = {"IMG 1.JPG": "JPEG", "été/png inside.jpg": "PNG", "scan.TIF": "TIFF", "web.WebP": "WEBP", "j.png": "JPEG"}
    jpeg = encoded("JPEG")
    bad = {"empty.jpg": b"", "été/cut.jpg": jpeg[:-300], "page.png": b"<html>"}
    others = {"Thumbs.db": jpeg, "._IMG 1.JPG": b"\0\5\26\7", ".DS_Store": b"", "desktop.ini": b"", "notes.txt": b""}
    folder = tmp_path / "lot à trier"
    (folder / "été").mkdir(parents=True)
    for name, content in {**{name: encoded(kind) for name, kind in good.items()}, **bad, **others}.items():
        (folder / name).write_bytes(content)

    sizes = {"D:\\lots\\" + name.replace("/", "\\"): (200, 100) for name in [*good, *bad]}
    text = json.dumps(labels(sizes, [{"image_id": name, "bbox": [0, 0, 5, 2]} for name in sizes]), indent=1)
    (folder / "labels.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    file = pipeline(
        labels={"type": "load_coco", "file": "lot à trier\\labels.json"},
        unique={"type": "priority_nms", "in": {"instances": "labels"}},
        shares={"type": "composition", "in": {"instances": "unique"}, "stills": "count_all"},
    )
    velours("run", file, folder, "--out", tmp_path / "out", status=3)

    photos = json.loads((tmp_path / "out/job.json").read_text())["photos"]
    assert photos["done"] == len(good)
    assert {failure["file"] for failure in photos["failed"]} == set(bad)
    assert json.loads((tmp_path / "out/shares.json").read_text())["classes"]["métal"]["area"] == 10 * len(good)


def test_every_public_sample_is_found_at_its_upright_size(velours, pipeline, data, tmp_path):
    folder = shutil.copytree(data / "photo-formats", tmp_path / "photos")
    files = [file for file in folder.rglob("*.*") if file.is_file()]
    sizes = {str(file.relative_to(folder)): ImageOps.exif_transpose(Image.open(file)).size for file in files}
    (tmp_path / "labels.json").write_text(json.dumps(labels(sizes)))
    velours("run", pipeline(labels={"type": "load_coco", "file": "labels.json"}), folder, "--out", tmp_path / "out")
    assert json.loads((tmp_path / "out/job.json").read_text())["photos"]["done"] == len(files) > 0


def test_a_class_list_is_read_or_the_cause_is_named(velours, pipeline, tmp_path):
    cases = {
        "windows": ("\ufeffa\r\nb \r\n\r\nmétal".encode(), 'unknown class "glass"; use a, b or métal'),
        "cr": ("a\rb\rmétal\r".encode(), 'unknown class "glass"; use a, b or métal'),
        "cp1252": ("a\nb\nmétal".encode("cp1252"), "line 3 is not UTF-8 text"),
        "utf16": ("a\nb\nmétal".encode("utf-16"), "save it as UTF-8"),
        "empty": (b"\r\n", "it names no class"),
        "long": (b"a\n" * 50_001, "more than the limit of 50000 classes"),
    }
    steps = {}
    for name, (content, _) in cases.items():
        (tmp_path / f"{name}.txt").write_bytes(content)
        steps[name] = {"type": "mask_detect", "model": "absent.pt", "classes": f"{name}.txt"}
        steps[f"{name}_nms"] = {"type": "priority_nms", "in": {"instances": name}, "priority": ["glass"]}
    lines = velours("check", pipeline(**steps), status=2).stderr.splitlines()
    for name, (_, expected) in cases.items():
        (line,) = [line for line in lines if f": {name}" in line and "absent.pt" not in line]
        assert expected in line


def test_a_coco_file_past_a_limit_is_refused(velours, pipeline, tmp_path):
    def one_photo(size, count=1, **shape):
        return labels({"a.jpg": size}, [{"image_id": "a.jpg", **shape}] * count)

    long = 1_000_000
    cases = {
        "pixels": (labels({"a.jpg": (20_000, 20_000)}), "250 megapixels"),
        "classes": (labels({}, classes=range(50_001)), "50000 classes"),
        "objects": (one_photo((9, 9), 100_001, bbox=[0, 0, 2, 2]), "100000 objects in one photo"),
        "stripes": (
            one_photo((250, long), segmentation={"size": [long, 250], "counts": [long] * 250}),
            "10000000 runs",
        ),
        "zigzag": (one_photo((long, 250), segmentation=[[0, 0, long, 250] * 999]), "10000000 runs"),
        "slivers": (one_photo((250, long), segmentation=[[0, 0, 1, 0, 0, long]] * 999), "10000000 runs"),
    }
    for name, (document, _) in cases.items():
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    file = pipeline(**{name: {"type": "load_coco", "file": f"{name}.json"} for name in cases})
    lines = velours("check", file, status=2).stderr.splitlines()
    for line, (_, limit) in zip(lines, cases.values(), strict=True):
        assert limit in line
