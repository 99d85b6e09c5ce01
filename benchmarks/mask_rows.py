"""Masks against torchvision, pycocotools, supervision, rlemasklib and hotcoco. Each side starts from its own form."""

import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import hotcoco
import numpy as np
import rlemasklib
import supervision
import torch
from bench import Bench, native, native_side
from numpy.typing import NDArray
from pycocotools import mask as coco_mask
from python_job import encode
from reference_workload import HEIGHT, WIDTH
from timing import Row, expect, in_turns, rows_against, warm
from torchvision.models.detection import roi_heads

Runs = dict[str, Any]


def paste_within_boxes(grids: torch.Tensor, boxes: torch.Tensor) -> list[Runs]:
    """torchvision's arithmetic, but only the box is made and encoded. rlemasklib then pads the runs to the photo."""
    padded, scale = roi_heads.expand_masks(grids[:, None], 1)
    encoded = []
    for grid, (x0, y0, x1, y1) in zip(padded, roi_heads.expand_boxes(boxes, scale).long().tolist(), strict=True):
        # Transposed, so that the pixels lie in COCO's order.
        stretched = torch.nn.functional.interpolate(
            grid[None].mT.contiguous(), (x1 - x0 + 1, y1 - y0 + 1), mode="bilinear"
        )
        left, top, right, bottom = max(x0, 0), max(y0, 0), min(x1 + 1, WIDTH), min(y1 + 1, HEIGHT)
        bitmap = stretched[0, 0, left - x0 : right - x0, top - y0 : bottom - y0].numpy() > 0.5
        runs = rlemasklib.RLEMask.from_array(bitmap.T)
        encoded.append(runs.pad(top, HEIGHT - bottom, left, WIDTH - right).to_dict())
    return encoded


def pasting(bench: Bench) -> Iterator[Row]:
    grids, boxes, file = bench.workload.grids, bench.workload.boxes, bench.folder / "masks.json"
    peers: dict[str, Callable[[], list[Runs]]] = {
        "torchvision and pycocotools": lambda: encode(
            roi_heads.paste_masks_in_image(grids[:, None], boxes, (HEIGHT, WIDTH))[:, 0] > 0.5
        ),
        "a paste within the box, and rlemasklib": lambda: paste_within_boxes(grids, boxes),
    }
    ours = [{"size": [HEIGHT, WIDTH], "counts": counts} for counts in native("paste", file)["result"]]
    for name, peer in peers.items():
        expect(coco_mask.iou(ours, peer(), [0] * len(ours)).diagonal().min() > 0.9999, f"{name} in its masks")
    figures = in_turns(
        {"Velours": native_side("paste", file)} | {name: warm(peer) for name, peer in peers.items()}, bench.rounds
    )
    for name in peers:
        yield Row("30 reference masks, 28 by 28 to COCO strings", figures["Velours"], name, figures[name])


def write_shapes(bench: Bench, count: int) -> Path:
    """The first of ZeroWaste's outlines, from many frames, at twice their size on one 4K photo."""
    labels = json.loads((bench.data / "zerowaste-shapes/labels.json").read_text())["annotations"][:count]
    annotations = []
    for one, score in zip(labels, np.random.default_rng(0).random(count).tolist(), strict=True):
        rings = [[2 * number for number in ring] for ring in one["segmentation"]]
        runs = coco_mask.merge(coco_mask.frPyObjects(rings, HEIGHT, WIDTH))
        annotations.append(
            {
                "image_id": 1,
                "category_id": 1,
                "score": score,
                "segmentation": runs | {"counts": runs["counts"].decode()},
            }
        )
    images = [{"id": 1, "file_name": "shapes.jpg", "width": WIDTH, "height": HEIGHT}]
    return bench.write(
        f"shapes-{count}.json",
        {"images": images, "categories": [{"id": 1, "name": "waste"}], "annotations": annotations},
    )


def greedy_nms(ious: NDArray[Any], scores: NDArray[Any]) -> list[int]:
    dropped, kept = np.zeros(len(scores), bool), []
    for index in np.argsort(-scores).tolist():
        if not dropped[index]:
            kept.append(index)
            dropped |= ious[index] > 0.5
    return kept


def overlaps(bench: Bench) -> Iterator[Row]:
    file = write_shapes(bench, 200)
    annotations = json.loads(file.read_text())["annotations"]
    runs, scores = [one["segmentation"] for one in annotations], np.array([one["score"] for one in annotations])
    compact = supervision.CompactMask.from_coco_rle(runs, image_shape=(HEIGHT, WIDTH))
    parsed = list(map(rlemasklib.RLEMask.from_dict, runs))
    peers: dict[str, Callable[[], Any]] = {
        "pycocotools": lambda: coco_mask.iou(runs, runs, [0] * len(runs)),
        "hotcoco": lambda: hotcoco.mask.iou(runs, runs, [0] * len(runs)),
        "rlemasklib": lambda: rlemasklib.RLEMask.iou_matrix(parsed, parsed),
        "supervision's CompactMask": lambda: supervision.mask_iou_batch(compact, compact),
    }
    ious, kept = np.reshape(native("iou", file)["result"], (len(runs), -1)), native("nms", file)["result"]
    slow: dict[str, list[float]] = {}
    for name, peer in peers.items():
        start = time.perf_counter()
        theirs = peer()
        if (seconds := time.perf_counter() - start) > 5:
            slow[f"{name}, one run"] = [seconds]
        expect(np.allclose(theirs, ious, atol=1e-6) and greedy_nms(theirs, scores) == kept, f"{name} in its IoUs")
    quick = {name: warm(peer) for name, peer in peers.items() if f"{name}, one run" not in slow}
    figures = in_turns({"Velours": native_side("iou", file)} | quick, bench.rounds) | slow
    rows = rows_against("IoU matrix, 200 real shapes at 4K", figures)
    yield from rows

    fastest = rows[0].peer
    sides = {"Velours": native_side("nms", file), fastest: warm(lambda: greedy_nms(peers[fastest](), scores))}
    yield from rows_against("mask NMS of those, where Velours also parts the pixels", in_turns(sides, bench.rounds))
