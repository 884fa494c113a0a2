"""The box tracker: finds a box on the table, follows it, and finds it again when it is lost."""

from __future__ import annotations

from typing import Iterator, NamedTuple

import numpy as np

from pushlab.data import Camera, Frame
from pushlab.geometry import table_from_source
from pushlab.perception.box.axes import FRESH_M, UNMOVED_M, ordered
from pushlab.perception.box.bystanders import Bystanders
from pushlab.perception.box.candidate import BoxCandidate, sides_text
from pushlab.perception.box.drawing import draw_box
from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.finder import find_boxes, overlap
from pushlab.perception.box.fit import Box
from pushlab.perception.box.follower import BoxTrack, Sighting
from pushlab.perception.box.reported_size import ReportedSize
from pushlab.perception.box.round_things import RoundThings
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.table import Surface, find_surfaces
from pushlab.settings import Settings, load_settings
from pushlab.sizes import Size

__all__ = ["BoxObservation", "BoxTracker", "draw_box", "warm_up"]

TRACKING = "tracking"
MIN_VISIBLE_UNCONFIRMED = 0.4  # of a box that has jumped, and that a search does not find again
PATIENCE_FRAMES = 45  # for a hand to uncover the frontmost box, before one behind it is taken
FULL_SEARCH_PERIOD = 10  # frames between searches of every plane, while there is no box
SIZE_FRAMES = 15  # between looks at the size, of which the first is in a track's first frame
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
        self.candidates: list[BoxCandidate] = []
        self._table: Surface | None = None
        self._track: BoxTrack | None = None
        self._size: ReportedSize | None = None
        self._place = ""  # where the box was chosen, and from how many
        self._bystanders = Bystanders([])
        self._round_things = RoundThings()
        self._misses = self._waited = 0
        self._sees_unmeasured = False

    @property
    def size_m(self) -> Size | None:
        """The best so far. It is the given size, unless the box is clearly of another."""
        return self._size.size_m if self._size else self._given_m

    @property
    def description(self) -> str:
        if not self._size:
            return "no box chosen yet"
        text = f"{sides_text(self._size.size_m)} box, {self._place}"
        if self._given_m not in (None, self._size.size_m):
            text += (
                f"; that size is measured, as the given {sides_text(self._given_m)} does not fit"
            )
        return text

    def update(self, frame: Frame) -> BoxObservation:
        arrays = FrameArrays.of(frame)
        self._bystanders.forget_moved(arrays)
        sighting = self._track.follow(frame, arrays) if self._track else None
        if sighting and sighting.doubtful:
            sighting = self._second_opinion(frame, arrays, sighting)
        sighting = sighting or self._search(frame, arrays)
        if sighting:
            self._keep(sighting, arrays)
            return BoxObservation(*sighting.pose, sighting.track.table.plane, TRACKING)
        self._misses += 1
        plane = self._table.plane if self._table else None
        return BoxObservation(frame.depth_stamp_s, None, plane, self._why_not())

    def choose(self, index: int) -> None:
        """Track another of the candidates from the next frame; the index wraps round."""
        self._pick = index % max(len(self.candidates), 1)
        self._track = self._size = None
        self._misses = self._waited = 0

    def _keep(self, sighting: Sighting, arrays: FrameArrays) -> None:
        track = sighting.track
        self._misses, self._track, self._table = 0, track, track.table
        if self._size and (sighting.doubtful or track.frames % SIZE_FRAMES == 1):
            self._size.update(track, arrays)

    def _search(self, frame: Frame, arrays: FrameArrays) -> Sighting | None:
        track, seen = self._track, []
        for table in self._tables(arrays):
            found = self._find(arrays, table)
            seen += found
            sighting = (self._resume if track else self._start)(frame, arrays, found)
            if sighting:
                return sighting
        self._sees_unmeasured = not all(each.measured for each in seen)
        if not seen and not track:  # the table has been cleared
            self.candidates, self._waited = [], 0
        return None

    def _find(self, arrays: FrameArrays, table: Surface) -> list[BoxCandidate]:
        erosion = self._track.erosion if self._track else Erosion()
        found = find_boxes(arrays, table, erosion, self.size_m, self._is_rough)
        return self._round_things.boxes_among(found)

    @property
    def _is_rough(self) -> bool:
        return self._size is None or self._size.is_rough

    def _second_opinion(
        self, frame: Frame, arrays: FrameArrays, sighting: Sighting
    ) -> Sighting | None:
        """A box put down near its last place can half fit the old pose, so look for a better."""
        track = sighting.track
        found = self._find(arrays, track.table)
        found = [each for each in found if overlap(each.box, track.box)]
        if not (sighting.jumped or self._is_rough):  # a guess at a half hidden box is no better
            found = [each for each in found if each.measured]
        rival = self._resume(frame, arrays, found, FRESH_M if sighting.jumped else UNMOVED_M)
        if rival:
            ratio = RIVAL_SCORE_AFTER_JUMP if sighting.jumped else RIVAL_SCORE
            return rival if rival.track.evidence.score > ratio * track.evidence.score else sighting
        is_hidden = track.evidence.visible_share < MIN_VISIBLE_UNCONFIRMED
        return None if sighting.jumped and is_hidden else sighting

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
        size_m = self._given_m or chosen.long_side_first_m
        upright = table_from_source(chosen.table.plane)[:3, :3].T * _UP_FIRST
        named = chosen._replace(box=ordered(chosen.box, size_m, upright))
        sighting = BoxTrack.start(named, self._given_m).follow(frame, arrays)
        if sighting:
            self._size = ReportedSize(named, self._given_m)
            self._place = f"{chosen.place} ({self._pick + 1} of {len(usable)} from the front)"
            self._bystanders = Bystanders.beside(chosen, found)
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
        """Take up the likeliest candidate, but not a twin that has stood by all along."""
        assert self._track and self.size_m
        last = self._track.box
        movers = [
            each._replace(
                box=ordered(each.box, self.size_m, last.camera_from_box[:3, :3], tolerance_m)
            )
            for each in found
            if each not in self._bystanders
        ]
        best = min(movers, key=lambda each: _unlikeness(each, last), default=None)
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
        if self._sees_unmeasured:
            return "no box: uncover the box so that it can be measured, or give its size"
        return "no box: stand one on the table, wholly in view"


def _unlikeness(found: BoxCandidate, last: Box) -> tuple[bool, float]:
    """A half hidden fit in another place may be a part of something else, so it comes last."""
    is_doubtful = not (found.measured or overlap(found.box, last))
    return is_doubtful, np.abs(found.box.half_m - last.half_m).sum()


def warm_up() -> None:
    """Compile or load every kernel, by tracking a made-up box, so that no real frame waits."""
    camera, tracker = Camera(160, 120, 200.0, 200.0, 79.5, 59.5), BoxTracker(load_settings())
    for stamp_s, left in ((0.0, 60), (0.03, 63)):
        color_bgr, depth_m = np.zeros((120, 160, 3), np.uint8), np.full((120, 160), 0.6, np.float32)
        outline = np.s_[40:80, left - 5 : left + 45]  # its depth is eroded
        color_bgr[outline], depth_m[outline] = 200, 0.0
        depth_m[45:75, left : left + 40] = 0.55
        tracker.update(Frame(camera, color_bgr, stamp_s, depth_m, stamp_s + 0.01))
