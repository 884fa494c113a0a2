import numpy as np
import pytest

from pushlab.data import Rig, Tracks
from pushlab.guidance.coach import HIDDEN, Coach
from pushlab.motion.stream import PushStream
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid


@pytest.mark.parametrize("speed_m_s, alert", [(-0.1, HIDDEN), (0.1, "")])
def test_a_marker_going_behind_the_box_is_told_from_one_taken_away(speed_m_s, alert):
    """The camera looks straight down. The marker is last seen 1 cm clear of the box's outline."""
    stream, coach = (
        PushStream(Rig(Cuboid((0.1, 0.1, 0.1)), 0.012), "move", load_settings()),
        Coach(),
    )
    for index in range(35):
        t = 100 + index / 30
        marker = [[t, 0.065 + speed_m_s * (index - 10) / 30, 0, 0.99]][: index <= 10]
        box, table = [[t, 0, 0, 0.95, 1, 0, 0, 0]], [[t, 0, 0, -1, 1]]
        marker = np.reshape(marker, (-1, 4))
        stream.add(Tracks(object=np.array(box), marker=marker, table=np.array(table)))
        said = coach.alert(stream.live(), np.zeros(3))
    assert said == alert
