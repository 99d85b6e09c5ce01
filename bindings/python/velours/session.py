"""Frames in, results out."""

from collections.abc import Sequence
from datetime import datetime

from . import _abi
from ._callbacks import options, visit
from ._calls import PathLike, c_array, call, decode, new, value
from .errors import InvalidArgument
from .photo import Photo, PhotoSource, PixelFormat
from .pipeline import Pipeline
from .results import Results


class Session:
    """A pipeline at work on one lot after another. Use one for each thread: they run at once, without the GIL."""

    def __init__(
        self,
        pipeline: Pipeline,
        *,
        device: str = "auto",
        folder: PathLike | None = None,
        memory: float | None = None,
        gpu_wait: float = 30,
    ) -> None:
        """Summaries write their files into `folder`. Without one, nothing is written.

        `memory` is the most bytes that the process may hold on the device; by default what is free. A step waits
        `gpu_wait` seconds for a full GPU.
        """
        self.pipeline = pipeline
        self._kept = pipeline._steps  # the library holds their addresses
        chosen = options(device, memory, gpu_wait)
        if folder is not None:
            call("options_set_folder", chosen, folder)
        with visit():
            self._handle = new("session_new", pipeline._handle, chosen)

    @property
    def device(self) -> str:
        """Where it works now: "cpu" or "cuda:N"."""
        return decode(value("session_device", self._handle))

    def process(
        self,
        photo: Photo | PhotoSource,
        name: str = "",
        *,
        format: PixelFormat | None = None,
        time: datetime | None = None,
        camera: str = "",
        upcoming: Sequence[Photo] = (),
    ) -> Results:
        """Runs the per-photo steps on a Photo, or on anything that one is made from, and adds it to the lot.

        `upcoming` are the photos of the next calls, which a detector may work on together with this one.
        Raises PhotoError if the photo is unreadable or a step fails on it. An exception in a Python step is its cause.
        """
        if not isinstance(photo, Photo):
            photo = Photo(photo, name, format=format, time=time, camera=camera)
        elif name or format or time or camera:
            raise InvalidArgument("a Photo already has its name, format, time and camera")
        if not all(isinstance(one, Photo) for one in upcoming):
            raise InvalidArgument("upcoming takes Photo objects, the same that the next calls will be given")
        following = c_array(_abi.handle, (one._handle.address for one in upcoming))
        with visit(photo):
            handle = new("session_process_ahead", self._handle, photo._handle, following, len(following))
        return Results(handle, self.pipeline.outputs, photo)

    def finish(self) -> Results:
        """Ends the lot and gives the summaries' outputs. The next photo begins a new lot."""
        with visit():
            handle = new("session_finish", self._handle)
        return Results(handle, self.pipeline.outputs)
