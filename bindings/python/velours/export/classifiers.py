"""Image classifiers of timm and of torchvision."""

from typing import Any

import timm
import torch
import torchvision
from torch import Tensor
from torchvision.transforms.v2.functional import normalize, resize

from ..errors import Error, InvalidArgument
from ..tools.command import first_line
from ..tools.files import load_weights, read_weights
from ..tools.timm_models import create_timm_model
from .conversion import Conversion, Request

TORCHVISION_NAMES = torchvision.models.list_models(torchvision.models)


def _conversion(model: Any, classes: list[str], own_size: int, mean: Any, std: Any, request: Request) -> Conversion:
    if request.weights is not None:
        what = f"{request.model} with {len(classes)} classes"
        load_weights(model, read_weights(request.weights), request.weights, what)
    size = request.size or own_size
    example = torch.zeros(1, 3, size, size)
    try:
        model.eval()(example)
    except (RuntimeError, AssertionError) as error:
        raise InvalidArgument(
            f"{request.model} cannot take a size of {size} ({first_line(error)}); it was made for {own_size}"
        ) from None
    try:
        scripted = torch.jit.script(model)
        if not isinstance(scripted(example), Tensor):  # as with Inception, whose script gives two outputs
            raise TypeError
    except Exception:  # TorchScript takes only a part of Python
        scripted = torch.jit.trace(model, example, check_trace=False)  # type: ignore[no-untyped-call]

    def original(pixels: Tensor) -> dict[str, Tensor]:
        crop = normalize(resize(pixels, [size, size]) / 255, mean, std)
        return {"probabilities": model(crop[None])[0].softmax(0)}

    card = {"classes": classes, "size": size, "mean": mean, "std": std, "outputs": "logits"}
    return Conversion(scripted, card, "classify", original)


def _timm_classes(model: Any, request: Request) -> list[str]:
    data: Any = timm.data
    if names := model.pretrained_cfg.get("label_names"):
        return request.classes_or(list(names))
    if subset := data.infer_imagenet_subset(model):
        imagenet = data.ImageNetInfo(subset)
        return request.classes_or(
            [imagenet.index_to_description(i).partition(",")[0] for i in range(model.num_classes)]
        )
    if not request.classes:
        raise InvalidArgument(f"{request.model} does not name its classes; add --classes, in the model's order")
    return request.classes_or([""] * model.num_classes)


def convert_timm(request: Request) -> Conversion:
    model: Any
    if request.weights is None:
        model = create_timm_model(request.model, pretrained=True)
        classes = _timm_classes(model, request)
    else:
        classes = request.need_classes()
        model = create_timm_model(request.model, pretrained=False, num_classes=len(classes))
    own = model.pretrained_cfg
    return _conversion(model, classes, own["input_size"][-1], own["mean"], own["std"], request)


def convert_torchvision(request: Request) -> Conversion:
    weights = torchvision.models.get_model_weights(request.model).DEFAULT
    if request.weights is None:
        classes = request.classes_or(weights.meta["categories"])
        try:
            model = torchvision.models.get_model(request.model, weights=weights)
        except (OSError, RuntimeError) as error:
            raise Error(f"cannot get {weights.url}: {first_line(error)}") from None
    else:
        classes = request.need_classes()
        if request.model in ("googlenet", "inception_v3"):
            raise InvalidArgument(f"a state_dict does not say how {request.model} scales its input; script it yourself")
        model = torchvision.models.get_model(request.model, num_classes=len(classes))
    own = weights.transforms()
    return _conversion(model, classes, own.crop_size[0], own.mean, own.std, request)
