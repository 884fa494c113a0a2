"""Laying one mesh on another, whatever their frames.

Two measurements of a thing can lie on the same sides. So each large side of the one is put down
as the other's largest is, and turned about the vertical. The best turns are refined by ICP.
"""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from pushlab.shapes.mesh import Mesh
from pushlab.shapes.shape import upright_axes

# Two measurements of one side differ by at most a length plus a share of it, so that their
# surfaces are half as far apart.
_SAME_SIDE_M, _SAME_SIDE_SHARE = 0.005, 0.025

_AGREEING_SHARE = 0.995  # of the surface; the rest allows for a stray triangle
_SCAN_AGREEING_SHARE = 0.8  # a scan only guesses at what it has not seen
_SCAN_ROUGHNESS = 1.15  # scans of the most alike blocks that differ are 1.25 tolerances apart
_SIDES, _YAWS, _REFINED, _ITERATIONS = 24, 24, 12, 10
_COARSE_POINTS, _FINE_POINTS, _TARGET_POINTS = 150, 2000, 5000
_WALL_COS = 0.7
_MOST_SCALE = 1.5  # between the sizes of any two that are worth laying together


@lru_cache(maxsize=256)  # each pair of a data set's shapes is asked about many times
def aligned(one: Mesh, other: Mesh) -> np.ndarray | None:
    """(4, 4) other_from_one, or None if they are different objects. Frames that agree are kept."""
    if (one.size_m, len(one.vertices)) > (other.size_m, len(other.vertices)):
        back = aligned(other, one)  # so that matching is mutual
        return None if back is None else np.linalg.inv(back)
    if not 1 / _MOST_SCALE < one.gyration_m / other.gyration_m < _MOST_SCALE:
        return None
    limit_m = tolerance_m(other) * (_SCAN_ROUGHNESS if one.is_scan or other.is_scan else 1)
    if misfit_m(one, other, np.eye(4)) < limit_m / 4:
        return np.eye(4)
    poses = likely_poses(one, other, _REFINED)
    misfits_m = np.array([misfit_m(one, other, pose) for pose in poses])
    return poses[misfits_m.argmin()] if misfits_m.min() <= limit_m else None


def tolerance_m(mesh: Mesh) -> float:
    side_m = 2 * mesh.gyration_m  # of a cube
    return (_SAME_SIDE_M + _SAME_SIDE_SHARE * side_m) / 2


def misfit_m(one: Mesh, other: Mesh, other_from_one: np.ndarray) -> float:
    """How far nearly all of each surface is from the other."""
    share = _SCAN_AGREEING_SHARE if one.is_scan or other.is_scan else _AGREEING_SHARE
    ways = (one, other, other_from_one), (other, one, np.linalg.inv(other_from_one))
    worst_m = 0.0
    for source, target, pose in ways:
        points = _placed(pose, surface_points(source)[0][:_FINE_POINTS])
        gaps_m = np.linalg.norm(points - target.tree.nearest(points)[0], axis=1)
        worst_m = max(worst_m, float(np.quantile(gaps_m, share)))
    return worst_m


def likely_poses(one: Mesh, other: Mesh, most: int) -> np.ndarray:
    """(n, 4, 4) other_from_one, each the best fit of its neighbourhood."""
    points, (targets, normals) = surface_points(one)[0][:_COARSE_POINTS], surface_points(other)
    tree, poses = cKDTree(targets), _stood_alike(one, other)
    costs = (tree.query(_placed(poses, points))[0] ** 2).mean(axis=-1)
    dips = (costs <= np.roll(costs, 1, axis=1)) & (costs <= np.roll(costs, -1, axis=1))
    poses = poses[dips][np.argsort(costs[dips])[:most]]
    for _ in range(_ITERATIONS):
        placed = _placed(poses, points)
        pairs = tree.query(placed)[1]
        poses = _icp_steps(placed, targets[pairs], normals[pairs], other) @ poses
    return poses


@lru_cache(maxsize=16)
def surface_points(mesh: Mesh) -> tuple[np.ndarray, np.ndarray]:
    """Points spread over the outside, in no order, and their normals.

    Walls get a cube's share of them, or all flat blocks would agree in their tops and bottoms.
    """
    rng, areas_m2 = np.random.default_rng(0), np.linalg.norm(mesh.areas, axis=1)
    is_wall = np.abs(mesh.areas @ mesh.hull.ups[0]) < _WALL_COS * areas_m2
    boost = max(2 * (areas_m2 @ ~is_wall) / max(areas_m2 @ is_wall, 1e-9), 1)
    weights = areas_m2 * np.where(is_wall, boost, 1)
    chosen = rng.choice(len(weights), _TARGET_POINTS, p=weights / weights.sum())
    points = np.einsum("nk,nki->ni", rng.dirichlet((1, 1, 1), len(chosen)), mesh.corners[chosen])
    normals = mesh.areas[chosen] / areas_m2[chosen, None]
    buried = mesh.tree.contains(points + 1e-5 * normals)  # where parts overlap
    return (points, normals) if buried.mean() > 0.5 else (points[~buried], normals[~buried])


def _stood_alike(one: Mesh, other: Mesh) -> np.ndarray:
    """(sides, yaws, 4, 4) poses that bring the centroids together."""
    yaws = Rotation.from_rotvec(np.outer(np.arange(_YAWS), (0, 0, 2 * np.pi / _YAWS))).as_matrix()
    upright_from_one = np.array([upright_axes(up).T for up in one.hull.ups[:_SIDES]])
    rotations = upright_axes(other.hull.ups[0]) @ yaws @ upright_from_one[:, None]
    return posed(rotations, one.centroid, other.centroid)


def posed(rotations: np.ndarray, pivot: np.ndarray, place: np.ndarray) -> np.ndarray:
    """(..., 4, 4) poses that turn about a pivot, and take it to a place."""
    poses = np.tile(np.eye(4), (*rotations.shape[:-2], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = rotations, place - rotations @ pivot
    return poses


def _icp_steps(
    points: np.ndarray, targets: np.ndarray, normals: np.ndarray, on: Mesh
) -> np.ndarray:
    """For each set of pairs, a damped point-to-plane step in which far pairs count for less."""
    residuals_m = ((targets - points) * normals).sum(axis=-1, keepdims=True)
    weights = 1 / (1 + (residuals_m / (2 * tolerance_m(on))) ** 2)
    arms = (points - on.centroid) / on.gyration_m
    jacobians = np.concatenate([normals, np.cross(arms, normals)], axis=-1)
    weighted = (weights * jacobians).swapaxes(1, 2)
    steps = np.linalg.solve(weighted @ jacobians + 0.1 * np.eye(6), weighted @ residuals_m)[..., 0]
    turns = Rotation.from_rotvec(steps[:, 3:] / on.gyration_m).as_matrix()
    return posed(turns, on.centroid, on.centroid + steps[:, :3])


def _placed(poses: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ poses[..., :3, :3].swapaxes(-1, -2) + poses[..., None, :3, 3]
