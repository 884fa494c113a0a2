import cv2
import numpy as np
import pytest
import shapely
from scipy.spatial.transform import Rotation

from pushlab.control.tabletop import Tabletop
from pushlab.data import Camera, Frame, Rig, Tracks
from pushlab.geometry import pose_row
from pushlab.perception.obstacles import ObstacleMap
from pushlab.perception.standing import Others
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.footprint import Footprint
from pushlab.shapes.prism import Prism
from pushlab.simulation.rig import SimulatedRig
from pushlab.steering.arguments import obstacle_outlines

SETTINGS = load_settings()
BOX = Cuboid((0.18, 0.12, 0.06))


def body(x, y, z, yaw=0.0, roll=0.0):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("xz", (roll, yaw)).as_matrix(), (x, y, z)
    return pose


def show(top, stamp_s, pose, shape=BOX):
    marker = np.array([[stamp_s, 0.3, 0.1, 0.72]])
    top.add(Tracks(pose_row(stamp_s, pose)[None], marker), Rig(shape, 0.01, "world"))


def test_without_a_camera_the_table_is_under_the_object():
    top = Tabletop(SETTINGS)
    assert not top.is_ready
    show(top, 1.0, body(0.5, 0.2, 0.76, yaw=0.4, roll=np.pi / 2))
    assert top.pose == pytest.approx((0.5, 0.2, 0.4))
    assert top.tip == pytest.approx((0.3, 0.1, 0.02))
    assert top.up_in_body == pytest.approx((0, 1, 0))
    assert top.shape == Cuboid((0.18, 0.06, 0.12))


def test_a_jump_to_a_symmetric_pose_is_no_turn():
    top, plank = Tabletop(SETTINGS), Prism([(0, 0), (0.2, 0), (0.2, 0.1), (0, 0.1)], 0.04)
    show(top, 1.0, body(0.5, 0.2, 0.72), plank)
    show(top, 1.1, body(0.71, 0.3, 0.72, yaw=np.pi), plank)
    assert top.pose == pytest.approx((0.51, 0.2, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("pose", "words"),
    [(body(0.5, 0.2, 0.76), "30 mm above"), (body(0.5, 0.2, 0.76, roll=np.pi / 2), "toppled")],
)
def test_a_lifted_or_toppled_object_is_upset_until_it_is_settled(pose, words):
    top = Tabletop(SETTINGS)
    show(top, 1.0, body(0.5, 0.2, 0.73))
    assert not top.upset
    show(top, 3.0, pose)
    assert words in top.upset
    top.settle()
    assert not top.upset


def test_a_yaw_is_unseen_only_while_the_tracker_is_blind_about_the_vertical():
    top = Tabletop(SETTINGS)
    show(top, 1.0, body(0.5, 0.2, 0.73, yaw=0.3))
    top.add(Tracks(blind=np.array([[1.0, 0, 0, 1]])), top.rig)
    assert not top.is_yaw_seen
    show(top, 1.1, body(0.5, 0.2, 0.73, yaw=0.4))
    assert top.is_yaw_seen


def test_rows_that_are_no_measurement_are_not_a_sighting():
    top = Tabletop(SETTINGS)
    show(top, 1.0, body(0.5, 0.2, 0.73))
    poses = np.array([[2.0, 0, 0, 0, 0, 0, 0, 0], [2.1, np.nan, 0, 0, 0, 0, 0, 1]])
    top.add(Tracks(poses, np.array([[2.0, np.inf, 0, 0]])), top.rig)
    assert top.stamps_s == [1.0, 1.0]


def watch(top, rig, ticks):
    """Return each frame's outlines, in the simulator's frame, which the tracks are given in."""
    looks = []
    for tick in ticks:
        truth = tick.truth
        pose = truth.table_from_camera @ truth.camera_from_box_at_depth
        marker = np.array([[truth.color_stamp_s, *truth.marker_on_table]])
        tracks = Tracks(pose_row(truth.depth_stamp_s, pose)[None], marker)
        top.add(tracks, Rig(rig.scene.shape, rig.scene.marker_radius_m, "table"))
        top.look(tick.images, truth.table_from_camera)
        if top.looks >= 2:
            looks.append([shapely.Polygon(each) for each in top.obstacles])
    return looks


def assert_outlined(seen, rig):
    assert len(seen) == len(rig.obstacles)
    for true in map(shapely.Polygon, rig.obstacles):
        (own,) = (each for each in seen if each.intersects(true))
        assert own.buffer(0.003).contains(true)
        assert true.buffer(0.018).contains(own)


@pytest.mark.parametrize(("arm", "elevation_rad"), [(True, 0.785), (False, 0.785), (False, 1.4)])
def test_obstacles_are_outlined_and_neither_the_object_nor_its_pusher_is(arm, elevation_rad):
    scene = {"arm": arm, "obstacles": 2, "shape": "tee", "camera_elevation_rad": elevation_rad}
    with SimulatedRig(SETTINGS, **scene) as rig:
        top, middle = Tabletop(SETTINGS), rig.scene.middle()[:2]
        rig.place_obstacles([(*(middle + (-0.2, 0.1)), 1), (*(middle + (0.1, 0.22)), 0)])
        watch(top, rig, rig.rest(0.6))
        stroke = rig.stroke(middle + (0, -0.15), middle, speed_m_s=0.1)
        for seen in watch(top, rig, stroke):
            assert_outlined(seen, rig)


def test_an_obstacle_is_kept_while_hidden_and_forgotten_once_seen_to_be_gone():
    with SimulatedRig(SETTINGS, arm=True, obstacles=1, box_size_m=(0.2, 0.05, 0.25)) as rig:
        top, (x, y, _) = Tabletop(SETTINGS), rig.scene.middle()
        for box_x in (x - 0.25, x):
            rig.place_box(box_x, y, 0)
            rig.put_marker((x + 0.25, y - 0.1))
            rig.place_obstacles([(x, y + 0.09, 0)])
            assert_outlined(watch(top, rig, rig.rest(0.6))[-1], rig)
        rig.place_box(x - 0.25, y, 0)
        rig.place_obstacles([(x + 0.15, y + 0.1, 0)])
        assert_outlined(watch(top, rig, rig.rest(0.6))[-1], rig)


def from_above(heights_m):
    """The outlines that a camera 1 m up makes of a map of heights round a small object."""
    frame = Frame(Camera(), np.zeros((480, 640, 3), np.uint8), 1.0, 1 - heights_m, 1.0)
    speck = Footprint(np.array([(0, 0), (0.01, 0), (0, 0.01)]), 0.02)
    seen = ObstacleMap(np.zeros(2))
    for _ in range(2):
        seen.update(frame, body(0, 0, 1, roll=np.pi), Others(speck, False, np.eye(3)[2], 0.01))
    return [shapely.Polygon(each) for each in seen.outlines]


def test_a_fence_round_the_work_does_not_swallow_it():
    heights_m = np.zeros((480, 640), np.float32)
    cv2.rectangle(heights_m, (150, 80), (490, 400), (0.04,), thickness=14)
    fence = shapely.union_all(from_above(heights_m))
    assert fence.distance(shapely.Point(0, 0)) > 0.25
    assert fence.buffer(0.005).contains(shapely.box(-0.31, -0.293, 0.31, 0.293).exterior)


@pytest.mark.parametrize("seed", range(5))
def test_the_pilot_takes_the_outlines_of_any_litter(seed):
    heights_m, rng = np.zeros((480, 640), np.float32), np.random.default_rng(seed)
    for ends in rng.integers(20, 460, (12, 2, 2)).tolist():
        cv2.line(heights_m, *ends, (rng.uniform(0.02, 0.03),), thickness=int(rng.integers(4, 14)))
    assert obstacle_outlines(from_above(heights_m))
