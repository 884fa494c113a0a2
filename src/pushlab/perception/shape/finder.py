"""Finding the pose of a known object in a thing on the table, however it rests.

The object is stood on each side that gives it the thing's height, and turned to each heading. All
those guesses are fitted to a few readings, and the best to more. A fit then scores the share of
the readings that it explains, less what the camera sees through it and the colours that differ.
Of poses that score alike, as a symmetric object's do, the one nearest to the last is taken.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.geometry import transform_points
from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.blindness import MAX_HANDLE_SHARE, all_turned, is_round, spin_step
from pushlab.perception.shape.field import Field
from pushlab.perception.shape.guesses import guesses, known_ups, some
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.paint import colors_at
from pushlab.perception.shape.spin import spin_by_color, spin_by_handle
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View

MIN_SPAN, MAX_SPAN = 1.1, 4.5  # a thing's diagonal over the object's reach; a piece fits anywhere
FEW_READINGS, MORE_READINGS, FINALISTS = 80, 500, 16
FIRST_GATES_M = np.array([0.04, 0.03, 0.02, 0.015, 0.012, 0.01])
LAST_GATES_M = np.array([0.015, 0.012, 0.01, 0.008, 0.008, 0.008])
# A fit slides slowly along a rounded thing. Unsettled, a bottle's true pose can lose to its back.
LEADERS, SETTLING_GATES_M = 4, np.repeat([0.015, 0.01, 0.008], 6)
SAME_POSE_RAD = 0.2  # finalists differ by more
MAX_STRAY_SHARE = 0.03  # more are no noise, but the corners of an octagon or the like
HIDING_SPINS = 72  # tried for a nearly round object that shows no handle
UNSEEN_CREDIT = 0.5  # for a reading off a scan, but where the scan has never looked
THROUGH_PENALTY, COLOR_PENALTY = 2.0, 0.7  # in a score, beside the explained share's 1
TIE = 0.02  # scores within this are alike
SAME_SIDE = 0.95  # a cosine
SAME_SIDE_BONUS = 0.15  # for a scan: with its bottom unseen, a mug fits as well upside down
MIN_EXPLAINED, MIN_VISIBLE, MAX_SEEN_THROUGH = 0.65, 0.25, 0.15  # to be taken for the object
CONVINCING_SCORE = 0.7  # a can half fits a mug, and a block a T
CONVINCING_SUM = 1.4  # of that and the visible share: a wrong fit buries its surface in the thing
MAX_COLOR_MISMATCH = 0.8  # more is another object of the same shape
MAX_SUNK_M, MAX_HOVER_M = 0.015, 0.003  # depth that is bent near the table sinks a true fit by 9 mm


class Match(NamedTuple):
    pose: np.ndarray
    score: float
    is_good: bool  # enough to find again an object that is known to be there
    is_convincing: bool  # enough to tell it from other things, with no more to go by
    lost_spin: np.ndarray | None = None  # the step of a turn that nothing in view tells


def find_in(view: View, model: Model, thing: Thing, last: np.ndarray | None) -> Match | None:
    """None if the thing is not the object. `last` is its last pose, if it has had one."""
    field = model.field
    if not MIN_SPAN < np.linalg.norm(thing.size_m) / field.reach_m < MAX_SPAN:
        return None
    poses = guesses(view.table.plane, model, thing, last)
    if not len(poses):
        return None
    few, points = some(thing.points, FEW_READINGS), some(thing.points, MORE_READINGS)
    poses, shares = depth_fit.coarse_fits(field, poses, few, FIRST_GATES_M)
    finalists = _distinct(poses[np.argsort(-shares - _bonuses(view, model, poses, last))])
    poses, _ = depth_fit.coarse_fits(field, finalists, points, LAST_GATES_M)
    matches = [judge(view, model, pose, points) for pose in poses]
    if not model.scan:  # a scan's guessed sides would draw it off
        leaders = np.array(
            [each.pose for each in sorted(matches, key=lambda m: -m.score)[:LEADERS]]
        )
        poses, _ = depth_fit.coarse_fits(field, leaders, points, SETTLING_GATES_M)
        matches += [judge(view, model, pose, points) for pose in poses]
    reference = thing.camera_from_thing if last is None else last
    poses = np.array([each.pose for each in matches])
    scores = np.array([each.score for each in matches]) + _bonuses(view, model, poses, last)
    pose = _nearest(poses[scores > scores.max() - TIE], reference)
    pose, lost_spin = _spun(view, model, pose, reference, points)
    match = judge(view, model, pose, points, thing.is_covered(view))._replace(lost_spin=lost_spin)
    if last is None and not (match.is_convincing and _stands(view, field, pose, thing)):
        return None
    return match if match.is_good else None


def judge(
    view: View, model: Model, pose: np.ndarray, points: np.ndarray, covered: bool = False
) -> Match:
    """How well a pose accounts for a thing's readings."""
    evidence = view.evidence(model.field, pose)
    explained = _explained(view, model.field, pose, points)
    mismatch = model.paint.mismatches(pose[None], points, colors_at(view, points)).item()
    score = explained - THROUGH_PENALTY * evidence.seen_through - COLOR_PENALTY * mismatch
    fits = explained > MIN_EXPLAINED and mismatch < MAX_COLOR_MISMATCH
    is_plain = evidence.visible > MIN_VISIBLE and evidence.seen_through < MAX_SEEN_THROUGH
    convinces = score > CONVINCING_SCORE and (covered or score + evidence.visible > CONVINCING_SUM)
    return Match(pose, score, fits and is_plain, convinces)


def _stands(view: View, field: Field, pose: np.ndarray, thing: Thing) -> bool:
    """Fitted to another thing, it often sinks into the table, or hovers over that one's foot."""
    up, table_m = view.table.plane[:3], view.table.plane[3]
    bottom_m = (transform_points(pose, field.surface) @ up).min() + table_m
    foot_m = (thing.points @ up).min() + table_m
    return bool(-MAX_SUNK_M < bottom_m < foot_m + MAX_HOVER_M)


def _spun(
    view: View, model: Model, pose: np.ndarray, reference: np.ndarray, points: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """A nearly round object's pose, turned to where a handle or print says.

    If nothing says, it is turned as near to `reference` as keeps a handle out of sight, and the
    step about its axis is returned too.
    """
    step, noticed = spin_step(model.field, pose, points, view.table.plane[:3], model.weights)
    if noticed > MAX_HANDLE_SHARE:
        return pose, None
    has_handle = not is_round(model.field, step)
    found = spin_by_handle(view, model, pose, step) if has_handle else None
    found = spin_by_color(view, model, pose, step) if found is None else found
    if found is not None:
        return found, None
    if noticed > MAX_STRAY_SHARE:
        return pose, step if has_handle else None
    spun = all_turned(pose, step, np.linspace(0, 2 * np.pi, HIDING_SPINS, endpoint=False))
    through = np.array([view.evidence(model.field, each).seen_through for each in spun])
    return _nearest(spun[through < through.min() + TIE / 2], reference), step


def _bonuses(view: View, model: Model, poses: np.ndarray, last: np.ndarray | None) -> np.ndarray:
    """For the poses in which a scan stands as it first did, or as it last did."""
    if not model.scan:
        return np.zeros(len(poses))
    ups = view.table.plane[:3] @ poses[:, :3, :3]
    return SAME_SIDE_BONUS * (ups @ known_ups(view.table.plane, model, last).T > SAME_SIDE).any(1)


def _nearest(poses: np.ndarray, reference: np.ndarray) -> np.ndarray:
    return poses[np.einsum("nij,ij->n", poses[:, :3, :3], reference[:3, :3]).argmax()]


def _explained(view: View, field: Field, pose: np.ndarray, points: np.ndarray) -> float:
    rows = depth_fit.rows_at(*field[:3], pose, points, False)
    fits = np.maximum(1 - (rows[6] / (LAST_GATES_M[-1] + 2 * view.noise_m)) ** 2, 0) ** 2
    credits = np.maximum(fits, UNSEEN_CREDIT * (rows[7] <= np.float32(depth_fit.GUESSED_WEIGHT)))
    return float(credits @ (rows[7] > 0)) / max(len(points), 1)


def _distinct(poses: np.ndarray) -> np.ndarray:
    """The first few that are turned differently from all before them."""
    chosen: list[np.ndarray] = []
    while len(poses) and len(chosen) < FINALISTS:
        chosen.append(poses[0])
        traces = np.einsum("nij,ij->n", poses[:, :3, :3], poses[0, :3, :3])
        poses = poses[traces < 1 + 2 * np.cos(SAME_POSE_RAD)]
    return np.array(chosen)
