"""Finding the pose of a known object in a thing on the table, however it rests.

The object is stood on each side that gives it the thing's height, and turned to each heading. All
those guesses are fitted to a few readings, and the best to more. A fit then scores the share of
the readings that it explains, less what the camera sees through it and the colours that differ.
Of poses that score alike, as a symmetric object's do, the one nearest to the last is taken.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pushlab.geometry import table_from_source
from pushlab.perception.shape import depth_fit
from pushlab.perception.shape.blindness import blind_steps, turned
from pushlab.perception.shape.evidence import Evidence
from pushlab.perception.shape.field import GUESSED, Field
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.paint import colors_at
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View

MIN_SPAN, MAX_SPAN = 1.1, 4.5  # a thing's diagonal over the object's reach; a piece fits anywhere
HEADINGS = 18
UP_DIRECTIONS, MIN_UP_APART_RAD, MAX_UPS = 300, 0.4, 14
HEIGHT_TOLERANCE_M, HEIGHT_TOLERANCE_SHARE = 0.01, 0.15
FEW_READINGS, MORE_READINGS, FINALISTS = 80, 500, 16
FIRST_GATES_M = np.array([0.04, 0.03, 0.02, 0.015, 0.012, 0.01])
LAST_GATES_M = np.array([0.015, 0.012, 0.01, 0.008, 0.008, 0.008])
SAME_POSE_RAD = 0.2
SPINS = 120  # tried about an axis that depth cannot see
SPIN_REACH_M = 0.02  # past the shape, for a handle that a scan has not seen yet
UNSEEN_CREDIT = 0.5  # for a reading off a scan, but where the scan has never looked
THROUGH_PENALTY, COLOR_PENALTY = 2.0, 0.7
MIN_COLOR_CONTRAST = 0.15  # between spins; shading on a plain thing gives less
TIE = 0.02  # scores within this are alike
MIN_EXPLAINED, MIN_VISIBLE, MAX_SEEN_THROUGH = 0.65, 0.25, 0.15  # to be taken for the object
MAX_COLOR_MISMATCH = 0.8

_ABOUT_Z = np.eye(6)[5]


class Match(NamedTuple):
    pose: np.ndarray
    score: float
    is_good: bool


def find_in(view: View, model: Model, thing: Thing, last: np.ndarray | None) -> Match | None:
    """None if the thing is not the object. `last` is its last pose, if it has had one."""
    field = model.field
    if not MIN_SPAN < np.linalg.norm(thing.size_m) / field.reach_m < MAX_SPAN:
        return None
    guesses = _guesses(view, model, thing, last)
    if not len(guesses):
        return None
    poses, shares = depth_fit.coarse_fits(
        field, guesses, _some(thing.points, FEW_READINGS), FIRST_GATES_M
    )
    points = _some(thing.points, MORE_READINGS)
    poses, _ = depth_fit.coarse_fits(
        field, _distinct(poses[np.argsort(-shares)]), points, LAST_GATES_M
    )
    matches = [each for each in (judge(view, model, p, points) for p in poses) if each.is_good]
    if not matches:
        return None
    reference = thing.camera_from_thing if last is None else last
    best = max(each.score for each in matches)
    alike = [each for each in matches if each.score > best - TIE]
    pose = max(alike, key=lambda each: np.vdot(each.pose[:3, :3], reference[:3, :3])).pose
    return judge(view, model, best_spin(view, model, pose, reference), points)


def judge(view: View, model: Model, pose: np.ndarray, points: np.ndarray) -> Match:
    """How well a pose accounts for a thing's readings."""
    evidence = view.evidence(model.field, pose)
    explained = _explained(view, model.field, pose, points)
    mismatch = model.paint.mismatches(pose[None], points, colors_at(view, points)).item()
    score = explained - THROUGH_PENALTY * evidence.seen_through - COLOR_PENALTY * mismatch
    fits = explained > MIN_EXPLAINED and mismatch < MAX_COLOR_MISMATCH
    return Match(pose, score, fits and _is_plain(evidence))


def best_spin(
    view: View, model: Model, pose: np.ndarray, reference: np.ndarray, by_color: bool = True
) -> np.ndarray:
    """The pose, turned about an axis that the fit cannot see, to where a handle or print says.

    If nothing says, it is turned to be as near as it can to `reference`.
    """
    field = model.field
    points = _some(view.readings_within(pose, field.reach_m + SPIN_REACH_M), MORE_READINGS)
    steps = blind_steps(field, pose, points)
    if len(steps) != 1:
        return pose
    spun = np.array([turned(pose, steps[0], 2 * np.pi * n / SPINS) for n in range(SPINS)])
    scores = np.array([_explained(view, field, each, points) for each in spun])
    scores -= np.array([view.evidence(field, each).seen_through for each in spun])
    mismatches = model.paint.mismatches(spun, points, colors_at(view, points))
    if by_color and np.median(mismatches) - mismatches.min() > MIN_COLOR_CONTRAST:
        scores -= COLOR_PENALTY * mismatches
    nearest = np.einsum("nij,ij->n", spun[:, :3, :3], reference[:3, :3]).argmax()
    return spun[nearest if scores[nearest] > scores.max() - TIE / 2 else scores.argmax()]


def _is_plain(evidence: Evidence) -> bool:
    return evidence.visible > MIN_VISIBLE and evidence.seen_through < MAX_SEEN_THROUGH


def _explained(view: View, field: Field, pose: np.ndarray, points: np.ndarray) -> float:
    rows = depth_fit.rows_at(field.grid, field.distances_m, field.seen, pose, points, 0.0)
    fits = np.maximum(1 - (rows[6] / (LAST_GATES_M[-1] + 2 * view.noise_m)) ** 2, 0) ** 2
    credits = np.maximum(fits, UNSEEN_CREDIT * (rows[7] <= np.float32(depth_fit.WEIGHTS[GUESSED])))
    return float(credits @ (rows[7] > 0)) / max(len(points), 1)


def _guesses(view: View, model: Model, thing: Thing, last: np.ndarray | None) -> np.ndarray:
    """(n, 4, 4) poses on the table, each with the middle of what it shows on the thing's."""
    plane, samples = view.table.plane, model.field.samples
    surface = _some(model.field.surface, 1000)
    known = [*model.faces[:, :3], *([] if last is None else [plane[:3] @ last[:3, :3]])]
    ups = _ups(surface, np.reshape(known, (-1, 3)), thing.size_m[2])
    uprights = table_from_source(np.column_stack([ups, np.zeros(len(ups))]))[:, :3, :3]
    angles_rad = 2 * np.pi * np.arange(HEADINGS) / HEADINGS
    headings = np.array([turned(thing.camera_from_thing, _ABOUT_Z, each) for each in angles_rad])
    rotations = headings[None, :, :3, :3] @ uprights[:, None]
    rotations, middle = rotations.reshape(-1, 3, 3), thing.points.mean(0)
    shown = np.maximum(-(middle @ rotations) @ samples[:, 3:].T, 1e-9)
    shown_middles = shown @ samples[:, :3] / shown.sum(1, keepdims=True)
    origins = middle - np.einsum("nij,nj->ni", rotations, shown_middles)[None]
    if model.scan:  # it may show a side that has no samples yet
        origins = np.stack(
            [origins[0], np.broadcast_to(thing.camera_from_thing[:3, 3], origins[0].shape)]
        )
    rises_m = np.repeat(-(ups @ surface.T).min(1), HEADINGS) - origins @ plane[:3] - plane[3]
    poses = np.tile(np.eye(4), (*origins.shape[:2], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = rotations, origins + rises_m[..., None] * plane[:3]
    return poses.reshape(-1, 4, 4)


def _ups(surface: np.ndarray, known: np.ndarray, height_m: float) -> np.ndarray:
    """Distinct ups that give it this height: the known ones, then those on which it sits lowest."""
    z = 1 - (2 * np.arange(UP_DIRECTIONS) + 1) / UP_DIRECTIONS  # Fibonacci's points on a sphere
    around = np.sqrt(1 - z * z) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(UP_DIRECTIONS))
    others = np.column_stack([around.real, around.imag, z])
    ups = np.vstack([known, others[np.argsort(-(others @ surface.T).min(1))]])
    tolerance_m = HEIGHT_TOLERANCE_M + HEIGHT_TOLERANCE_SHARE * height_m
    ups, chosen = ups[np.abs(np.ptp(ups @ surface.T, axis=1) - height_m) < tolerance_m], []
    while len(ups) and len(chosen) < MAX_UPS:
        chosen.append(ups[0])
        ups = ups[ups @ ups[0] < np.cos(MIN_UP_APART_RAD)]
    return np.reshape(chosen, (-1, 3))


def _distinct(poses: np.ndarray) -> np.ndarray:
    """The first few that are turned differently from all before them."""
    chosen: list[np.ndarray] = []
    while len(poses) and len(chosen) < FINALISTS:
        chosen.append(poses[0])
        traces = np.einsum("nij,ij->n", poses[:, :3, :3], poses[0, :3, :3])
        poses = poses[traces < 1 + 2 * np.cos(SAME_POSE_RAD)]
    return np.array(chosen)


def _some(points: np.ndarray, count: int) -> np.ndarray:
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(int)]
