"""The detector against ONNX Runtime and OpenVINO.

They get Velours' JPEG decoder, and their networks' inputs ready made. So resizing, proposals, RoIAlign, NMS and pasting
cost them nothing, and whatever work were put around them could only make them slower.
"""

import os
from collections.abc import Callable, Iterator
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


def in_openvino(file: Path) -> Network:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": torch.get_num_threads(),
    }
    request = openvino.Core().compile_model(file, "CPU", settings).create_infer_request()
    return lambda values: list(request.infer([values], share_inputs=True, share_outputs=True).values())


def detector_alone(bench: Bench) -> Iterator[Row]:
    photo = bench.photos[0]
    loaded: dict[str, list[tuple[Network, Any]]] = {"ONNX Runtime": [], "OpenVINO": []}
    for number, (network, given) in enumerate(networks_and_inputs(bench.workload.detector, photo)):
        file = bench.folder / f"{number}.onnx"
        torch.onnx.export(network, (given,), file, input_names=["input"], dynamo=False)
        expected = torch.utils._pytree.tree_leaves(network(given))
        for name, load in zip(loaded, (in_onnx_runtime, in_openvino), strict=True):
            loaded[name].append((run := load(file), given.numpy()))
            for found, tensor in zip(run(given.numpy()), expected, strict=True):
                expect(np.abs(found - tensor.numpy()).max() < 1e-3 * tensor.abs().max(), f"{name} from PyTorch")

    def theirs(name: str) -> Callable[[], object]:
        return lambda: (velours.Photo(photo).pixels, [run(given) for run, given in loaded[name]])

    session = velours.Session(velours.Pipeline(bench.detector()), device="cpu")
    masks = python_job.detect(bench.workload.detector, python_job.read_photo(photo))[2]
    ious = velours.iou_matrix(
        [one.mask for one in session.process(photo).instances()], list(map(velours.Mask.from_coco, masks))
    )
    expect(ious.max(axis=0).min() > 0.995, "Velours from PyTorch")
    sides = {f"{name}, networks and JPEG only": timed(theirs(name)) for name in loaded}
    figures = in_turns({"Velours": timed(lambda: session.process(photo)), **sides}, 2 * bench.rounds)
    yield from rows_against("detector alone, fp32, JPEG to runs", figures)
