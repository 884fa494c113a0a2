import numpy as np
import pytest
from scripted_pushes import SETTINGS

from pushlab.data import Rig, Tracks
from pushlab.motion.recipes import DEFAULT
from pushlab.motion.rules import Rules
from pushlab.motion.upward import table_frame
from pushlab.shapes.prism import Prism


@pytest.mark.parametrize("sign", [1, -1])
def test_a_planar_log_has_z_up_even_if_its_shape_would_not_stand_so(sign):
    wedge = Prism([(0, 0), (0.14, 0), (0.05, 0.1)], 0.04)
    on_edge = wedge.mesh.moved(np.array([(1, 0, 0), (0, 0, -sign), (0, sign, 0)]))
    rules = Rules.checked(Rig(on_edge, 0.005), None, SETTINGS, DEFAULT)
    poses = np.array([[t, t / 10, t / 10, 0, 0, 0, 0, 1] for t in np.arange(30) / 30])
    assert table_frame(Tracks(object=poses), rules)[2, :3].tolist() == [0, 0, 1]
