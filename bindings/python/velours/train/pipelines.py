"""The pipelines that come with a trained model."""

_SUMMING_UP = """
  unique:
    type: priority_nms
    in: {{instances: {source}}}

  shares:
    type: composition
    in: {{instances: unique}}{options}
"""

_FILES = """
  instances:
    type: save_coco
    in: {instances: unique}

  report:
    type: report
    in: {composition: shares, instances: unique}
"""

_WHOLE_PHOTO = """\
steps:
  detect:
    type: mask_detect
    model: model.pt  # it carries its classes and its size
"""

_TILED = """\
steps:
  tiles:
    type: tile
    size: {side}  # as in training

  detect:
    type: mask_detect
    in: {{tiles: tiles}}
    model: model.pt  # it carries its classes and its size

  glued:
    type: glue
    in: {{instances: detect}}
"""

_CLASSIFYING = """\
# For photos of one object each. On a belt, put a detector in place of `whole_photo`.
steps:
  objects:
    type: whole_photo

  crops:
    type: crop
    in: {instances: objects}

  classify:
    type: classify
    in: {crops: crops}
    model: model.pt  # it carries its classes and its preprocessing

  named:
    type: merge_labels
    in: {instances: objects, labels: [classify]}
"""

TRACKING_PIPELINE = """\
steps:
  labels: {type: load_coco, file: labels.json}
  tracks: {type: track, in: {instances: labels}}
  tracked: {type: save_coco, in: {instances: tracks}}
"""

CLASSIFIER_PIPELINE = (
    _CLASSIFYING
    + _SUMMING_UP.format(source="named", options="\n    ignore: [unclassified]\n    stills: count_all")
    + _FILES
)


def detector_pipeline(tile: int | None, *, with_files: bool = True) -> str:
    steps, source = (_TILED.format(side=tile), "glued") if tile else (_WHOLE_PHOTO, "detect")
    return steps + _SUMMING_UP.format(source=source, options="") + (_FILES if with_files else "")


def sensor_step(bit_depth: int | None) -> str:
    return "" if bit_depth is None else f"\n  sensor:\n    type: bit_depth\n    bits: {bit_depth}  # as in training\n"
