"""One network as TorchScript, ONNX and .pt2, and such files when they are wrong."""

import json
import os
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from support.annotations import annotation
from torch import nn
from torch.nn.functional import interpolate
from torchvision.models.detection.roi_heads import paste_masks_in_image
from torchvision.transforms.functional import to_tensor

import velours as package

pytestmark = pytest.mark.filterwarnings("ignore")
WIDTH, HEIGHT = 96, 64
EXAMPLE = (torch.zeros(1, 3, HEIGHT, WIDTH),)
BOXES = torch.tensor([[5.0, 4, 40, 30], [50, 20, 90, 60], [-10, 30, 30, 70], [60, 10, 50, 20], [100, 0, 120, 9]])


class Segmenter(nn.Module):
    """Its fourth box is inverted, and its fifth off the photo."""

    def __init__(self, masks="whole_input", seed=0):
        super().__init__()
        torch.manual_seed(seed)
        self.layer, self.in_box = nn.Conv2d(3, len(BOXES), 8, 4, 2), masks == "in_box"
        self.eval()

    def forward(self, image):
        maps = self.layer(image)[0]
        maps = 20 * (maps - maps.mean((1, 2), keepdim=True))
        scores = 0.6 + 0.3 * maps[:, 5, 5].sigmoid()
        return BOXES + scores[:, None], scores, torch.arange(len(BOXES)) % 2, maps.sigmoid() if self.in_box else maps


class Named(Segmenter):
    def forward(self, image):
        boxes, scores, labels, masks = super().forward(image)
        return {"boxes": boxes, "labels": labels, "masks": masks, "scores": scores}


def card_for(masks="whole_input", **detector):
    detector = {"resize": "stretch", "size": [WIDTH, HEIGHT], "masks": masks} | detector
    return json.dumps({"classes": ["can", "film"], "detector": detector})


def save_onnx(file, network=None, card=None, **options):
    torch.onnx.export(network or Segmenter(), EXAMPLE, file, dynamo=False)
    onnx.save(onnx.load(file), file, **options)
    file.with_suffix(".velours.json").write_text(card or card_for())
    return file


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    save_onnx(folder / "model.onnx")
    with torch.no_grad():
        torch.jit.trace(Segmenter(), EXAMPLE).save(folder / "model.pt")
        torch._inductor.aoti_compile_and_package(
            torch.export.export(Named(), EXAMPLE),
            package_path=str(folder / "model.pt2"),
            inductor_configs={
                "aot_inductor.metadata": {"velours.json": card_for()},
                "aot_inductor.precompile_headers": False,
            },
        )
    (folder / "alone.pt2").write_bytes((folder / "model.pt2").read_bytes())
    return folder


def by_pytorch(network, photo):
    pixels = to_tensor(Image.open(photo))[None]
    with torch.no_grad():
        boxes, scores, labels, masks = (
            one[:3] for one in network(interpolate(pixels, (HEIGHT, WIDTH), mode="bilinear"))
        )
    boxes = boxes * torch.tensor([641 / WIDTH, 397 / HEIGHT] * 2)
    if network.in_box:
        bitmaps = paste_masks_in_image(masks[:, None, :, :], boxes, (397, 641))[:, 0] > 0.5
    else:
        bitmaps = interpolate(masks[None], (397, 641), mode="bilinear")[0] > 0
    return list(map(annotation, labels, scores, boxes.clamp(min=0).minimum(torch.tensor([641, 397] * 2)), bitmaps))


@pytest.mark.parametrize("name", ["model.pt", "model.onnx", "model.pt2", "alone.pt2"])
def test_each_format_gives_pytorchs_objects(detect, assert_same_objects, files, photo, tmp_path, name):
    (found,) = detect(photo, model=files / name).values()
    assert_same_objects(found, by_pytorch(Segmenter(), photo))
    (warning,) = json.loads((tmp_path / "out/job.json").read_text())["warnings"]
    assert warning["message"].endswith("inverted or off the photo are left out: 2")


def test_masks_in_a_box_are_pasted_as_torchvision_does(detect, assert_same_objects, mistake, photo, tmp_path):
    class Square(Segmenter):
        def forward(self, image):
            *lists, masks = super().forward(image)
            return *lists, masks[:, :, :16]

    save_onnx(tmp_path / "model.onnx", Square("in_box"), card_for("in_box"))
    (found,) = detect(photo, model="model.onnx").values()
    assert_same_objects(found, by_pytorch(Square("in_box"), photo))


def test_masks_over_a_letterbox_lose_its_margins(detect, photo, tmp_path):
    class LeftBand(Segmenter):
        def forward(self, image):
            *lists, masks = super().forward(image)
            band = torch.full_like(masks, -1)
            band[:, :8, 8:12] = 1
            return *lists, band

    Image.open(photo).resize((300, 400)).save(tmp_path / "upright.png")  # it fills columns 24 to 72 of the input
    save_onnx(tmp_path / "model.onnx", LeftBand(), card_for(resize="letterbox"))
    pipeline = package.Pipeline({"found": {"type": "mask_detect", "model": tmp_path / "model.onnx"}})
    found = package.Session(pipeline).process(tmp_path / "upright.png")["found"]
    assert {one.mask.bounds for one in found} == {(50, 0, 150, 200)}


def test_tiles_and_the_plan_take_onnx(detect, velours, files, photo, tmp_path):
    (found,) = detect(photo, tiles={"size": 400}, model=files / "model.onnx").values()
    assert 641 - 400 in [one["bbox"][0] for one in found], "a box is cut at the second tile"
    assert "tune" not in velours("plan", tmp_path / "pipeline.yaml", photo).stdout


def test_the_plan_counts_what_the_runtime_takes(pipeline, photo, tmp_path):
    class Hungry(Segmenter):
        def forward(self, image):
            return super().forward(image + interpolate(image, scale_factor=50.0).mean())  # 184 MB

    def least_budget(network):
        """In a process of its own, as the figures are the whole process's."""
        file = pipeline(found={"type": "mask_detect", "model": save_onnx(tmp_path / "model.onnx", network)})
        script = "import sys, velours as v; print(v.plan(v.Pipeline(sys.argv[1]), sys.argv[2])['least_budget_bytes'])"
        return int(subprocess.check_output([sys.executable, "-c", script, file, photo]))

    assert 184e6 < least_budget(Hungry()) - least_budget(Segmenter()) < 300e6


def changed(file, change):
    model = onnx.load(file)
    change(model)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("spoil", "expected"),
    [
        (lambda file: file.read_bytes()[:3000], "the file is cut short; copy or download it again"),
        (lambda file: file.read_bytes()[:2], "the file is cut short; copy or download it again"),
        (lambda file: file.read_bytes()[:40] + b"\xff" * 9000, "the file is damaged; copy or download it again"),
        (lambda file: changed(file, lambda model: setattr(model, "ir_version", 99)), "export it with an older opset"),
        (
            lambda file: changed(file, lambda model: setattr(model.opset_import[0], "version", 99)),
            "with an older opset",
        ),
        (lambda file: changed(file, lambda model: setattr(model.graph.node[0], "op_type", "Novel")), "Novel"),
    ],
)
def test_a_wrong_onnx_file_gets_one_sentence(mistake, files, tmp_path, spoil, expected):
    (tmp_path / "model.onnx").write_bytes(spoil(files / "model.onnx"))
    line = mistake("mask_detect", "model.onnx")
    assert expected in line and ".cc:" not in line


@pytest.mark.parametrize("name", ["model.onnx", "model.pt2"])
def test_what_a_finished_program_cannot_do_is_said(mistake, files, tmp_path, name):
    assert "in the precision that it was exported in" in mistake("mask_detect", files / name, precision="bf16")
    (tmp_path / "card.json").write_text(card_for(size=[128, 64]))
    assert "has the shape [1, 3, 64, 96]" in mistake("mask_detect", files / name, card="card.json")


def test_a_wrong_package_gets_one_sentence(mistake, files, tmp_path):
    (tmp_path / "cut.pt2").write_bytes((files / "model.pt2").read_bytes()[:50_000])
    assert "the file is cut short" in mistake("mask_detect", "cut.pt2")
    torch.export.save(torch.export.export(Segmenter(), EXAMPLE), tmp_path / "plain.pt2")
    assert "pass it to torch._inductor.aoti_compile_and_package" in mistake("mask_detect", "plain.pt2")
    for old, new, expected in (
        (rb'"AOTI_DEVICE_KEY": "cpu"', b'"AOTI_DEVICE_KEY": "cuda"', "compile it for the CPU"),
        (rb"if \(96 != (\w+_size\[3\])\)", rb"if (\1 > 96)", "export it for one size"),
    ):
        with zipfile.ZipFile(files / "model.pt2") as source, zipfile.ZipFile(tmp_path / "other.pt2", "w") as target:
            for name in source.namelist():
                target.writestr(name, re.sub(old, new, source.read(name)))
        assert expected in mistake("mask_detect", "other.pt2")


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda boxes, scores, labels, masks: (boxes, labels * 0, scores, masks), "in that order"),
        (lambda boxes, scores, labels, masks: (boxes, labels * 0.0, scores, masks), "in that order"),
        (lambda *outputs: (*outputs[:3], outputs[3].sigmoid()), "are logits"),
    ],
)
def test_outputs_that_would_be_misread_are_refused(photo, tmp_path, change, expected):
    class Changed(Segmenter):
        def forward(self, image):
            return change(*super().forward(image))

    steps = {"found": {"type": "mask_detect", "model": save_onnx(tmp_path / "model.onnx", Changed())}}
    with pytest.raises(package.Error, match=expected):
        package.Session(package.Pipeline(steps)).process(photo)


def test_a_full_table_is_capped_whatever_the_card_allows(photo, tmp_path):
    class Full(Segmenter):
        def forward(self, image):
            return tuple(torch.cat([one] * 10) for one in super().forward(image))

    file = save_onnx(tmp_path / "model.onnx", Full(), card_for(max_objects=1000, nms_iou=0.5))
    assert (
        package.Session(package.Pipeline({"found": {"type": "mask_detect", "model": file}}))
        .process(photo)["found"]
        .capped
    )


def test_the_check_says_what_a_card_lacks(mistake, tmp_path):
    card = save_onnx(tmp_path / "model.onnx").with_suffix(".velours.json")
    for text, expected in {
        '{"classes": ["can", "film"], "Mean": [0, 0, 0]}': 'unknown key "Mean"; did you mean "mean"?',
        '{"classes": ["can", "film"], "detector": {}}': '"resize" in model.velours.json must be stretch',
        '{"detector": {"resize": "stretch", "masks": "in_box"}}': "it does not name its classes",
        '{"classes": ["can", "film"], "detector": {"resize": "stretch"}}': "it is a detector without masks",
        "": "model.velours.json is not a JSON object",
    }.items():
        card.write_text(text)
        assert expected in mistake("mask_detect", "model.onnx")
    card.unlink()
    assert "or put model.velours.json beside" in mistake("mask_detect", "model.onnx")


def test_weights_are_read_only_from_beside_the_model(detect, assert_same_objects, mistake, photo, tmp_path):
    (tmp_path / "models").mkdir()
    file = save_onnx(tmp_path / "models/model.onnx", save_as_external_data=True, location="weights.bin")
    assert_same_objects(detect(photo, model=file)[photo.name], by_pytorch(Segmenter(), photo))
    session = package.Session(package.Pipeline({"found": {"type": "mask_detect", "model": file}}))
    before = [one.score for one in session.process(photo)["found"]]
    (tmp_path / "models/weights.bin").write_bytes(b"")
    assert [one.score for one in session.process(photo)["found"]] == before
    assert '"weights.bin" are cut short' in mistake("mask_detect", file)
    (tmp_path / "models/weights.bin").rename(tmp_path / "weights.bin")
    assert 'the file "weights.bin", which is not beside it' in mistake("mask_detect", file)
    for location in ("../weights.bin", str(tmp_path / "weights.bin")):
        model = onnx.load(file, load_external_data=False)
        next(one for tensor in model.graph.initializer for one in tensor.external_data).value = location
        file.write_bytes(model.SerializeToString())
        assert "read only from beside the model" in mistake("mask_detect", file)


def test_an_accuracy_is_not_for_another_card(photo, tmp_path):
    file = save_onnx(tmp_path / "model.onnx")
    steps = {
        "found": {"type": "mask_detect", "model": file},
        "unique": {"type": "priority_nms", "in": {"instances": "found"}},
        "shares": {"type": "composition", "in": {"instances": "unique"}},
        "labels": {"type": "save_coco", "in": {"instances": "unique"}},
    }
    package.Job(package.Pipeline(steps), photo, tmp_path / "trial").run()
    package.evaluate(tmp_path / "trial", tmp_path / "trial/labels.json")
    steps["shares"]["accuracy"] = tmp_path / "trial/evaluation.json"
    for card, expected in ((card_for(), "measured"), (card_for(resize="letterbox"), "unchecked")):
        file.with_suffix(".velours.json").write_text(card)
        package.Job(package.Pipeline(steps), photo, tmp_path / expected).run()
        assert json.loads((tmp_path / expected / "shares.json").read_text())["model_check"] == expected


def test_a_job_notices_new_weights_and_a_new_card(velours, pipeline, photo, tmp_path):
    file = save_onnx(tmp_path / "model.onnx", save_as_external_data=True, location="weights.bin")
    run = ("run", pipeline(found={"type": "mask_detect", "model": file}), photo, "--out", tmp_path / "job")
    velours(*run)
    weights = (tmp_path / "weights.bin").read_bytes()
    (tmp_path / "weights.bin").write_bytes(bytes(4) + weights[4:])
    assert "found.model" in velours(*run, status=1).stderr
    (tmp_path / "weights.bin").write_bytes(weights)
    velours(*run)
    file.with_suffix(".velours.json").write_text(card_for(min_score=0.7))
    assert "found.model" in velours(*run, status=1).stderr


@pytest.mark.parametrize("batch", [1, 3, None])
def test_a_classifier_of_any_batch_size_takes_any_number_of_crops(photo, tmp_path, batch):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Conv2d(3, 4, 8), nn.Flatten()).eval()
    axes = {"input_names": ["x"], "dynamic_axes": None if batch else {"x": [0]}}
    torch.onnx.export(network, (torch.zeros(batch or 2, 3, 8, 8),), tmp_path / "model.onnx", **axes, dynamo=False)
    torch.jit.script(network).save(tmp_path / "model.pt")
    (tmp_path / "model.velours.json").write_text(
        json.dumps({"classes": list("abcd"), "size": 8, "mean": [0] * 3, "std": [0.1] * 3})
    )
    boxes = [{"image_id": 1, "category_id": 1, "bbox": [30 * place, 15 * place, 40, 40]} for place in range(20)]
    images = [{"id": 1, "file_name": photo.name, "width": 641, "height": 397}]
    (tmp_path / "boxes.json").write_text(
        json.dumps({"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "a"}]})
    )
    steps = {
        "boxes": {"type": "load_coco", "file": tmp_path / "boxes.json"},
        "crops": {"type": "crop", "in": {"instances": "boxes"}},
    }
    steps |= {
        kind: {"type": "classify", "in": {"crops": "crops"}, "model": tmp_path / f"model.{kind}"}
        for kind in ("onnx", "pt")
    }
    results = package.Session(package.Pipeline(steps)).process(photo)
    assert np.abs(results["onnx"].probabilities - results["pt"].probabilities).max() < 1e-5
    assert np.ptp(results["pt"].probabilities, axis=0).max() > 0.1


def test_without_the_runtime_it_says_what_to_install(velours, pipeline, files, tmp_path):
    stand_in = tmp_path / "empty.so"
    subprocess.run(
        [os.environ.get("CC", "cc"), "-shared", "-xc", "/dev/null", "-Wl,-soname,libonnxruntime.so.1", "-o", stand_in],
        check=True,
    )
    without = os.environ | {"LD_PRELOAD": str(stand_in)}
    onnx_pipeline = pipeline(found={"type": "mask_detect", "model": files / "model.onnx"})
    assert "install conda-forge's onnxruntime-cpp" in velours("check", onnx_pipeline, env=without, status=2).stderr
    velours("check", pipeline(found={"type": "mask_detect", "model": files / "model.pt"}), env=without)


def test_half_precision_and_sessions_on_several_threads(photo, tmp_path):
    class Half(Segmenter):
        def forward(self, image):
            return super().forward(image.float())

    torch.onnx.export(Half(), (EXAMPLE[0].half(),), tmp_path / "model.onnx", dynamo=False)
    (tmp_path / "model.velours.json").write_text(card_for())
    pipeline = package.Pipeline({"found": {"type": "mask_detect", "model": tmp_path / "model.onnx"}})

    def scores(_):
        return [one.score for one in package.Session(pipeline).process(photo)["found"]]

    expected = sorted((one["score"] for one in by_pytorch(Segmenter(), photo)), reverse=True)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(scores, range(24))) == [pytest.approx(expected, abs=2e-3)] * 24
