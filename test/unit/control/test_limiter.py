import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pushlab.control.limiter import MAX_STEP_PERIODS, Limiter
from pushlab.errors import PushlabError

AREA, SPEED_M_S, PERIOD_S = (0.2, -0.1, 0.6, 0.3), 0.1, 1 / 30

wishes = st.none() | st.tuples(*[st.floats(-2, 2) | st.just(np.nan) | st.just(np.inf)] * 3)
tips = st.tuples(st.floats(0.1995, 0.6005), st.floats(-0.1, 0.3), st.floats(0, 0.4))
waits_s = st.sampled_from([-5, 0, 1e-4, PERIOD_S, 0.1, 30]) | st.floats(0, 0.1)


@settings(derandomize=True, deadline=None)
@given(tips, st.lists(st.tuples(waits_s, wishes, st.none() | tips), max_size=40))
def test_no_wish_goal_or_clock_takes_a_target_out_of_the_area_or_over_the_cap(first, calls):
    limiter, now_s = Limiter(AREA, SPEED_M_S, PERIOD_S), 100.0
    last, elapsed_s = limiter.take_over(np.array(first), now_s), 0.0
    assert last == pytest.approx(first, abs=0.001)
    for wait_s, wish, tip in calls:
        now_s, elapsed_s = now_s + wait_s, elapsed_s + max(wait_s, 0)
        if tip:
            target = limiter.take_over(np.array(tip), now_s)
            if target is None:
                continue
            assert target == pytest.approx(tip, abs=0.001)
        else:
            target = limiter.towards(wish and np.array(wish), now_s)
            elapsed_s = min(elapsed_s, MAX_STEP_PERIODS * PERIOD_S)
        assert (AREA[:2] <= target[:2]).all() and (target[:2] <= AREA[2:]).all()
        assert np.linalg.norm(target - last) <= SPEED_M_S * elapsed_s + 1e-12
        last, elapsed_s = target, 0.0


def test_a_far_wish_is_approached_at_the_cap():
    limiter = Limiter(AREA, SPEED_M_S, PERIOD_S)
    limiter.take_over(np.array([0.3, 0.0, 0.2]), 0.0)
    for step in range(1, 31):
        target = limiter.towards(np.array([0.3, 0.0, 0.0]), step * PERIOD_S)
    assert target == pytest.approx((0.3, 0.0, 0.1), abs=2e-4)


def test_a_tool_outside_the_area_is_not_pulled_in():
    with pytest.raises(PushlabError, match="outside the area, at x = 0.190"):
        Limiter(AREA, SPEED_M_S, PERIOD_S).take_over(np.array([0.19, 0.0, 0.1]), 0.0)
