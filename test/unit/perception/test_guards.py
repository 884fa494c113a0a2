from dataclasses import replace

import cv2
import numpy as np
import pytest
from box_scenes import Studio, Thing, looking, pose, standing

from pushlab.camera.depth_units import check_units
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.perception.guards import Guards
from pushlab.settings import load_settings

BOX_M = (0.18, 0.12, 0.06)


def rig(distance_m=0.9, size_m=BOX_M, radius_m=0.012, focal_px=525.0, elevation=0.8):
    studio = Studio(looking(distance_m, elevation), Camera(fx=focal_px, fy=focal_px))
    place = pose(-0.6 * size_m[0] - radius_m, -0.3 * size_m[1], size_m[2])
    ball = Thing(place, (2 * radius_m,) * 3, (40, 220, 40), round_axes=3)
    return studio.frame(standing(size_m, yaw=0.3), ball)


def in_other_units(frame, times):
    """As a sensor with that finer unit would read: its values have no common divisor."""
    jitter_mm = np.random.default_rng(0).uniform(-times / 2, times / 2, frame.depth_m.shape)
    values = np.rint(1000 * times * frame.depth_m + jitter_mm * (frame.depth_m > 0))
    return replace(frame, depth_m=(values / 1000).astype(np.float32))


def verdict(frames, overrides=None):
    settings = load_settings(None, overrides)
    tracker, guards = FrameTracker(settings), Guards(settings)
    try:
        for frame in frames:
            check_units(frame.depth_m)
            tracker.update(frame)
            guards.add(frame, tracker.measured)
        guards.finish()
    except PushlabError as error:
        return str(error)
    return None


@pytest.mark.parametrize(
    "scene",
    [
        (0.3, (0.04, 0.03, 0.02), 0.005),
        (0.3, (0.12, 0.08, 0.1), 0.008, 320.0, 1.5),
        (1.2, (0.7, 0.4, 0.2), 0.02, 380.0),
        (2.5, BOX_M, 0.015, 1400.0),
        (2.5, (0.6, 0.4, 0.3), 0.033, 320.0),
        (2.5, (0.4, 0.3, 0.2), 0.045, 525.0, 0.4),
    ],
)
def test_near_far_small_and_large_rigs_raise_no_alarm(scene):
    assert verdict([rig(*scene)]) is None


@pytest.mark.parametrize(
    ("distance_m", "times", "scale"),
    [
        (0.9, 4, 0.25),
        (0.5, 4, 0.25),
        (0.9, 10, 0.1),
        (0.4, 10, 0.1),
        (0.9, 0.25, 4),
        (0.9, 0.1, 10),
    ],
)
def test_a_wrong_unit_is_named_with_its_likely_scale(distance_m, times, scale):
    found = verdict([in_other_units(rig(distance_m), times)])
    assert f"depth_scale, such as {scale}," in found


@pytest.mark.parametrize("times", [2, 4, 5])
def test_millimetres_stored_times_a_number_give_that_number_away(times):
    frame = rig(0.6, (0.1, 0.06, 0.04), 0.006)
    found = verdict([replace(frame, depth_m=frame.depth_m * times)])
    assert f"depth_scale, such as {1 / times}," in found


@pytest.mark.parametrize("given", [{"box.size_m": (0.1, 0.06, 0.04)}, {"marker.radius_m": 0.008}])
def test_a_given_size_shows_a_wrong_unit_in_a_plausible_scene(given):
    frame = in_other_units(rig(0.45, (0.1, 0.06, 0.04), 0.008), 4)
    assert verdict([frame]) is None
    assert "depth_scale, such as 0.25," in verdict([frame], given)


@pytest.mark.parametrize("given", [{"box.size_m": (0.7, 0.4, 0.3)}, {"marker.radius_m": 0.045}])
def test_a_given_size_that_is_found_vouches_for_a_giant_rig(given):
    frame = rig(2.8, (0.7, 0.4, 0.3), 0.045)
    assert "depth_scale" in verdict([frame])
    assert verdict([frame], given) is None


def test_a_lasting_fault_stops_the_tracking_within_a_second():
    frame = in_other_units(rig(), 4)
    frames = (replace(frame, color_stamp_s=k / 30, depth_stamp_s=k / 30) for k in range(100))
    assert "depth_scale" in verdict(frames)
    assert len(list(frames)) >= 70


@pytest.mark.parametrize("erosion_px", [6, 10])
def test_eroded_depth_edges_are_not_taken_for_a_lack_of_registration(erosion_px):
    frame = Studio(room=[Thing(pose(z=-0.02), (9, 9, 0.04), (170, 190, 200))]).frame(
        standing((0.1, 0.08, 0.2), yaw=0.3)
    )
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * erosion_px + 1,) * 2)
    assert verdict([replace(frame, depth_m=cv2.dilate(frame.depth_m, disc))]) is None
    assert "unregistered" in verdict([replace(frame, depth_m=np.roll(frame.depth_m, 24, axis=1))])


def test_a_glance_across_the_room_is_forgiven():
    frame = rig()
    wall = replace(frame, depth_m=np.full_like(frame.depth_m, 4.0))
    assert verdict([wall] * 20 + [frame]) is None


def test_real_scenes_raise_no_alarm_and_are_refused_in_tenths_of_a_millimetre(real_data):
    paths = sorted(real_data.glob("rgbd/*/*_color.png"))
    assert paths
    for path in paths:
        depth_m = cv2.imread(str(path).replace("_color", "_depth"), -1).astype(np.float32) / 1000
        frame = Frame(Camera(), cv2.imread(str(path)), 1.0, depth_m, 1.0)
        assert verdict([frame]) is None
        assert "such as 0.1," in verdict([in_other_units(frame, 10)])
