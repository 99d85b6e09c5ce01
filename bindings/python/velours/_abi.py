"""velours.h for ctypes. The names are those of the header, without `velours_`."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_char_p,
    c_double,
    c_float,
    c_int32,
    c_int64,
    c_size_t,
    c_uint32,
    c_void_p,
)
from typing import Any

OK, ERROR, INVALID_ARGUMENT, INVALID_PIPELINE, PHOTO_FAILED, OUT_OF_MEMORY, CANCELLED = range(7)

STRUCTS: dict[str, Any] = {}


def _struct(c_name: str, /, **fields: Any) -> Any:
    STRUCTS[c_name] = type(c_name, (Structure,), {"_fields_": list(fields.items())})
    return STRUCTS[c_name]


text, size, i32, i64 = c_char_p, c_size_t, c_int32, c_int64
handle = address = c_void_p
texts, new = POINTER(text), POINTER(handle)

Log = CFUNCTYPE(None, address, i32, text)
Progress = CFUNCTYPE(None, address, size, size, size)
Cancel = CFUNCTYPE(i32, address)
Release = CFUNCTYPE(None, address)
Stage = CFUNCTYPE(i32, address, handle)
Open = CFUNCTYPE(i32, address, handle, POINTER(address))
MemoryNeed = CFUNCTYPE(i32, address, handle, POINTER(i64))
Save = CFUNCTYPE(i32, address, address, new)
Load = CFUNCTYPE(i32, address, address, size, new)

Diagnostic = _struct("diagnostic", file=text, line=i32, message=text)
Run = _struct("run", y=i32, x0=i32, x1=i32)
Rect = _struct("rect", x0=i32, y0=i32, x1=i32, y1=i32)
Box = _struct("box", x0=c_float, y0=c_float, x1=c_float, y1=c_float)
MaskView = _struct("mask_view", width=i32, height=i32, runs=address, run_count=size, area=i64, bounds=Rect)
Polygon = _struct("polygon", xy=address, point_count=size)
Frame = _struct("frame", pixels=address, width=i32, height=i32, stride=i64, format=i32)
PhotoInfo = _struct("photo_info", name=text, file=text, has_time=i32, unix_ms=i64)
Opinion = _struct("opinion", step=text, class_name=text, score=c_float)
Instance = _struct(
    "instance",
    id=i32,
    class_name=text,
    score=c_float,
    box=Box,
    mask=handle,
    opinions=POINTER(Opinion),
    opinion_count=size,
    crowd=i32,
)
Instances = _struct("instances", width=i32, height=i32, items=POINTER(Instance), count=size, capped=i32)
Track = _struct("track", id=i64, sightings=i32, best_photo=text, best_instance_id=i32)
Tiles = _struct("tiles", width=i32, height=i32, items=POINTER(Rect), count=size)
Crop = _struct("crop", instance_id=i32, class_name=text, rect=Rect, foreground=handle)
Crops = _struct("crops", items=POINTER(Crop), count=size)
Label = _struct("label", instance_id=i32, probabilities=address, descriptor=address, descriptor_size=size)
Labels = _struct("labels", classes=texts, class_count=size, items=POINTER(Label), count=size)
Composition = _struct(
    "composition", classes=address, class_count=size, groups=address, group_count=size, verdict=i32, json=text
)
LabelFileView = _struct(
    "label_file_view",
    classes=texts,
    class_count=size,
    paths=texts,
    photo_count=size,
    annotation_count=size,
    box_only_count=size,
    remarks=texts,
    remark_count=size,
)
Port = _struct("port", name=text, type=text, help=text, arity=i32, of_lot=i32)
Param = _struct("param", name=text, shape=text, help=text, default_value=text, required=i32)
Schema = _struct(
    "schema",
    type=text,
    help=text,
    version=i32,
    is_summary=i32,
    inputs=POINTER(Port),
    input_count=size,
    outputs=POINTER(Port),
    output_count=size,
    params=POINTER(Param),
    param_count=size,
)
StepCallbacks = _struct("step_callbacks", check=Stage, open=Open, process=Stage, finish=Stage, close=Release)
TypeCallbacks = _struct("type_callbacks", save=Save, load=Load)
Traits = _struct("traits", classes=texts, class_count=size, disjoint=i32)
PhotoNote = _struct("photo_note", photo=text, text=text)
Lot = _struct("lot", done=size, failed=POINTER(PhotoNote), failed_count=size)
Output = _struct("output", name=text, type=text, of_lot=i32, traits=Traits)
ResultsView = _struct("results_view", names=texts, count=size, warnings=texts, warning_count=size)
JobView = _struct("job_view", state=i32, total=size, lot=Lot, summaries=handle, json=text)


def _view(struct: Any) -> Any:
    return POINTER(POINTER(struct))


# The arguments of the functions that return a status.
FUNCTIONS: dict[str, list[Any]] = {
    "last_diagnostics": [_view(Diagnostic), POINTER(size)],
    "available_memory": [POINTER(i64)],
    "file_checksum": [text, new],
    "cache_folder": [new],
    "parse_memory_size": [text, POINTER(i64)],
    "bytes_new": [address, size, new],
    "bytes_read": [handle, POINTER(text), POINTER(size)],
    "mask_from_runs": [i32, i32, address, size, new],
    "mask_from_bitmap": [i32, i32, address, new],
    "mask_from_coco_string": [i32, i32, text, new],
    "mask_from_coco_counts": [i32, i32, address, size, new],
    "mask_from_polygons": [i32, i32, POINTER(Polygon), size, new],
    "mask_paste": [i32, i32, address, i32, i32, POINTER(Box), c_float, new],
    "mask_share": [handle, new],
    "mask_read": [handle, _view(MaskView)],
    "mask_coco_string": [handle, POINTER(text)],
    "mask_coco_counts": [handle, _view(c_uint32), POINTER(size)],
    "mask_polygons": [handle, _view(Polygon), POINTER(size)],
    "mask_intersect": [handle, handle, new],
    "mask_unite": [handle, handle, new],
    "mask_subtract": [handle, handle, new],
    "mask_complement": [handle, new],
    "mask_iou_matrix": [POINTER(handle), size, POINTER(handle), size, address],
    "mask_priority_nms": [POINTER(handle), address, address, size, c_double, i64, new],
    "photo_from_file": [text, text, new],
    "photo_from_bytes": [address, size, text, POINTER(i64), new],
    "photo_with_bit_depth": [handle, i32, new],
    "photo_from_pixels": [POINTER(Frame), text, POINTER(i64), new],
    "photo_from_device_pixels": [POINTER(Frame), address, text, POINTER(i64), new],
    "find_photos": [texts, size, new],
    "photo_taken": [handle, POINTER(i64), text, new],
    "photo_camera": [handle, POINTER(text)],
    "photo_describe": [handle, _view(PhotoInfo)],
    "photo_pixels": [handle, POINTER(Frame)],
    "value_type": [handle, POINTER(text)],
    "value_instances": [handle, _view(Instances)],
    "value_tracks": [handle, POINTER(POINTER(Track))],
    "value_tiles": [handle, _view(Tiles)],
    "value_crops": [handle, _view(Crops)],
    "value_labels": [handle, _view(Labels)],
    "value_json": [handle, POINTER(text)],
    "value_composition": [handle, _view(Composition)],
    "value_object": [handle, POINTER(address)],
    "value_photo": [handle, new],
    "value_from_instances": [POINTER(Instances), new],
    "value_from_tracked_instances": [POINTER(Instances), POINTER(Track), new],
    "value_from_tiles": [POINTER(Tiles), new],
    "value_from_tile_instances": [POINTER(Tiles), POINTER(Instances), new],
    "value_from_crops": [POINTER(Crops), new],
    "value_from_labels": [POINTER(Labels), new],
    "value_from_photo": [handle, new],
    "value_from_object": [text, address, Release, new],
    "draw": [handle, handle, new],
    "label_file_open": [text, new],
    "convert_labels": [text, text, text, new],
    "label_file_read": [handle, _view(LabelFileView)],
    "label_file_find": [handle, handle, POINTER(size), new],
    "registry_new": [new],
    "registry_add_type": [handle, text, text, POINTER(TypeCallbacks), address],
    "step_type_new": [POINTER(Schema), POINTER(StepCallbacks), address, new],
    "step_type_set_in_sequence": [handle],
    "step_type_set_memory_need": [handle, MemoryNeed],
    "step_type_require_trait": [handle, text, text],
    "step_type_provide_trait": [handle, text, text],
    "registry_add_step_type": [handle, handle],
    "registry_schemas": [handle, _view(Schema), POINTER(size)],
    "call_params_json": [handle, POINTER(text)],
    "call_traits": [handle, text, _view(Traits)],
    "call_declare": [handle, text, POINTER(Traits)],
    "call_slice_time": [handle, text],
    "call_device": [handle, POINTER(text)],
    "call_batch_size": [handle, size, POINTER(size)],
    "call_input_count": [handle, text, POINTER(size)],
    "call_input": [handle, text, size, new],
    "call_output": [handle, text, handle],
    "call_warn": [handle, text],
    "call_earlier_verdict": [handle, POINTER(text)],
    "call_period": [handle, POINTER(text), POINTER(i32)],
    "call_lot": [handle, _view(Lot)],
    "call_write_file": [handle, text, address, size],
    "spec_new": [new],
    "spec_from_file": [text, new],
    "spec_from_yaml": [text, text, new],
    "spec_add_step": [handle, text, text],
    "spec_connect": [handle, text, text, text],
    "spec_set_yaml": [handle, text, text, text],
    "spec_override": [handle, text],
    "pipeline_new": [handle, handle, new],
    "pipeline_outputs": [handle, _view(Output), POINTER(size)],
    "options_new": [new],
    "options_set_device": [handle, text],
    "options_set_log": [handle, Log, address],
    "options_set_memory": [handle, i64],
    "options_set_gpu_wait": [handle, i32],
    "options_set_folder": [handle, text],
    "options_set_restart": [handle, i32],
    "options_set_progress": [handle, Progress, address],
    "options_set_cancel": [handle, Cancel, address],
    "session_new": [handle, handle, new],
    "session_process_ahead": [handle, handle, POINTER(handle), size, new],
    "session_device": [handle, POINTER(text)],
    "session_finish": [handle, new],
    "results_read": [handle, _view(ResultsView)],
    "results_get": [handle, text, new],
    "plan": [handle, text, handle, new],
    "job_run": [handle, texts, size, text, handle, new],
    "options_set_metrics": [handle, text],
    "options_set_keeping": [handle, c_double, c_double],
    "line_status": [text, text, new],
    "line_history": [text, new],
    "line_open_lot": [text, text, texts, texts, size, new],
    "line_close_lot": [text, text, new],
    "options_set_video": [handle, c_double, POINTER(i64)],
    "options_set_scheduler": [handle, Stage, address],
    "dispatch_next_order": [handle, size, new],
    "dispatch_deliver": [handle, address, size],
    "worker_new": [handle, handle, handle, new],
    "worker_work": [handle, address, size, new],
    "job_watch": [handle, texts, size, text, c_double, c_double, handle, new],
    "job_merge": [handle, texts, size, text, handle, new],
    "job_open": [text, handle, new],
    "job_read": [handle, _view(JobView)],
    "audit": [text, size, text, new],
    "pick_photos": [text, size, text, new],
    "export_training_set": [text, text, new],
    "list_objects": [text, text, new],
    "correct_object": [text, text, i32, text, text, new],
    "add_object": [text, text, text, POINTER(c_double), size, text, new],
    "undo_correction": [text, i64, text, new],
    "list_corrections": [text, new],
    "evaluate": [text, text, text, c_double, texts, size, text, text, new],
    "evaluate_with": [text, text, text, c_double, texts, size, text, text, handle, new],
    "tune": [handle, handle, texts, size, text, text, c_double, handle, new],
    "options_set_crowds": [handle, i32],
    "options_map_class": [handle, text, text],
}

# The others, each with what it returns.
PLAIN_FUNCTIONS: dict[str, tuple[Any, list[Any]]] = {
    "version": (text, []),
    "last_error": (text, []),
    "fail": (i32, [i32, text]),
    "free": (None, [handle]),
}
