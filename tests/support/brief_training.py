"""A few steps that teach a model to find made-up objects in one photo, so that it answers as one in use does."""

import torch
from torch.nn.functional import binary_cross_entropy_with_logits

CLASSES = ["can", "bottle", "film"]
OBJECTS = 6


def ellipses_in(boxes, grid):
    """The boxes are centres and sides, as parts of the grid."""
    y, x = torch.meshgrid(*(torch.linspace(0, 1, side) for side in grid), indexing="ij")
    return torch.stack([((x - cx) / w) ** 2 + ((y - cy) / h) ** 2 < 0.25 for cx, cy, w, h in boxes]).float()


def train_queries(answer, weights, steps=25):
    """`answer()` gives a DETR's logits, and unless they are None, its boxes and a batch of its masks."""
    boxes = torch.rand(OBJECTS, 4) * torch.tensor([0.6, 0.6, 0.2, 0.2]) + torch.tensor([0.2, 0.2, 0.15, 0.15])
    for one in weights:
        one.requires_grad = True
    optimiser = torch.optim.Adam(weights, 1e-3)
    for _ in range(steps):
        logits, found, masks = answer()
        wanted = torch.zeros_like(logits)
        wanted[torch.arange(OBJECTS), torch.arange(OBJECTS) % len(CLASSES)] = 1
        loss = binary_cross_entropy_with_logits(logits, wanted, pos_weight=torch.tensor(10.0))
        if found is not None:
            loss += (found[:OBJECTS] - boxes).abs().mean()
        if masks is not None:
            ellipses = ellipses_in(boxes, masks.shape[2:])
            loss += binary_cross_entropy_with_logits(masks[0, :OBJECTS], ellipses, pos_weight=torch.tensor(10.0))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
