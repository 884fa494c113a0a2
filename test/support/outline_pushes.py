"""Made-up pushes on any shape, straight or weaving, whose physics is the planar prior's."""

import numpy as np
from outcome_pushes import plan, prior_with
from scipy.spatial.transform import Rotation

from pushlab.columns import END_POSE
from pushlab.data import Rig, Tracks
from pushlab.learning.outcome.strokes import planar, strokes_of
from pushlab.shapes.polygons import along_outline
from pushlab.shapes.prism import Prism

RADIUS_M, HEIGHT_M = 0.005, 0.03
TRUTH = prior_with(0.2, log_limit_radius=-0.2)


def prism(*corners_mm):
    return Prism(np.array(corners_mm) / 1000, HEIGHT_M)


def pairs(points):
    return np.stack([np.real(points), np.imag(points)], axis=-1)


TEE = prism((-60, 30), (-60, 0), (-15, 0), (-15, -90), (15, -90), (15, 0), (60, 0), (60, 30))
ELL = prism((0, 0), (120, 0), (120, 40), (40, 40), (40, 80), (0, 80))


def pushes_on(shape, count, seed=0, noise_m=0.0004, prior=TRUTH, length_m=0.04):
    """Strokes all round it, from 8 mm short of the touch."""
    rng, footprint = np.random.default_rng(seed), shape.footprint
    points = rng.choice(along_outline(planar(footprint.vertices), 1000), 3 * count)
    inward = footprint.inward[footprint.nearest(pairs(points)).face]
    direction = inward * np.exp(1j * rng.uniform(-0.8, 0.8, len(points)))
    start, end = (
        points - inward * RADIUS_M + along_m * direction for along_m in (-0.008, length_m)
    )
    clear = np.flatnonzero(footprint.distance_m(pairs(start)) > RADIUS_M)[:count]
    x, y, yaw = rng.uniform(-1, 1, (3, count)) * [[0.1], [0.1], [np.pi]]
    start, end = (x + 1j * y + np.exp(1j * yaw) * each[clear] for each in (start, end))
    pushes = plan(pairs(start).T, pairs(end).T, (x, y, yaw))
    strokes = strokes_of(pushes, Rig(shape, RADIUS_M))
    poses = strokes.end_poses(prior.simulate(strokes).motions)
    poses += rng.normal(0, noise_m, poses.shape) * (1, 1, 10)
    return {**pushes, **dict(zip(END_POSE, poses.T))}


def redrawn(shape, pushes, turn_rad, shift):
    """The same object and pushes, with the body's frame put elsewhere on it."""
    other = Prism(pairs((planar(shape.outline) - shift) * np.exp(-1j * turn_rad)), HEIGHT_M)
    pushes = dict(pushes)
    for x, y, yaw in (("x0", "y0", "yaw0"), END_POSE):
        place = pushes[x] + 1j * pushes[y] + shift * np.exp(1j * pushes[yaw])
        pushes.update({x: place.real, y: place.imag, yaw: pushes[yaw] + turn_rad})
    return other, pushes


def pushed_along(shape, pose, path, prior=TRUTH):
    """The (n, 3) poses as the marker follows (n,) complex points."""
    stroke = strokes_of(plan((0, 0), (0, 0), pose), Rig(shape, RADIUS_M))
    stroke = stroke._replace(path=((np.array(path) - stroke.place) / stroke.heading)[None])
    return stroke.end_poses(prior.trace(stroke).motions[0])


def weave(shape, seconds, seed=0, knock_at_s=(), knock_frames=3):
    """At 30 Hz: the marker's points and the poses, as it chases the centroid and swerves."""
    rng, centroid = np.random.default_rng(seed), complex(*shape.footprint.centroid)
    poses, tips = (
        [np.array([0.3, 0.1, 0.0])],
        [0.3 + 0.1j + centroid + 0.13 * np.exp(2j + seed * 1j)],
    )
    rate_rad_s, phase = rng.uniform(2, 3), rng.uniform(0, 6)
    for frame in range(round(30 * seconds)):
        pose = poses[-1].copy()
        to_center = planar(pose) + centroid * np.exp(1j * pose[2]) - tips[-1]
        ahead = to_center / abs(to_center)
        if any(0 <= frame - 30 * at_s < knock_frames for at_s in knock_at_s):
            pose += np.append(pairs(0.03 * ahead * np.exp(1j)), 0.3) / knock_frames
        tips.append(
            tips[-1] + 0.002 * ahead * np.exp(0.8j * np.sin(rate_rad_s * frame / 30 + phase))
        )
        poses.append(pushed_along(shape, pose, tips[-2:])[-1])
    return pairs(tips), np.array(poses)


def tracks_of(tips, poses, start_s=100.0, noise_m=0.0002):
    """With two seconds of rest at the end."""
    rng = np.random.default_rng(len(tips))
    tips, poses = (np.vstack([each, each[[-1] * 60]]) for each in (tips, poses))
    stamps, z = start_s + np.arange(len(tips)) / 30, np.full(len(tips), HEIGHT_M / 2)
    turns = Rotation.from_rotvec(np.outer(poses[:, 2], (0, 0, 1))).as_quat()
    tips, places = (each + rng.normal(0, noise_m, each.shape) for each in (tips, poses[:, :2]))
    return Tracks(
        object=np.column_stack([stamps, places, z, turns]),
        marker=np.column_stack([stamps, tips, z]),
        table=np.array([[start_s, 0, 0, 1, 0]]),
    )
