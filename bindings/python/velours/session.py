"""Frames in, results out."""

from datetime import datetime

from ._callbacks import options, visit
from ._calls import PathLike, call, new
from .errors import InvalidArgument
from .photo import Photo, PhotoSource, PixelFormat
from .pipeline import Pipeline
from .results import Results


class Session:
    """A pipeline at work on one lot after another. Use one for each thread: they run at once, without the GIL."""

    def __init__(self, pipeline: Pipeline, *, device: str = "auto", folder: PathLike | None = None) -> None:
        """Summaries write their files into `folder`. Without one, nothing is written."""
        self.pipeline = pipeline
        self._kept = pipeline._steps  # the library holds their addresses
        chosen = options(device)
        if folder is not None:
            call("options_set_folder", chosen, folder)
        with visit():
            self._handle = new("session_new", pipeline._handle, chosen)

    def process(
        self,
        photo: Photo | PhotoSource,
        name: str = "",
        *,
        format: PixelFormat | None = None,
        time: datetime | None = None,
    ) -> Results:
        """Runs the per-photo steps on a Photo, or on anything that one is made from, and adds it to the lot.

        Raises PhotoError if the photo is unreadable or a step fails on it. An exception in a Python step is its cause.
        """
        if not isinstance(photo, Photo):
            photo = Photo(photo, name, format=format, time=time)
        elif name or format or time:
            raise InvalidArgument("a Photo already has its name, format and time")
        with visit(photo):
            handle = new("session_process", self._handle, photo._handle)
        return Results(handle, self.pipeline.outputs, photo)

    def finish(self) -> Results:
        """Ends the lot and gives the summaries' outputs. The next photo begins a new lot."""
        with visit():
            handle = new("session_finish", self._handle)
        return Results(handle, self.pipeline.outputs)
