"""The layers that run on Velours' own kernels, against PyTorch."""

import json

import numpy as np
import pytest
import torch
from torch import nn

import velours as package


class Awkward(nn.Module):
    """Every way in which a sum or a ReLU may follow a layer, and layers that must be left alone."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 32, (5, 3), (2, 1), (2, 0))
        self.shared = nn.Conv2d(32, 32, 3, padding=1, bias=False)
        self.pointwise, self.late, self.gate = (nn.Conv2d(32, 32, 1) for _ in range(3))
        self.others = nn.Sequential(
            nn.Conv2d(32, 32, 3, groups=4), nn.Conv2d(32, 32, 3, dilation=2), nn.Conv2d(32, 21, 3, padding="same")
        )
        self.mix, self.out = nn.Linear(21, 21), nn.Linear(21, 5)

    def forward(self, crops):
        x = self.stem(crops).relu_()
        x = torch.relu(self.shared(x) + x)
        twice = self.shared(x)
        x = twice.relu() + twice
        changed = self.late(x)
        x.mul_(0.5)  # after the layer has read it
        changed += x
        x += self.pointwise(changed)
        x = (self.gate(x.mean((2, 3), keepdim=True)) + x).relu()  # a sum that broadcasts
        x = torch.add(self.pointwise(x), x, alpha=2)
        tokens = self.others(x).flatten(2).transpose(1, 2)
        return 20 * self.out((self.mix(tokens) + tokens).relu().mean(1))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("traced", [False, True])
def test_fused_layers_give_pytorchs_answer_whatever_the_host_has_set(tmp_path, traced):
    torch.manual_seed(0)
    model = Awkward().eval()
    pixels = torch.randint(256, (37, 37, 3), dtype=torch.uint8)
    crops = pixels.permute(2, 0, 1)[None] / 255
    card = {"classes": list("abcde"), "size": 37, "mean": [0] * 3, "std": [1] * 3}
    saved = torch.jit.trace(model, crops) if traced else torch.jit.script(model)
    saved.save(tmp_path / "model.pt", _extra_files={"velours.json": json.dumps(card)})
    steps = {
        "whole": {"type": "whole_photo"},
        "crops": {"type": "crop", "in": {"instances": "whole"}},
        "labels": {"type": "classify", "in": {"crops": "crops"}, "model": tmp_path / "model.pt"},
    }
    with torch.jit.optimized_execution(False):
        session = package.Session(package.Pipeline(steps), device="cpu")
    with torch.profiler.profile() as profile:
        found = session.process(pixels.numpy())["labels"].probabilities
    with torch.no_grad():
        assert np.log(found) == pytest.approx(model(crops).log_softmax(1).numpy(), abs=1e-4)
    if torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512"):
        assert sum(one.name == "velours::fused_layer" for one in profile.events()) == 9
