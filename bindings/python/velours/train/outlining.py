"""Outlines for objects that have only a box, drawn by SAM 2."""

import hashlib
import json
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from torchvision.ops import box_iou
from tqdm import tqdm

from .._calls import bytes_in, decode, new
from ..errors import Error, InvalidArgument
from ..instances import Instance
from ..mask import Mask
from ..photo import Photo
from ..tools.command import first_line, say
from ..tools.files import replacing
from ..tools.transformers_library import quiet_transformers
from .coco import is_as_written, write_coco
from .contact_sheet import write_contact_sheet
from .networks import fast_precision
from .photos import LabelledPhoto
from .settings import NO_OUTLINER

_BOXES_AT_ONCE = 16
_LEAST_FIT = 0.25  # below it, SAM has outlined a detail, and the box is nearer the truth


def _fit(outline: Mask, box: Mask) -> float:
    """How nearly the outline reaches all sides of its box."""
    return float(box_iou(torch.tensor([outline.bounds]), torch.tensor([box.bounds])))


class Outliner:
    def __init__(self, name: str, device: torch.device, bit_depth: int | None) -> None:
        self._name, self._device, self._bit_depth = name, device, bit_depth
        self._cache = Path(decode(bytes_in(new("cache_folder")))) / "outlines"

    def outlines(self, photo: LabelledPhoto, boxes: list[Mask]) -> list[Mask]:
        """One for each box, and within it. Each photo's are kept, so a stopped run loses nothing."""
        corners = [list(box.bounds) for box in boxes]
        key = json.dumps([self._name, photo.checksum, self._bit_depth, corners])
        file = self._cache / f"{hashlib.sha256(key.encode()).hexdigest()}.json"
        if file.exists():
            return [Mask.from_coco(one) for one in json.loads(file.read_text())]
        drawn = [one & box for one, box in zip(self._draw(photo, corners), boxes, strict=True)]
        with replacing(file) as stream:
            stream.write(json.dumps([one.to_coco() for one in drawn]).encode())
        return drawn

    @cached_property
    def _sam(self) -> tuple[Any, Any]:
        library = quiet_transformers()
        try:
            model = library.Sam2Model.from_pretrained(self._name)
            return model.to(self._device), library.Sam2Processor.from_pretrained(self._name)
        except (OSError, ValueError, RuntimeError) as error:
            raise Error(
                f"cannot get {self._name}, which turns boxes into outlines: {first_line(error)}. Give --outliner a "
                f"folder with a copy of it, or `{NO_OUTLINER}` to learn the boxes as they are"
            ) from None

    @torch.inference_mode()
    def _draw(self, photo: LabelledPhoto, corners: list[list[int]]) -> list[Mask]:
        model, processor = self._sam
        pixels = torch.tensor(Photo(photo.file, bit_depth=self._bit_depth).pixels).permute(2, 0, 1)
        inputs = processor(images=pixels, input_boxes=[corners], return_tensors="pt").to(self._device)
        with fast_precision(self._device):
            embeddings = [one.float() for one in model.get_image_embeddings(inputs["pixel_values"])]
        drawn = []
        for some in inputs["input_boxes"].split(_BOXES_AT_ONCE, dim=1):
            answer = model(image_embeddings=embeddings, input_boxes=some, multimask_output=False)
            for logits in answer.pred_masks[0]:
                enlarged = torch.nn.functional.interpolate(logits[None], photo.size[::-1], mode="bilinear")
                drawn.append(Mask.from_array((enlarged[0, 0] > 0).cpu().numpy()))
        return drawn


def outline_boxes(
    photos: list[LabelledPhoto], name: str, out: Path, device: torch.device, bit_depth: int | None
) -> list[LabelledPhoto]:
    """The photos with an outline for each box. `out` gets them as COCO, and a picture of some."""
    if not (count := sum(len(photo.boxes_only) for photo in photos)):
        return photos
    if name == NO_OUTLINER:
        say(
            f"Learning {count} boxes as they are. Shares will be of boxes, which overstate thin, round and slanted "
            "objects; counts are not affected."
        )
        return photos

    file = out / "outlines.json"
    if file.exists() and not is_as_written(file):
        raise InvalidArgument(f"{file} has been changed, and would be replaced; train from it, or choose another --out")
    say(f"Drawing outlines for {count} boxes, with {name}.")
    outliner = Outliner(name, device, bit_depth)
    outlined = []
    fits: list[tuple[float, LabelledPhoto, Instance]] = []
    for photo in tqdm(photos, unit="photo", disable=None):
        objects = list(photo.objects)
        boxes = [objects[place].mask for place in photo.boxes_only]
        drawn = outliner.outlines(photo, boxes) if boxes else []
        for place, box, outline in zip(photo.boxes_only, boxes, drawn, strict=True):
            if (fit := _fit(outline, box)) >= _LEAST_FIT:
                objects[place] = replace(objects[place], mask=outline)
            fits.append((fit, photo, objects[place]))
        outlined.append(replace(photo, objects=objects))

    if kept := sum(fit < _LEAST_FIT for fit, _, _ in fits):
        say(f"No outline filled {kept} of the boxes, so those stay boxes.")
    write_coco(file, outlined, outliner=Path(name).name)
    ranked = [(photo.file, one) for _, photo, one in sorted(fits, key=lambda entry: entry[0])]
    write_contact_sheet(out / "outlines.jpg", ranked, bit_depth)
    say(f"Wrote {file}. Look over {out / 'outlines.jpg'}, which has the most doubtful ones first.")
    return outlined
