"""Photos from files, bytes and arrays."""

from __future__ import annotations

import os
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _abi
from ._calls import Handle, PathLike, borrowed, bytes_in, c_texts, c_time, decode, new, outputs, value, view
from .errors import InvalidArgument

PixelFormat = Literal["rgb", "bgr", "rgba", "bgra", "gray"]
PhotoSource = PathLike | bytes | bytearray | memoryview | ArrayLike

_EPOCH = datetime.fromtimestamp(0, UTC)
_FORMAT_OF_CHANNELS: dict[int, PixelFormat] = {1: "gray", 3: "rgb", 4: "rgba"}


def _from_pillow(image: Any) -> Any:
    """The pixels that the image's file would give. 16 bits become a PGM file, whose white the library settles."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        return b"P5 %d %d 65535\n" % upright.size + np.asarray(upright).astype(">u2").tobytes()
    return upright if upright.mode in ("RGB", "RGBA", "L", "I", "F") else upright.convert("RGB")


def _format_for(dtype: np.dtype[Any], shape: tuple[int, ...], wanted: PixelFormat | None) -> int:
    if dtype != np.uint8 or len(shape) != 3 or shape[2] not in _FORMAT_OF_CHANNELS:
        raise InvalidArgument(
            f"a frame must be uint8 of shape (height, width) or (height, width, 1, 3 or 4), not {dtype} of {shape}"
        )
    chosen = wanted or _FORMAT_OF_CHANNELS[shape[2]]
    if chosen not in get_args(PixelFormat) or shape[2] != (1 if chosen == "gray" else len(chosen)):
        raise InvalidArgument(f"a frame of {shape[2]} channels cannot have the format {chosen!r}")
    return get_args(PixelFormat).index(chosen)


def _as_frame(source: Any, pixel_format: PixelFormat | None) -> tuple[NDArray[np.uint8], Any]:
    array = np.asarray(source)
    array = array[..., None] if array.ndim == 2 else array
    chosen = _format_for(array.dtype, array.shape, pixel_format)
    height, width, channels = array.shape
    in_place = array[:1].flags.c_contiguous and array.strides[0] >= width * channels
    array = array if in_place else array.copy()
    return array, _abi.Frame(array.ctypes.data, width, height, array.strides[0], chosen)


def _as_device_frame(interface: dict[str, Any], pixel_format: PixelFormat | None) -> Any:
    shape = (*interface["shape"], 1) if len(interface["shape"]) == 2 else tuple(interface["shape"])
    chosen = _format_for(np.dtype(interface["typestr"]), shape, pixel_format)
    height, width, channels = shape
    stride, pixel_stride, *channel_stride = interface.get("strides") or (width * channels, channels, 1)
    if pixel_stride != channels or (channels > 1 and channel_stride != [1]):
        raise InvalidArgument("the pixels in each row of a frame on a GPU must lie side by side; make it contiguous")
    return _abi.Frame(interface["data"][0], width, height, stride, chosen)


def _stream_of(source: Any) -> int | None:
    """torch leaves its stream out of the interface."""
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor):
        return int(torch.cuda.current_stream(source.device).cuda_stream)
    stream: int | None = source.__cuda_array_interface__.get("stream")
    return stream


class Photo:
    """An upright photo. A file or its bytes are decoded when the pixels are first needed."""

    def __init__(
        self,
        source: PhotoSource,
        name: str = "",
        *,
        format: PixelFormat | None = None,
        time: datetime | None = None,
        camera: str = "",
        bit_depth: int | None = None,
    ) -> None:
        """From a path, the bytes of an image file, or an array of uint8 pixels.

        An array is used in place where it can be, on a GPU too. Its `format` is by default rgb, rgba or gray;
        OpenCV's frames are "bgr". A `time` without a zone is local. It and the `camera` go before what the name and
        EXIF say. `bit_depth` is how many bits the camera uses in a 16-bit file; a pipeline's own goes before it.
        """
        self._owner: object = None
        unix_ms = c_time(time)
        if hasattr(source, "getexif"):
            source = _from_pillow(source)
        if isinstance(source, str | os.PathLike):
            self._handle = new("photo_from_file", source, name)
        elif isinstance(source, bytes | bytearray | memoryview):
            encoded = bytes(source)
            self._handle = new("photo_from_bytes", encoded, len(encoded), name, unix_ms)
        elif interface := getattr(source, "__cuda_array_interface__", None):
            self._owner, frame = source, _as_device_frame(interface, format)
            self._handle = new("photo_from_device_pixels", frame, _stream_of(source), name, unix_ms)
        else:
            self._owner, frame = _as_frame(source, format)
            self._handle = new("photo_from_pixels", frame, name, unix_ms)
        if bit_depth is not None:
            self._handle = new("photo_with_bit_depth", self._handle, bit_depth)
        if camera or time is not None:
            self._handle = new("photo_taken", self._handle, unix_ms, camera)

    @classmethod
    def _wrap(cls, handle: Handle, owner: object) -> Photo:
        photo = cls.__new__(cls)
        photo._handle, photo._owner = handle, owner
        return photo

    @property
    def name(self) -> str:
        """What results and reports call it."""
        return decode(view("photo_describe", self._handle).name)

    @property
    def file(self) -> Path | None:
        """The file that it came from."""
        file = view("photo_describe", self._handle).file
        return Path(decode(file)) if file else None

    @property
    def time(self) -> datetime | None:
        """The time that it was given, in UTC. In a summary, also one from its name or EXIF."""
        info = view("photo_describe", self._handle)
        return _EPOCH + timedelta(milliseconds=info.unix_ms) if info.has_time else None

    @property
    def camera(self) -> str:
        """The name that it was given for its camera. In a summary every photo has one."""
        return decode(value("photo_camera", self._handle))

    @property
    def pixels(self) -> NDArray[np.uint8]:
        """Read-only RGB of shape (height, width, 3). Raises PhotoError if the photo cannot be read."""
        (frame,) = outputs("photo_pixels", self._handle)
        return borrowed(self, frame.pixels, (frame.height, frame.width, 3), np.uint8, (frame.stride, 3, 1))

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        height, width, _ = self.pixels.shape
        return width, height

    def __repr__(self) -> str:
        return f"<Photo {self.name!r}>"


def find_photos(*files_or_folders: PathLike) -> list[Path]:
    """The photo files that a job would take, by name. For URLs and frames these are labels, not files."""
    paths = new("find_photos", c_texts(files_or_folders), len(files_or_folders))
    return [Path(os.fsdecode(path)) for path in bytes_in(paths).split(b"\0")[:-1]]
