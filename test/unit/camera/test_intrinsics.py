from dataclasses import replace

import pytest
from camera_messages import SMALL, assemble, image, info, picture
from hypothesis import given
from hypothesis import strategies as st

from pushlab.camera.intrinsics import check_intrinsics
from pushlab.data import Camera
from pushlab.errors import PushlabError

BGR, DEPTH_MM = picture()
IMAGES = {"color": image(BGR, "bgr8"), "depth": image(DEPTH_MM, "16UC1")}
SIZES = [(320, 240), (640, 360), (640, 480), (848, 480), (1280, 720), (1920, 1080)]


def camera(size, calibrated, off_x=0.0, off_y=0.0):
    width, height = calibrated
    return Camera(*size, 0.8 * width, 0.8 * width, (0.5 + off_x) * width, (0.5 + off_y) * height)


@given(st.permutations(SIZES), st.floats(-0.02, 0.02), st.floats(-0.02, 0.02))
def test_intrinsics_of_another_resolution_are_refused(sizes, off_x, off_y):
    with pytest.raises(PushlabError, match="intrinsics in K.*these are {} x {}".format(*sizes[0])):
        check_intrinsics(camera(*sizes[:2], off_x, off_y), "K")


@pytest.mark.parametrize("size", [(480, 480), (512, 384), (640, 400), (560, 420)])
def test_intrinsics_from_before_a_crop_are_refused(size):
    with pytest.raises(PushlabError, match="as for 640 x 480"):
        check_intrinsics(Camera(*size), "K")


@given(st.sampled_from(SIZES), st.floats(-0.06, 0.06), st.floats(-0.06, 0.06))
def test_a_lens_that_is_a_little_off_centre_is_accepted(size, off_x, off_y):
    assert check_intrinsics(camera(size, size, off_x, off_y), "K") is None


@pytest.mark.parametrize(("left", "top"), [(120, 0), (0, 100), (140, 40), (80, 60)])
def test_a_crop_with_corrected_intrinsics_is_accepted(left, top):
    cropped = Camera(480, 360, cx=319.5 - left, cy=239.5 - top)
    assert check_intrinsics(cropped, "K") is None


def test_given_intrinsics_are_judged_too_unless_trusted():
    stale = {"camera.intrinsics": [105, 105, 63.5, 47.5]}
    with pytest.raises(PushlabError, match=r"in the settings.*\[52.5, 52.5, 31.5, 23.5\]"):
        assemble(overrides=stale, **IMAGES)
    assert (
        assemble(overrides={**stale, "camera.trust_intrinsics": True}, **IMAGES).camera.cx == 63.5
    )


def test_a_region_of_interest_may_be_off_centre():
    whole = info(Camera(128, 96, 105.0, 105.0, 63.5, 47.5))
    whole.message.roi = replace(whole.message.roi, width=SMALL.width, height=SMALL.height)
    assert assemble(camera_info=whole, **IMAGES).camera.cx == 63.5
