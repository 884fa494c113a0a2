import numpy as np
import pytest

from pushlab.data import Camera
from pushlab.simulation.kinect import KinectSensor

FAR_AWAY = np.array([5.0, 0.0, 1.0])


@pytest.fixture(scope="module")
def sensor():
    return KinectSensor(Camera(), np.random.default_rng(0))


def flat(z_m):
    return np.full((480, 640), z_m, np.float32)


@pytest.mark.parametrize("z_m, sigma_m, step_m", [(1.0, 0.0019, 0.0028), (2.0, 0.0061, 0.0114)])
def test_noise_and_steps_grow_with_distance_as_published(sensor, z_m, sigma_m, step_m):
    depth_m = sensor.depth_m(flat(z_m), FAR_AWAY, 0.01)[:, 10:-10]
    assert depth_m.mean() == pytest.approx(z_m, abs=0.0002)
    assert depth_m.std() == pytest.approx(np.hypot(sigma_m, step_m / 12**0.5), rel=0.05)
    assert np.diff(np.unique(depth_m)).mean() == pytest.approx(step_m, rel=0.1)


@pytest.mark.parametrize("z_m", [0.4, 4.5])
def test_nothing_is_read_out_of_range(sensor, z_m):
    assert not sensor.depth_m(flat(z_m), FAR_AWAY, 0.01).any()


def test_a_near_object_casts_a_wide_shadow_and_a_narrow_one(sensor):
    perfect_m = flat(0.9)
    perfect_m[:, 300:400] = 0.8
    missing = (sensor.depth_m(perfect_m, FAR_AWAY, 0.01) == 0).mean(axis=0)
    assert missing[280:310].sum() == pytest.approx(5.5, abs=1)
    assert missing[390:420].sum() == pytest.approx(1.8, abs=1)


def test_the_marker_has_holes(sensor):
    depths_m = [sensor.depth_m(flat(0.9), np.array([0, 0, 0.9]), 0.012) for _ in range(10)]
    assert 0.1 < np.mean([each[235:245, 315:325] == 0 for each in depths_m]) < 0.6


def test_colour_noise_is_fresh_and_does_not_wrap(sensor):
    white = np.full((480, 640, 3), 255, np.uint8)
    one, other = sensor.color_bgr(white), sensor.color_bgr(white)
    assert one.min() > 235
    assert not np.array_equal(one, other)


@pytest.mark.parametrize("erosion_px", [6, 10])
def test_erosion_takes_depth_from_the_near_side_of_an_outline_and_spares_slopes(erosion_px):
    perfect_m = flat(0.9) + 0.003 * np.arange(480, dtype=np.float32)[::-1, None]
    perfect_m[200:300, 200:400] = 0.8
    sensor = KinectSensor(Camera(), np.random.default_rng(0), erosion_px)
    missing = (sensor.depth_m(perfect_m, FAR_AWAY, 0.01)[:, 280:320] == 0).mean(axis=1)
    for inside in (missing[198:250], missing[250:302]):
        assert inside.sum() == pytest.approx(erosion_px, abs=0.5)
    assert missing[:197].sum() + missing[303:].sum() < 0.1
