"""The box tracker: finds a box on the table, follows it, and finds it again when it is lost."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.data import Camera, Frame
from pushlab.geometry import table_from_source
from pushlab.perception.box.axes import FRESH_M, UNMOVED_M, ordered
from pushlab.perception.box.drawing import draw_box
from pushlab.perception.box.finder import BoxCandidate, find_boxes, overlap
from pushlab.perception.box.follower import BoxTrack, Sighting
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface, find_surfaces
from pushlab.settings import Settings, load_settings
from pushlab.sizes import Size

__all__ = ["BoxObservation", "BoxTracker", "draw_box", "warm_up"]

TRACKING = "tracking"
MIN_VISIBLE_UNCONFIRMED = 0.4  # of a box that has jumped, and that a search does not find again
PATIENCE_FRAMES = 45  # for a hand to uncover the frontmost box, before one behind it is taken
FULL_SEARCH_PERIOD = 10  # frames between searches of every plane, while there is no box
MAX_WAIT_AREA_RATIO = 4  # a box that looks this much larger than the covered one is taken at once

# The score that a search's fit needs to replace the followed one, as a multiple of that one's.
RIVAL_SCORE_AFTER_JUMP = 0.9  # the fresh look is the better bet: it has told similar sides apart
RIVAL_SCORE = 1.03  # otherwise it must be clearly better, since a restart forgets the velocity

# Which planes besides the best are searched for boxes. Walls are left out to save time.
PARALLEL_COSINE = 0.95  # one that is parallel to the best,
MIN_UPWARD = 0.2  # or whose normal points this much to the top of the image,
SAME_PLANE = 0.01  # unless every coefficient is this near the known table's, already searched

_UP_FIRST = (1, 1, 3)  # in naming a new box's axes, z being up outweighs where x and y point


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
        self.candidates: list[BoxCandidate] = []
        self.description = "no box chosen yet"
        self._table: Surface | None = None
        self._track: BoxTrack | None = None
        self._bystanders: list[BoxCandidate] = []
        self._misses = self._waited = 0

    def update(self, frame: Frame) -> BoxObservation:
        arrays = FrameArrays.of(frame)
        sighting = self._track.follow(frame, arrays) if self._track else None
        if sighting and sighting.doubtful:
            sighting = self._second_opinion(frame, arrays, sighting)
        sighting = sighting or self._search(frame, arrays)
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

    def _search(self, frame: Frame, arrays: FrameArrays) -> Sighting | None:
        for table in self._tables(arrays):
            found = find_boxes(arrays, table, self.size_m)
            sighting = (
                self._resume(frame, arrays, found)
                if self._track
                else self._start(frame, arrays, found)
            )
            if sighting:
                return sighting
        return None

    def _second_opinion(
        self, frame: Frame, arrays: FrameArrays, sighting: Sighting
    ) -> Sighting | None:
        """A box put down near its last place can half fit the old pose, so look for a better."""
        track = sighting.track
        found = find_boxes(arrays, track.table, self.size_m)
        found = [each for each in found if overlap(each.box, track.box)]
        rival = self._resume(frame, arrays, found, FRESH_M if sighting.jumped else UNMOVED_M)
        if rival:
            ratio = RIVAL_SCORE_AFTER_JUMP if sighting.jumped else RIVAL_SCORE
            return rival if rival.track.evidence.score > ratio * track.evidence.score else sighting
        return sighting if track.evidence.visible_share > MIN_VISIBLE_UNCONFIRMED else None

    def _tables(self, arrays: FrameArrays) -> Iterator[Surface]:
        """The table known so far and then, now and again, the other planes in view."""
        known = self._table = self._table.refitted(arrays) if self._table else None
        if known:
            yield known
            if self._misses > 1 and self._misses % FULL_SEARCH_PERIOD:
                return
        surfaces = find_surfaces(arrays)
        if surfaces and not (known and self._track):
            self._table = surfaces[0]
        for surface in surfaces:
            normal, upward = surface.plane[:3], -surface.plane[1]
            level = normal @ surfaces[0].plane[:3] > PARALLEL_COSINE or upward > MIN_UPWARD
            if level and (not known or np.abs(surface.plane - known.plane).max() > SAME_PLANE):
                yield surface

    def _start(
        self, frame: Frame, arrays: FrameArrays, found: list[BoxCandidate]
    ) -> Sighting | None:
        usable = [each for each in found if each.measured or self._given_m]
        self.candidates = usable or self.candidates
        if self._waits(found, usable) or self._pick >= len(usable):
            return None
        chosen = usable[self._pick]
        length, width, height = (round(side, 4) for side in chosen.size_m)
        size_m = self._given_m or (max(length, width), min(length, width), height)
        upright = table_from_source(chosen.table.plane)[:3, :3].T * _UP_FIRST
        box = ordered(chosen.box, size_m, upright)
        sighting = BoxTrack.start(chosen._replace(box=box), self._given_m).follow(frame, arrays)
        if sighting:
            self.size_m, self._bystanders = size_m, [each for each in found if each is not chosen]
            self.description = f"{chosen} ({self._pick + 1} of {len(usable)} from the front)"
        return sighting

    def _waits(self, found: list[BoxCandidate], usable: list[BoxCandidate]) -> bool:
        """Whether to give a hand time to uncover a box in front that cannot be measured yet."""
        if not found or (usable and usable[0] is found[0]) or found[0].cut_off:
            return False
        covered_px = found[0].evidence.area_px
        if usable and usable[0].evidence.area_px > MAX_WAIT_AREA_RATIO * covered_px:
            return False
        self._waited += 1
        return self._waited <= PATIENCE_FRAMES

    def _resume(
        self,
        frame: Frame,
        arrays: FrameArrays,
        found: list[BoxCandidate],
        tolerance_m: float = FRESH_M,
    ) -> Sighting | None:
        """Take up the candidate nearest in size, but not a twin that has stood by all along."""
        assert self._track and self.size_m
        camera_from_box, half_m = self._track.box
        movers = [
            each._replace(box=ordered(each.box, self.size_m, camera_from_box[:3, :3], tolerance_m))
            for each in found
            if each.has_size(tuple(2 * half_m))
            and not any(each.is_at(other) for other in self._bystanders)
        ]
        best = min(movers, key=lambda each: np.abs(each.box.half_m - half_m).sum(), default=None)
        return self._track.restarted(best).follow(frame, arrays) if best else None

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
