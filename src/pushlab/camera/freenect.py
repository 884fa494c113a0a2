"""A Kinect v1 through libfreenect's callback API. Its sync API hangs when the frames stop."""

from __future__ import annotations

import ctypes
import time
from contextlib import suppress
from ctypes import byref, c_int8, c_int16, c_int32, c_long, c_uint32, c_void_p
from typing import Any, NamedTuple

import numpy as np

from pushlab.data import Camera
from pushlab.errors import PushlabError

# Newest first: whoever has built one from source wants it. From 0.6.1 on, the name stays the same.
SONAMES = ("libfreenect.so.0", "libfreenect.so.0.6", "libfreenect.so.0.5")
SILENCE_S = 3.0  # a stream that sends nothing for so long is dead
POLL_S = 0.1
WITHOUT_A_KINECT = "to try Pushlab without one, add camera:=sim"

_CAMERA_ONLY = 2  # claiming the motor too fails on later models
_INTERRUPTED = -10  # libusb's code for a signal
_Callback = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_uint32)


class _Mode(ctypes.Structure):
    _fields_ = [
        ("reserved", c_uint32),
        *((name, c_int32) for name in ("resolution", "format", "bytes")),
        *((name, c_int16) for name in ("width", "height")),
        *((name, c_int8) for name in ("data_bits", "padding_bits", "rate", "valid")),
    ]


# Filled in here because fakenect aborts when asked to look up registered depth.
_STREAMS = {
    "video": ("color", np.uint8, _Mode(256, 1, 0, 921600, 640, 480, 24, 0, 30, 1)),
    "depth": ("depth", np.uint16, _Mode(260, 1, 4, 614400, 640, 480, 16, 0, 30, 1)),
}


class Picture(NamedTuple):
    role: str  # "color" is RGB; "depth" is millimetres, registered to it
    pixels: np.ndarray
    ticks: int
    arrived_s: float  # on the wall clock


class NoKinect(PushlabError):
    """None is on the bus, as opposed to one that fails."""


def load_library() -> ctypes.CDLL:
    for soname in SONAMES:
        with suppress(OSError):
            return ctypes.CDLL(soname)
    raise PushlabError(
        "cannot load libfreenect: sudo apt install libfreenect0.5, or run sudo ldconfig if you "
        f"have built it; {WITHOUT_A_KINECT}"
    )


class Kinect:
    """An open device, from which both kinds of picture have come."""

    def __init__(self, library: ctypes.CDLL, index: int = 0) -> None:
        self._library = library
        self._context, self._device = c_void_p(), c_void_p()
        self._pictures: list[Picture] = []
        self._callbacks: dict[str, Any] = {}  # kept, since C holds no reference to them
        try:
            self._open(index)
            for stream in _STREAMS:
                self._start(stream)
            self._await_pictures()
        except PushlabError:
            self.close()
            raise

    def read(self) -> list[Picture]:
        """Wait briefly for USB events, and return the pictures that they completed."""
        timeout = (c_long * 2)(*divmod(round(POLL_S * 1e6), 10**6))
        result = self._call("process_events_timeout", self._context, byref(timeout))
        if result < 0 and result != _INTERRUPTED:
            raise PushlabError("the Kinect stopped answering")
        pictures, self._pictures = self._pictures, []
        return pictures

    def close(self) -> None:
        if self._device:
            for stream in self._callbacks:
                self._call(f"stop_{stream}", self._device)
            self._call("close_device", self._device)
        if self._context:
            self._call("shutdown", self._context)
        self._context, self._device = c_void_p(), c_void_p()

    def _open(self, index: int) -> None:
        if self._call("init", byref(self._context), None) < 0:
            self._context = c_void_p()
            raise NoKinect(f"no Kinect found, as USB is not available; {WITHOUT_A_KINECT}")
        self._call("select_subdevices", self._context, _CAMERA_ONLY)
        if self._call("num_devices", self._context) <= index:
            raise NoKinect(
                f"no Kinect found; plug in both its USB cable and its power, or, {WITHOUT_A_KINECT}"
            )
        if self._call("open_device", self._context, byref(self._device), index) < 0:
            self._device = c_void_p()
            raise PushlabError(
                "the Kinect will not open; end other programs that use it, plug it in again, and "
                "check that a udev rule lets you write to it (docs/install.md)"
            )

    def _start(self, stream: str) -> None:
        role, sample, mode = _STREAMS[stream]

        def copy(_device: int, data: int, ticks: int) -> None:
            pixels = np.frombuffer(ctypes.string_at(data, mode.bytes), sample)
            shaped = pixels.reshape(Camera.height, Camera.width, -1)
            self._pictures.append(Picture(role, shaped, ticks, time.time()))

        self._callbacks[stream] = _Callback(copy)
        self._call(f"set_{stream}_callback", self._device, self._callbacks[stream])
        accepted = self._call(f"set_{stream}_mode", self._device, mode) >= 0
        if not accepted or self._call(f"start_{stream}", self._device) < 0:
            raise PushlabError(f"the Kinect's {stream} will not start; try another USB port")

    def _await_pictures(self) -> None:
        """libfreenect reports a good start even if the port refuses all of a stream's transfers."""
        silent = {role for role, _, _ in _STREAMS.values()}
        deadline_s = time.monotonic() + SILENCE_S
        while silent and time.monotonic() < deadline_s:
            silent -= {picture.role for picture in self.read()}
        if silent:
            raise PushlabError(
                f"the Kinect opens but sends no {' or '.join(sorted(silent))}; "
                "try another USB port, with no hub and no other camera on it"
            )

    def _call(self, name: str, *arguments: Any) -> int:
        return getattr(self._library, f"freenect_{name}")(*arguments)
