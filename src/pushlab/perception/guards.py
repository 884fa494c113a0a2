"""Watching the first frames, so that a tracker stops rather than go on measuring nonsense.

Each guard's `fault` is what it suspects now. It is `certain` once that has lasted, since one
frame can mislead; where the frames end sooner, the suspicion is all there is to go by.
"""

from __future__ import annotations

from dataclasses import replace

from pushlab.camera.registration import has_depth_edges, misregistration
from pushlab.data import Frame
from pushlab.errors import PushlabError
from pushlab.perception.scale_check import Measured, confirms_scale, given_size_fault, scale_fault
from pushlab.settings import Settings
from pushlab.sizes import Size

# Both guards must be certain before a first push can end, which takes two seconds or more.
_FRAMES_TO_CONVICT, _FRAMES_TO_ACQUIT = 15, 60
_LOOK_PERIOD_FRAMES, _LOOKS_TO_CONVICT = 15, 3  # a look costs half of a frame's time


class ScaleGuard:
    """Is depth in the right unit?"""

    def __init__(self, settings: Settings) -> None:
        self.fault: str | None = None
        self._settings = settings
        self._bad = self._good = 0  # frames in which something was measured
        self._seen = Measured()  # the latest sighting of each thing
        self._frame: Frame | None = None

    @property
    def certain(self) -> bool:
        return self._bad >= _FRAMES_TO_CONVICT + self._good

    def add(self, frame: Frame, measured: Measured) -> None:
        if self._good >= _FRAMES_TO_ACQUIT:
            return
        if confirms_scale(measured, self._settings):
            self.fault, self._frame, self._bad, self._good = None, None, 0, _FRAMES_TO_ACQUIT
            return
        self._frame = frame
        found = {name: value for name, value in measured._asdict().items() if value}
        self._seen = self._seen._replace(**found)
        self.fault = scale_fault(frame, self._seen, self._settings)
        if self.fault:
            self._bad += bool(found)
        elif self._is_complete(measured):
            self._good += 1

    def final_fault(self) -> str | None:
        """The verdict when no more frames will come. A given size that was never found counts."""
        if self._frame is None:
            return None
        seen = self._seen
        if self._settings.box.size_m:
            seen = seen._replace(box_size_m=_any_box_size(self._frame, self._settings))
        outvoted = self._good > self._bad
        return given_size_fault(self._frame, seen, self._settings) or (
            None if outvoted else self.fault
        )

    def _is_complete(self, measured: Measured) -> bool:
        """Whether a frame without a fault speaks for the scale: no size is still to be seen."""
        box, marker = self._settings.box, self._settings.marker
        sized = measured.ball_radius_m and (measured.box_size_m or not box.tracked)
        return bool(sized) and not marker.radius_m


class RegistrationGuard:
    """Does depth line up with colour? The first frame in which it does ends the watch."""

    def __init__(self, settings: Settings) -> None:
        self.fault: str | None = None
        self._acquitted = settings.camera.trust_registration
        self._frames = self._bad = 0

    @property
    def certain(self) -> bool:
        return self._bad >= _LOOKS_TO_CONVICT

    def add(self, frame: Frame) -> None:
        due, self._frames = self._frames % _LOOK_PERIOD_FRAMES == 0, self._frames + 1
        if due and not self._acquitted and has_depth_edges(frame):
            self.fault = misregistration(frame)
            self._acquitted = self.fault is None
            self._bad += not self._acquitted


class NonsenseError(PushlabError):
    """Nothing that was measured from these frames is worth keeping."""


class Guards:
    """Both guards, for whatever tracks."""

    def __init__(self, settings: Settings) -> None:
        self._registration, self._scale = RegistrationGuard(settings), ScaleGuard(settings)

    @property
    def suspicion(self) -> str | None:
        return self._registration.fault or self._scale.fault

    def add(self, frame: Frame, measured: Measured) -> None:
        self._registration.add(frame)
        self._scale.add(frame, measured)
        for guard in (self._registration, self._scale):
            if guard.certain and guard.fault:
                raise NonsenseError(guard.fault)

    def finish(self) -> None:
        if fault := self._registration.fault or self._scale.final_fault():
            raise NonsenseError(fault)


def _any_box_size(frame: Frame, settings: Settings) -> Size | None:
    from pushlab.perception.box.tracker import BoxTracker  # the marker's node does without it

    tracker = BoxTracker(replace(settings, box=replace(settings.box, size_m=None)))
    tracker.update(frame)
    return tracker.size_m
