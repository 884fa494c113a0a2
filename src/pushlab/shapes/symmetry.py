"""The turns after which a mesh has the same form, found by laying it on itself."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from pushlab.shapes.alignment import likely_poses, misfit_m, posed
from pushlab.shapes.mesh import Mesh

_ALIKE_SHARE = 0.04  # of the radius of gyration: a tracker may mistake surfaces this near
_MOST_TRIED = 72  # a cube has 24
_SPINS_RAD = (0.4, 1.0, 2.3)  # no polygon of few sides has all these
_SAME_TURN_TRACE = 1 + 2 * np.cos(np.radians(10))


class Symmetry(NamedTuple):
    rotations: np.ndarray
    spin_axis: np.ndarray | None


def symmetry_of(mesh: Mesh) -> Symmetry:
    axes = np.linalg.eigh(mesh.covariance_m2)[1].T
    for axis, across in zip(axes, np.roll(axes, 1, axis=0)):
        if all(_leaves_form(mesh, _turn(axis * angle_rad)) for angle_rad in _SPINS_RAD):
            flips = [flip for flip in [_turn(across * np.pi)] if _leaves_form(mesh, flip)]
            return Symmetry(np.array([np.eye(3), *flips]), axis)
    found = [np.eye(3)]
    for rotation in likely_poses(mesh, mesh, _MOST_TRIED)[:, :3, :3]:
        is_new = np.einsum("nij,ij->n", found, rotation).max() < _SAME_TURN_TRACE
        if is_new and _leaves_form(mesh, rotation):
            found.append(rotation)
    return Symmetry(np.array(found), None)


def _turn(rotation_vector: np.ndarray) -> np.ndarray:
    return Rotation.from_rotvec(rotation_vector).as_matrix()


def _leaves_form(mesh: Mesh, rotation: np.ndarray) -> bool:
    pose = posed(rotation, mesh.centroid, mesh.centroid)
    return misfit_m(mesh, mesh, pose) < _ALIKE_SHARE * mesh.gyration_m
