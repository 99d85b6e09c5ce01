"""YOLO11 segmentation against Ultralytics with its OpenVINO export.

Ultralytics is charged for `predict` alone, whose masks are bitmaps of the network's size. Velours gives runs of the
photo's size.
"""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import torch
from bench import Bench
from runtime_rows import quantized_by_nncf
from timing import Row, expect, in_turns, rows_against, timed

import velours

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "model"))
from yolo_oracle import bring_to_life

SIZE = 384, 640
PEER = "Ultralytics and OpenVINO"


def letterboxed(photos: list[Path]) -> list[torch.Tensor]:
    import cv2
    from ultralytics.data.augment import LetterBox

    fit: Any = LetterBox(SIZE)
    pixels = [torch.from_numpy(fit(image=cv2.imread(str(photo)))) for photo in photos]
    return [one.flip(2).permute(2, 0, 1)[None].contiguous() / 255 for one in pixels]


def lively_yolo(name: str, images: list[torch.Tensor], folder: Path) -> Any:
    """With random weights that find objects in these images. Its exports go to `folder`."""
    from ultralytics.models import YOLO

    torch.manual_seed(0)
    model: Any = YOLO(f"{name}.yaml")
    model.model.names = {label: f"thing {label}" for label in range(80)}
    model.model.pt_path = str(folder / f"{name}.pt")
    bring_to_life(model.model, images, SIZE)
    return model


def export(name: str, images: list[torch.Tensor], folder: Path) -> tuple[Path, dict[str, Path]]:
    """The TorchScript file, and OpenVINO's folders by precision."""
    import nncf
    import openvino

    model = lively_yolo(name, images, folder)
    with torch.jit.optimized_execution(True):  # type: ignore[attr-defined]
        script, exact = (Path(model.export(format=kind, imgsz=SIZE)) for kind in ("torchscript", "openvino"))

    # As its `int8=True` does, which would also ask for a labelled data set.
    head = [f".*model.{len(model.model.model) - 1}/.*/{operation}" for operation in ("Add", "Sub", "Mul", "Div")]
    quantized = quantized_by_nncf(
        openvino.Core().read_model(exact / f"{name}.xml"),
        images,
        preset=nncf.QuantizationPreset.MIXED,
        ignored_scope=nncf.IgnoredScope(patterns=[f"{one}.*" for one in head], types=["Sigmoid"]),
    )
    short = shutil.copytree(exact, folder / f"{name}_int8_openvino_model")
    openvino.save_model(quantized, short / f"{name}.xml", compress_to_fp16=False)
    return script, {"fp32": exact, "int8": short}


def load(folder: Path, precision: str, photo: Path) -> Any:
    import openvino
    from ultralytics.models import YOLO

    compile_model = openvino.Core.compile_model
    hint = {"INFERENCE_PRECISION_HINT": "f32"} if precision == "fp32" else {}  # its default is bf16 where that is fast

    def on_the_cpu(core: Any, model: Any, config: dict[str, str], **_: object) -> Any:
        return compile_model(core, model, "CPU", config | hint)

    peer: Any = YOLO(folder, task="segment")
    with mock.patch.object(openvino.Core, "compile_model", on_the_cpu):
        peer.predict(photo, imgsz=SIZE)
    return peer


def one_model(bench: Bench, name: str, photos: list[Path], images: list[torch.Tensor]) -> Iterator[Row]:
    threads = torch.get_num_threads()
    script, folders = export(name, images, bench.folder)
    steps = {"detect": {"type": "mask_detect", "model": script}}
    for precision, folder in folders.items():
        peer = load(folder, precision, photos[0])
        torch.set_num_threads(threads)  # which Ultralytics lowers
        pipeline = bench.in_int8(steps, photos) if precision == "int8" else velours.Pipeline(steps)
        session = velours.Session(pipeline, device="cpu")

        def ours(session: velours.Session = session) -> list[int]:
            return [len(session.process(photo)["detect"]) for photo in photos]

        def theirs(peer: Any = peer) -> list[int]:
            return [len(peer.predict(photo, imgsz=SIZE)[0]) for photo in photos]

        # Random weights' scores lie so close together that int8 keeps other objects.
        counts = ours(), theirs()
        expect(precision == "int8" or np.abs(np.subtract(*counts)).sum() <= 2, f"in the objects: {counts}")
        figures = in_turns({"Velours": timed(ours, len(photos)), PEER: timed(theirs, len(photos))}, bench.rounds)
        yield from rows_against(f"{name}, {precision}, JPEG to runs", figures)


def segmenters(bench: Bench) -> Iterator[Row]:
    photos = sorted(bench.data.glob("belt-hdpe/test/*.jpg"))[:6]
    images = letterboxed(photos)
    for name in ("yolo11n-seg", "yolo11m-seg"):
        yield from one_model(bench, name, photos, images)
