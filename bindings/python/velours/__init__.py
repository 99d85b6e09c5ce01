"""Typed photo pipelines: Mask R-CNN, crop classifiers, run-length masks and composition reports.

>>> pipeline = velours.Pipeline("belt.yaml")
>>> session = velours.Session(pipeline)
>>> session.process(frame).instances().boxes
>>> session.finish().composition().verdict
"""

import logging

from ._library import lib as _lib
from .composition import Composition, Lot, Share
from .errors import Cancelled, Diagnostic, Error, InvalidArgument, InvalidPipeline, OutOfMemory, PhotoError
from .evaluation import convert_labels, evaluate
from .frame_signature import FrameSignature
from .host_types import data_type
from .instances import Instance, Instances, Opinion, Track
from .job import Job, JobStatus, Progress, job_status, merge, plan
from .labels import Crop, Crops, Labels
from .line import Line
from .mask import Mask, iou_matrix, priority_nms
from .photo import Photo, find_photos
from .pipeline import Pipeline, schemas
from .results import Results
from .review import Review
from .schema import Param, Port, Schema
from .session import Session
from .signature import ClassName, Context, Fraction, Provides, Range, Requires
from .steps import Step, step
from .tiles import Fragments, Tiles
from .tuning import tune

__all__ = [
    "Cancelled",
    "ClassName",
    "Composition",
    "Context",
    "Crop",
    "Crops",
    "Diagnostic",
    "Error",
    "Fraction",
    "Fragments",
    "FrameSignature",
    "Instance",
    "Instances",
    "InvalidArgument",
    "InvalidPipeline",
    "Job",
    "JobStatus",
    "Labels",
    "Line",
    "Lot",
    "Mask",
    "Opinion",
    "OutOfMemory",
    "Param",
    "Photo",
    "PhotoError",
    "Pipeline",
    "Port",
    "Progress",
    "Provides",
    "Range",
    "Requires",
    "Results",
    "Review",
    "Schema",
    "Session",
    "Share",
    "Step",
    "Tiles",
    "Track",
    "convert_labels",
    "data_type",
    "evaluate",
    "find_photos",
    "iou_matrix",
    "job_status",
    "merge",
    "plan",
    "priority_nms",
    "schemas",
    "step",
    "tune",
]

__version__: str = _lib.velours_version().decode()

logging.getLogger("velours").addHandler(logging.NullHandler())
