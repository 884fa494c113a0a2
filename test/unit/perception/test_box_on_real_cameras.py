"""The box tracker with wrong sizes, twins, grippers and the faults of real depth cameras."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from box_scenes import SIZE, VGA, Studio, Thing, assert_sees, errors, pose, standing, tracker_for

from pushlab.data import Camera, Frame
from pushlab.geometry import pose_matrix
from pushlab.perception.box.color_offset import OffsetPrior
from pushlab.perception.box.drawing import corner_pixels
from pushlab.perception.box.erosion import Erosion
from pushlab.perception.box.fit import Box, Fitter
from pushlab.perception.box.template import Template
from pushlab.perception.box.tracker import PATIENCE_FRAMES
from pushlab.perception.frame_arrays import FrameArrays, intrinsics_of
from pushlab.perception.table import Surface
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import read_frames

SCREEN = Thing(pose(0.12, -0.1, 0.15), (0.16, 0.3, 0.02), round_axes=2)  # hides one end of the box
BEHIND = standing((0.1, 0.05, 0.09), 0.25, 0.2, 0.3)
CUBE_M = (0.085,) * 3


@pytest.fixture(scope="module")
def rgbd(real_data):
    return real_data / "rgbd"


def outline(frame, camera_from_box, size_m):
    corners = corner_pixels(np.array(intrinsics_of(frame.camera)), camera_from_box, size_m)
    return cv2.convexHull(np.rint(corners).astype(np.int32))


def test_the_size_is_the_median_of_the_views_however_long_each_lasts():
    tracker, studio, lengths_m = tracker_for(None), Studio(), []
    for length_m, x, yaw, frames in (
        (0.186, -0.1, 0.3, 40),
        (0.18, 0.1, 1.2, 3),
        (0.179, 0, 0.8, 3),
    ):
        frame = studio.frame(standing((length_m, 0.12, 0.06), x, yaw=yaw))
        for _ in range(frames):
            assert tracker.update(frame).status == "tracking"
        lengths_m.append(tracker.size_m[0])
    assert lengths_m == pytest.approx([0.186, 0.183, 0.18], abs=0.001)


def test_a_lifted_box_is_not_measured_taller():
    tracker, studio = tracker_for(None), Studio()
    for step in range(32):
        box = Thing(pose(z=0.03 + 0.002 * step, yaw=0.03 * step), SIZE)
        assert_sees(tracker, studio, box)
    assert tracker.size_m == pytest.approx(SIZE, abs=0.001)


def real_views(rgbd, numbers):
    """Two seconds of each frame of boxes_on_table."""
    stamps_s = itertools.count(0, 1 / 30)
    for number in numbers:
        color, depth = (
            cv2.imread(str(rgbd / f"boxes_on_table/learn{number:02}_{kind}.png"), -1)
            for kind in ("color", "depth")
        )
        for stamp_s in itertools.islice(stamps_s, 60):
            yield Frame(Camera(), color, stamp_s, depth.astype(np.float32) / 1000, stamp_s)


@pytest.mark.parametrize("views", [(6, 9), (2, 14), (7, 8)])
def test_a_real_box_is_one_box_and_two_views_give_one_size_in_either_order(rgbd, views):
    def measured_m(*numbers):
        tracker = tracker_for(None)
        assert {tracker.update(frame).status for frame in real_views(rgbd, numbers)} == {"tracking"}
        return tracker.size_m

    one_m, other_m = map(measured_m, views)
    assert np.abs(np.subtract(one_m, other_m)).max() > 0.005
    assert Cuboid(one_m).matches(Cuboid(other_m))
    for order in (views, views[::-1]):
        assert measured_m(*order) == pytest.approx(np.mean([one_m, other_m], axis=0), abs=0.0015)


@pytest.mark.parametrize("off_m", [0.006, -0.006, 0.014, -0.014])
@pytest.mark.parametrize("sides", [(1, 1, 1), (1, -1, 0), (0, 0, 1)])
def test_a_wrongly_given_size_gives_way_to_the_measured_one_which_is_named(off_m, sides):
    given_m = (SIZE + off_m * np.array(sides)).tolist()
    tracker, studio = tracker_for(given_m), Studio()
    for x in (0.0, 0.003, -0.15):
        assert_sees(tracker, studio, standing(SIZE, x, yaw=0.5), BEHIND)
        assert tracker.size_m == pytest.approx(SIZE, abs=0.001)
    assert "0.180 x 0.120 x 0.060 m box" in tracker.description
    assert f"given {given_m[0]:.3f} x" in tracker.description


def test_a_box_of_the_given_size_is_preferred_to_a_near_miss_in_front():
    near_miss, box = standing((0.17, 0.13, 0.06), -0.12, -0.1), standing(SIZE, 0.12, 0.1, 0.4)
    tracker = tracker_for()
    assert_sees(tracker, Studio(), box, near_miss)
    assert tracker.size_m == SIZE and "given" not in tracker.description


@pytest.mark.parametrize("first", [78, 58])
def test_a_real_cube_is_followed_while_depth_leaps_and_the_colour_trails(rgbd, first):
    """Played backwards, with stamps that say nothing of it. A row of tags runs beside its top."""
    true = pose_matrix(np.loadtxt(rgbd / "cube_reference.csv", delimiter=",", skiprows=1)[:, 1:])
    frames = list(itertools.islice(read_frames(rgbd / "cube.bag", load_settings()), first + 1))
    tracker, misses_m = tracker_for(CUBE_M), []
    for row, at in zip(range(first, first - 16, -1), frames):
        frame = replace(frames[row], color_stamp_s=at.color_stamp_s, depth_stamp_s=at.depth_stamp_s)
        misses_m.append(tracker.update(frame).camera_from_box[:3, 3] - true[row, :3, 3])
    assert np.linalg.norm(misses_m - np.median(misses_m, axis=0), axis=1).max() < 0.007


def test_a_colour_camera_that_is_turned_a_little_leaves_the_range_as_it_is():
    tracker, studio, box = tracker_for(), Studio(), standing(SIZE, 0.36, yaw=0.5)
    lens = np.array([[VGA.fx, 0, VGA.cx], [0, VGA.fy, VGA.cy], [0, 0, 1]])
    turn = cv2.Rodrigues(np.array([0, 0.005, 0]))[0]
    for _ in range(4):
        frame = studio.frame(box)
        turned = cv2.warpPerspective(frame.color_bgr, lens @ turn @ np.linalg.inv(lens), (640, 480))
        seen = tracker.update(replace(frame, color_bgr=turned))
    assert np.linalg.norm(seen.camera_from_box[:3, 3] - turn @ studio.truth(box)[:3, 3]) < 0.001


@pytest.mark.parametrize("center_x", [0.0, 3.0])
def test_a_plain_edge_or_a_place_out_of_view_is_not_matched_as_print(center_x):
    color_bgr, box = np.zeros((480, 640, 3), np.uint8), Box(pose(center_x, z=1), np.full(3, 0.05))
    color_bgr[240:] = 200
    arrays = FrameArrays.of(Frame(VGA, color_bgr, 0.0, np.ones((480, 640), np.float32), 0.0))
    fitter, prior = Fitter(arrays, Surface(np.zeros(4)), 1.0, Erosion()), OffsetPrior(0j, 5.0, 99j)
    template = Template(color_bgr, box.camera_from_box, None, 0j)
    assert template.narrowed(prior, fitter, box, None) == prior


def under_a_gripper(frame, camera_from_cube, lowered):
    """Paint a palm and two fingers, with their shadows, over the upper half of the real cube."""
    left, top, width, height = cv2.boundingRect(outline(frame, camera_from_cube, CUBE_M))
    mask = np.zeros(frame.depth_m.shape, np.uint8)
    for start, stop, reach in ((-0.2, 1.2, 0.25), (0.15, 0.27, 0.65), (0.7, 0.82, 0.65)):
        corner = round(left + stop * width), round(top + (reach - 1.2 * (1 - lowered)) * height)
        cv2.rectangle(mask, (round(left + start * width), 0), corner, 1, -1)
    color_bgr, depth_m = frame.color_bgr.copy(), frame.depth_m.copy()
    depth_m[cv2.dilate(mask, np.ones((7, 11))) > 0] = 0
    color_bgr[mask > 0], depth_m[mask > 0] = 40, camera_from_cube[2, 3] - 0.075
    return replace(frame, color_bgr=color_bgr, depth_m=depth_m)


@pytest.mark.parametrize("side_m", [None, 0.085, 0.073, 0.097])
def test_a_real_cube_half_under_a_gripper_is_not_lost(rgbd, side_m):
    true = pose_matrix(np.loadtxt(rgbd / "cube_reference.csv", delimiter=",", skiprows=1)[:, 1:])
    tracker, held = tracker_for(side_m and (side_m,) * 3), []
    for row, frame in enumerate(read_frames(rgbd / "cube.bag", load_settings())):
        seen = tracker.update(under_a_gripper(frame, true[row], min(row / 15, 1))).camera_from_box
        held.append(seen is not None and errors(seen, true[row])[0] < 20)
    assert np.mean(held) >= 0.97
    assert tracker.size_m == pytest.approx(CUBE_M, abs=0.005)


@pytest.mark.parametrize(
    ("yaw", "seen_empty"), [(1.0, True), (0.2, False), (1.0 + np.pi / 2, False)]
)
def test_the_box_is_found_where_a_twin_stood(yaw, seen_empty):
    box, twin = standing(SIZE, -0.1, -0.1, 0.5), standing(SIZE, 0.15, 0.15, 1.0)
    tracker, studio = tracker_for(), Studio()
    assert_sees(tracker, studio, box, twin)
    if seen_empty:
        assert_sees(tracker, studio, box)
    assert_sees(tracker, studio, standing(SIZE, 0.15, 0.15, yaw))


def test_a_twin_that_was_only_hidden_is_still_not_taken():
    box, twin = standing(SIZE, -0.1, -0.1, 0.5), standing(SIZE, 0.15, 0.15, 1.0)
    tracker, studio = tracker_for(), Studio()
    assert_sees(tracker, studio, box, twin)
    cover = Thing(pose(0.15, 0.05, 0.15), (0.3, 0.3, 0.05), round_axes=2)
    for things in ((twin, cover), (twin,)):
        assert tracker.update(studio.frame(*things)).status.startswith("lost")


def test_a_cleared_table_has_no_box():
    studio = Studio()
    for pick, things, advice in ((0, [SCREEN], "uncover"), (1, [], "box.pick")):
        tracker = tracker_for(None, pick)
        assert advice in tracker.update(studio.frame(standing(SIZE), *things)).status
        assert tracker.update(studio.frame()).status.startswith("no box: stand one")


def test_choosing_again_waits_again_for_a_covered_box():
    tracker, studio, box = tracker_for(None), Studio(), standing(SIZE)
    covered = studio.frame(box, SCREEN, BEHIND)
    statuses = [tracker.update(covered).status for _ in range(PATIENCE_FRAMES + 1)]
    assert "uncover" in statuses[-2] and statuses[-1] == "tracking"
    tracker.choose(0)
    assert "uncover" in tracker.update(covered).status
    assert_sees(tracker, studio, box, BEHIND)


@pytest.mark.parametrize("size_m", [SIZE, None])
@pytest.mark.parametrize(
    "kernel",
    [
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13)),
        cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (21, 21)),
        np.array([[1] * 9 + [0] * 8], np.uint8),
    ],
    ids=["6 px all round", "10 px all round", "8 px on the left"],
)
def test_depth_lost_along_the_outline_shifts_neither_centre_nor_size(size_m, kernel):
    tracker, studio = tracker_for(size_m), Studio()
    for step in range(6):
        box = standing(SIZE, 0.004 * step, yaw=0.5)
        frame = studio.frame(box)
        mask = np.zeros(frame.depth_m.shape, np.uint8)
        cv2.fillConvexPoly(mask, outline(frame, studio.truth(box), SIZE), 1)
        frame.depth_m[mask > cv2.erode(mask, kernel)] = 0
        assert errors(tracker.update(frame).camera_from_box, studio.truth(box))[0] < 1
    assert tracker.size_m == pytest.approx(SIZE, abs=0.002)


def test_print_along_an_eroded_edge_is_not_taken_for_the_outline():
    with SimulatedRig(load_settings(), 0, depth_erosion_px=6) as rig:  # the box has such a stripe
        frame, _, truth = next(rig.session("rotate", 1))
    seen = tracker_for(None).update(frame)
    assert errors(seen.camera_from_box, truth.camera_from_box_at_depth)[0] < 1


def test_a_box_first_measured_far_too_short_is_found_again():
    tracker, studio = tracker_for(None), Studio()
    assert_sees(tracker, studio, standing((0.164, 0.12, 0.06), -0.1, yaw=0.3))
    assert_sees(tracker, studio, standing(SIZE, 0.15, yaw=1.0))


def test_a_simulated_push_with_eroded_depth_and_a_sweeping_delay_is_followed_to_2_mm():
    tracker, delays_s = tracker_for(None), []
    with SimulatedRig(load_settings(), 3, depth_erosion_px=8, depth_sweep_period_s=1.5) as rig:
        for frame, _, truth in itertools.islice(rig.session("rotate", 1), 60):
            delays_s.append(frame.depth_stamp_s - frame.color_stamp_s)
            true = truth.camera_from_box_at_depth if delays_s[-1] > 0 else truth.camera_from_box
            assert errors(tracker.update(frame).camera_from_box, true)[0] < 2
    assert min(delays_s) < -0.01 and max(delays_s) > 0.019
