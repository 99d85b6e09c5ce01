"""The detector against ONNX Runtime and OpenVINO.

They get Velours' JPEG decoder, and their networks' inputs ready made. So resizing, proposals, RoIAlign, NMS and pasting
cost them nothing, and whatever work were put around them could only make them slower.
"""

import io
import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
import python_job
import torch
from bench import Bench
from timing import Row, expect, in_turns, rows_against, timed
from torch import Tensor, nn

import velours

Network = Callable[[Any], list[Any]]


class Proposing(nn.Module):
    def __init__(self, detector: Any) -> None:
        super().__init__()
        self.backbone, self.head = detector.backbone, detector.rpn.head

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features = list(self.backbone(image).values())
        objectness, deltas = self.head(features)
        return *features[:-1], *objectness, *deltas


def networks_and_inputs(detector: Any, photo: Path) -> list[tuple[nn.Module, Tensor]]:
    heads, inputs = detector.roi_heads, []
    first_parts = detector.backbone, heads.box_head, heads.mask_head
    hooks = [part.register_forward_pre_hook(lambda _, given: inputs.append(given[0])) for part in first_parts]
    detector([python_job.read_photo(photo) / 255])
    for hook in hooks:
        hook.remove()
    boxes, masks = (
        nn.Sequential(heads.box_head, heads.box_predictor),
        nn.Sequential(heads.mask_head, heads.mask_predictor),
    )
    return list(zip([Proposing(detector).eval(), boxes.eval(), masks.eval()], inputs, strict=True))


def in_onnx_runtime(file: Path) -> Network:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or its threads would slow the next network
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    return lambda values: session.run(None, {"input": values})


def quantized_by_nncf(model: Any, samples: list[Tensor], **settings: Any) -> Any:
    import nncf

    nncf.disable_logging()
    with redirect_stdout(io.StringIO()):  # its progress bars would break up the table
        return nncf.quantize(
            model, nncf.Dataset([one.numpy() for one in samples]), subset_size=len(samples), **settings
        )


def in_openvino(file: Path, precision: str, sample: Tensor) -> Network:
    import openvino

    core = openvino.Core()
    model = core.read_model(file)
    settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": torch.get_num_threads()}
    if precision == "int8":
        model = quantized_by_nncf(model, [sample])
    else:
        settings["INFERENCE_PRECISION_HINT"] = precision.replace("fp", "f")
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda values: list(request.infer([values], share_inputs=True, share_outputs=True).values())


def in_precision(bench: Bench, precision: str, parts: list[tuple[nn.Module, Tensor]]) -> Iterator[Row]:
    photo = bench.photos[0]
    loaded: defaultdict[str, list[tuple[Network, Any]]] = defaultdict(list)
    for number, (network, given) in enumerate(parts):
        file = bench.folder / f"{number}.onnx"
        runs = {"OpenVINO": in_openvino(file, precision, given)}
        if precision == "fp32":
            runs["ONNX Runtime"] = in_onnx_runtime(file)
        expected = torch.utils._pytree.tree_leaves(network(given))
        for name, run in runs.items():
            loaded[name].append((run, given.numpy()))
            for found, tensor in zip(run(given.numpy()), expected, strict=True):
                error = np.linalg.norm(found - tensor.numpy()) / tensor.norm()
                expect(error < (1e-3 if precision == "fp32" else 0.5), f"{name} from PyTorch, by {error}")

    def theirs(name: str) -> Callable[[], object]:
        return lambda: (velours.Photo(photo).pixels, [run(given) for run, given in loaded[name]])

    if precision == "int8":
        pipeline = bench.in_int8(bench.detector(), bench.photos)
    else:
        pipeline = velours.Pipeline(bench.detector(precision=precision))
    session = velours.Session(pipeline, device="cpu")
    masks = python_job.detect(bench.workload.detector, python_job.read_photo(photo))[2]
    ious = velours.iou_matrix(
        [one.mask for one in session.process(photo).instances()], list(map(velours.Mask.from_coco, masks))
    )
    # Random weights' scores lie so close together that a short format keeps other objects.
    expect(ious.max(axis=0).min() > 0.995 if precision == "fp32" else len(ious) == len(masks), "Velours from PyTorch")
    sides = {f"{name}, networks and JPEG only": timed(theirs(name)) for name in loaded}
    figures = in_turns({"Velours": timed(lambda: session.process(photo)), **sides}, 2 * bench.rounds)
    yield from rows_against(f"detector alone, {precision}, JPEG to runs", figures)


def detector_alone(bench: Bench) -> Iterator[Row]:
    parts = networks_and_inputs(bench.workload.detector, bench.photos[0])
    for number, (network, given) in enumerate(parts):
        torch.onnx.export(network, (given,), bench.folder / f"{number}.onnx", input_names=["input"], dynamo=False)
    has_bf16 = torch.ops.mkldnn._is_mkldnn_bf16_supported()
    for precision in ("fp32", "bf16", "int8") if has_bf16 else ("fp32", "int8"):
        yield from in_precision(bench, precision, parts)
