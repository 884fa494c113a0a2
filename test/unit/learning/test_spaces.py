import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_samples import made_samples

from pushlab.columns import MOTION_COLUMNS
from pushlab.learning.spaces import SPACES

ROW = dict(zip(MOTION_COLUMNS, np.array([[1, 2, 3, 3, -4, 0, -1, 2, 2]], float).T))


@pytest.mark.parametrize(
    ("space", "expected"),
    [
        ("1", [1, 2, 3, 3, -4, 0, -1, 2, 2]),
        ("2", [3, -4, 0, -1, 2, 2]),
        ("3", [1, 2, 3, 7, 5]),
        ("4", [7, 5]),
        ("5", [1, 2, 3, 5, 3]),
        ("6", [5, 3]),
        ("7", [1, 2, 3, 4, 2]),
        ("8", [4, 2]),
        ("9", [1, 2, 3]),
    ],
)
def test_the_nine_spaces(space, expected):
    assert SPACES[space].features(ROW).tolist() == [expected]


@given(st.floats(-3, 3))
def test_folded_features_ignore_face_side_and_heading(turn_rad):
    table = made_samples(pushes=2, frames=2)
    velocity = (table["vx"] + 1j * table["vy"]) * np.exp(1j * turn_rad)
    changes = {"x": table["y"], "y": -table["x"], "wz": -table["wz"]}
    turned = {**table, **changes, "vx": velocity.real, "vy": velocity.imag}
    np.testing.assert_allclose(SPACES["folded"].features(turned), SPACES["folded"].features(table))


def test_depth_takes_every_numbered_column_in_order():
    table = {f"depth_{n}": np.array([float(n)]) for n in reversed(range(12))}
    assert SPACES["depth"].features(table).tolist() == [list(range(12))]


def test_a_space_says_what_it_lacks():
    force = dict.fromkeys(("force_n", "fx", "fy"), np.array([1.0, np.nan]))
    assert SPACES["1"].lacks(ROW) == ""
    assert "no force" in SPACES["force"].lacks(ROW)
    assert "50% of the samples" in SPACES["force"].lacks(force)
