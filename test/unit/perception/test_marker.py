from dataclasses import replace

import cv2
import numpy as np
import pytest
from ball_pictures import GREEN, RADIUS_M, SKIN, noisy, pixel_of, wall, with_ball
from hypothesis import given
from hypothesis import strategies as st

from pushlab.camera import sensor_messages
from pushlab.camera.images import decode_color
from pushlab.data import Camera, Frame
from pushlab.errors import PushlabError
from pushlab.perception.marker import MarkerTracker, draw_marker, learn_color
from pushlab.settings import load_settings

WALL = wall()
CENTER = np.array([0.03, 0.02, 0.9])


def tracker(radius_m=RADIUS_M, **keys):
    given = {f"marker.{key}": value for key, value in {"radius_m": radius_m, **keys}.items()}
    return MarkerTracker(load_settings(None, given))


def stroke(background=WALL, frames=14, velocity=(0.1, 0.02, 0.06), radius_m=RADIUS_M, **look):
    """Yield each frame and the true centre, with depth taken 16 ms after colour."""
    for index in range(frames):
        center, later = (CENTER + np.array(velocity) * (index / 30 + s) for s in (0, 0.016))
        timing = {"stamp_s": index / 30, "later": later, "delay_s": 0.016}
        yield with_ball(background, center, radius_m, **timing, **look), center


def error_m(seen, center):
    assert seen.status == "tracking"
    return np.linalg.norm(seen.center - center)


@given(st.floats(-0.55, 0.55), st.floats(-0.4, 0.4), st.floats(0.5, 1.2), st.floats(0.008, 0.03))
def test_the_centre_is_found_anywhere_in_the_picture(across, down, z, radius_m):
    center = np.array([across, down, 1]) * z
    frame = with_ball(wall(distance_m=2.0), center, radius_m)
    # At the corners a large ball is partly out of the picture.
    assert error_m(tracker(radius_m).update(frame), center) < 0.002


@pytest.mark.parametrize(
    "camera",
    [Camera(), Camera(320, 240, 262, 262, 159.5, 119.5), Camera(1281, 721, 920, 915, 650, 350)],
)
def test_noise_and_holes_at_any_resolution(camera):
    marker, rng = tracker(), np.random.default_rng(0)
    errors_m = [error_m(marker.update(noisy(f, rng)), c) for f, c in stroke(wall(camera), 5)]
    assert np.sqrt(np.mean(np.square(errors_m))) < 0.0015


def test_the_centre_is_true_at_the_colour_stamp_while_it_moves_fast():
    marker = tracker()
    seen = [(marker.update(f), c) for f, c in stroke(frames=6, velocity=(-0.3, 0, -0.3))]
    assert seen[-1][0].stamp_s == 5 / 30
    assert max(error_m(*each) for each in seen[2:]) < 0.001  # 5 mm if the stamps were ignored


@pytest.mark.parametrize("radius_m", [0.008, 0.012, 0.025])
def test_the_radius_is_measured_when_not_given(radius_m):
    marker = tracker(None)
    assert marker.radius_m is None
    assert max(error_m(marker.update(f), c) for f, c in stroke(radius_m=radius_m)) < 0.002
    assert marker.radius_m == pytest.approx(radius_m, abs=0.0004)


def test_a_diameter_given_for_the_radius_is_named():
    seen = tracker(2 * RADIUS_M).update(with_ball(WALL, CENTER))
    assert seen.center is None
    assert "radius" in seen.status


def test_a_finger_over_part_of_the_ball_does_not_pull_the_centre():
    marker = tracker()
    for index, (frame, center) in enumerate(stroke(frames=8)):
        u, v = pixel_of(frame.camera, center)
        finger = np.s_[v - 30 : v + 30, u + 2 : u + 14]
        if index > 2:
            frame.color_bgr[finger], frame.depth_m[finger] = SKIN, center[2] - 0.04
        assert error_m(marker.update(frame), center) < 0.002


def test_prints_of_the_same_colour_are_not_the_marker():
    printed = wall(distance_m=0.99)
    cv2.circle(printed.color_bgr, (200, 200), 7, GREEN, -1)
    printed.color_bgr[200:300, 320:450] = 45, 170, 60  # the ball is in front of this one
    assert tracker().update(printed).status == "lost"
    marker = tracker()
    assert max(error_m(marker.update(f), c) for f, c in stroke(printed, 5)) < 0.002


def test_the_marker_is_found_at_once_after_a_cut_and_soon_after_a_long_absence():
    marker, elsewhere = tracker(), CENTER + (-0.3, 0.1, -0.1)
    marker.update(with_ball(WALL, CENTER))
    assert error_m(marker.update(with_ball(WALL, elsewhere, stamp_s=0.03)), elsewhere) < 0.001
    for index in range(2, 60):
        assert marker.update(replace(WALL, color_stamp_s=index / 30)).status == "lost"
    back = [marker.update(with_ball(WALL, CENTER, stamp_s=index / 30)) for index in (60, 61, 62)]
    assert error_m(back[-1], CENTER) < 0.001


def test_time_running_backwards_gives_no_false_velocity():
    marker = tracker()
    for _ in range(2):
        assert max(error_m(marker.update(f), c) for f, c in stroke(frames=4)) < 0.002


def square_blob(bgr, background_m=1.1):
    color, depth_m = np.full((480, 640, 3), 128, np.uint8), np.full((480, 640), background_m, "f4")
    color[234:246, 314:326] = bgr
    return Frame(Camera(), color, 1.0, depth_m, 1.0), depth_m[234:246, 314:326]


@pytest.mark.parametrize("background_m", [1.1, 0.0])
def test_the_near_cluster_gives_the_depth(background_m):
    frame, blob_m = square_blob(GREEN, background_m)
    blob_m[:] = np.random.default_rng(0).choice([0.8, 1.1, 0.0], (12, 12), p=[0.45, 0.34, 0.21])
    blob_m[4:8, 4:8] = 0
    x, y, z = tracker(0.01).update(frame).center
    assert (x, y) == pytest.approx((0, 0), abs=0.001)
    assert 0.80 < z <= 0.81  # the surface is at 0.80, and the centre at most a radius behind it


def test_no_depth_gives_no_point():
    frame, blob_m = square_blob(GREEN)
    blob_m[:] = 0
    seen = tracker(0.01).update(frame)
    assert (seen.center, seen.status) == (None, "no depth")
    assert seen.pixel == pytest.approx((319.5, 239.5), abs=0.5)


@pytest.mark.parametrize("background_m", [1.1, 0.0])
def test_the_background_may_show_through_the_middle(background_m):
    frame, blob_m = square_blob(GREEN, background_m)
    from_middle_px = np.hypot(*(np.indices((12, 12)) - 5.5))
    blob_m[:] = np.select([from_middle_px < 3.7, from_middle_px < 5.2], [0.0, 1.1], 0.8)
    assert 0.80 < tracker(0.01).update(frame).center[2] <= 0.81


def test_a_flat_marker_serves_only_until_a_ball_is_seen():
    flat, marker = square_blob(GREEN, 0.8)[0], tracker(0.01)
    assert marker.update(flat).center == pytest.approx((0, 0, 0.808), abs=0.002)
    assert error_m(marker.update(with_ball(WALL, CENTER, 0.01)), CENTER) < 0.002
    assert marker.update(flat).center is None


def test_a_ball_that_reads_as_the_table_behind_it_gives_no_point():
    frame = replace(with_ball(WALL, CENTER), depth_m=WALL.depth_m)
    assert tracker(None).update(frame).center is None


def test_the_radius_is_measured_though_the_outline_is_never_whole():
    marker, (frame, blob_m) = tracker(None), square_blob(GREEN)
    blob_m[:] = 0.8
    seen = [marker.update(replace(frame, color_stamp_s=index / 30)) for index in range(30)]
    assert [seen[0].radius_m, marker.radius_m] == pytest.approx([0.01, 0.01], abs=0.0015)


@pytest.mark.parametrize("background_m", [1.1, 0.8])
@pytest.mark.parametrize("encoding", ["bgr8", "rgb8"])
def test_red_on_both_sides_of_hue_zero_is_one_blob(encoding, background_m):
    frame, blob_m = square_blob((20, 0, 255), background_m)
    frame.color_bgr[234:246, 320:326], blob_m[:] = (0, 20, 255), 0.8
    sent = frame.color_bgr[..., :: 1 if encoding == "bgr8" else -1].ravel()
    layout = {"height": 480, "width": 640, "encoding": encoding, "is_bigendian": 0, "step": 1920}
    image = sensor_messages.build(sensor_messages.IMAGE, 1.0, "camera", data=sent, **layout)
    marker = tracker(0.01, hsv_low=[170, 100, 50], hsv_high=[10, 255, 255])
    seen = marker.update(replace(frame, color_bgr=decode_color(image)))
    assert seen.status == "tracking"
    assert seen.pixel == pytest.approx((319.5, 239.5), abs=0.2)


def test_a_hue_in_degrees_is_refused():
    with pytest.raises(PushlabError, match="ends at 179"):
        tracker(hsv_low=[340, 100, 50], hsv_high=[10, 255, 255])


@pytest.mark.parametrize("name, bgr", [("green", GREEN), ("orange", (20, 120, 250))])
def test_exposure_and_a_hand_do_not_steal_the_track(name, bgr):
    with_hand = with_ball(WALL, (-0.06, 0.0, 0.85), 0.04, SKIN)
    marker, rng = tracker(color=name), np.random.default_rng(0)
    for index, (frame, center) in enumerate(stroke(with_hand, 6, bgr=bgr)):
        dimmed = noisy(frame, rng, gain=1.0 if index < 3 else 0.6)
        assert error_m(marker.update(dimmed), center) < 0.002
    assert marker.update(noisy(replace(with_hand, color_stamp_s=0.2), rng, 0.6)).center is None


@pytest.mark.parametrize(
    "keys, complaint",
    [
        ({"color": "gren"}, "choose one of"),
        ({"hsv_low": [40, 100, 40]}, "hsv_high needs"),
        ({"hsv_low": [40, 0.4, 0.2], "hsv_high": [80, 1, 1]}, "whole numbers"),
        ({"hsv_low": [40, 255, 255], "hsv_high": [80, 100, 40]}, "swap"),
        ({"radius_m": 12}, "millimetres"),
    ],
)
def test_bad_settings_are_named(keys, complaint):
    with pytest.raises(PushlabError, match=complaint):
        tracker(**keys)


@pytest.mark.parametrize("bgr", [(30, 20, 230), (230, 80, 20), (20, 220, 230), (200, 30, 220)])
@pytest.mark.parametrize("pointed", [True, False])
def test_a_learnt_colour_tracks_in_dimmer_light(bgr, pointed):
    frame, rng = with_ball(WALL, CENTER, bgr=bgr), np.random.default_rng(0)
    frame.color_bgr[50:90, 50:200] = 200, 200, 0  # vivid and larger, but not round
    marker, pixel = tracker(), pixel_of(frame.camera, CENTER) if pointed else None
    marker.set_hsv(*learn_color(noisy(frame, rng).color_bgr, pixel))
    assert error_m(marker.update(noisy(frame, rng, gain=0.6)), CENTER) < 0.002


@pytest.mark.parametrize(
    "pixel, complaint", [(None, "no vivid"), ((5, 5), "grey"), ((640, 0), "outside")]
)
def test_there_must_be_a_colour_to_learn(pixel, complaint):
    with pytest.raises(PushlabError, match=complaint):
        learn_color(np.full((480, 640, 3), 128, np.uint8), pixel)


def test_the_debug_image_rings_the_marker():
    frame = with_ball(WALL, CENTER)
    drawn = draw_marker(np.zeros_like(frame.color_bgr), tracker().update(frame))
    rows, columns = np.nonzero(drawn[:400, :, 0])
    assert (columns.mean(), rows.mean()) == pytest.approx(pixel_of(frame.camera, CENTER), abs=1)


def test_real_packaging_holds_no_marker_but_one_put_there_is_found(real_data):
    for path in sorted((real_data / "rgbd" / "boxes_on_table").glob("*_color.png")):
        depth_mm = cv2.imread(str(path).replace("_color", "_depth"), cv2.IMREAD_UNCHANGED)
        frame = Frame(Camera(), cv2.imread(str(path)), 0.0, depth_mm.astype("f4") / 1000, 0.0)
        assert tracker(None).update(frame).center is None
        behind_m = frame.depth_m[220:260, 300:340]
        center = np.array([0, 0, behind_m[behind_m > 0].min() - 0.015])
        assert error_m(tracker(None).update(with_ball(frame, center)), center) < 0.002
