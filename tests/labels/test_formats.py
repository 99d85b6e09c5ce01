"""Each tool's shapes against Pillow's and OpenCV's drawing, and its files as people save them."""

import base64
import io
import json
import math
import re

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask

import velours as library

TRIANGLE = [(10, 10), (60, 15), (30, 50)]
FLAT = [number for point in TRIANGLE for number in point]
BLOB = np.random.default_rng(0).random((9, 14)) < 0.6


def by_pycocotools(*polygons):
    shapes = coco_mask.frPyObjects([np.ravel(one).tolist() for one in polygons], 60, 100)
    return coco_mask.decode(coco_mask.merge(shapes)).astype(bool)


def rectangle(left, top, right, bottom, content=True):
    bitmap = np.zeros((60, 100), bool)
    bitmap[top:bottom, left:right] = content
    return bitmap


def ellipse(centre, radii, degrees):
    fine = np.zeros((600, 1000), np.uint8)
    cv2.ellipse(fine, (np.multiply(centre, 10).tolist(), np.multiply(radii, 20).tolist(), degrees), 1, -1)
    return fine[5::10, 5::10] > 0


TURNED_BOX = by_pycocotools(cv2.boxPoints(((50, 30), (40, 10), 30)))


def assert_objects(found, *expected, least_iou=1):
    assert [name for name, _ in found["a"]] == [name for name, _ in expected]
    for (_, ours), (_, theirs) in zip(found["a"], expected, strict=True):
        assert (ours & theirs).sum() >= least_iou * (ours | theirs).sum() > 0


def coco(*annotations, name="a.png", size=(100, 60)):
    return {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "can"}],
        "annotations": [{"image_id": 1, "category_id": 1} | one for one in annotations],
    }


def labelme(*shapes, name="a.png"):
    return {
        "shapes": [{"label": "can"} | one for one in shapes],
        "imagePath": name,
        "imageWidth": 100,
        "imageHeight": 60,
    }


def via(*shapes, name="a.png", attributes=None):
    regions = [{"shape_attributes": one, "region_attributes": attributes or {"kind": "can"}} for one in shapes]
    return {"a.png123": {"filename": name, "size": 123, "regions": regions, "file_attributes": {}}}


def cvat(shapes, name="a.png"):
    labels = "<meta><job><labels><label><name>can</name></label></labels></job></meta>"
    image = f'<image name="{name}" width="100" height="60">\n{shapes}\n</image>'
    return f'<?xml version="1.0"?>\n<annotations>\n{labels}\n{image}\n</annotations>'


def voc(shape, name="a.png"):
    size = "<size><width>100</width><height>60</height></size>"
    can = f"<object>\n<name>\ncan\n</name>{shape}</object>"
    return f"<annotation>\n<filename>{name}</filename>\n{size}\n{can}\n</annotation>"


VIA_TRIANGLE = {"name": "polygon", "all_points_x": FLAT[::2], "all_points_y": FLAT[1::2]}
YOLO_TRIANGLE = "0 " + " ".join(f"{x / 100} {y / 60}" for x, y in TRIANGLE) + "\n"
DATA = "train: images\nnames: [can]\n"


def triangle_in_each_format(path):
    return {
        "coco": {"l.json": json.dumps(coco({"segmentation": [FLAT]}, name=path), indent=1)},
        "labelme": {"a.json": json.dumps(labelme({"points": TRIANGLE}, name=path), indent=1)},
        "via": {"l.json": json.dumps(via(VIA_TRIANGLE, name=path), indent=1)},
        "cvat": {"l.xml": cvat('<polygon label="can" points="10,10;60,15;30,50"/>', path)},
        "voc": {
            "other.xml": voc(
                "<polygon><x1>11</x1><y1>11</y1><x2>61</x2><y2>16</y2><x3>31</x3><y3>51</y3></polygon>", path
            )
        },
        "yolo": {
            "data.yaml": "val: list.txt\nnames:\n  0: can\n",
            "list.txt": path + "\n",
            "labels/a.txt": YOLO_TRIANGLE,
        },
    }


@pytest.mark.parametrize("kind", triangle_in_each_format(""))
@pytest.mark.parametrize("path", ["a.png", "images/a.png", "..\\images\\a.png", "C:\\Users\\qc\\belt\\images\\a.png"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: "\n" + text.replace("\n", "\n\n \n"),
    ],
    ids=["clean", "BOM", "CRLF", "empty lines"],
)
def test_files_as_they_are_saved(convert, kind, path, saved):
    files = triangle_in_each_format("./images/a.png" if (kind, path) == ("yolo", "a.png") else path)[kind]
    assert_objects(convert({name: saved(text) for name, text in files.items()}), ("can", by_pycocotools(TRIANGLE)))


def test_labelmes_shapes(convert):
    png = io.BytesIO()
    Image.fromarray(BLOB.astype(np.uint8)).save(png, "PNG")
    square = [(70, 40), (90, 40), (90, 55), (70, 55)]
    document = labelme(
        {"shape_type": "polygon", "points": TRIANGLE, "group_id": 0},
        {"shape_type": "rectangle", "points": [(30, 20), (5, 8)], "group_id": None},
        {"shape_type": "polygon", "points": square, "group_id": 0, "label": "Can "},
        {"shape_type": "mask", "points": [(20, 30), (33, 38)], "mask": base64.b64encode(png.getvalue()).decode()},
        {"shape_type": "linestrip", "points": TRIANGLE},
    )
    expected = by_pycocotools(TRIANGLE, square), rectangle(5, 8, 30, 20), rectangle(20, 30, 34, 39, BLOB)
    assert_objects(convert({"a.json": document}), *(("can", one) for one in expected))
    assert convert.summary["boxes_only"] == 1
    assert convert.summary["remarks"] == ["Left out, as points and lines have no area: 1 shape."]
    circle = labelme({"shape_type": "circle", "points": [(50, 30), (62, 46)]})
    assert_objects(convert({"a.json": circle}), ("can", ellipse((50, 30), (20, 20), 0)), least_iou=0.98)


def test_cvats_shapes(convert):
    # Its lengths go along the rows, as COCO's go down the columns.
    edges = np.flatnonzero(np.diff(BLOB.ravel(), prepend=False, append=not BLOB.flat[-1]))
    rle = ", ".join(map(str, np.diff(edges, prepend=0)))
    shapes = f"""<box label="can" xtl="5" ytl="8" xbr="30.00" ybr="20"><attribute name="a">b</attribute></box>
        <tag label="night"/><points label="can" points="1,1"/>
        <mask label="lid" rle="{rle}" left="20" top="30" width="14" height="9"/>
        <box label="can" xtl="30" ytl="25" xbr="70" ybr="35" rotation="30.00"/>"""
    found = convert({"l.xml": cvat(shapes)})
    assert_objects(
        found, ("can", rectangle(5, 8, 30, 20)), ("lid", rectangle(20, 30, 34, 39, BLOB)), ("can", TURNED_BOX)
    )
    oval = '<ellipse label="can" cx="50" cy="30" rx="35" ry="12" rotation="25"/>'
    assert_objects(convert({"l.xml": cvat(oval)}), ("can", ellipse((50, 30), (35, 12), 25)), least_iou=0.98)


def test_vias_shapes_and_classes(convert):
    oval = {"name": "ellipse", "cx": 50, "cy": 30, "rx": 35, "ry": 12, "theta": math.radians(25)}
    project = {"_via_img_metadata": via(oval, {"name": "circle", "cx": 50, "cy": 30, "r": 20})}
    expected = ("can", ellipse((50, 30), (35, 12), 25)), ("can", ellipse((50, 30), (20, 20), 0))
    assert_objects(convert({"l.json": project}), *expected, least_iou=0.98)
    for attributes in (
        {"Class": "lid", "name": "x"},
        {"material": {"lid": True}, "note": "dented"},
        {"a": "lid", "b": ""},
    ):
        assert convert({"l.json": via(VIA_TRIANGLE, attributes=attributes)})["a"][0][0] == "lid"
    first_version = {"a": {"filename": "a.png", "regions": {"0": {"shape_attributes": VIA_TRIANGLE}}}}
    assert_objects(convert({"l.json": first_version}), ("object", by_pycocotools(TRIANGLE)))


def test_vocs_pixels_count_from_1_and_its_file_is_named_after_the_photo(convert):
    box = "<bndbox><xmin>31</xmin><ymin>26</ymin><xmax>70</xmax><ymax>35</ymax></bndbox>"
    assert_objects(convert({"voc/A.xml": voc(box, "before-renaming.jpg")}, "voc"), ("can", rectangle(30, 25, 70, 35)))
    turn = "<attributes><attribute><name>rotation</name><value>30.0</value></attribute></attributes>"
    assert_objects(convert({"voc/A.xml": voc(box + turn)}), ("can", TURNED_BOX))


@pytest.mark.parametrize(
    "line", ["0 0.5 0.5 0.4 0.2", "0.0\t0,5  0,5 0,4 0,2 ", "0,0.5,0.5,0.4,0.2", "0 .5 .5 .4 .2 0.9"]
)
@pytest.mark.parametrize(
    ("files", "source"),
    [
        ({"data.yaml": DATA, "Labels/A.TXT": None}, "."),
        (
            {"data.yaml": "path: /content/set\ntrain: [/content/set/images]\nnames: [can]", "images/a.txt": None},
            "data.yaml",
        ),
        ({"labels/classes.txt": "can\n\n", "labels/a.txt": None}, "labels"),
    ],
)
def test_yolos_layouts_and_lines(convert, files, source, line):
    found = convert({name: text or line for name, text in files.items()}, source)
    assert_objects(found, ("can", rectangle(30, 24, 70, 36)))


def test_a_yolo_photo_without_a_file_is_empty_and_a_copy_has_its_labels(convert, tmp_path):
    Image.new("RGB", (9, 9)).save(tmp_path / "images/b.png")
    assert convert({"data.yaml": DATA, "labels/a.txt": YOLO_TRIANGLE})["b"] == []
    assert convert.summary["remarks"] == ["Taken to show no object, as they have no label file: 1 photo."]
    (tmp_path / "copy").mkdir()
    (tmp_path / "copy/a.png").write_bytes((tmp_path / "images/a.png").read_bytes())
    Image.new("RGB", (9, 9), "red").save(tmp_path / "copy/b.png")
    summary = library.convert_labels(tmp_path / "data.yaml", tmp_path / "copy", tmp_path / "copy.json")
    assert (summary["photos"], summary["objects"]) == (1, 1)


@pytest.mark.parametrize("part", ["list.txt", "images/train"])
def test_a_yolo_set_that_came_without_its_photos(convert, part):
    files = {"set/data.yaml": f"train: {part}\nnames: [can]", "set/list.txt": "data/images/train/a.png"}
    assert_objects(convert(files | {"set/labels/train/a.txt": YOLO_TRIANGLE}), ("can", by_pycocotools(TRIANGLE)))


def test_a_yolo_part_without_labels_is_not_taken_for_an_empty_belt(convert):
    files = {
        "data.yaml": "train: other/images\nval: images\nnames: [can]",
        "other/images/b.png": "",
        "other/labels/b.txt": "",
    }
    with pytest.raises(library.Error, match="lists none of the photos"):
        convert(files)


def test_each_yolo_file_goes_by_its_nearest_classes(convert):
    files = {"l/1/classes.txt": "can\nlid", "l/1/b.txt": "", "l/2/classes.txt": "lid\ncan", "l/2/a.txt": YOLO_TRIANGLE}
    assert convert(files, "l")["a"][0][0] == "lid"
    with pytest.raises(library.Error, match=r"both Pascal VOC .* and YOLO"):
        convert({"l/c.xml": "<annotation/>"}, "l")


@pytest.mark.parametrize(
    "files",
    [
        {"l/a.xml": "<annotation><filename>a.png</filename></annotation>", "l/a.png": "another photo"},
        {"l/classes.txt": "can", "l/a.txt": YOLO_TRIANGLE, "l/a.png": "another photo"},
        {"l/a.json": labelme(), "l/a.png": "another photo"},
        {"l/b.json": labelme(), "l/b.png": "the photo that was renamed"},
        {"l/coco.json": coco(name="20260621-a.png")},
    ],
)
def test_the_labels_of_a_namesake_are_not_taken(convert, files):
    with pytest.raises(library.Error, match="lists none of the photos"):
        convert(files, "l")


def test_renumbered_labelme_files_go_by_their_own_names(convert, tmp_path):
    Image.new("RGB", (100, 60), "red").save(tmp_path / "images/b.png")
    found = convert(
        {"images/a.json": labelme({"points": TRIANGLE}, name="b.png"), "images/b.json": labelme()}, "images"
    )
    assert (len(found["a"]), len(found["b"])) == (1, 0)


def test_cocos_boxes_as_tools_write_them(convert):
    box = {"bbox": [30, 25, 40, 10]}
    document = coco(
        box | {"segmentation": [], "attributes": {"occluded": False, "rotation": 30.0}},
        {"segmentation": [[70, 35, 30, 25]]},
        box | {"segmentation": [[30, 25, 40, 10]]},
        {"segmentation": [FLAT], "attributes": {"rotation": 30.0}},
    )
    expected = TURNED_BOX, rectangle(30, 25, 70, 35), rectangle(30, 25, 70, 35), by_pycocotools(TRIANGLE)
    assert_objects(convert({"l.json": document}), *(("can", one) for one in expected))
    document["images"][0] |= {"width": None, "height": None}
    assert_objects(convert({"l.json": document}), *(("can", one) for one in expected))


@pytest.mark.parametrize(
    "name",
    [
        "images/lot%201%20%C3%A9.png",
        "/data/local-files/?d=belt%5Clot%201%20%C3%A9.png",
        "images/8f3c21d0-lot 1 é.png",
        "https://example.org/lot%201%20%c3%a9.png?Expires=1",
    ],
)
def test_names_as_web_tools_write_them(convert, tmp_path, name):
    (tmp_path / "images/a.png").rename(tmp_path / "images/lot 1 é.png")
    assert len(convert({"l.json": coco({"segmentation": [FLAT]}, name=name)})["lot 1 é"]) == 1


def test_a_name_with_a_percent_sign_goes_before_its_decoding(convert, tmp_path):
    document = coco({"segmentation": [FLAT]}, name="%61.png")
    document["images"].append(document["images"][0] | {"id": 2, "file_name": "a.png"})
    Image.new("RGB", (100, 60), "red").save(tmp_path / "images/%61.png")
    assert {name: len(objects) for name, objects in convert({"l.json": document}).items()} == {"%61": 1, "a": 0}


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_labels_from_before_the_exif_turn_are_turned_as_pillow_turns_the_photo(convert, tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(by_pycocotools(TRIANGLE)).convert("L").save(photo := tmp_path / "images/a.png", exif=exif)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(photo))) > 0
    assert_objects(convert({"l.json": coco({"segmentation": [FLAT], "bbox": [10, 10, 50, 40]})}), ("can", upright))

    pipeline = library.Pipeline({"load": {"type": "load_coco", "file": tmp_path / "l.json"}})
    (found,) = library.Session(pipeline).process(photo)["load"]
    np.testing.assert_array_equal(found.mask.to_array(), upright)
    assert found.box == pytest.approx(found.mask.bounds, abs=1)
    library.Job(pipeline, photo, tmp_path / "job").run()
    assert library.evaluate(tmp_path / "job", tmp_path / "l.json")["mask"]["ap"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("names", "results", "expected"),
    [
        (["x.png", "a.png"], [{"image_id": "a"}], "a.png"),
        (["0012.png", "a.png"], [{"image_id": 12}], "0012.png"),
        (["2.png", "1.png"], [{"image_id": 1, "file_name": "1.png"}], "1.png"),
        (["2.png", "1.png"], [{"image_id": 1}], "2.png"),
    ],
)
def test_results_may_go_by_the_files_stem(tmp_path, names, results, expected):
    images = [{"id": number, "file_name": name, "width": 100, "height": 60} for number, name in enumerate(names, 1)]
    (tmp_path / "index.json").write_text(json.dumps(coco() | {"images": images}))
    (tmp_path / "results.json").write_text(
        json.dumps([one | {"category_id": 1, "bbox": [1, 1, 5, 5]} for one in results])
    )
    step = {"type": "load_coco", "file": tmp_path / "results.json", "index": tmp_path / "index.json"}
    session, frame = library.Session(library.Pipeline({"load": step})), np.zeros((60, 100), np.uint8)
    assert [name for name in names if len(session.process(library.Photo(frame, name))["load"])] == [expected]


KINDS = "Velours reads COCO, LabelMe's and VIA's JSON, Pascal VOC's and CVAT's XML, and YOLO"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"l.csv": "file,x,y\n"}, KINDS),
        ({"l.zip": b"PK\3\4\0\0\xff"}, KINDS),
        ({"l.json": [{"id": 1, "data": {"image": "a.png"}}]}, KINDS),
        ({"l.xml": "<svg/>"}, KINDS),
        ({"l.xml": "<a>" * 200_000 + "</a>" * 200_000}, KINDS),
        ({"l.json": "[" * 200_000 + "]" * 200_000}, KINDS),
        ({"l.xml": "<annotations>\n<image>\n</annotations>"}, "l.xml: the file is not XML: line 3"),
        ({"l.xml": "<annotations><track/></annotations>"}, 'export the task as "CVAT for images"'),
        (
            {"l.xml": cvat('<mask label="can" rle="3, 9" left="0" top="0" width="2" height="2"/>')},
            "shape 1: its rle does not fit",
        ),
        ({"l.xml": cvat('<box label="can" xtl="1,5" ytl="1" xbr="5" ybr="5"/>')}, 'its xtl is "1,5", not a number'),
        ({"a.xml": voc("<robndbox/>")}, "a.xml: object 1: it has no bndbox"),
        ({"a.xml": voc("").replace("100", "9000000")}, "from 1 to 1000000"),
        (
            {"a.json": labelme({"points": TRIANGLE}) | {"imageWidth": 200}},
            "but it was labelled at 200",
        ),
        ({"l.json": via(VIA_TRIANGLE, attributes={"a": "x", "b": "y"})}, 'the attributes "a" and "b"; in VIA, rename'),
        ({"l.json": via(VIA_TRIANGLE, attributes={"a": {"x": True, "y": True}})}, '2 boxes of its "a" are ticked'),
        ({"l.json": coco(name="b.png")}, "l.json lists none of the photos"),
        ({"data.yaml": "steps: {}"}, "it has no `names`"),
        ({"data.yaml": DATA}, "lead to no label file"),
        ({"data.yaml": DATA, "labels/a.txt": "\n1 .5 .5 .1 .1"}, "a.txt:2: its class is 1, and only 1 are named"),
        ({"data.yaml": DATA, "labels/a.txt": "0 50 30 10 10"}, "a.txt:1: its numbers look like pixels"),
        ({"data.yaml": DATA, "labels/a.txt": "0 .5 .5 .1 .1\n" * 100_001}, "the limit of 100000 objects"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(convert, tmp_path, files, cause):
    with pytest.raises(library.Error, match=re.escape(cause)):
        convert(files)
    assert not (tmp_path / "out/coco.json").exists()


def test_a_folder_holds_one_kind_and_may_hold_its_own_conversion(convert):
    files = {"images/a.json": labelme({"points": TRIANGLE}), "images/notes.json": {"a": 1}, "images/coco.json": coco()}
    assert len(convert(files, "images")["a"]) == 1
    with pytest.raises(library.Error, match=r"both LabelMe .* and Pascal VOC"):
        convert({"images/b.xml": "<annotation/>"}, "images")


def test_no_input_is_written_over(velours, convert, tmp_path):
    convert({"a.json": labelme({"points": TRIANGLE})})
    for name in ("a.json", "images/a.png"):
        before = (tmp_path / name).read_bytes()
        assert (
            "choose another --out"
            in velours("labels", "a.json", "images", "--out", name, status=1, cwd=tmp_path).stderr
        )
        assert (tmp_path / name).read_bytes() == before
