"""Pasting equals torchvision's, but for pixels so close to the threshold that rounding decides."""

import numpy as np
import pytest
import torch
from torchvision.models.detection.roi_heads import paste_masks_in_image

# torchvision finds a pixel's place in the grid in float32, to about 4e-6 of a cell, and we in float64.
TOLERANCE = 1e-5


def random_grid(random, cells):
    """A blob with soft or sharp edges, as a mask head gives, or noise, which crosses the threshold in most cells."""
    coarse = torch.from_numpy(random.normal(0.3, 1, (1, 1, *[random.choice([3, 6, cells])] * 2))).float()
    logits = torch.nn.functional.interpolate(coarse, (cells, cells), mode="bicubic")
    return torch.sigmoid(logits * random.choice([1, 10]))


def random_box(random, height, width):
    """From under a pixel to the photo's size, and often over its edge."""
    photo = np.array([width, height])
    centre = random.uniform(0, 1, 2) * photo
    half = random.uniform(0, 0.5, 2) * photo * random.choice([0.02, 0.3, 1])
    return torch.tensor([[*(centre - half), *(centre + half)]], dtype=torch.float32)


def decode(counts, height, width):
    return torch.from_numpy(np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(width, height).T)


@pytest.mark.parametrize(
    ("height", "width", "cells", "threshold", "count"),
    [(2160, 3840, 28, 0.5, 30), (480, 640, 28, 0.5, 200), (37, 23, 28, 0.3, 300), (200, 300, 14, 0.8, 100)],
)
def test_paste_equals_torchvision(mask_probe, height, width, cells, threshold, count):
    random = np.random.default_rng(height)
    objects = [(random_grid(random, cells), random_box(random, height, width)) for _ in range(count)]
    sources = [{"grid": grid[0, 0].tolist(), "box": box[0].tolist(), "threshold": threshold} for grid, box in objects]
    (photo,) = mask_probe([{"size": [height, width], "masks": sources}])

    differing = 0
    for (grid, box), mask in zip(objects, photo["masks"], strict=True):
        values = paste_masks_in_image(grid, box, (height, width))[0, 0]
        disputed = values[decode(mask["counts"], height, width) != (values > threshold)]
        assert torch.all((disputed - threshold).abs() <= TOLERANCE)
        differing += len(disputed)
    assert differing < 1e-4 * sum(mask["area"] for mask in photo["masks"])
