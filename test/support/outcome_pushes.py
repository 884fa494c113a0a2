"""Pushes for testing the outcome model: quick made-up ones, and MuJoCo's."""

import numpy as np

from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.data import Rig
from pushlab.learning.outcome.constants import Constants
from pushlab.learning.outcome.impulses import Material
from pushlab.learning.outcome.parameters import NAMES, SPREADS
from pushlab.learning.outcome.prior import Prior
from pushlab.learning.outcome.strokes import planar, strokes_of
from pushlab.learning.outcome.tipping import Tipping
from pushlab.shapes.cuboid import Cuboid

SIZE_M, RADIUS_M = (0.16, 0.1, 0.04), 0.01
RIG = Rig(Cuboid(SIZE_M), RADIUS_M)


def plan(start, end, pose=(0.0, 0.0, 0.0), **more):
    return {**dict(zip(PLAN_COLUMNS, (*pose, *start, *end))), **more}


def prior_with(marker_friction=0.3, **values):
    """A planar prior with these parameters, in their own units, and the others at zero."""
    parameters = np.zeros(len(NAMES))
    for name, value in values.items():
        parameters[NAMES.index(name)] = value / SPREADS[name]
    return Prior(parameters, Constants(typical_marker_friction=marker_friction))


def tipping_with(table_friction, marker_friction, mass_height_share=0.5):
    """A tipping prior with Coulomb's friction, as under a hand without tremor."""
    material = Material(table_friction, marker_friction, mass_height_share, 1e-5, 1e-5)
    return Tipping(material, Constants())


def made_pushes(count, seed=0):
    """A lopsided box on a table that turns it left at the far side and right at the near side."""
    rng = np.random.default_rng(seed)
    x, y, yaw = rng.uniform(-1, 1, (3, count)) * [[0.1], [0.1], [np.pi]]
    face, half_m = rng.integers(4, size=count), np.array(SIZE_M) / 2
    offset_m = rng.uniform(-1, 1, count) * half_m[1 - face % 2]
    touch = 1j**face * (-half_m[face % 2] - RADIUS_M + 1j * offset_m)
    direction = 1j**face * np.exp(1j * rng.uniform(-0.8, 0.8, count))
    start, end = (
        x + 1j * y + np.exp(1j * yaw) * (touch + along_m * direction)
        for along_m in (-0.01, rng.uniform(-0.005, 0.06, count))
    )
    pushes = plan((start.real, start.imag), (end.real, end.imag), (x, y, yaw))
    truth = {"log_limit_radius": 0.6, "log_marker_friction": -0.5, "friction_center_x": 1.0}
    prior = Prior(np.array([truth.get(name, 0.0) for name in NAMES]), Constants())
    motions = prior.simulate(strokes_of(pushes, RIG)).motions
    travel_m = abs(planar(motions))[:, None]
    motions[:, 2] += 10 * y * travel_m[:, 0]
    motions += rng.standard_t(5, (count, 3)) * (0.0001 + 0.015 * travel_m) * (1, 1, 10)
    place = x + 1j * y + np.exp(1j * yaw) * planar(motions)
    return {**pushes, **dict(zip(END_POSE, (place.real, place.imag, yaw + motions[:, 2])))}


def true_pose(ticks):
    """The simulated box's x, y, yaw and tilt after these ticks."""
    pose = list(ticks)[-1].truth.table_from_box
    return np.array([*pose[:2, 3], np.arctan2(*pose[1::-1, 0]), np.arccos(min(pose[2, 2], 1))])


def simulated_pushes(rig, count, seed=0):
    from pushlab.labels import protocol
    from pushlab.simulation.pushes import draw_push

    rng, rows = np.random.default_rng(seed), []
    for _ in range(count):
        placement, (start, end, speed_m_s, *_) = draw_push(rig.scene, protocol("free"), rng)
        rig.place_box(*placement)
        after = true_pose(rig.stroke(start[:2], end[:2], False, start[2], speed_m_s))
        rows.append((*placement, *start[:2], *end[:2], start[2], speed_m_s, *after))
    return dict(zip((*PLAN_COLUMNS, "tip_z0", "speed", *END_POSE, "tilt"), np.array(rows).T))
