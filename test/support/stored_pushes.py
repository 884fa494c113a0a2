"""Tracks of simple pushes with known answers, and recordings made of them."""

from dataclasses import replace

import numpy as np

from pushlab.data import Rig, Tracks
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.recording.recorder import record

RIG = Rig(Cuboid((0.18, 0.12, 0.06)), 0.01, "map")
RIG_FLAGS = ["--box", "0.18", "0.12", "0.06", "--marker-radius", "0.01"]
START_S = 1_700_000_000.0
PUSH_S = 4.0  # each push takes this long, with its approach and rest
SPEED_M_S = 0.05


def one_push(start_s=START_S, offset=0.0, seed=0, rate_hz=30, rig=RIG):
    """The box moves from 1 s to 2 s. A push off the middle of the face also turns it."""
    rng = np.random.default_rng(seed)
    t = np.arange(round(PUSH_S * rate_hz)) / rate_hz
    pushed = np.clip(t - 1, 0, 1)
    yaw = -0.5 * offset * pushed
    center = np.column_stack([0.3 + SPEED_M_S * pushed, np.full_like(t, 0.1), 0 * t])
    gap = 0.08 * np.maximum(np.abs(t - 1.5) - 0.5, 0)
    x = -rig.shape.size_m[0] / 2 - rig.marker_radius_m - gap
    y = offset * rig.shape.size_m[1] / 2
    arm = np.column_stack([x * np.cos(yaw) - y * np.sin(yaw), x * np.sin(yaw) + y * np.cos(yaw)])
    tip = center + np.column_stack([arm, 0 * t])
    for points in (center, tip):
        points[:, :2] += rng.normal(0, 5e-5, (len(t), 2))
    quat = np.column_stack([0 * t, 0 * t, np.sin(yaw / 2), np.cos(yaw / 2)])
    return Tracks(
        object=np.column_stack([start_s + t, center, quat]),
        marker=np.column_stack([start_s + t, tip]),
    )


def some_pushes(count, offset=0.0, seed=0, rig=RIG):
    for number in range(count):
        yield one_push(START_S + number * PUSH_S, offset, [seed, number], rig=rig)


def frames(tracks):
    """Cut tracks whose streams share their stamps into one chunk a frame."""
    for row in range(len(tracks.marker)):
        yield Tracks(**{name: rows[row : row + 1] for name, rows in tracks.streams().items()})


def make_recording(path, label="move", pushes=3, seed=0, source="camera", box_size_m=None):
    rig = replace(RIG, shape=Cuboid(box_size_m or RIG.shape.size_m))
    tracks = some_pushes(pushes, 0.9 if label == "rotate" else 0.0, seed, rig)
    record(path, ((each, rig) for each in tracks), source, label, load_settings())
    return path


def planar_rows(tracks):
    """The columns t, x, y, yaw, tip_x, tip_y."""
    yaw = 2 * np.arctan2(tracks.object[:, 6], tracks.object[:, 7])
    return np.column_stack([tracks.object[:, :3], yaw, tracks.marker[:, 1:3]])


def write_planar_csv(path, rows):
    np.savetxt(path, rows, "%.6f", ",", header="t,x,y,yaw,tip_x,tip_y", comments="")
    return path


def record_until_stopped(path):
    """Record for ever, printing the count of finished pushes. Run it in a process to be killed."""
    from pushlab.storage.recording.recorder import Recorder

    with Recorder(path, "camera", "move", load_settings()) as recorder:
        print(0, flush=True)
        for tracks in some_pushes(10**6):
            if recorder.add(tracks, RIG):
                print(len(recorder.pushes), flush=True)
