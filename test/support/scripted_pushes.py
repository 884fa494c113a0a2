"""Tracks of pushes whose every velocity and contact point is known exactly."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from pushlab.data import Rig, Tracks, join_tables
from pushlab.motion.stream import PushStream, derive
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid

SIZE_M = (0.18, 0.12, 0.06)
RADIUS_M = 0.01
RIG = Rig(Cuboid(SIZE_M), RADIUS_M)
SETTINGS = load_settings()
START_S = 100.0
TOUCH_S = START_S + 1.0


def push_tracks(
    speed=0.05,
    spin=0.0,
    offset=0.0,
    seconds=1.0,
    yaw=0.3,
    rate=30,
    noise=(0.0, 0.0),
    start_s=START_S,
    size=SIZE_M,
    seed=0,
):
    """On a table at z = 0: 1 s of approach to the -x face, the push, then 1.5 s of retreat."""
    rng = np.random.default_rng(seed)
    t = np.arange(int((seconds + 2.5) * rate)) / rate

    def state(t):
        pushed_s = np.clip(t - 1, 0, seconds)
        turn = Rotation.from_rotvec(np.outer(yaw + spin * pushed_s, (0, 0, 1)))
        center = np.outer(speed * pushed_s, (np.cos(yaw), np.sin(yaw), 0)) + (0.1, 0.5, size[2] / 2)
        back_m = 0.05 * np.maximum(1 - t, 0) + 0.2 * np.clip(t - 1 - seconds, 0, 0.4)
        tip = np.outer(size[0] / 2 + RADIUS_M + back_m, (-1, 0, 0)) + (0, offset * size[1] / 2, 0)
        return center, turn, center + turn.apply(tip)

    center, turn, _ = state(t)
    marker_t = t + 0.4 / rate
    center += rng.normal(0, noise[0], center.shape)
    turn = Rotation.from_rotvec(rng.normal(0, noise[1], center.shape)) * turn
    marker = state(marker_t)[2] + rng.normal(0, min(noise[0], 0.001), center.shape)
    return Tracks(
        object=np.column_stack([start_s + t, center, turn.as_quat()]),
        marker=np.column_stack([start_s + marker_t, marker]),
        table=np.array([[start_s, 0, 0, 1, 0]]),
    )


def session(count, seed=0, noise=(0.001, 0.007)):
    """Pushes of varied speed and place, with the box put down anew before each."""
    rng = np.random.default_rng(seed)
    return Tracks.join(
        push_tracks(
            speed=rng.uniform(0.03, 0.1),
            spin=rng.uniform(-0.5, 0.5),
            offset=rng.uniform(-0.9, 0.9),
            yaw=rng.uniform(-3, 3),
            noise=noise,
            start_s=START_S + 3.5 * push,
            seed=seed + push,
        )
        for push in range(count)
    )


def seen_from(tracks, turn, shift):
    """The same tracks in another frame: p -> turn p + shift."""
    poses, marker, table = tracks.object.copy(), tracks.marker.copy(), tracks.table.copy()
    poses[:, 1:4] = turn.apply(poses[:, 1:4]) + shift
    poses[:, 4:] = (turn * Rotation.from_quat(poses[:, 4:])).as_quat()
    marker[:, 1:] = turn.apply(marker[:, 1:]) + shift
    table[:, 1:4] = table[:, 1:4] @ turn.as_matrix().T
    table[:, 4] -= table[:, 1:4] @ shift
    return replace(tracks, object=poses, marker=marker, table=table)


def during(tracks, from_s, to_s):
    streams = tracks.streams().items()
    return Tracks(**{n: rows[(rows[:, 0] >= from_s) & (rows[:, 0] < to_s)] for n, rows in streams})


def ticks(tracks, step_s=1 / 30):
    """The tracks as they would arrive live."""
    stamps = np.concatenate([rows[:, 0] for rows in tracks.streams().values()])
    edges = np.arange(stamps.min() - 0.001, stamps.max() + step_s, step_s)
    return [during(tracks, *pair) for pair in zip(edges, edges[1:])]


def streamed(chunks, label="move", rig=RIG):
    stream = PushStream(rig, label, SETTINGS)
    return [push for chunk in chunks for push in stream.add(chunk)] + stream.finish(), stream


def pushes_of(tracks, label="move", rig=RIG, **more):
    return derive(tracks, rig, label, SETTINGS, **more)


def samples_of(pushes):
    return join_tables(push.samples for push in pushes)


def assert_same(pushes, expected, columns=None, atol=1e-7):
    assert len(pushes) == len(expected) > 0
    samples, wanted = samples_of(pushes), samples_of(expected)
    for name in columns or wanted:
        np.testing.assert_allclose(samples[name], wanted[name], 0, atol, err_msg=name)
