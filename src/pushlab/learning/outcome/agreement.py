"""Whether some pushes can have been made on a shape, by where their strokes ended on it."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from pushlab.data import Table, select_rows
from pushlab.errors import PushlabError
from pushlab.learning.outcome.strokes import planar
from pushlab.learning.outcome.touches import Touches, starts_and_ends
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.polygons import area_m2
from pushlab.shapes.prism import Silhouette
from pushlab.shapes.shape import Shape

MISFIT_SHARE = 0.2  # of the touches may be astray

_MIN_TOUCHES = 5  # fewer contradict nothing
_ASTRAY_SHARE = 0.12  # of half the diagonal: further from the outline than a tracker's offset
_PRISM_SHARE = 0.9  # of the prism over its silhouette is filled by a mesh with upright walls
_OFF_FORM_M = 0.003  # further than a rough side or a rounded corner leaves a touch
_FORM_SHARE, _FORM_SIGMAS = 0.1, 2.3  # so many more touches must be off it, and beyond chance
_SCALES_M = (0.008, 0.004, 0.002, 0.002, 0.002)  # of the Cauchy loss, in each round
_DAMPING = 1.0  # in touches; those on one face leave most of a placement open


def gaps_m(shape: Shape, ends: Touches) -> np.ndarray:
    """From the outline to the marker's centre, where it touched; none if too few did."""
    distance_m, outward = _nearest(shape, ends)
    touched = ends.pressing(outward) | (distance_m < 0)
    return distance_m[touched] if touched.sum() >= _MIN_TOUCHES else np.empty(0)


def astray_share(shape: Shape, ends: Touches, radius_m: float) -> float:
    """Of the touches. A radius of NaN is taken to be the one that suits them."""
    gaps = gaps_m(shape, ends)
    if not len(gaps):
        return 0.0
    radius_m = max(np.median(gaps), 0) if np.isnan(radius_m) else radius_m
    reach_m = np.sqrt(3) * shape.footprint.gyration_m + radius_m
    if not _has_upright_walls(shape):
        gaps = np.maximum(gaps, radius_m)  # a ball gets inside its silhouette
    return float(np.mean(abs(gaps - radius_m) > _ASTRAY_SHARE * reach_m))


def get_inside(shape: Shape, ends: Touches, radius_m: float) -> bool:
    """Whether many markers went into a silhouette, as a ball does under a rim."""
    gaps = gaps_m(shape, ends)
    return bool((gaps < radius_m - _OFF_FORM_M).sum() > MISFIT_SHARE * len(gaps))


def show_another_form(shape: Shape, pushes: Table) -> bool:
    """Whether the pushes' own outline fits them clearly better, however the shape is placed.

    Rough sizes and a wrong radius are no other form. Nor is noise, which an outline learnt from
    half of the pushes does not explain in the other half. The pushes state the marker's radius.
    """
    if not _has_upright_walls(shape):
        return False
    halves = [select_rows(pushes, slice(first, None, 2)) for first in (0, 1)]
    ends = [starts_and_ends(half)[1] for half in halves]
    off = np.concatenate([_off_form(shape, each) for each in ends])
    if off.sum() <= max(_FORM_SHARE * len(off), _FORM_SIGMAS**2):
        return False
    from pushlab.learning.outcome.outline import learnt_shape  # it loads shapely

    with suppress(PushlabError):  # they show no outline
        off_own = np.concatenate([_off_form(learnt_shape(halves[n - 1]), ends[n]) for n in (0, 1)])
        by_chance = _FORM_SIGMAS * np.sqrt((off != off_own).sum())  # McNemar's test
        return bool(off.sum() - off_own.sum() > max(_FORM_SHARE * len(off), by_chance))
    return False


def _off_form(shape: Shape, ends: Touches) -> np.ndarray:
    """Mark the touches that stay off it, once it is shifted, turned and grown to suit them."""
    distance_m, outward = _nearest(shape, ends)
    touched = ends.pressing(outward) | (distance_m < 0)
    if touched.sum() < _MIN_TOUCHES:
        return np.zeros(len(touched), bool)
    arms = (ends.points - complex(*shape.footprint.centroid)) / shape.footprint.gyration_m
    turn, on_table = (arms.conjugate() * outward).imag, outward / ends.from_table
    design = np.column_stack([np.ones(len(arms)), turn, *_parts(outward), *_parts(on_table)])
    left_m = apart_m = distance_m - np.median(distance_m[touched])
    for scale_m in _SCALES_M:
        weighted = design.T * touched / (1 + (left_m / scale_m) ** 2)
        hessian = weighted @ design + _DAMPING * np.eye(len(weighted))
        left_m = apart_m - design @ np.linalg.solve(hessian, weighted @ apart_m)
    return touched & (abs(left_m) > _OFF_FORM_M)


def _nearest(shape: Shape, ends: Touches) -> tuple[np.ndarray, np.ndarray]:
    nearest = shape.footprint.nearest(np.column_stack(_parts(ends.points)))
    return nearest.distance_m, planar(nearest.outward)


def _parts(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return points.real, points.imag


def _has_upright_walls(upright: Shape) -> bool:
    if not isinstance(upright, Mesh):
        return not isinstance(upright, Silhouette)
    volume_m3 = (upright.areas * upright.corners[:, 0]).sum() / 3
    prism_m3 = area_m2(upright.footprint.vertices) * upright.footprint.height_m
    return bool(volume_m3 > _PRISM_SHARE * prism_m3)
