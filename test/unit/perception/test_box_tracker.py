import dataclasses
import inspect

import numpy as np
import pytest
from box_scenes import (
    SIZE,
    Studio,
    Thing,
    assert_sees,
    errors,
    hand,
    looking,
    pose,
    standing,
    tipped,
    tracker_for,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.perception import table
from pushlab.perception.box import edges, normal_equations, patches, projection, solver, steps
from pushlab.perception.box.size_estimate import SizeEstimate
from pushlab.perception.box.tracker import draw_box, warm_up
from pushlab.settings import load_settings
from pushlab.shapes.cylinder import Cylinder
from pushlab.simulation.rig import SimulatedRig

CLUTTER = (
    standing((0.08, 0.08, 0.12), -0.2, -0.15, round_axes=2),
    standing((0.07, 0.07, 0.07), 0.2, -0.15, round_axes=3),
    standing((0.1, 0.05, 0.09), 0.25, 0.2, 0.3, bgr=(200, 80, 40)),
)


@settings(max_examples=25)
@given(
    size=st.tuples(st.floats(0.12, 0.22), st.floats(0.06, 0.1), st.floats(0.02, 0.2)),
    yaw=st.floats(-3.1, 3.1),
    view=st.tuples(st.floats(0.7, 1.2), st.floats(0.6, 1.4), st.floats(-0.3, 0.3)),
)
def test_any_box_is_found_and_measured_in_one_frame(size, yaw, view):
    tracker = tracker_for(None)
    assert_sees(tracker, Studio(looking(*view)), standing(size, yaw=yaw), mm=1.5, degrees=1.0)
    assert tracker.size_m == pytest.approx(size, abs=0.0025)


@pytest.mark.parametrize(
    "camera",
    [
        Camera(320, 240, 262.5, 262.5, 159.5, 119.5),
        Camera(512, 424, 365, 365, 250, 205),
        Camera(848, 480, 610, 640, 430, 236),
        Camera(1920, 1080, 1060, 1060, 950, 545),
    ],
)
def test_other_cameras(camera):
    tracker, studio = tracker_for(), Studio(camera=camera)
    for step in range(4):
        assert_sees(tracker, studio, standing(SIZE, 0.004 * step, yaw=0.4), *CLUTTER, mm=1.5)


@pytest.mark.parametrize("noise", [0.0, 2.5])
def test_cleaner_and_noisier_cameras(noise):
    tracker, studio = tracker_for(None), Studio(noise=noise)
    for step in range(4):
        assert_sees(tracker, studio, standing(SIZE, 0.003 * step, yaw=0.4))


def test_a_flat_block_is_not_the_table():
    size, studio = (0.135, 0.09, 0.013), Studio()
    for tracker in (tracker_for(size), tracker_for(None)):
        for x in (0.0, 0.003, 0.2):
            assert_sees(tracker, studio, standing(size, x, yaw=0.4), degrees=1.0)


@pytest.mark.parametrize("size", [SIZE, None])
def test_found_among_clutter_with_a_hand_over_it(size):
    tracker = tracker_for(size)
    assert_sees(tracker, Studio(), standing(SIZE, yaw=0.2), hand(0, -0.08, 0.12), *CLUTTER)
    assert tracker.size_m == pytest.approx(SIZE, abs=0.002)


def test_round_things_are_not_boxes():
    seen = tracker_for(None).update(Studio().frame(*CLUTTER[:2], hand(0, 0, 0.03)))
    assert seen.camera_from_box is None and seen.status.startswith("no box")
    assert seen.plane is not None


def test_a_can_is_no_box_while_its_curve_is_hidden_and_a_box_in_its_place_soon_is():
    tracker = tracker_for(None)
    with SimulatedRig(load_settings(), 4, shape=Cylinder(0.075, 0.06)) as rig:
        for tick in rig.session("free", 1):
            assert tracker.update(tick.images).status.startswith("no box")
        place_xy = tick.truth.table_from_box[:2, 3]
    with SimulatedRig(load_settings()) as rig:
        rig.place_box(*place_xy, 0.0)
        statuses = [tracker.update(tick.images).status for tick in rig.rest(0.5)]
    assert statuses[0].startswith("no box") and statuses[-1] == "tracking"


def test_a_wrong_size_is_named():
    seen = tracker_for((0.25, 0.12, 0.06)).update(Studio().frame(standing(SIZE, yaw=0.3)))
    assert seen.camera_from_box is None and "0.25 x 0.12 x 0.06" in seen.status


def test_a_box_whose_end_is_hidden_is_not_measured_until_it_shows():
    tracker, studio, box = tracker_for(None), Studio(), standing(SIZE)
    screen = Thing(pose(0.12, -0.1, 0.15), (0.16, 0.3, 0.02), round_axes=2)
    assert "uncover" in tracker.update(studio.frame(box, screen, CLUTTER[2])).status
    assert tracker.size_m is None
    assert_sees(tracker, studio, box, CLUTTER[2])


def test_the_frontmost_is_chosen_and_another_can_be():
    front, back = standing((0.1, 0.07, 0.05), -0.1, -0.1, 0.5), standing(SIZE, 0.1, 0.1, -0.4)
    tracker, studio = tracker_for(None), Studio()
    assert_sees(tracker, studio, front, back)
    assert "0.100 x 0.070 x 0.050" in tracker.description and "1 of 2" in tracker.description
    tracker.choose(1)
    assert_sees(tracker, studio, back, front)
    assert tracker.size_m == pytest.approx(SIZE, abs=0.002)
    assert_sees(tracker_for(None, pick=1), studio, back, front)
    assert "box.pick is 2" in tracker_for(None, pick=2).update(studio.frame(front, back)).status


def test_bad_settings_are_refused():
    with pytest.raises(PushlabError, match="millimetres"):
        tracker_for((180, 120, 60))
    with pytest.raises(PushlabError, match="box.pick"):
        tracker_for(pick=-1)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 0, 1), (1, 2, 0)])
def test_axes_follow_the_order_of_the_given_size(order):
    studio, box = Studio(), standing(SIZE, yaw=0.7)
    seen = tracker_for([SIZE[k] for k in order]).update(studio.frame(box))
    turn = studio.truth(box)[:3, :3].T @ seen.camera_from_box[:3, :3]
    assert np.abs(turn) == pytest.approx(np.eye(3)[:, order], abs=0.02)
    assert np.linalg.det(turn) == pytest.approx(1.0)


def test_a_size_given_a_few_millimetres_off_does_not_shift_the_centre():
    tracker, studio = tracker_for((0.184, 0.117, 0.062)), Studio()
    for step in range(12):
        assert_sees(tracker, studio, standing(SIZE, 0.002 * step, yaw=0.3 + 0.03 * step), mm=0.7)
    assert tracker.size_m == (0.184, 0.117, 0.062)


def test_a_square_on_push_under_a_hand_is_followed():
    tracker, studio = tracker_for(), Studio()
    for step in range(20):
        x = 0.003 * step
        assert_sees(tracker, studio, standing(SIZE, x), hand(x - 0.06, -0.06, 0.1), mm=1.2)


def test_a_cube_keeps_its_axes_through_a_full_turn():
    size, studio, turns = (0.09, 0.09, 0.09), Studio(), []
    tracker = tracker_for(size)
    for yaw in np.arange(0, 6.3, 0.15):
        box = standing(size, yaw=yaw)
        seen = tracker.update(studio.frame(box))
        turns.append(studio.truth(box)[:3, :3].T @ seen.camera_from_box[:3, :3])
    assert np.abs(np.array(turns) - turns[0]).max() < 0.03


def test_toppling_is_followed_to_the_table():
    box = standing((0.06, 0.09, 0.18), -0.05, yaw=0.3)
    tracker, studio = tracker_for(box.size), Studio()
    for angle in np.minimum(0.006 * np.arange(20) ** 2, np.pi / 2):
        assert_sees(tracker, studio, tipped(box, angle), mm=1.5, degrees=1.0)


def test_a_lifted_box_is_not_held_to_the_table():
    tracker, studio = tracker_for(), Studio()
    for step in range(12):
        assert_sees(tracker, studio, Thing(pose(z=0.03 + 0.001 * step**2, yaw=0.5), SIZE))


def test_a_moving_camera():
    tracker, studio, box = tracker_for(), Studio(), standing(SIZE, 0.1, yaw=0.5)
    for step in range(12):
        studio.aim(
            pose(0.0008 * step**2) @ looking(0.9 - 0.008 * step, 0.8 + 0.02 * step, 0.01 * step)
        )
        seen = assert_sees(tracker, studio, box, *CLUTTER)
        assert seen.plane == pytest.approx(studio.table_from_camera[2], abs=0.003)


@pytest.mark.parametrize("place", [(0.02, 0.01, 0.6), (0.0, 0.0, 2.0), (-0.15, 0.15, -0.4)])
def test_found_again_at_a_cut_with_the_nearest_axes(place):
    tracker, studio = tracker_for(), Studio()
    for _ in range(3):
        before = assert_sees(tracker, studio, standing(SIZE, yaw=0.5), *CLUTTER)
    for _ in range(2):
        after = assert_sees(tracker, studio, standing(SIZE, *place), *CLUTTER)
    assert np.trace(before.camera_from_box[:3, :3].T @ after.camera_from_box[:3, :3]) > 1


def test_found_again_when_the_camera_is_cut_too():
    tracker, studio, box = tracker_for(), Studio(), standing(SIZE, yaw=0.5)
    assert_sees(tracker, studio, box)
    studio.aim(looking(1.2, 0.5, 0.2))
    assert_sees(tracker, studio, box)


def test_lost_is_said_and_a_twin_is_not_taken_instead():
    box, twin = standing(SIZE, -0.1, -0.1, 0.5), standing(SIZE, 0.15, 0.15, 1.0)
    tracker, studio = tracker_for(), Studio()
    assert_sees(tracker, studio, box, twin)
    cover = Thing(pose(-0.1, -0.2, 0.15), (0.3, 0.3, 0.05), round_axes=2)
    for things in ((box, cover, twin), (twin,)):
        seen = tracker.update(studio.frame(*things))
        assert seen.camera_from_box is None and seen.status.startswith("lost")
    assert_sees(tracker, studio, box, twin)


@pytest.mark.parametrize("color_later_s", [-0.016, 0.016])
def test_the_pose_is_true_at_its_stamp(color_later_s):
    def box_at(stamp_s):
        return standing(SIZE, 0.2 * (stamp_s - 100.2), yaw=0.1)

    tracker, studio = tracker_for(), Studio()
    for step in range(1, 12):
        stamp_s = 100 + step / 30
        for_color = [box_at(stamp_s + color_later_s)]
        seen = tracker.update(
            studio.frame(box_at(stamp_s), for_color=for_color, color_later_s=color_later_s)
        )
        assert seen.stamp_s == pytest.approx(max(stamp_s, stamp_s + color_later_s), abs=1e-9)
        if step > 3:  # the two images are 3.2 mm apart
            assert errors(seen.camera_from_box, studio.truth(box_at(seen.stamp_s)))[0] < 0.8


def test_a_box_that_moves_in_its_first_frame_is_at_the_depth_stamp():
    box, earlier = standing(SIZE, yaw=0.7), standing(SIZE, -0.001, yaw=0.7)
    studio = Studio(looking(0.9, 0.6))
    seen = tracker_for().update(studio.frame(box, for_color=[earlier], color_later_s=-0.016))
    assert errors(seen.camera_from_box, studio.truth(box))[0] < 0.6


def test_a_box_that_stops_between_its_two_stamps_is_at_the_later():
    tracker, studio = tracker_for(), Studio()
    for time in np.arange(-20, 1) + 0.4:  # in frames; it stops at 0, before the last colour image
        box, earlier = (standing(SIZE, 0.012 * min(at, 0), yaw=0.7) for at in (time, time - 0.4))
        seen = tracker.update(studio.frame(box, for_color=[earlier], color_later_s=-0.4 / 30))
    assert errors(seen.camera_from_box, studio.truth(box))[0] < 1.5  # a straight path misses by 3


def test_a_given_side_is_held_more_firmly_if_the_first_frame_bears_it_out():
    size = SizeEstimate.first(np.array([0.0902, 0.062, 0.03]), SIZE)
    assert size.std_m[0] == size.std_m[2] < size.std_m[1] / 2


@pytest.mark.parametrize("measured", [True, False])
def test_only_a_measurement_loosens_a_side_that_is_known(measured):
    tracker = tracker_for()
    tracker.update(Studio().frame(standing(SIZE, yaw=0.5)))
    track, found = tracker._track, tracker.candidates[0]
    taller = found._replace(box=track.box._replace(half_m=track.box.half_m + 0.007))
    size = track.restarted(taller._replace(measured=measured)).size
    assert (size.std_m != track.size.std_m) == measured


def test_with_poor_registration_the_box_is_where_the_colour_shows_it():
    tracker, studio, box = tracker_for(), Studio(), standing(SIZE, yaw=0.5)
    for _ in range(4):
        frame = studio.frame(box)
        seen = tracker.update(dataclasses.replace(frame, depth_m=np.roll(frame.depth_m, 2, axis=1)))
        assert errors(seen.camera_from_box, studio.truth(box))[0] < 1.0  # two pixels are 3.4 mm


def test_a_dark_room_leaves_depth_enough():
    tracker, studio = tracker_for(), Studio()
    for step in range(6):
        box = standing(SIZE, 0.003 * step)
        frame = studio.frame(box)
        seen = tracker.update(dataclasses.replace(frame, color_bgr=frame.color_bgr * 0))
        assert errors(seen.camera_from_box, studio.truth(box))[0] < 1.5


@pytest.mark.parametrize("fill", [0.0, np.nan, np.inf, 1e-6, "noise"])
def test_useless_depth_gives_no_pose_and_does_no_harm(fill):
    tracker, studio, box = tracker_for(), Studio(), standing(SIZE, yaw=0.5)
    frame = studio.frame(box)
    values = np.random.default_rng(0).uniform(0, 2, (480, 640)) if fill == "noise" else fill
    useless = dataclasses.replace(frame, depth_m=np.full((480, 640), values, np.float32))
    assert tracker.update(useless).camera_from_box is None
    assert_sees(tracker, studio, box)
    assert tracker.update(useless).camera_from_box is None
    assert_sees(tracker, studio, box)


def test_a_box_pushed_out_of_view_is_lost_before_it_is_wrong():
    tracker, studio = tracker_for(), Studio(looking(0.7))
    for x in np.arange(0.25, 0.6, 0.012):
        box = standing(SIZE, x, yaw=0.2)
        seen = tracker.update(studio.frame(box))
        assert seen.camera_from_box is not None or x > 0.4
        assert (
            seen.camera_from_box is None or errors(seen.camera_from_box, studio.truth(box))[0] < 5
        )
    assert seen.status.startswith("lost")


def test_warm_up_leaves_nothing_to_compile():
    def signatures():
        members = [
            each
            for m in (table, edges, normal_equations, patches, projection, solver, steps)
            for each in inspect.getmembers(m)
        ]
        return {name: len(each.signatures) for name, each in members if hasattr(each, "py_func")}

    warm_up()
    before, studio = signatures(), Studio(camera=Camera(fx=500, fy=500, cx=320, cy=240))
    for tracker in (tracker_for(), tracker_for(None)):
        for x in (0.0, 0.01, 0.2):
            frame = studio.frame(standing(SIZE, x, yaw=0.5), color_later_s=0.01)
            frame.depth_m.flags.writeable = False
            tracker.update(frame)
    assert signatures() == before and before["color_support"]


def test_drawing_marks_the_outline_only():
    studio, box = Studio(), standing(SIZE, yaw=0.5)
    drawn = draw_box(np.zeros((480, 640, 3), np.uint8), studio.camera, studio.truth(box), SIZE)
    covered = studio.frame(box).color_bgr[..., 0] < studio.frame().color_bgr[..., 0] - 40
    for reduce in (np.min, np.max):
        extremes = [reduce(np.argwhere(mask), axis=0) for mask in (drawn.any(axis=2), covered)]
        assert np.abs(extremes[0] - extremes[1]).max() <= 3
    assert drawn.any(axis=2).sum() < 0.4 * covered.sum()
