import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from scripted_pushes import (
    RIG,
    SETTINGS,
    assert_same,
    during,
    push_tracks,
    pushes_of,
    samples_of,
    seen_from,
    session,
    streamed,
    ticks,
)

from pushlab.data import Tracks
from pushlab.motion.stream import PushStream

seeds = st.integers(0, 10_000)
FRAME_FREE = ("x", "y", "z", "vz", "wz", "t", "push", "tip_vx", "tip_vy", "touch_offset")


def assert_same_rows(pushes, expected):
    assert len(pushes) == len(expected)
    for push, wanted in zip(pushes, expected):
        for name, value in wanted.row._asdict().items():
            close = value if isinstance(value, str) else pytest.approx(value, rel=1e-12)
            assert getattr(push.row, name) == close, name


def level_speeds(pushes):
    samples = samples_of(pushes)
    return np.hypot([samples["vx"], samples["wx"]], [samples["vy"], samples["wy"]])


@given(seeds)
def test_a_rigid_change_of_frame_only_turns_the_tables_x_axis(seed):
    rng, tracks = np.random.default_rng(seed), session(2, seed)
    moved = seen_from(tracks, Rotation.from_quat(rng.normal(size=4)), rng.normal(size=3))
    assert_same(pushes_of(moved), pushes_of(tracks), FRAME_FREE)
    assert level_speeds(pushes_of(moved)) == pytest.approx(level_speeds(pushes_of(tracks)))


@given(seeds, st.floats(0.3, 1.55), st.floats(-0.3, 0.3))
def test_without_a_table_up_is_found_for_any_camera_above_it(seed, elevation, roll):
    rng = np.random.default_rng(seed)
    tracks = push_tracks(spin=rng.choice([0, 0.4]), offset=0.5, yaw=rng.uniform(-3, 3))
    turn = Rotation.from_euler("xz", (np.pi / 2 + elevation, roll))
    camera = seen_from(tracks, turn, (0, 0, 0.9) - turn.apply((0.1, 0.5, 0)))
    rig = replace(RIG, frame_id="camera_rgb_optical_frame")
    found = pushes_of(replace(camera, table=Tracks().table), rig=rig)
    assert_same(found, pushes_of(tracks), ("x", "y", "z", "vz", "wz"), atol=1e-6)


@given(seeds)
def test_quaternion_signs_change_nothing(seed):
    tracks = session(2, seed)
    poses = tracks.object.copy()
    poses[:, 4:] *= np.random.default_rng(seed).choice([-1, 1], (len(poses), 1))
    assert_same(pushes_of(replace(tracks, object=poses)), pushes_of(tracks), atol=1e-12)


@given(seeds, st.floats(0.02, 3), st.floats(0, 0.5))
def test_chunks_and_arrival_order_change_nothing(seed, chunk_s, lateness_s):
    rng, tracks = np.random.default_rng(seed), session(3, seed)
    chunks = {}
    for name, rows in tracks.streams().items():
        arrival_s = rows[:, 0] + rng.uniform(0, lateness_s, len(rows))
        for row in np.argsort(arrival_s):
            chunk = chunks.setdefault(arrival_s[row] // chunk_s, {})
            chunk.setdefault(name, []).append(rows[row])
    arrivals = [
        Tracks(**{name: np.array(rows) for name, rows in chunks[key].items()})
        for key in sorted(chunks)
    ]
    pushes, expected = streamed(arrivals)[0], pushes_of(tracks)
    assert_same(pushes, expected, atol=1e-12)
    assert_same_rows(pushes, expected)


@given(seeds)
def test_damaged_tracks_give_finite_samples_and_the_same_live(seed):
    rng, streams = np.random.default_rng(seed), session(2, seed).streams()
    for name in ("object", "marker"):
        rows = streams[name]
        for start in rng.integers(len(rows), size=rng.integers(6)):
            damaged = rows[start : start + rng.choice([1, 2, 10, 60]), 1:]
            damaged[:] = [np.nan, 0, damaged[0], damaged + rng.normal(0, 0.05)][rng.integers(4)]
        streams[name] = rows[rng.random(len(rows)) < rng.choice([0.05, 0.5, 1, 1])]
    stream, pushes = PushStream(RIG, "free", SETTINGS), []
    for chunk in ticks(Tracks(**streams), 0.2):
        pushes += stream.add(chunk)
        stream.live()
    pushes += stream.finish()
    assert_same_rows(pushes, pushes_of(Tracks(**streams), "free"))
    assert all(np.isfinite(column).all() for column in samples_of(pushes).values())


def test_a_push_of_minutes_is_split_with_no_frame_twice():
    tracks = push_tracks(speed=0.02, seconds=130, noise=(0.0002, 0.002))
    pushes = pushes_of(tracks)
    stamps = samples_of(pushes)["t"]
    assert len(pushes) == 3 and len(stamps) > 129 * 30 and (np.diff(stamps) > 0).all()
    assert_same(streamed(ticks(tracks, 2))[0], pushes, atol=1e-12)


@pytest.mark.parametrize("silent", [(), ("object", "marker")])
def test_memory_is_flat_over_an_hour(silent):
    wrench = np.column_stack([100 + np.arange(70) / 10, np.ones((70, 6))])
    streams = replace(during(session(2), 0, 107), wrench=wrench).streams()
    stream, used = PushStream(RIG, "move", SETTINGS), []
    for lap in range(520):
        later = {name: rows.copy() for name, rows in streams.items() if name not in silent}
        for rows in later.values():
            rows[:, 0] += 7 * lap
        stream.add(Tracks(**later))
        used.append(len(pickle.dumps(stream)))
    assert max(used[260:]) < 1.1 * max(used[:260])
