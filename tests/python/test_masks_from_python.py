import pickle

import numpy as np
import pytest
import torch
from pycocotools import mask as coco_mask
from torchvision.models.detection.roi_heads import paste_masks_in_image

import velours
from velours import Mask


@pytest.mark.parametrize("seed", range(5))
def test_operations_equal_numpy_and_pycocotools(seed):
    a, b = np.random.default_rng(seed).random((2, 9, 13)) < 0.5
    ours, other = Mask.from_array(a), Mask.from_array(b * 255.0)
    for mask, bitmap in [(ours & other, a & b), (ours | other, a | b), (ours - other, a & ~b), (~ours, ~a)]:
        assert np.array_equal(mask.to_array(), bitmap)
    rles = coco_mask.encode(np.asfortranarray(np.dstack([a, b])))
    assert ours.to_coco() == {"size": [9, 13], "counts": rles[0]["counts"].decode()}
    assert velours.iou_matrix([ours], [ours, other]) == pytest.approx(coco_mask.iou(rles[:1], rles, [0, 0]))
    assert ours == Mask.from_coco(rles[0]) == Mask.from_coco(ours.to_coco(compressed=False))
    assert ours == Mask.from_polygons(ours.size, ours.to_polygons()) == pickle.loads(pickle.dumps(ours))


def test_paste_equals_torchvision():
    grid, box = np.random.default_rng(0).random((28, 20), np.float32)[:20], [3.5, 7.25, 90.0, 40.5]
    expected = paste_masks_in_image(torch.tensor(grid)[None, None], torch.tensor([box]), (50, 80))[0, 0] > 0.5
    assert np.array_equal(Mask.paste((80, 50), grid, box).to_array(), expected)


def test_priority_nms():
    left, right, twin = (Mask.from_runs((10, 1), [[0, *span]]) for span in [(0, 6), (4, 10), (5, 10)])
    assert velours.priority_nms([left, right, twin], [0.9, 0.5, 0.4], ranks=[1, 0, 0]) == [left - right, right, None]
    assert velours.priority_nms([], []) == []


def test_wrong_shapes_are_refused():
    for wrong in (
        lambda: Mask.from_runs((4, 4), [[0, 1]]),
        lambda: Mask.from_array(np.zeros((2, 2, 2))),
        lambda: Mask.from_array([[0.01, 0.9]]),
        lambda: Mask.from_polygons((4, 4), np.array([[0, 0], [4, 0], [4, 4]])),
        lambda: Mask.from_coco([[0, 0, 4, 0, 4, 4]]),
        lambda: Mask.from_coco({"size": [2, 2], "counts": [3]}),
        lambda: Mask.from_array([[1]]) | Mask.from_array([[1, 1]]),
    ):
        with pytest.raises(velours.InvalidArgument):
            wrong()
