"""The marker keeps to its way, whatever its lag, without being told it."""

from collections import deque

import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pushlab.steering.servo import Servo

PERIOD_S, SPEED_M_S = 1 / 30, 0.1
CORNERS = np.array([0, 0.1, 0.1 + 0.05j, 0.05 + 0.1j])


@settings(max_examples=15)
@given(st.floats(0.001, 0.3), st.integers(0, 4), st.sampled_from([0, 0.001]))
def test_a_lagging_marker_cuts_no_corner_and_stops_at_the_end(lag_s, late_steps, noise_m):
    rng, servo, marker = np.random.default_rng(0), Servo(SPEED_M_S, PERIOD_S), 0j
    seen, places, way = deque([0j] * (late_steps + 1), late_steps + 1), [], None
    for step in range(150):
        servo.observe(seen[0] + complex(*rng.normal(0, noise_m, 2)))
        way = servo.way(CORNERS) if step in (0, 15) else way  # by then it knows the lag
        way.advance(servo.place)
        move = servo.move_along(way)
        assert abs(move) <= SPEED_M_S * PERIOD_S
        servo.send(servo.target + move)
        marker += (servo.target - marker) * -np.expm1(-PERIOD_S / lag_s)
        seen.append(marker)
        places.append((marker.real, marker.imag))
    line = shapely.LineString(np.c_[CORNERS.real, CORNERS.imag])
    assert shapely.distance(line, shapely.points(places)).max() < 0.004
    assert abs(marker - CORNERS[-1]) < 0.0015
