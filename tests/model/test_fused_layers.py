"""The layers that run on Velours' own kernels, against PyTorch."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.nn import functional

import velours as package

pytestmark = pytest.mark.filterwarnings("ignore")
HAS_KERNELS = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
needs_kernels = pytest.mark.skipif(not HAS_KERNELS, reason="int8 needs AVX2")
SIDE = 37


class Awkward(nn.Module):
    """Every way in which a sum or an activation may follow a layer, and layers that must be left alone."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 32, (5, 3), (2, 1), (2, 0))
        self.shared = nn.Conv2d(32, 32, 3, padding=1, bias=False)
        self.pointwise, self.late, self.gate = (nn.Conv2d(32, 32, 1) for _ in range(3))
        self.depthwise = nn.Conv2d(32, 32, 3, padding=1, groups=32)
        self.spread = nn.ConvTranspose2d(32, 32, (2, 3), (2, 3))
        self.others = nn.Sequential(
            nn.ConvTranspose2d(32, 32, 3, 2),
            nn.Conv2d(32, 32, 3, 2, groups=4),
            nn.Conv2d(32, 32, 3, dilation=2),
            nn.Conv2d(32, 21, 3, padding="same"),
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
        x = x + functional.silu(self.depthwise(x))
        x = functional.silu(self.gate(x.mean((2, 3), keepdim=True)), inplace=True) + x
        x = torch.add(self.pointwise(x), x, alpha=2)
        tokens = self.others(self.spread(x).relu()).flatten(2).transpose(1, 2)
        return 20 * self.out((self.mix(tokens) + tokens).relu().mean(1))


def pooled(maps):
    return functional.max_pool2d(functional.max_pool2d(maps, 3, 2, 1), (1, 2), 1)


class Chain(nn.Module):
    """Bytes can pass all the way through it."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 32, 3, 2)
        self.branch = nn.Conv2d(16, 16, 3, padding=1)
        self.mix = nn.Conv2d(48, 24, 1)
        self.out = nn.Linear(24, 5)

    def forward(self, crops):
        left, right = pooled(functional.silu(self.stem(crops))).chunk(2, 1)
        joined = torch.cat([left, right, right + functional.silu(self.branch(right))], 1)
        return 20 * self.out(self.mix(joined).relu().mean((2, 3)))


def classifying(model, folder, traced, **settings):
    card = {"classes": list("abcde"), "size": SIDE, "mean": [0] * 3, "std": [1] * 3}
    saved = torch.jit.trace(model, torch.rand(1, 3, SIDE, SIDE)) if traced else torch.jit.script(model)
    saved.save(folder / "model.pt", _extra_files={"velours.json": json.dumps(card)})
    return {
        "whole": {"type": "whole_photo"},
        "crops": {"type": "crop", "in": {"instances": "whole"}},
        "labels": {"type": "classify", "in": {"crops": "crops"}, "model": folder / "model.pt", **settings},
    }


@pytest.fixture
def pixels():
    torch.manual_seed(0)
    return torch.randint(256, (SIDE, SIDE, 3), dtype=torch.uint8)


def as_crops(pixels):
    return pixels.permute(2, 0, 1)[None] / 255


def answer_of(session, pixels):
    with torch.profiler.profile() as profile:
        found = session.process(pixels.numpy())["labels"].probabilities
    return np.log(found), profile.events()


@pytest.mark.parametrize("traced", [False, True])
def test_fused_layers_give_pytorchs_answer_whatever_the_host_has_set(tmp_path, pixels, traced):
    model = Awkward().eval().requires_grad_(False)
    steps = classifying(model, tmp_path, traced)
    with torch.jit.optimized_execution(False):
        session = package.Session(package.Pipeline(steps), device="cpu")
    found, events = answer_of(session, pixels)
    assert found == pytest.approx(model(as_crops(pixels)).log_softmax(1).numpy(), abs=1e-4)
    assert sum(one.name == "velours::fused_layer" for one in events) == (12 if HAS_KERNELS else 0)


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.02)])
def test_a_gpu_gets_the_same_layers_back(velours, pipeline, tmp_path, pixels, device, precision, tolerance):
    model = Awkward().eval().requires_grad_(False)
    Image.fromarray(pixels.numpy()).save(tmp_path / "crop.png")
    steps = classifying(model, tmp_path, traced=False, precision=precision) | {
        "merged": {"type": "merge_labels", "in": {"instances": "whole", "labels": "labels"}},
        "found": {"type": "save_coco", "in": {"instances": "merged"}},
    }
    velours("run", pipeline(**steps), tmp_path / "crop.png", "--out", tmp_path / "out", "--device", device)
    (found,) = json.loads((tmp_path / "out/found.json").read_text())["annotations"]
    (score,) = (opinion["score"] for opinion in found["opinions"] if opinion["step"] == "labels")
    assert score == pytest.approx(model(as_crops(pixels)).softmax(1).max().item(), abs=tolerance)


@needs_kernels
def test_a_scripted_pyramid_and_its_heads_leave_libtorch_no_pass_over_a_feature_map(example, scenes):
    steps = {"detect": {"type": "mask_detect", "model": example / "models/detector.pt"}}
    session = package.Session(package.Pipeline(steps), device="cpu")
    with torch.profiler.profile() as profile:
        assert len(session.process(scenes / "synthetic-001.jpg")["detect"]) > 0
    called = {one.name for one in profile.events()}
    assert "velours::depth_to_space" in called
    assert not called & {"aten::add", "aten::batch_norm", "aten::convolution", "aten::relu_"}


@pytest.mark.skipif(not HAS_KERNELS or torch.cpu._is_amx_tile_supported(), reason="bf16 is then left to LibTorch")
def test_bf16_rounds_what_passes_between_layers_where_the_processor_has_it(tmp_path, pixels):
    model = Chain().eval().requires_grad_(False)
    session = package.Session(package.Pipeline(classifying(model, tmp_path, False, precision="bf16")), device="cpu")
    exact = model(as_crops(pixels)).log_softmax(1).numpy()

    def short(values):
        return values.bfloat16().float() if torch.cpu._is_avx512_bf16_supported() else values

    for layer in (model.stem, model.mix):  # the tiles of the third keep to float32
        layer.weight.copy_(short(layer.weight))
    left, right = pooled(short(functional.silu(model.stem(short(as_crops(pixels)))))).chunk(2, 1)
    joined = torch.cat([left, right, short(right + functional.silu(model.branch(right)))], 1)
    expected = (20 * model.out(model.mix(joined).relu().mean((2, 3)))).log_softmax(1).numpy()
    assert answer_of(session, pixels)[0] == pytest.approx(expected, abs=5e-5)
    assert (np.abs(expected - exact).max() > 2e-4) == torch.cpu._is_avx512_bf16_supported()


class Tokens(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem, self.out = nn.Linear(3, 8), nn.Linear(8 * SIDE**2, 5)

    def forward(self, crops):
        tokens = self.stem(crops.permute(0, 2, 3, 1)).permute(0, 3, 2, 1)
        return self.out(torch.cat([tokens[:, 4:], tokens[:, :4]], 1).view(len(crops), -1))


class Squeezing(nn.Module):
    def __init__(self):
        super().__init__()
        self.stem = nn.Conv2d(3, 5, SIDE)

    def forward(self, crops):
        scores = self.stem(crops)
        scores.squeeze_(3).squeeze_(2)
        return scores.mean((2, 3)) if scores.dim() == 4 else scores


class Quantized(nn.Module):
    def forward(self, crops):
        steps = torch.quantize_per_tensor(crops, 0.01, 0, torch.quint8)
        return torch.cat([steps, steps], 1).dequantize()[:, :5, 0, 0]


@pytest.mark.parametrize("build", [Tokens, Squeezing, Quantized])
def test_no_rewrite_breaks_an_unusual_network(tmp_path, pixels, build):
    model = build().eval().requires_grad_(False)
    session = package.Session(package.Pipeline(classifying(model, tmp_path, traced=False)), device="cpu")
    assert answer_of(session, pixels)[0] == pytest.approx(model(as_crops(pixels)).log_softmax(1).numpy(), abs=1e-4)


class Levels(nn.Module):
    """Flattened levels are joined as in YOLO's head, for two images, and `view` needs them contiguous."""

    def __init__(self):
        super().__init__()
        self.fine, self.coarse, self.out = nn.Conv2d(3, 7, 1), nn.Conv2d(3, 7, 9, 7), nn.Linear(14 * (SIDE**2 + 25), 5)

    def forward(self, crops):
        both = torch.cat([crops[:1], 1 - crops[:1]])
        levels = [self.fine(both).flatten(2), self.coarse(both).flatten(2)]
        return self.out((torch.cat(levels, 2) + torch.cat([levels[1], levels[0]], -1)).view(1, -1)).expand(
            len(crops), 5
        )


@needs_kernels
def test_flattened_levels_are_joined_as_by_pytorch_and_without_it(tmp_path, pixels):
    model = Levels().eval().requires_grad_(False)
    session = package.Session(package.Pipeline(classifying(model, tmp_path, traced=False)), device="cpu")
    found, events = answer_of(session, pixels)
    assert found == pytest.approx(model(as_crops(pixels)).log_softmax(1).numpy(), abs=1e-4)
    joins = [{child.name for child in one.cpu_children} for one in events if one.name == "velours::concatenate"]
    assert joins[1:] == [{"velours::arena_tensor"}] * 2


def in_int8(model, folder, pixels, traced):
    """A session, and its calibration."""
    for name in ("a.png", "b.png"):
        Image.fromarray(pixels.numpy()).save(folder / name)
    pipeline = package.Pipeline(classifying(model, folder, traced))
    package.tune(pipeline, folder.glob("*.png"), folder / "tuned.yaml", precision="int8", tolerance=1)
    layers = json.loads((folder / "tuned.labels.json").read_text())["layers"]
    return package.Session(package.Pipeline(folder / "tuned.yaml"), device="cpu"), layers


@needs_kernels
@pytest.mark.parametrize("traced", [False, True])
def test_awkward_layers_stay_close_in_int8(tmp_path, pixels, traced):
    model = Awkward().eval().requires_grad_(False)
    session, layers = in_int8(model, tmp_path, pixels, traced)
    error = np.abs(answer_of(session, pixels)[0] - model(as_crops(pixels)).log_softmax(1).numpy()).max()
    assert len(layers) >= 5
    assert 1e-5 < error < 0.05


def rounded(values, *ranges):
    low, high = min(one[0] for one in ranges), max(one[1] for one in ranges)
    return torch.fake_quantize_per_tensor_affine(values, (high - low) / 255, round(-low * 255 / (high - low)), 0, 255)


@needs_kernels
@pytest.mark.parametrize("traced", [False, True])
def test_int8_is_pytorchs_fake_quantization_and_passes_bytes_from_layer_to_layer(tmp_path, pixels, traced):
    model = Chain().eval().requires_grad_(False)
    session, (stem, branch, mix) = in_int8(model, tmp_path, pixels // 2 + 64, traced)
    found, events = answer_of(session, pixels)  # its contrast takes it past the ranges
    assert sum(one.name == "velours::max_pool_bytes" for one in events) == 2

    for layer in (model.stem, model.branch, model.mix):
        scales = layer.weight.abs().amax((1, 2, 3)) / 127
        zeros = torch.zeros(len(scales), dtype=torch.int32)
        layer.weight.copy_(torch.fake_quantize_per_channel_affine(layer.weight, scales, zeros, 0, -127, 127))
    shared = branch["input"], branch["residual"], mix["input"]
    first = rounded(functional.silu(model.stem(rounded(as_crops(pixels), stem["input"]))), *shared)
    left, right = pooled(first).chunk(2, 1)
    joined = torch.cat([left, right, rounded(right + functional.silu(model.branch(right)), *shared)], 1)
    expected = 20 * model.out(model.mix(joined).relu().mean((2, 3)))
    assert found == pytest.approx(expected.log_softmax(1).numpy(), abs=1e-4)


class OneStage(nn.Module):
    """Its boxes lie where bf16 has a value only every 4 pixels."""

    def __init__(self):
        super().__init__()
        self.features = nn.Sequential(nn.Conv2d(3, 16, 8, 8), nn.SiLU(), nn.Conv2d(16, 4, 1))

    def forward(self, image):
        offsets = self.features(image).flatten(2)[0, :, :3].t()
        return (
            offsets + torch.tensor([601.0, 1.0, 631.0, 31.0]),
            torch.full([3], 0.9),
            torch.zeros(3, dtype=torch.int64),
        )


@needs_kernels
@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_a_one_stage_detector_works_out_its_boxes_in_float32(tmp_path, precision):
    torch.manual_seed(0)
    model, pixels = OneStage().eval().requires_grad_(False), torch.randint(256, (32, 640, 3), dtype=torch.uint8)
    card = {"classes": ["can"], "detector": {"resize": "stretch", "size": [640, 32]}}
    torch.jit.script(model).save(tmp_path / "model.pt", _extra_files={"velours.json": json.dumps(card)})
    for name in ("a.png", "b.png"):
        Image.fromarray(pixels.numpy()).save(tmp_path / name)
    pipeline = package.Pipeline({"detect": {"type": "box_detect", "model": tmp_path / "model.pt"}})
    package.tune(pipeline, tmp_path.glob("*.png"), tmp_path / "tuned.yaml", precision=precision)
    found = package.Session(package.Pipeline(tmp_path / "tuned.yaml"), device="cpu").process(pixels.numpy())["detect"]
    error = np.abs(found.boxes - model(as_crops(pixels))[0].numpy()).max()
    assert error < 0.02
    assert (error > 1e-4) == (precision == "int8" or torch.cpu._is_avx512_bf16_supported())
