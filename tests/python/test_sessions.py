import gc
import importlib
import io
import json
import logging
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import supervision
import torch
from PIL import ExifTags, Image
from pycocotools import mask as coco_mask

import velours


def test_every_way_to_give_a_photo_gives_the_same_objects(demo, frames, tmp_path):
    rgb = frames[0]
    Image.fromarray(rgb).save(tmp_path / "a.png")
    padded = np.pad(rgb, ((0, 0), (3, 5), (0, 0)))
    session = velours.Session(demo)
    expected = session.process(rgb)["unique"]
    assert len(expected) > 3
    for source, options in [
        (tmp_path / "a.png", {}),
        ((tmp_path / "a.png").read_bytes(), {}),
        (Image.fromarray(rgb), {}),
        (torch.tensor(rgb), {}),
        (padded[:, 3:-5], {}),
        (np.asfortranarray(rgb), {}),
        (rgb[::-1].copy()[::-1], {}),
        (rgb[..., ::-1], {"format": "bgr"}),
        (np.dstack([rgb, rgb[..., 0]]), {}),
    ]:
        assert session.process(source, **options)["unique"] == expected
    assert np.shares_memory(velours.Photo(padded[:, 3:-5]).pixels, padded)
    time = datetime(2026, 3, 29, 1, 30, 0, 125000, UTC)
    assert velours.Photo(rgb, time=time).time == time


def test_a_pillow_image_gives_the_pixels_of_its_file(frames, tmp_path):
    picture, turned = Image.fromarray(frames[0]), Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    picture.save(tmp_path / "turned.jpg", exif=turned)
    picture.quantize().save(tmp_path / "palette.png")
    Image.fromarray(np.arange(65536, dtype=np.uint16).reshape(256, 256)).save(tmp_path / "deep.png")
    for file in tmp_path.iterdir():
        assert np.array_equal(velours.Photo(Image.open(file)).pixels, velours.Photo(file).pixels), file.name


def test_errors_are_exceptions_and_the_session_goes_on(demo, frames, caplog):
    session = velours.Session(demo)
    for wrong in (frames[0] / 255, frames[0].transpose(2, 0, 1), np.zeros((0, 4, 3), np.uint8), None):
        with pytest.raises(velours.InvalidArgument, match="frame"):
            session.process(wrong)
    with pytest.raises(velours.InvalidArgument, match="cannot have the format"):
        session.process(frames[0], format="bgra")
    with pytest.raises(velours.PhotoError, match="the file is empty"):
        session.process(b"", "upload")
    assert caplog.record_tuples == [("velours", logging.WARNING, "upload: the file is empty")]
    with pytest.raises(KeyError, match=r"unique\.instances"):
        session.process(frames[0])["uniq"]
    assert session.finish().composition().json["photos"]["failed"] == 1


def test_pipelines_come_from_files_text_and_mappings(example, frames, tmp_path):
    model = example / "models/detector.pt"
    text = "steps:\n  d: {type: mask_detect, model: models/detector.pt}"
    pipelines = [
        velours.Pipeline({"d": {"type": "mask_detect", "model": model, "max_objects": np.int64(2)}}),
        velours.Pipeline.from_yaml(text, folder=example, settings={"d.max_objects": 2}),
    ]
    first, second = (velours.Session(pipeline).process(frames[0]) for pipeline in pipelines)
    assert first == second
    assert (len(first["d"]), first["d"].capped, len(first.warnings)) == (2, True, 1)

    (tmp_path / "p.yaml").write_text("steps:\n  a: {type: thcl}\n  b: {type: crop, margn: 1}")
    with pytest.raises(velours.InvalidPipeline) as invalid:
        velours.Pipeline(tmp_path / "p.yaml")
    assert [(Path(one.file).name, one.line) for one in invalid.value.diagnostics] == [("p.yaml", n) for n in (2, 3, 3)]
    iou = next(param for param in velours.schemas()["priority_nms"].params if param.name == "iou")
    assert (iou.shape, iou.default) == ("fraction", 0.5)


def test_results_convert_and_show(demo, frames):
    session = velours.Session(demo)
    results = session.process(frames[1], "<frame>")
    found = results.instances()
    assert found is results["tracks"]
    bitmaps = np.array([one.mask.to_array() for one in found])

    annotations = json.loads(json.dumps(found.to_coco()))
    assert np.array_equal(coco_mask.decode([one["segmentation"] for one in annotations]).transpose(2, 0, 1), bitmaps)
    assert [found.classes[one["category_id"] - 1] for one in annotations] == list(found.class_names)

    detections = found.to_supervision()
    assert np.array_equal(np.asarray(detections.mask), bitmaps)
    assert np.array_equal(detections.xyxy, found.boxes)
    assert detections.class_id.tolist() == [
        demo.outputs["unique.instances"].classes.index(name) for name in detections["class_name"]
    ]
    assert (supervision.MaskAnnotator().annotate(frames[1].copy(), detections) != frames[1]).any()
    assert len(found[:0].to_supervision()) == 0

    assert len(ElementTree.parse(io.StringIO(results._repr_svg_())).findall(".//{*}path")) == len(found)
    assert "Verdict: " in session.finish()._repr_html_()
    labels = results["material"]
    assert labels.probabilities.shape == (len(results["rejects"]), 5)
    assert labels.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_arrays_outlive_what_lent_them(demo, frames):
    results = velours.Session(demo).process(frames[0].copy())
    runs, pixels = results.instances()[0].mask.runs, results.photo.pixels
    expected = runs.copy()
    del results
    gc.collect()
    velours.Session(demo).process(frames[1].copy())
    assert np.array_equal(runs, expected)
    assert np.array_equal(pixels, frames[0])
    assert not runs.flags.writeable


def test_two_sessions_on_two_threads_give_the_results_of_one(demo, frames):
    def run_lot(_=None):
        session = velours.Session(demo)
        return [session.process(frame).instances() for frame in frames * 2], session.finish().composition()

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(run_lot, range(2))) == [run_lot()] * 2


def test_other_threads_run_while_the_library_works(demo, scenes):
    session, photo, go = velours.Session(demo), velours.Photo(scenes / "synthetic-001.jpg"), threading.Event()
    refusals = []

    def interfere():
        go.wait()
        while go.is_set() and not refusals:
            try:
                session.finish()
            except velours.InvalidArgument as busy:
                refusals.append(str(busy))

    thread = threading.Thread(target=interfere)
    thread.start()
    go.set()
    for _ in range(100):
        try:
            session.process(photo)
        except velours.InvalidArgument as busy:
            refusals.append(str(busy))
        if refusals:
            break
    go.clear()
    thread.join()
    assert "the session is busy" in refusals[0], "only without the GIL can two calls meet"


def test_ten_thousand_frames_leave_memory_flat(example, frames, tmp_path):
    importlib.import_module("torchvision")  # for the operators that the model names
    model = torch.jit.load(example / "models/detector.pt")
    model.transform.min_size, model.transform.max_size = (32,), 32
    model.rpn._post_nms_top_n = {"training": 2, "testing": 2}
    model.save(tmp_path / "tiny.pt")
    np.save(tmp_path / "frames.npy", np.array(frames)[:, ::8, ::8])
    script = Path(__file__).with_name("many_frames.py")
    output = subprocess.run(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        check=True,
    ).stdout
    after_1000, after_10000, objects = map(int, output.split())
    print(f"resident after 1,000 frames: {after_1000} bytes; after 10,000: {after_10000}")
    assert objects >= 10_000
    assert after_10000 - after_1000 < 1_000_000  # about 100 bytes a frame
