import dataclasses

import numpy as np
import pytest
from box_scenes import FLOOR, TABLE, Studio, Thing, looking, pose, standing
from hypothesis import given, settings
from hypothesis import strategies as st

from pushlab.perception.table import TableTracker, find_table

WALL = Thing(pose(0, 0.5, 0), (6.0, 0.1, 4.0))


@settings(max_examples=12)
@given(st.floats(0.6, 1.5), st.floats(0.3, 1.55), st.floats(-0.5, 0.5))
def test_the_table_is_found_and_not_the_floor_or_the_wall(distance, elevation, roll):
    studio = Studio(looking(distance, elevation, roll), room=(FLOOR, TABLE, WALL))
    plane = find_table(studio.frame(standing((0.2, 0.15, 0.1), yaw=0.3)))
    assert plane == pytest.approx(studio.table_from_camera[2], abs=0.003)


def test_no_depth_is_no_table():
    frame = Studio().frame()
    assert find_table(dataclasses.replace(frame, depth_m=frame.depth_m * 0)) is None


def test_the_tracker_follows_a_moving_camera_and_a_cut():
    studio, tracker = Studio(), TableTracker()
    for view in [(0.9, 0.8), (0.91, 0.81), (0.92, 0.83), (1.3, 0.5, 0.3), (1.3, 0.5, 0.31)]:
        studio.aim(looking(*view))
        assert tracker.update(studio.frame()) == pytest.approx(
            studio.table_from_camera[2], abs=0.002
        )


def test_a_still_table_is_steadier_than_single_frames():
    studio, tracker = Studio(), TableTracker()
    frames = [studio.frame() for _ in range(20)]
    followed = np.diff([tracker.update(frame) for frame in frames], axis=0)
    afresh = np.diff([find_table(frame) for frame in frames], axis=0)
    assert np.abs(followed).mean() < 0.6 * np.abs(afresh).mean()
