"""The box tracker: finds a box on the table, follows it, and finds it again when it is lost."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.data import Camera, Frame, Size
from pushlab.geometry import table_from_source
from pushlab.perception.box.axes import FRESH_M, UNMOVED_M, ordered
from pushlab.perception.box.drawing import draw_box
from pushlab.perception.box.finder import Candidate, find_boxes, overlap
from pushlab.perception.box.follower import Sighting, Track
from pushlab.perception.table import Surface, find_surfaces
from pushlab.perception.view import View
from pushlab.settings import Settings, load_settings

__all__ = ["BoxObservation", "BoxTracker", "draw_box", "warm_up"]

TRACKING = "tracking"
MIN_SEEN_UNCONFIRMED = 0.4  # of a box that has jumped, and that a search does not find again
PATIENCE_FRAMES = 45  # for a hand to uncover the frontmost box, before one behind it is taken
FULL_SEARCH_PERIOD = 10  # frames between searches of every plane, while there is no box


class BoxObservation(NamedTuple):
    stamp_s: float  # the instant at which the pose is true
    camera_from_box: np.ndarray | None
    plane: np.ndarray | None
    status: str  # "tracking", or why not


class BoxTracker:
    """Tracks one box in 6 degrees of freedom from registered colour and depth."""

    def __init__(self, settings: Settings) -> None:
        self._given_m, self._pick = settings.box.size_m, settings.box.pick
        self.size_m: Size | None = self._given_m
        self.candidates: list[Candidate] = []
        self.description = "no box chosen yet"
        self._table: Surface | None = None
        self._track: Track | None = None
        self._bystanders: list[Candidate] = []
        self._misses = self._waited = 0

    def update(self, frame: Frame) -> BoxObservation:
        view = View.of(frame)
        sighting = self._track.look(frame, view) if self._track else None
        if sighting and sighting.doubtful:
            sighting = self._second_opinion(frame, view, sighting)
        sighting = sighting or self._search(frame, view)
        if sighting:
            self._misses, self._track, self._table = 0, sighting.track, sighting.track.table
            return BoxObservation(*sighting.pose, self._table.plane, TRACKING)
        self._misses += 1
        plane = self._table.plane if self._table else None
        return BoxObservation(frame.depth_stamp_s, None, plane, self._why_not())

    def choose(self, index: int) -> None:
        """Track another of the candidates from the next frame; the index wraps round."""
        self._pick = index % max(len(self.candidates), 1)
        self.size_m, self._track, self._misses = self._given_m, None, 0

    def _search(self, frame: Frame, view: View) -> Sighting | None:
        for table in self._tables(view):
            found = find_boxes(view, table, self.size_m)
            sighting = (
                self._resume(frame, view, found) if self._track else self._start(frame, view, found)
            )
            if sighting:
                return sighting
        return None

    def _second_opinion(self, frame: Frame, view: View, sighting: Sighting) -> Sighting | None:
        """A box put down near its last place can half fit the old pose, so look for a better."""
        track = sighting.track
        found = find_boxes(view, track.table, self.size_m)
        found = [each for each in found if overlap(each.box, track.box)]
        rival = self._resume(frame, view, found, FRESH_M if sighting.jumped else UNMOVED_M)
        if rival:
            # After a jump the fresh look is the better bet: it has told similar sides apart.
            needed = (0.9 if sighting.jumped else 1.03) * track.evidence.merit
            return rival if rival.track.evidence.merit > needed else sighting
        return sighting if track.evidence.seen > MIN_SEEN_UNCONFIRMED else None

    def _tables(self, view: View) -> Iterator[Surface]:
        """The table known so far and then, now and again, the other planes in view."""
        known = self._table = self._table.refitted(view) if self._table else None
        if known:
            yield known
            if self._misses > 1 and self._misses % FULL_SEARCH_PERIOD:
                return
        surfaces = find_surfaces(view)
        if surfaces and not (known and self._track):
            self._table = surfaces[0]
        for surface in surfaces:
            level = surface.plane[:3] @ surfaces[0].plane[:3] > 0.95 or surface.plane[1] < -0.2
            if level and (not known or np.abs(surface.plane - known.plane).max() > 0.01):
                yield surface

    def _start(self, frame: Frame, view: View, found: list[Candidate]) -> Sighting | None:
        usable = [each for each in found if each.measured or self._given_m]
        self.candidates = usable or self.candidates
        if self._waits(found, usable) or self._pick >= len(usable):
            return None
        chosen = usable[self._pick]
        length, width, height = (round(side, 4) for side in chosen.size_m)
        size_m = self._given_m or (max(length, width), min(length, width), height)
        upright = table_from_source(chosen.table.plane)[:3, :3].T * (1, 1, 3)
        box = ordered(chosen.box, size_m, upright)
        sighting = Track.start(chosen._replace(box=box), self._given_m).look(frame, view)
        if sighting:
            self.size_m, self._bystanders = size_m, [each for each in found if each is not chosen]
            self.description = f"{chosen} ({self._pick + 1} of {len(usable)} from the front)"
        return sighting

    def _waits(self, found: list[Candidate], usable: list[Candidate]) -> bool:
        """Whether to give a hand time to uncover a box in front that cannot be measured yet."""
        if not found or (usable and usable[0] is found[0]) or found[0].cut_off:
            return False
        if usable and usable[0].evidence.area_px > 4 * found[0].evidence.area_px:
            return False
        self._waited += 1
        return self._waited <= PATIENCE_FRAMES

    def _resume(
        self, frame: Frame, view: View, found: list[Candidate], tolerance_m: float = FRESH_M
    ) -> Sighting | None:
        """Take up the candidate nearest in size, but not a twin that has stood by all along."""
        assert self._track and self.size_m
        pose, half_m = self._track.box
        movers = [
            each._replace(box=ordered(each.box, self.size_m, pose[:3, :3], tolerance_m))
            for each in found
            if each.measures(tuple(2 * half_m))
            and not any(each.stands_at(other) for other in self._bystanders)
        ]
        best = min(movers, key=lambda each: np.abs(each.box.half_m - half_m).sum(), default=None)
        return self._track.restarted(best).look(frame, view) if best else None

    def _why_not(self) -> str:
        if self._track:
            return "lost: the box is hidden or out of view"
        if self._table is None:
            return "no table: aim the camera down at the table, from 0.5 to 1.5 m"
        if self.candidates and self._pick >= len(self.candidates):
            return f"no box: box.pick is {self._pick}, but the last is {len(self.candidates) - 1}"
        if self._given_m:
            sides = " x ".join(f"{side:g}" for side in self._given_m)
            return f"no box: nothing on the table measures {sides} m; check the size, or omit it"
        if self._waited:
            return "no box: uncover the box so that it can be measured, or give its size"
        return "no box: stand one on the table, wholly in view"


def warm_up() -> None:
    """Compile or load every kernel, by tracking a made-up box, so that no real frame waits."""
    camera, color_bgr = (
        Camera(160, 120, 200.0, 200.0, 79.5, 59.5),
        np.zeros((120, 160, 3), np.uint8),
    )
    tracker = BoxTracker(load_settings())
    for stamp_s, left in ((0.0, 60), (0.03, 63)):
        depth_m = np.full((120, 160), 0.6, np.float32)
        depth_m[45:75, left : left + 40] = 0.55
        tracker.update(Frame(camera, color_bgr, stamp_s, depth_m, stamp_s + 0.01))
