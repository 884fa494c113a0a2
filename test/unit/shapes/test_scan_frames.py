"""Two scans of one object, each in its own frame."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pushlab.errors import PushlabError
from pushlab.shapes.mesh import Mesh
from pushlab.shapes.prism import Prism
from pushlab.shapes.scan_frames import check_one_frame, in_place_of

ELL = Prism(np.array([(0, 0), (0.15, 0), (0.15, 0.05), (0.05, 0.05), (0.05, 0.1), (0, 0.1)]), 0.04)


def scanned(yaw_rad, shift_m):
    mesh = ELL.mesh.moved(Rotation.from_euler("z", yaw_rad).as_matrix(), (shift_m, 0, 0))
    return Mesh(mesh.vertices, mesh.triangles, is_scan=True)


def test_a_given_model_is_moved_into_a_scan_s_frame():
    scan = scanned(1.0, 0.03)
    assert np.abs(in_place_of(scan, ELL).distance_m(scan.vertices)).max() < 0.001


def test_one_table_takes_scans_of_one_frame_only():
    check_one_frame([scanned(0, 0), None, scanned(0, 0.001)])
    with pytest.raises(PushlabError, match="separate scans"):
        check_one_frame([scanned(0, 0), scanned(1.0, 0)])
