"""Hugging Face's models, from the hub or from a folder that save_pretrained wrote."""

from importlib.util import find_spec

from ..errors import Error, InvalidArgument
from ..tools.command import first_line
from ..tools.transformers_library import quiet_transformers
from . import detr, mask2former
from .conversion import Conversion, Request

_FAMILIES = {
    "detr": ("DetrForObjectDetection", "DetrImageProcessor", detr.convert),
    "mask2former": ("Mask2FormerForUniversalSegmentation", "Mask2FormerImageProcessor", mask2former.convert),
}


def convert(request: Request) -> Conversion:
    name = request.model
    if request.weights is not None:
        raise InvalidArgument("for a model of your own, name the folder that save_pretrained wrote, without --weights")
    if find_spec("transformers") is None:
        raise Error(f"{name} needs transformers; run `pip install transformers`")
    library = quiet_transformers()
    try:
        kind = library.AutoConfig.from_pretrained(name, trust_remote_code=False).model_type
        if kind not in _FAMILIES:
            known = " and ".join(_FAMILIES)
            raise InvalidArgument(f"{name} is of the type {kind}; of Hugging Face's, only {known} are converted")
        model_class, processor_class, convert_loaded = _FAMILIES[kind]
        model, report = getattr(library, model_class).from_pretrained(name, output_loading_info=True)
        processor = getattr(library, processor_class).from_pretrained(name)
    except InvalidArgument:
        raise
    except (OSError, ValueError, RuntimeError) as error:
        raise Error(f"cannot get {name}: {first_line(error)}") from None
    if missing := sorted(report["missing_keys"]):
        raise Error(f"{name} is not a whole detector: it lacks {missing[0]}")
    classes = request.classes_or([model.config.id2label[label] for label in range(model.config.num_labels)])
    return convert_loaded(model.eval(), processor, classes, request)
