"""The shape tracker: finds any rigid object on the table, follows it, and finds it again."""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from pushlab.data import Camera, Frame
from pushlab.geometry import inverted, transform_points
from pushlab.perception.box.history import Timing
from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.shape.drawing import draw_field
from pushlab.perception.shape.finder import TIE, Match
from pushlab.perception.shape.follower import Track
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.neck import has_pusher
from pushlab.perception.shape.parting import find_things
from pushlab.perception.shape.search import CLEARLY_BETTER, better_match, matches, things_for
from pushlab.perception.shape.spin import SpinWatch
from pushlab.perception.shape.surface_nets import surface_of
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View
from pushlab.perception.table import Surface, find_surfaces
from pushlab.settings import Settings, load_settings
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import Shape

__all__ = ["ShapeObservation", "ShapeTracker", "something_stands", "warm_up"]

TRACKING = "tracking"
EAGER_SEARCHES, SEARCH_PERIOD = 3, 4  # a search is slow, so after a few it skips frames
EARLIER_SEARCHES = 6  # among things that are not the earlier scan, before a fresh one starts
COVERED_PATIENCE = 4  # times as many, while a hand may be hiding it
CHECK_PERIOD = 15  # frames between looks for what following cannot see
MIN_SURE_VISIBLE, SECOND_LOOKS = 0.7, 4  # found with less in view, it is searched for again


class ShapeObservation(NamedTuple):
    """A BoxObservation with one more field."""

    stamp_s: float  # the instant at which the pose is true
    camera_from_box: np.ndarray | None
    plane: np.ndarray | None
    status: str  # "tracking", or why not
    # A unit vector in the camera's frame. The pose leaves out turns about it, which are not seen.
    blind_axis: np.ndarray | None = None


class ShapeTracker:
    """Tracks the settings' shape in 6 degrees of freedom, or scans one if they give none.

    A scan goes on from `earlier`, in its frame, if that object is in view. If not, `notes` says so.
    """

    def __init__(self, settings: Settings, earlier: Mesh | None = None) -> None:
        self._given = None if settings.box.is_scanned else settings.rig.shape
        self._pick, self._marker_hsv = settings.box.pick, settings.marker.hsv_range()
        self.candidates: list[Thing] = []
        self.description = "no object chosen yet"
        self.notes: list[str] = []
        self.revision = 0  # counts the changes to `shape`, which takes milliseconds to build
        self._model = Model.given(self._given.mesh) if self._given else None
        if earlier and not self._given:
            self._model = Model.resumed(earlier)
        self._table: Surface | None = None
        self._track: Track | None = None
        self._spin = SpinWatch()
        self._bystanders: list[Thing] = []
        self._frames = self._misses = self._failed_searches = self._second_looks = 0
        self._mesh: tuple[int, Mesh] | None = None

    @property
    def shape(self) -> Shape | None:
        """The given shape, or the scan so far, in the frame of the poses."""
        if self._given or not (self._model and self._track):
            return self._given
        if not self._mesh or self._mesh[0] != self.revision:
            vertices, triangles = surface_of(*self._model.field[:2])
            vertices = transform_points(inverted(self._model.body_from_shape), vertices)
            self._mesh = self.revision, Mesh(vertices, triangles, is_scan=True)
        return self._mesh[1]

    def update(self, frame: Frame) -> ShapeObservation:
        timing = self._track.history.timing(frame) if self._track else None
        if self._track and timing and timing.stale_depth:
            pose = None if self._misses else self._track.foreseen(timing)
        else:
            pose = self._measured(frame, timing)
        plane = self._table.plane if self._table else None
        if pose is None or plane is None or not (self._track and self._model):
            self._misses += 1
            return ShapeObservation(frame.depth_stamp_s, None, plane, self._why_not())
        blind_axis = _blind_axis(self._track, self._spin, plane[:3])
        pose = self._track.offset.applied(pose) @ self._model.body_from_shape
        return ShapeObservation(frame.depth_stamp_s, pose, plane, TRACKING, blind_axis)

    def choose(self, index: int) -> None:
        """Track another of the candidates from the next frame; the index wraps round."""
        self._pick = index % max(len(self.candidates), 1)
        self._model = Model.given(self._given.mesh) if self._given else None
        self._track, self._misses, self._second_looks = None, 0, 0

    def draw(
        self,
        bgr: np.ndarray,
        camera: Camera,
        camera_from_box: np.ndarray,
        color_bgr: tuple[int, int, int] = (0, 255, 255),
    ) -> np.ndarray:
        """Draw the object's outline and axes into the image, and return it."""
        if self._model:
            pose = camera_from_box @ inverted(self._model.body_from_shape)
            draw_field(bgr, camera, pose, self._model.field, color_bgr)
        return bgr

    def _measured(self, frame: Frame, timing: Timing | None) -> np.ndarray | None:
        """Locate the object, and learn from the frame if its pose is beyond doubt."""
        view, field = self._view(FrameArrays.of(frame)), self._model and self._model.field
        track = self._locate(frame, timing, view) if view else None
        if not (view and track and self._model):
            return None
        is_sure = not (track.doubts or self._second_looks or self._spin.is_in_doubt(track))
        if self._track and track.usual and is_sure:
            self._model.learn(view, track.pose, track.usual, track.key.album)
        self.revision += self._model.field is not field or not self._track
        self._track, self._misses = track, 0
        return track.pose

    def _view(self, arrays: FrameArrays) -> View | None:
        """The table is fitted round the object, since depth cameras bend planes."""
        table = None
        if self._table and self._track and self._model and not self._misses:
            table = self._table.around(arrays, self._track.pose[:3, 3], self._model.field.reach_m)
            table = table or self._table  # it has been lifted away from it
        elif self._table and self._track:
            table = self._table.refitted(arrays)
        table = table or next(iter(find_surfaces(arrays)), None)
        self._table = table or (self._table if self._track else None)
        return View.of(arrays, self._table) if self._table else None

    def _locate(self, frame: Frame, timing: Timing | None, view: View) -> Track | None:
        is_time = self._misses <= EAGER_SEARCHES or self._misses % SEARCH_PERIOD == 0
        if not (self._track and self._model and timing):
            return self._start(frame, view) if is_time else None
        model = self._model
        track = self._track.follow(frame, timing, view, model, after_gap=self._misses > 0)
        if track and not track.doubts:
            match = self._checked(view, model, track)
        elif (track.jumped or track.doubts % SEARCH_PERIOD == 1) if track else is_time:
            # An unbroken path is to be trusted: a symmetric scan always fits its known side best.
            lead = CLEARLY_BETTER if track and not track.jumped else -TIE
            match = better_match(view, model, self._track, track, self._bystanders, lead)
            if track and track.jumped and self._is_belied(view, model, (match or track).pose):
                return None
        else:
            return track
        found = self._started(frame, view, model, match) if match else None
        if found and found.usual:
            self._second_looks = SECOND_LOOKS * (found.usual.visible < MIN_SURE_VISIBLE)
        return found or track

    def _is_belied(self, view: View, model: Model, pose: np.ndarray) -> bool:
        """With no path to vouch for it, a given shape must not be where the camera sees past it."""
        usual = self._track.usual if self._track and self._given else None
        return usual is not None and view.evidence(model.field, pose).is_seen_past(usual)

    def _checked(self, view: View, model: Model, track: Track) -> Match | None:
        """Now and then, look for a part that a hand covered, or a handle that turned unseen."""
        self._frames += 1
        if self._frames % CHECK_PERIOD == 0:
            if self._second_looks and track.usual:
                is_covered = track.usual.visible < MIN_SURE_VISIBLE
                self._second_looks = (self._second_looks - 1) * is_covered
                return better_match(view, model, track, track, self._bystanders, 2 * TIE)
            model.rescan(view, track.pose)
        pose = self._spin.corrected(view, model, track)
        return None if pose is None else Match(pose, 1.0, True, True)

    def _started(self, frame: Frame, view: View, model: Model, match: Match) -> Track | None:
        track = Track.start(frame, view, model, match.pose)
        if track:
            self._spin = SpinWatch()
            if match.lost_spin is not None:
                self._spin.lose(model.field, match.lost_spin)
        return track

    def _start(self, frame: Frame, view: View) -> Track | None:
        things = things_for(view, self._model) if self._model and self._given else find_things(view)
        if not self._given:
            things = [each for each in things if not each.is_marker(view, *self._marker_hsv)]
        found = matches(view, self._model, things, None) if self._model else []
        if self._model and not self._given and things and not found:
            self._miss_earlier(any(each.is_covered(view) for each in things))
        self.candidates = [each.thing for each in found] if self._model else things
        index = 0 if found and not self._given else self._pick  # an earlier scan says which it is
        if index >= len(self.candidates):
            return None
        chosen = self.candidates[index]
        self._bystanders = [each for each in things if not chosen.holds(each)]
        self.description = f"{chosen} ({index + 1} of {len(self.candidates)} from the front)"
        if self._model:
            return self._started(frame, view, self._model, found[index].match)
        if chosen.has_arm(view) or has_pusher(view, chosen.points):
            return None
        model, pose = Model.scanned(view, chosen), chosen.camera_from_thing
        track = Track.start(frame, view, model, pose, is_exact=True) if model else None
        self._model, self._spin = model if track else None, SpinWatch()
        return track

    def _miss_earlier(self, is_covered: bool) -> None:
        self._failed_searches += 1 if is_covered else COVERED_PATIENCE
        if self._failed_searches >= EARLIER_SEARCHES * COVERED_PATIENCE:
            self._model = None
            self.notes.append("the object scanned before is not in view, so this is a new scan")

    def _why_not(self) -> str:
        if self._track:
            return "lost: the object is hidden or out of view"
        if self._table is None:
            return "no table: aim the camera down at the table, from 0.5 to 1.5 m"
        if self.candidates and self._pick >= len(self.candidates):
            last = len(self.candidates) - 1
            return f"no object: box.pick is {self._pick}, but the last is {last}"
        if self._given:
            return "no object: nothing on the table has the given shape; check its size, or scan"
        if self._model:
            return "no object: looking for the one that was scanned before"
        return "no object: stand one on the table, wholly in view and clear of your hand or the arm"


def _blind_axis(track: Track, spin: SpinWatch, up: np.ndarray) -> np.ndarray | None:
    """Of a ball's many, the one nearest to the table's up, about which pushes turn things."""
    steps = track.key.blind if spin.lost is None else spin.lost[None]
    if not len(steps):
        return None
    axes = steps[:, 3:] @ track.pose[:3, :3].T
    axis = (axes @ up + 1e-9) @ axes
    return axis / np.linalg.norm(axis)


def something_stands(frame: Frame) -> bool:
    """Whether the table holds anything that a scan would take up. It takes a few milliseconds."""
    arrays = FrameArrays.of(frame)
    return any(find_things(View.of(arrays, table)) for table in find_surfaces(arrays)[:1])


def warm_up() -> None:
    """Compile or load every kernel, by scanning a made-up puck twice, so that no frame waits."""
    camera, earlier = Camera(160, 120, 200.0, 200.0, 79.5, 59.5), None
    grey = np.kron(np.indices((15, 20)).sum(0) % 2, np.full((8, 8), 200)).astype(np.uint8)
    for _ in range(2):
        tracker = ShapeTracker(load_settings(None, {"box.shape": "scan"}), earlier)
        for index, column in enumerate((60, 60, 60, 100)):
            depth_m = np.full((120, 160), 0.6 + index / 1e5, np.float32)  # no image is a repeat
            color_bgr = cv2.cvtColor(grey + index, cv2.COLOR_GRAY2BGR)
            cv2.circle(depth_m, (column, 60), 20, (0.55,), -1)
            tracker.update(Frame(camera, color_bgr, index / 30, depth_m, index / 30 + 0.01))
        earlier = tracker.shape.mesh if tracker.shape else None
