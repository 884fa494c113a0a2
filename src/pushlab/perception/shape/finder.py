"""Finding the pose of a known object in a thing on the table, however it rests.

The object is stood on each side that gives it the thing's height, and turned to each heading. All
those guesses are fitted to a few readings, and the best to more. A fit then scores the share of
the readings that it explains, less what the camera sees through it and the colours that differ.
Of poses that score alike, as a symmetric object's do, the one nearest to the last is taken.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.blindness import blind_steps, turned
from pushlab.perception.shape.field import GUESSED, Field
from pushlab.perception.shape.guesses import guesses, some
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.paint import colors_at
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View

MIN_SPAN, MAX_SPAN = 1.1, 4.5  # a thing's diagonal over the object's reach; a piece fits anywhere
FEW_READINGS, MORE_READINGS, FINALISTS = 80, 500, 16
FIRST_GATES_M = np.array([0.04, 0.03, 0.02, 0.015, 0.012, 0.01])
LAST_GATES_M = np.array([0.015, 0.012, 0.01, 0.008, 0.008, 0.008])
# A fit slides slowly along a rounded thing. Unsettled, a bottle's true pose can lose to its back.
LEADERS, SETTLING_GATES_M = 4, np.repeat([0.015, 0.01, 0.008], 6)
SAME_POSE_RAD = 0.2  # finalists differ by more
SPINS_BY_COLOR, SPINS = 120, 36  # tried about an axis that depth cannot see; a handle is coarser
SPIN_REACH_M = 0.02  # past the shape, for a handle that a scan has not seen yet
UNSEEN_CREDIT = 0.5  # for a reading off a scan, but where the scan has never looked
THROUGH_PENALTY, COLOR_PENALTY = 2.0, 0.7  # in a score, beside the explained share's 1
MIN_COLOR_CONTRAST = 0.15  # between spins; shading on a plain thing gives less
TIE = 0.02  # scores within this are alike
MIN_EXPLAINED, MIN_VISIBLE, MAX_SEEN_THROUGH = 0.65, 0.25, 0.15  # to be taken for the object
CONVINCING_SCORE = 0.7  # a can half fits a mug, and a block a T
CONVINCING_SUM = 1.4  # of that and the visible share: a wrong fit buries its surface in the thing
MAX_COLOR_MISMATCH = 0.8  # more is another object of the same shape


class Match(NamedTuple):
    pose: np.ndarray
    score: float
    is_good: bool  # enough to find again an object that is known to be there
    is_convincing: bool  # enough to tell it from other things, with no more to go by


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
    finalists = _distinct(poses[np.argsort(-shares)])
    poses, _ = depth_fit.coarse_fits(field, finalists, points, LAST_GATES_M)
    matches = [judge(view, model, pose, points) for pose in poses]
    if not model.scan:  # a scan's guessed sides would draw it off
        leaders = np.array(
            [each.pose for each in sorted(matches, key=lambda m: -m.score)[:LEADERS]]
        )
        poses, _ = depth_fit.coarse_fits(field, leaders, points, SETTLING_GATES_M)
        matches += [judge(view, model, pose, points) for pose in poses]
    reference = thing.camera_from_thing if last is None else last
    best = max(each.score for each in matches)
    alike = [each for each in matches if each.score > best - TIE]
    pose = max(alike, key=lambda each: np.vdot(each.pose[:3, :3], reference[:3, :3])).pose
    match = judge(
        view, model, best_spin(view, model, pose, reference), points, thing.is_covered(view)
    )
    return match if match.is_good and (match.is_convincing or last is not None) else None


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


def best_spin(
    view: View, model: Model, pose: np.ndarray, reference: np.ndarray, by_color: bool = True
) -> np.ndarray:
    """The pose, turned about an axis that the fit cannot see, to where a handle or print says.

    If nothing says, it is turned to be as near as it can to `reference`.
    """
    field = model.field
    points = some(view.readings_within(pose, field.reach_m + SPIN_REACH_M), MORE_READINGS)
    steps = blind_steps(field, pose, points)
    if len(steps) != 1:
        return pose
    count = SPINS_BY_COLOR if by_color else SPINS
    spun = np.array([turned(pose, steps[0], 2 * np.pi * n / count) for n in range(count)])
    scores = np.array([_explained(view, field, each, points) for each in spun])
    scores -= np.array([view.evidence(field, each).seen_through for each in spun])
    mismatches = model.paint.mismatches(spun, points, colors_at(view, points))
    if by_color and np.median(mismatches) - mismatches.min() > MIN_COLOR_CONTRAST:
        scores -= COLOR_PENALTY * mismatches
    nearest = np.einsum("nij,ij->n", spun[:, :3, :3], reference[:3, :3]).argmax()
    return spun[nearest if scores[nearest] > scores.max() - TIE / 2 else scores.argmax()]


def _explained(view: View, field: Field, pose: np.ndarray, points: np.ndarray) -> float:
    rows = depth_fit.rows_at(field.grid, field.distances_m, field.seen, pose, points, False)
    fits = np.maximum(1 - (rows[6] / (LAST_GATES_M[-1] + 2 * view.noise_m)) ** 2, 0) ** 2
    credits = np.maximum(fits, UNSEEN_CREDIT * (rows[7] <= np.float32(depth_fit.WEIGHTS[GUESSED])))
    return float(credits @ (rows[7] > 0)) / max(len(points), 1)


def _distinct(poses: np.ndarray) -> np.ndarray:
    """The first few that are turned differently from all before them."""
    chosen: list[np.ndarray] = []
    while len(poses) and len(chosen) < FINALISTS:
        chosen.append(poses[0])
        traces = np.einsum("nij,ij->n", poses[:, :3, :3], poses[0, :3, :3])
        poses = poses[traces < 1 + 2 * np.cos(SAME_POSE_RAD)]
    return np.array(chosen)
