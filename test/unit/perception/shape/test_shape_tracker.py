import dataclasses

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from pushlab.geometry import inverted, transform_points
from pushlab.perception.shape.tracker import something_stands
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.cylinder import Cylinder
from pushlab.shapes.prism import Prism
from pushlab.simulation.objects import varied_shape

# No turn leaves it as it was, and its origin is at a corner.
BLOCK = Prism([(0, 0), (0.13, 0), (0.13, 0.04), (0.05, 0.04), (0.05, 0.09), (0, 0.09)], 0.05)
CAN, ROD, HAND = Cylinder(0.08, 0.09), Cylinder(0.02, 0.6), Cuboid((0.07, 0.07, 0.04))


def miss(found, true):
    """Millimetres and degrees."""
    assert found is not None
    between = inverted(true) @ found
    degrees = np.degrees(Rotation.from_matrix(between[:3, :3]).magnitude())
    return np.array([1e3 * np.linalg.norm(between[:3, 3]), degrees])


class Watch:
    """Shows a tracker frames, and gives its poses in the frame of the first item's shape."""

    def __init__(self, stage, tracker, is_scan):
        self.stage, self.tracker = stage, tracker
        self.scan_from_shape = None if is_scan else np.eye(4)

    def show(self, *items):
        self.seen = self.tracker.update(self.stage.frame(*items))
        pose = self.seen.camera_from_box
        if pose is None:
            return None
        if self.scan_from_shape is None:
            self.scan_from_shape = inverted(pose) @ self.stage.pose(items[0])
        return pose @ self.scan_from_shape

    def miss(self, *items):
        return miss(self.show(*items), self.stage.pose(items[0]))

    def outside_mm(self, shape):
        """How far each of the scan's vertices lies outside the true shape."""
        vertices = self.tracker.shape.vertices[::5]
        return 1e3 * shape.distance_m(transform_points(inverted(self.scan_from_shape), vertices))


@pytest.fixture(params=["given", "scan"])
def watch(request, stage):
    is_scan = request.param == "scan"
    return lambda shape: Watch(stage, stage.tracker(None if is_scan else shape), is_scan)


def scanner(stage, **options):
    return Watch(stage, stage.tracker(**options), True)


@pytest.mark.parametrize(("yaw", "roll"), [(20, 0), (160, 180), (250, 90)])
def test_a_given_shape_is_found_however_it_rests_and_not_in_another_thing(stage, yaw, roll):
    other = stage.put(CAN, -0.15, -0.1)
    found = Watch(stage, stage.tracker(BLOCK), False).miss(
        stage.put(BLOCK, 0.05, 0, yaw, roll), other
    )
    assert (found < (1.5, 1)).all()


@pytest.mark.parametrize("height_m", [0.068, 0.105])
def test_a_given_can_is_not_found_in_a_shorter_or_taller_one(stage, height_m):
    tracker, other = stage.tracker(CAN), stage.put(Cylinder(0.08, height_m), 0, -0.1)
    assert "nothing on the table has the given shape" in tracker.update(stage.frame(other)).status


def test_a_shape_of_round_sizes_is_found_again_the_right_way_up(stage):
    ell = Prism([(0, 0), (0.15, 0), (0.15, 0.05), (0.05, 0.05), (0.05, 0.1), (0, 0.1)], 0.04)
    watching = Watch(stage, stage.tracker(ell), False)
    for yaw, roll in [(20, 0), (200, 0), (110, 180), (290, 0)]:
        assert (watching.miss(stage.put(ell, 0, 0, yaw, roll)) < (1.5, 1)).all()


def test_a_pose_that_jumps_to_where_the_table_shows_is_lost(stage):
    watching = Watch(stage, stage.tracker(BLOCK), False)
    for _ in range(3):
        watching.show(stage.put(BLOCK))
    bar = Prism([(0, 0), (0.13, 0), (0.13, 0.04), (0, 0.04)], 0.05)  # a part of it
    assert watching.show(stage.put(bar, 0.015)) is None


def test_the_status_says_when_nothing_has_the_given_shape(stage):
    seen = stage.tracker(BLOCK).update(stage.frame(stage.put(CAN)))
    assert seen.camera_from_box is None and "given shape" in seen.status
    assert seen.plane is not None


def test_a_lift_and_a_tumble_are_followed(stage, watch):
    watching = watch(BLOCK)
    for n in [0] * 5 + list(range(30)):
        item = stage.put(BLOCK, -0.002 * n, 0, 20 + n, roll=1.5 * n, lift=0.002 * n, printed=True)
        assert (watching.miss(item) < (3, 2)).all()
    assert watching.seen.blind_axis is None


def test_a_hidden_object_is_lost_and_then_found_elsewhere_in_the_same_frame(stage, watch):
    watching = watch(BLOCK)
    for _ in range(6):
        watching.show(stage.put(BLOCK, -0.1, 0, 30))
    assert watching.show() is None and watching.seen.status.startswith("lost")
    assert (watching.miss(stage.put(BLOCK, 0.12, 0.05, 170)) < (4, 2)).all()


def test_a_twin_that_stood_by_is_not_taken_for_a_lost_object(stage, watch):
    watching, twin = watch(CAN), stage.put(CAN, 0.12, 0.1)
    assert watching.show(stage.put(CAN, -0.1, -0.05), twin) is not None
    assert watching.show(twin) is None


def test_a_plain_can_does_not_spin_and_its_axis_is_reported(stage, watch):
    watching = watch(CAN)
    poses = [watching.show(stage.put(CAN, 0.002 * n, 0, 2 * n)) for n in range(25)]
    assert miss(poses[-1], poses[0]) == pytest.approx((48, 0), abs=1)
    assert abs(watching.seen.blind_axis @ watching.seen.plane[:3]) > 0.99


def test_a_printed_cans_spin_is_followed_and_found_again(stage):
    watching = scanner(stage)
    for n in range(25):
        found = watching.miss(stage.put(CAN, 0.001 * n, 0, 2 * n, printed=True))
    assert (found < (1.5, 2)).all() and watching.seen.blind_axis is None
    assert (watching.miss(stage.put(CAN, -0.12, 0.03, 130, printed=True)) < (3, 6)).all()


@pytest.mark.parametrize("places_m", [(-0.1, 0.1, -0.1), (0, 0, 0)])
def test_a_printed_can_that_is_put_down_anew_is_found_at_its_true_turn(stage, watch, places_m):
    watching = watch(CAN)
    for _ in range(6):
        first = watching.show(stage.put(CAN, printed=True))
    true_from_found = inverted(first) @ stage.pose(stage.put(CAN))  # a can's first turn is any
    for x, yaw in zip(places_m, (67, 140, 221)):
        can = stage.put(CAN, x, yaw=yaw, printed=True)
        for _ in range(3):
            found = watching.show(can)
        assert miss(found @ true_from_found, stage.pose(can))[1] < 0.8


def test_a_mugs_turn_is_unknown_until_its_handle_shows(stage):
    mug = varied_shape(3, "mug")
    watching = Watch(stage, stage.tracker(mug), False)
    watching.show(stage.put(mug, yaw=90))
    assert watching.seen.blind_axis is not None
    for yaw in [*range(90, 170, 8), *[170] * 16]:
        found = watching.miss(stage.put(mug, yaw=yaw))
    assert (found < (1.5, 3)).all()


def test_a_mug_that_is_put_down_anew_has_its_true_turn_or_a_blind_axis(stage, watch):
    mug = varied_shape(3, "mug")
    watching = watch(mug)
    for yaw in [-20] * 6 + list(range(-20, -70, -4)):
        watching.show(stage.put(mug, yaw=yaw))
    for x, yaw, shows_handle in [(0.1, 90, False), (-0.1, 200, True), (0.1, -10, True)]:
        for _ in range(3):
            found = watching.miss(stage.put(mug, x, yaw=yaw))
        assert (watching.seen.blind_axis is None) == shows_handle
        assert not shows_handle or (found < (3, 5)).all()


def test_a_scanned_mug_that_was_laid_down_is_not_found_on_its_head(stage):
    watching, mug = scanner(stage), varied_shape(15, "mug")
    for roll in [0] * 6 + list(range(0, 91, 6)):
        watching.show(stage.put(mug, yaw=-20, roll=roll))
    for _ in range(3):
        found = watching.miss(stage.put(mug, 0.12, yaw=200))
    assert (found < (4, 6)).all()


def test_a_rod_is_not_taken_for_a_hidden_handle(stage):
    mug = varied_shape(3, "mug")
    watching = Watch(stage, stage.tracker(mug), False)
    watching.show(stage.put(mug, yaw=90))
    for n in range(20):
        watching.show(stage.put(mug, 0.001 * n, yaw=90), stage.put(ROD, 0.001 * n - 0.06))
        assert watching.seen.blind_axis is not None


def test_a_scan_takes_in_a_handle_that_was_hidden_at_first(stage):
    watching, mug = scanner(stage), varied_shape(3, "mug")
    for yaw in [90] * 6 + list(range(90, -20, -10)) + [-20] * 20:
        watching.show(stage.put(mug, yaw=yaw))
    assert watching.seen.blind_axis is None
    assert np.hypot(*watching.tracker.shape.vertices[:, :2].T).max() > 0.06


def test_an_octagon_is_not_taken_for_round(stage):
    angles_rad = np.arange(8) * np.pi / 4
    octagon = Prism(0.07 * np.c_[np.cos(angles_rad), np.sin(angles_rad)], 0.06)
    watching = Watch(stage, stage.tracker(octagon), False)
    degrees = watching.miss(stage.put(octagon, yaw=20))[1]
    assert watching.seen.blind_axis is None and abs((degrees + 22.5) % 45 - 22.5) < 2


def test_a_full_turn_brings_a_printed_can_back_to_its_first_pose(stage):
    watching = scanner(stage)
    for yaw in [0] * 5 + list(range(0, 360, 3)) + [0] * 9:
        found = watching.miss(stage.put(CAN, yaw=yaw, printed=True))
    assert (found < (1, 0.5)).all()


def test_a_change_of_shading_is_not_taken_for_a_printed_cans_turn(stage):
    tracker, poses, can = stage.tracker(CAN), [], stage.put(CAN, printed=True)
    for slope in [0] * 4 + [0.015] * 3:
        frame, light = stage.frame(can), np.clip(0.7 + slope * (np.arange(320) - 160), 0, 1)
        bgr = (frame.color_bgr * light[:, None]).astype(np.uint8)
        poses.append(tracker.update(dataclasses.replace(frame, color_bgr=bgr)).camera_from_box)
    assert miss(poses[-1], poses[3])[1] < 0.13


def test_the_unseen_side_of_a_wall_or_handle_does_not_draw_a_scan_aside(stage):
    watching, mug = scanner(stage), varied_shape(3, "mug")
    for yaw in [0] * 5 + list(range(0, -181, -5)):
        found = watching.miss(stage.put(mug, yaw=yaw))
    assert (found < (1.5, 1.5)).all()


def test_a_scanned_mug_has_its_true_walls_on_the_side_that_was_never_seen(stage):
    watching, mug = scanner(stage), varied_shape(15, "mug")
    for _ in range(6):
        watching.show(stage.put(mug, yaw=-20))
    assert np.quantile(watching.outside_mm(mug), 0.9) < 2
    assert np.hypot(*watching.tracker.shape.vertices[:, :2].T).max() > 0.06  # and its handle
    for _ in range(3):
        found = watching.miss(stage.put(mug, 0.1, yaw=200))
    assert found[0] < 1.5


def test_a_flat_and_nearly_round_block_is_not_closed_as_a_vessel(stage):
    ring = np.exp(2j * np.pi * np.arange(40) / 40)
    watching, block = scanner(stage), Prism(np.c_[0.065 * ring.real, 0.053 * ring.imag], 0.013)
    for _ in range(6):
        watching.show(stage.put(block))
    assert np.abs(watching.outside_mm(block)).max() < 4


def test_the_position_follows_the_colour_as_its_offset_from_the_depth_changes(stage):
    tracker, offsets_px = stage.tracker(BLOCK), []
    for n, shift_px in enumerate([6] * 3 + [2] * 22):
        block = stage.put(BLOCK, 0.005 * n - 0.12)
        frame = stage.frame(block)
        seen = tracker.update(
            dataclasses.replace(frame, color_bgr=np.roll(frame.color_bgr, shift_px, 0))
        )
        off_m = (seen.camera_from_box - stage.pose(block))[1, 3]
        offsets_px.append(off_m / seen.camera_from_box[2, 3] * frame.camera.fy)
    assert (offsets_px[0], offsets_px[-1]) == pytest.approx((6, 2), abs=0.8)


def test_a_repeated_depth_image_does_not_stop_a_moving_object(stage):
    tracker = stage.tracker(BLOCK)
    for n in range(6):
        last = stage.frame(stage.put(BLOCK, 0.004 * n, -0.05, 30))
        tracker.update(last)
    item = stage.put(BLOCK, 0.024, -0.05, 30)
    seen = tracker.update(dataclasses.replace(stage.frame(item), depth_m=last.depth_m))
    assert miss(seen.camera_from_box, stage.pose(item))[0] < 1.5


def test_a_scan_waits_until_a_robots_rod_has_left_but_takes_a_bottle(stage):
    tracker, block, neck = stage.tracker(), stage.put(BLOCK), Cylinder(0.02, 0.13)
    wrist = stage.put(Cylinder(0.07, 0.1), -0.01, 0.02, lift=0.14)
    rod = stage.put(neck, -0.01, 0.02, lift=0.01)
    assert "the arm" in tracker.update(stage.frame(block, rod, wrist)).status
    assert (
        tracker.update(stage.frame(stage.put(CAN), stage.put(neck, lift=0.02))).status == "tracking"
    )


def test_a_scan_stands_upright_round_the_middle_with_its_back_closed(stage):
    watching = scanner(stage)
    assert watching.tracker.shape is None
    for _ in range(5):
        watching.show(stage.put(BLOCK, yaw=30))
    shape_from_scan, scan = inverted(watching.scan_from_shape), watching.tracker.shape
    assert shape_from_scan[2, 2] > 0.9999
    assert shape_from_scan[:3, 3] == pytest.approx(BLOCK.mesh.centroid, abs=0.005)
    assert scan.size_m[2] == pytest.approx(0.05, abs=0.003)
    assert np.abs(watching.outside_mm(BLOCK)).mean() < 1
    assert np.linalg.norm(scan.areas.sum(0)) < 1e-9  # closed
    assert (scan.areas * scan.corners[:, 0]).sum() / 3 == pytest.approx(0.0077 * 0.05, rel=0.1)


@pytest.mark.parametrize("touches_at_first", [False, True])
def test_a_rod_that_pushes_stays_out_of_the_scan(stage, touches_at_first):
    watching = scanner(stage)
    for n in range(30):
        gap_m = 0.05 * (n < 5 and not touches_at_first)
        rod = stage.put(ROD, 0.002 * n - 0.05 - gap_m, lift=0.01, bgr=(90, 90, 90))
        assert watching.miss(stage.put(CAN, 0.002 * n, printed=True), rod)[0] < 2
    for _ in range(50 * touches_at_first):  # it could not be told from the can, until it left
        watching.show(stage.put(CAN, 0.058, printed=True))
    assert watching.outside_mm(CAN).max() < 5


def test_a_scan_takes_in_the_part_that_a_hand_covered_at_first(stage):
    watching, block = scanner(stage), stage.put(BLOCK, -0.06)
    watching.show(block, stage.put(HAND, 0.04, -0.09, lift=0.12))
    assert max(watching.tracker.shape.size_m) < 0.115
    for _ in range(16):
        found = watching.miss(block)
    assert (found < (2.5, 1)).all()
    assert max(watching.tracker.shape.size_m) > 0.125


@pytest.mark.parametrize("from_x", [0.04, 0.14])
def test_a_hand_that_comes_to_touch_a_covered_object_stays_out_of_the_scan(stage, from_x):
    watching, arm = scanner(stage), Cuboid((0.05, 0.05, 0.13))
    for x in np.linspace(from_x, 0.04, 5):
        watching.show(
            stage.put(BLOCK, -0.06),
            stage.put(HAND, -0.05, -0.09, lift=0.1),
            stage.put(arm, x, 0.02, lift=0.09),
        )
    for _ in range(16):
        watching.show(stage.put(BLOCK, -0.06), stage.put(arm, 0.04, 0.02, lift=0.05))
    assert watching.tracker.shape.size_m[2] < 0.1


def test_a_hand_that_reaches_down_to_the_table_is_no_thing(stage):
    assert not something_stands(stage.frame(stage.put(Cylinder(0.04, 0.3), yaw=90, roll=55)))


def test_a_scan_waits_until_an_arm_has_let_go(stage):
    tracker, block = stage.tracker(), stage.put(BLOCK, -0.2)
    arm = stage.put(Cylinder(0.04, 0.22), -0.02, 0.02, yaw=90, roll=55, lift=0.03)
    assert "clear of your hand" in tracker.update(stage.frame(block, arm)).status
    tracker.update(stage.frame(block))
    assert tracker.shape.size_m[2] == pytest.approx(0.05, abs=0.004)


def test_a_scan_takes_a_board_only_after_what_stands_behind_it(stage):
    tracker, board = stage.tracker(), stage.put(Cuboid((0.4, 0.06, 0.012)), y=-0.08)
    tracker.update(stage.frame(board, stage.put(CAN, y=0.08)))
    assert [each.size_m[2] for each in tracker.candidates] == pytest.approx(
        [0.09, 0.012], abs=0.004
    )


def test_an_object_is_parted_from_a_board_that_it_touches(stage, watch):
    board, watching = stage.put(Cuboid((0.42, 0.14, 0.01)), y=-0.09), watch(BLOCK)
    block = stage.put(BLOCK, -0.06, -0.02)
    for _ in range(3):
        watching.show(block, board)
    assert watching.tracker.shape.size_m[0] < 0.16
    assert (watching.miss(stage.put(BLOCK, -0.06, -0.016), board) < (2, 2)).all()


def test_a_scan_takes_the_frontmost_thing_unless_another_is_chosen(stage):
    items = stage.put(CAN, 0.1, -0.08), stage.put(BLOCK, -0.15, 0.08)
    first, picked = stage.tracker(), stage.tracker(pick=1)
    heights_m = []
    for tracker in (first, picked, first):
        tracker.update(stage.frame(*items))
        heights_m.append(tracker.shape.size_m[2])
        tracker.choose(1)
    assert heights_m == pytest.approx([0.09, 0.05, 0.05], abs=0.004)
    assert "box.pick is 2" in stage.tracker(pick=2).update(stage.frame(*items)).status


def test_a_marker_that_lies_in_front_is_not_scanned(stage):
    tracker, marker = stage.tracker(), stage.put(Cylinder(0.04, 0.04), y=-0.15, bgr=(40, 200, 40))
    tracker.update(stage.frame(stage.put(CAN), marker))
    assert tracker.shape.size_m[2] == pytest.approx(0.09, abs=0.004)


def test_an_earlier_scan_goes_on_in_its_frame_or_gives_way_with_a_note(stage):
    before = scanner(stage)
    for _ in range(5):
        before.show(stage.put(BLOCK, yaw=30))
    earlier, can = before.tracker.shape, stage.put(CAN, -0.15, -0.1)
    after = scanner(stage, earlier=earlier)
    after.scan_from_shape = before.scan_from_shape
    for _ in range(6):
        assert (after.miss(stage.put(BLOCK, 0.1, 0.05, 200), can) < (3, 2)).all()
    assert after.tracker.shape != earlier and not after.tracker.notes
    assert np.abs(after.outside_mm(BLOCK)).mean() < 1

    fresh = scanner(stage, earlier=earlier)
    poses = [fresh.show(can) for _ in range(16)]
    assert poses[0] is None and poses[-1] is not None
    assert fresh.tracker.shape.size_m[2] == pytest.approx(0.09, abs=0.004)
    assert "new scan" in fresh.tracker.notes[0]


def test_only_what_stands_on_the_table_is_a_thing(stage):
    assert something_stands(stage.frame(stage.put(CAN)))
    assert not something_stands(stage.frame())
    assert not something_stands(stage.frame(stage.put(HAND, lift=0.1), stage.put(ROD, 0.1)))


def test_frames_with_no_depth_lose_the_object_and_break_nothing(stage, watch):
    watching, item = watch(BLOCK), stage.put(BLOCK, yaw=30)
    for is_tracking in (False, True):
        blank = stage.frame()
        blank.depth_m[:] = 0
        status = watching.tracker.update(blank).status
        assert status.startswith("lost" if is_tracking else "no table")
        assert (watching.miss(item) < (1.5, 1)).all()


def test_the_overlay_runs_round_the_object(stage):
    tracker, frame = stage.tracker(), stage.frame(stage.put(CAN))
    pose = tracker.update(frame).camera_from_box
    drawn = np.argwhere(tracker.draw(np.zeros_like(frame.color_bgr), frame.camera, pose).any(2))
    true = np.argwhere(frame.color_bgr[..., 0] != 150)
    assert [*drawn.min(0), *drawn.max(0)] == pytest.approx([*true.min(0), *true.max(0)], abs=3)
