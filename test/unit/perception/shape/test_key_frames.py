import numpy as np

from pushlab.perception.frame_arrays import FrameArrays
from pushlab.perception.shape import texture
from pushlab.perception.shape.key_frame import KeyFrame
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.view import View
from pushlab.perception.table import find_surfaces
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder

CAN, SCREEN = Cylinder(0.08, 0.09), Cuboid((0.06, 0.01, 0.3))


def test_a_snapshot_that_is_mostly_hidden_gives_way_and_serves_again_later(stage):
    can, field = stage.put(CAN, printed=True), Model.given(CAN.mesh).field
    pose = stage.pose(can)

    def renewed(key, screen_x_m):
        arrays = FrameArrays.of(stage.frame(can, stage.put(SCREEN, screen_x_m, -0.1)))
        view = View.of(arrays, find_surfaces(arrays)[0])
        key = key or KeyFrame.blank(view, field, pose, ())
        return view, key.renewed(view, field, pose, pose, 1e8 * np.eye(6, 7))

    _, first = renewed(None, -0.035)
    view, second = renewed(first, 0.035)
    assert texture.unhidden(view, second.texture, pose) > 0.8 * len(second.texture) > 0
    assert renewed(second, -0.035)[1].snapshot is first.snapshot
