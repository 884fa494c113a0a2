"""The box tracker: finds a box on the table, follows it, and finds it again when it is lost."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.data import Camera, Frame, Size
from pushlab.errors import PushlabError
from pushlab.geometry import table_from_source
from pushlab.perception.box.axes import ordered
from pushlab.perception.box.drawing import draw_box
from pushlab.perception.box.finder import Candidate, find_boxes, overlap
from pushlab.perception.box.fit import Box
from pushlab.perception.box.follower import Follower, Sighting
from pushlab.perception.table import Surface, find_surfaces
from pushlab.perception.view import View
from pushlab.settings import Settings
from pushlab.sizes import box_size_m

__all__ = ["BoxObservation", "BoxTracker", "draw_box", "warm_up"]

TRACKING = "tracking"
FULL_SEARCH_PERIOD = 10  # frames between searches of every plane, while there is no box


class BoxObservation(NamedTuple):
    stamp_s: float  # the instant at which the pose is true
    camera_from_box: np.ndarray | None
    plane: np.ndarray | None
    status: str  # "tracking", or why not


class BoxTracker:
    """Tracks one box in 6 degrees of freedom from registered colour and depth."""

    def __init__(self, settings: Settings) -> None:
        self._given_m = box_size_m(settings["box"]["size_m"])
        self._pick = settings["box"]["pick"]
        if self._pick < 0:
            raise PushlabError(f"setting box.pick counts from 0, so it cannot be {self._pick}")
        self.size_m: Size | None = self._given_m
        self.candidates: list[Candidate] = []
        self.description = "no box chosen yet"
        self._table: Surface | None = None
        self._follower: Follower | None = None
        self._misses = 0

    def update(self, frame: Frame) -> BoxObservation:
        view = View.of(frame)
        sighting = self._follower.look(frame, view) if self._follower else None
        if not sighting:
            sighting = self._search(frame, view)
        elif sighting.doubtful:
            sighting = self._second_opinion(frame, view, sighting)
        if sighting and self._follower:
            self._misses, self._table = 0, sighting.table
            return BoxObservation(
                *self._follower.accept(frame, sighting), sighting.table.plane, TRACKING
            )
        self._misses += 1
        plane = self._table.plane if self._table else None
        return BoxObservation(frame.depth_stamp_s, None, plane, self._why_not())

    def choose(self, index: int) -> None:
        """Track another of the candidates from the next frame; the index wraps round."""
        self._pick = index % max(len(self.candidates), 1)
        self.size_m, self._follower, self._misses = self._given_m, None, 0

    def _search(self, frame: Frame, view: View) -> Sighting | None:
        size_m = None if self.size_m is None else np.array(self.size_m)
        for table in self._tables(view):
            found = find_boxes(view, table, size_m)
            follower = self._resume(found) if self._follower else self._start(found)
            sighting = follower.look(frame, view) if follower else None
            if sighting:
                self._follower = follower
                return sighting
        return None

    def _second_opinion(self, frame: Frame, view: View, sighting: Sighting) -> Sighting | None:
        """A box put down near its last place can half fit the old pose, so look for a better."""
        found = find_boxes(view, sighting.table, 2 * sighting.box.half_m)
        follower = self._resume([each for each in found if overlap(each.box, sighting.box)])
        rival = follower.look(frame, view) if follower else None
        if not rival:
            return (
                sighting if sighting.evidence.support_px > 0.4 * sighting.evidence.area_px else None
            )
        if rival.evidence.merit < 1.05 * sighting.evidence.merit:
            return sighting
        self._follower = follower
        return rival

    def _tables(self, view: View) -> Iterator[Surface]:
        """The table known so far and then, now and again, the other planes in view."""
        known = self._table = self._table.refitted(view) if self._table else None
        if known:
            yield known
            if self._misses > 1 and self._misses % FULL_SEARCH_PERIOD:
                return
        for rank, surface in enumerate(find_surfaces(view)):
            if rank == 0 and not (known and self._follower):
                self._table = surface
            if not known or np.abs(surface.plane - known.plane).max() > 0.01:
                yield surface

    def _start(self, found: list[Candidate]) -> Follower | None:
        found = [each for each in found if each.measured or self._given_m]
        if found:
            self.candidates = found
        if self._pick >= len(found):
            return None
        chosen = found[self._pick]
        length, width, height = (round(side, 4) for side in chosen.size_m)
        self.size_m = self._given_m or (max(length, width), min(length, width), height)
        self.description = f"{chosen} ({self._pick + 1} of {len(found)}, counted from the front)"
        upright = table_from_source(chosen.table.plane)[:3, :3].T * (1, 1, 3)
        box = ordered(chosen.box, np.array(self.size_m), upright)
        return Follower(
            Box(box.camera_from_box, np.array(self.size_m) / 2), chosen.table, chosen.evidence
        )

    def _resume(self, found: list[Candidate]) -> Follower | None:
        assert self._follower
        pose, half_m = self._follower.box
        if not found:
            return None
        boxes = [ordered(each.box, 2 * half_m, pose[:3, :3]) for each in found]
        best = int(np.argmin([np.abs(box.half_m - half_m).sum() for box in boxes]))
        return self._follower.restarted(
            boxes[best].camera_from_box, found[best].table, found[best].evidence
        )

    def _why_not(self) -> str:
        if self._follower:
            return "lost: the box is hidden or out of view"
        if self._table is None:
            return "no table: aim the camera down at the table, from 0.5 to 1.5 m"
        if self.candidates and self._pick >= len(self.candidates):
            return f"no box: box.pick is {self._pick}, but the last is {len(self.candidates) - 1}"
        if self._given_m:
            sides = " x ".join(f"{side:g}" for side in self._given_m)
            return f"no box: nothing on the table measures {sides} m; check the size, or omit it"
        return "no box: stand one on the table, wholly in view"


def warm_up() -> None:
    """Compile or load every kernel, by tracking a made-up box, so that no real frame waits."""
    camera = Camera(160, 120, 131.0, 131.0, 79.5, 59.5)
    depth_m = np.full((120, 160), 0.6, np.float32)
    depth_m[45:75, 60:100] = 0.55
    tracker = BoxTracker({"box": {"size_m": None, "pick": 0}})
    for stamp_s in (0.0, 0.03):
        tracker.update(Frame(camera, np.zeros((120, 160, 3), np.uint8), stamp_s, depth_m, stamp_s))
