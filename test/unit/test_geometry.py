import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from pushlab.geometry import (
    plane_of,
    pose_matrix,
    pose_row,
    table_from_source,
    table_pose,
    wrap_angle,
)
from pushlab.motion.series import LineFitter, noise_of

turns = st.tuples(*[st.floats(-np.pi, np.pi)] * 3).map(Rotation.from_rotvec)


@given(turns)
def test_poses_agree_with_scipy_both_ways(turn):
    matrix = pose_matrix([1, 2, 3, *(-2 * turn.as_quat())])
    assert matrix[:3, :3] == pytest.approx(turn.as_matrix())
    assert pose_matrix(pose_row(5.0, matrix)[1:]) == pytest.approx(matrix)


@given(turns)
def test_table_frame_is_level_with_its_origin_below_the_source(turn):
    up = turn.apply((0, 0, 1))
    matrix = table_from_source([*up, 0.7])
    assert matrix[:3, :3] @ matrix[:3, :3].T == pytest.approx(np.eye(3))
    assert np.linalg.det(matrix) == pytest.approx(1)
    assert matrix[2] == pytest.approx([*up, 0.7])
    assert not matrix[:2, 3].any()
    pose = table_pose([*up, 0.7])
    assert pose_matrix(pose) @ matrix == pytest.approx(np.eye(4))
    assert plane_of(pose) == pytest.approx([*up, 0.7])


def test_wrap_angle():
    assert wrap_angle(np.radians([190, -190, 10])) == pytest.approx(np.radians([-170, 170, 10]))


def test_line_fits_match_polyfit_on_uneven_stamps():
    rng = np.random.default_rng(0)
    stamps, values = np.sort(rng.uniform(0, 3, 90)), rng.normal(size=(90, 2))
    lines = LineFitter(stamps, values).through(stamps[[20]], np.array([12]), np.array([31]))
    slope, value = np.polyfit(stamps[12:31] - stamps[20], values[12:31], 1)
    assert lines.slope[0] == pytest.approx(slope)
    assert lines.value[0] == pytest.approx(value)


@pytest.mark.parametrize("dimensions", [1, 3, 6])
def test_noise_is_measured_under_motion(dimensions):
    stamps = np.arange(3000) / 30
    noise = np.random.default_rng(0).normal(0, 0.001, (3000, dimensions))
    measured = noise_of(stamps, 0.1 * np.sin(stamps)[:, None] + noise)
    assert measured == pytest.approx(0.001 * dimensions**0.5, rel=0.12)
