"""The turn of a nearly round object, such as a mug, about its own axis.

Only a handle or print tells that turn, and either can be hidden. If the object moves meanwhile,
the turn is *lost*, and stays so until a search of the whole circle gives one clear answer.
"""

from __future__ import annotations

import numpy as np

from pushlab.perception.box.steps import moved
from pushlab.perception.shape import blindness, depth_fit, texture
from pushlab.perception.shape.blindness import turned
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.follower import Track
from pushlab.perception.shape.guesses import some
from pushlab.perception.shape.key_frame import nearest
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.paint import colors_at
from pushlab.perception.shape.patches import patches
from pushlab.perception.shape.view import View

SPINS, BODY_SPINS = 120, 6  # tried round the circle; a handle is narrower than a sixth of it
HANDLE_REACH_M = 0.035  # past the shape, for a handle that a scan has not seen yet
ON_BODY_M = 0.005  # a reading further off may be a handle's
MIN_HANDLE_SHARE, MIN_NEW_HANDLE_SHARE = 0.01, 0.025  # of the readings; fewer are strays
MIN_EXPLAINED = 0.35  # of those off the body: the true turn explains over half
NEARER_BONUS = 0.1  # picks between a pot's two handles
SAME_SPIN_RAD = 0.5  # turns nearer than this are one answer
MAX_HANDLE_MISMATCH = 0.65  # with stranger colours it is a marker or a finger
COLOR_READINGS, MIN_COLOR_LEAD = 500, 0.07  # over other spins; shading on a plain thing gives less
STRIDE = 2  # pixels; a handle is three times as wide
UNSEEN_TRAVEL_M = 0.003  # a push so short turns it too little to matter
MIN_JUMP_RAD = 0.15  # following mends a smaller error
PATIENCE = 45  # frames in which depth sees the turn; for fewer, a rod may pass for the handle
MIN_PRINTED_FRAMES = 12  # in which the turn is seen; for fewer, a rod's edge may pass for print
ALIGNING_STEPS, FREE_SHARE = 3, 1e-4  # that share of the damping is left on the spin itself
PERIOD, LOST_PERIOD = 15, 5  # frames between searches

_ANGLES_RAD = 2 * np.pi * np.arange(SPINS) / SPINS
_FINE_ANGLES_RAD = np.radians(sorted(range(-12, 13, 2), key=abs))  # a tie goes to the least
_DAMPING = np.eye(6, 7) / np.repeat([0.0005, 0.002], 3)[:, None] ** 2  # metres and radians a step


class SpinWatch:
    """Notices that a followed object's turn is lost or wrong, and finds it again."""

    def __init__(self) -> None:
        self.lost: np.ndarray | None = None  # the step about the axis, while the turn is lost
        self.hides_handle = False  # then a scan must wait: it would carve the handle away
        self._blind_from: np.ndarray | None = None  # the pose at which the turn was last seen
        self._frames = self._sighted_frames = self._printed_frames = 0

    def lose(self, field: Field, step: np.ndarray) -> None:
        self.lost, self.hides_handle = step, not blindness.is_round(field, step)

    def is_in_doubt(self, track: Track) -> bool:
        """Whether what is in view, a handle or print, would be learnt at the wrong turn."""
        return self.hides_handle or (self.lost is not None and not len(track.key.blind))

    def corrected(self, view: View, model: Model, track: Track) -> np.ndarray | None:
        """A better pose than the track's, if this frame shows one."""
        self._note(model.field, track)
        self._frames += 1
        is_plain = len(track.key.blind) > 0
        steps = track.key.depth_blind if self.lost is None else [self.lost]
        if self._frames % (LOST_PERIOD if self.is_in_doubt(track) else PERIOD) or len(steps) != 1:
            return None
        if self.lost is None and not is_plain:
            return None
        has_handle = not blindness.is_round(model.field, steps[0])
        if is_plain and not has_handle:
            self.hides_handle = False
            _look_for_new_handle(view, model, track.pose, steps[0])
            return None
        pose = spin_by_handle(view, model, track.pose, steps[0]) if has_handle else None
        if self.lost is None:
            return _if_spun_unseen(model, track.pose, pose)
        if pose is None and has_handle and self._printed_frames < MIN_PRINTED_FRAMES:
            return None
        if pose is None:
            pose = spin_by_color(view, model, track.pose, self.lost)
        # With only new print in view, or corners for a handle, the turn counts from here.
        if pose is None and (not has_handle or self._sighted_frames > PATIENCE):
            model.forget_colors()
            self.lost, self.hides_handle = None, False
        return pose

    def _note(self, field: Field, track: Track) -> None:
        self._sighted_frames = 0 if len(track.key.depth_blind) else self._sighted_frames + 1
        self._printed_frames = 0 if len(track.key.blind) else self._printed_frames + 1
        if len(track.key.blind) != 1 or self.lost is not None:
            self._blind_from = None
        elif self._blind_from is None:
            self._blind_from = track.pose
        elif depth_fit.travel_m(self._blind_from, track.pose, field.radius_m) > UNSEEN_TRAVEL_M:
            self.lose(field, track.key.blind[0])


def _if_spun_unseen(model: Model, held: np.ndarray, found: np.ndarray | None) -> np.ndarray | None:
    if found is None or np.vdot(found[:3, :3], held[:3, :3]) > 1 + 2 * np.cos(MIN_JUMP_RAD):
        return None
    model.forget_colors()  # they were put on at the wrong turn
    return found


def spin_by_handle(
    view: View, model: Model, pose: np.ndarray, step: np.ndarray
) -> np.ndarray | None:
    """The pose, turned about a step's axis to where a handle shows. None if none clearly does."""
    points, total = _handle_readings(view, model.field, pose, step)
    if len(points) < MIN_HANDLE_SHARE * total:
        return None
    spun = blindness.all_turned(pose, step, _ANGLES_RAD)
    counts = np.array([_count_on(model.field, each, points) for each in spun])
    if counts.max() < max(MIN_HANDLE_SHARE * total, MIN_EXPLAINED * len(points)):
        return None
    best = spun[(counts * (1 + NEARER_BONUS * np.cos(_ANGLES_RAD))).argmax()]
    return best if _has_its_colors(view, model, best, points) else None


def _count_on(field: Field, pose: np.ndarray, points: np.ndarray) -> float:
    """A guessed surface counts in full: a handle comes round with its unseen side first."""
    rows = depth_fit.rows_at(*field[:3], pose, points, True)
    rows[7] = rows[7] > 0
    return depth_fit.equations_of(rows, ON_BODY_M)[1]


def spin_by_color(
    view: View, model: Model, pose: np.ndarray, step: np.ndarray
) -> np.ndarray | None:
    """The same, to where its print has been seen before."""
    points = some(view.readings(model.field, pose, ON_BODY_M, 8 * COLOR_READINGS), COLOR_READINGS)
    spun = blindness.all_turned(pose, step, _ANGLES_RAD)
    mismatches = model.paint.mismatches(spun, points, colors_at(view, points))
    best = mismatches.argmin()
    rivals = mismatches[np.cos(_ANGLES_RAD - _ANGLES_RAD[best]) < np.cos(SAME_SPIN_RAD)]
    if mismatches[best] >= rivals.min() - MIN_COLOR_LEAD:
        return None
    # The paint is coarse, and can leave the turn further off than following reaches.
    edges = nearest(model.album, spun[best]).points
    spun = blindness.all_turned(spun[best], step, _FINE_ANGLES_RAD)
    return max((_aligned(view, edges, each, step) for each in spun), key=lambda pair: pair[1])[0]


def _aligned(
    view: View, edges: np.ndarray, pose: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, float]:
    """The nearest pose at which a snapshot's edges fit, and their match.

    It may shift a little too: with a scan's guessed side a pixel off, the true turn fits no better.
    """
    damping = blindness.without(_DAMPING, step[None]) + FREE_SHARE * _DAMPING
    equations, match = texture.equations(view, edges, pose)
    for _ in range(ALIGNING_STEPS):
        pose = moved(pose, depth_fit.solved(equations + damping), 1.0)
        equations, match = texture.equations(view, edges, pose)
    return pose, match


def _look_for_new_handle(view: View, model: Model, pose: np.ndarray, step: np.ndarray) -> None:
    """One that was hidden when a scan began comes round through space that was seen empty."""
    if not model.scan:
        return
    points, total = _handle_readings(view, model.field, pose, step)
    if len(points) > MIN_NEW_HANDLE_SHARE * total and _has_its_colors(view, model, pose, points):
        model.scan.reopen()


def _has_its_colors(view: View, model: Model, pose: np.ndarray, points: np.ndarray) -> bool:
    mismatch = model.paint.mismatches(pose[None], points, colors_at(view, points)).item()
    return mismatch < MAX_HANDLE_MISMATCH


def _handle_readings(
    view: View, field: Field, pose: np.ndarray, step: np.ndarray
) -> tuple[np.ndarray, int]:
    """Those off the round body, but not in a patch that runs away, as a rod's does.

    Also the number of all the object's readings.
    """
    radius_m = field.reach_m + HANDLE_REACH_M
    points = view.points_round(pose[:3, 3], radius_m + HANDLE_REACH_M, STRIDE)
    is_off = (points[..., 2] > 0) & (points @ view.above[:3] > -view.above[3])
    standing = points[is_off]
    votes = np.zeros(len(standing), int)
    for angle_rad in _ANGLES_RAD[:: SPINS // BODY_SPINS]:
        rows = depth_fit.rows_at(*field[:3], turned(pose, step, angle_rad), standing, False)
        votes += (rows[7] > 0) & (rows[6] < ON_BODY_M)
    is_off[is_off] = votes < 2  # the handle lies on a reading at one turn only
    pixel_rad = STRIDE / view.arrays.intrinsics[0]
    order, starts = patches(points[..., 2].copy(), is_off.view(np.uint8), pixel_rad, 2)
    off = points.reshape(-1, 3)[order]
    if len(off):
        is_far = np.linalg.norm(off - pose[:3, 3], axis=1) > radius_m
        runs_away = np.logical_or.reduceat(is_far, starts)
        off = off[np.repeat(~runs_away, np.diff(starts, append=len(off)))]
    return off, int((votes >= 2).sum()) + len(off) + 1
