import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pushlab.camera.device_clock import DeviceClock
from pushlab.camera.pairing import Pairer


def pair_up(color_s, depth_s, depth_delay_s=0.0, pairer=None):
    pairer = pairer or Pairer()
    arrivals = [(t, True, t) for t in color_s] + [(t + depth_delay_s, False, t) for t in depth_s]
    return [pair for _, is_color, t in sorted(arrivals) for pair in pairer.add(is_color, t, t)]


def test_depth_12_ms_later_pairs_every_frame():
    stamps_s = np.arange(300) / 30
    assert pair_up(stamps_s, stamps_s + 0.012) == list(zip(stamps_s, stamps_s + 0.012))


def test_depth_5_s_later_pairs_none_and_gives_the_offset():
    stamps_s, pairer = np.arange(600) / 30, Pairer()
    assert pair_up(stamps_s, stamps_s + 5, depth_delay_s=-5 + 1e-6, pairer=pairer) == []
    assert pairer.offset_s == pytest.approx(5, abs=0.004)


def test_the_tick_wrap_causes_no_jump():
    clock, true_s = DeviceClock(), np.repeat(np.arange(300) / 30, 2) + np.tile([0, 0.012], 300)
    ticks = (4_290_000_000 + np.rint(true_s * 60e6).astype(np.int64)) % 2**32
    arrived_s = 1.7e9 + true_s + np.random.default_rng(0).exponential(0.003, 600)
    stamps_s = np.array([clock.stamp_s(*each) for each in zip(ticks.tolist(), arrived_s)])
    assert ticks[-1] < ticks[0] and (stamps_s <= arrived_s).all()
    np.testing.assert_allclose(stamps_s[30:] - 1.7e9, true_s[30:], atol=0.001)


def test_the_device_clock_follows_a_step_of_the_host_clock():
    clock = DeviceClock()
    stamps_s = [clock.stamp_s(2_000_000 * k, t) for k, t in enumerate([10, 70.033, 5.067])]
    assert stamps_s == [10, 70.033, 5.067]


@pytest.mark.parametrize("lag_s", [0.0, 0.012, -0.012])
def test_pairing_resumes_when_a_bag_loops(lag_s):
    stamps_s, pairer = 100 + np.arange(91) / 30, Pairer()
    first = pair_up(stamps_s, stamps_s + lag_s, pairer=pairer)
    pairer.add(True, 103.04, "left over from the first pass")
    assert len(first) == 91
    assert pair_up(stamps_s, stamps_s + lag_s, pairer=pairer) == first


@pytest.mark.parametrize("rate_hz", [5, 15, 30, 60, 90])
def test_a_lost_image_costs_one_frame_at_any_rate(rate_hz):
    stamps_s = np.arange(40) / rate_hz
    kept_s = np.delete(stamps_s, [0, 20])
    for pairs in (pair_up(stamps_s, kept_s), pair_up(kept_s, stamps_s)):
        assert pairs[1:] == list(zip(kept_s, kept_s))[1:]  # the first is before the rate is known


@given(st.floats(-0.033, 0.033), st.floats(-0.5, 0.5), st.integers(0, 99))
def test_any_phase_jitter_and_delay_pair_nearly_every_frame_once(phase_s, delay_s, seed):
    jitter_s = np.random.default_rng(seed).uniform(-0.001, 0.001, (2, 200))
    color_s, depth_s = np.arange(200) / 30 + jitter_s + [[0], [phase_s]]
    pairs = np.array(pair_up(color_s, depth_s, delay_s))
    assert len(pairs) >= 198
    assert (np.diff(pairs, axis=0) > 0).all()
    assert np.abs(np.diff(pairs)).max() < 0.022


def test_repeated_stamps_are_counted_and_not_paired_twice():
    pairer = Pairer()
    assert pair_up([1.0, 1.0], [1.0, 1.0], pairer=pairer) == [(1.0, 1.0)]
    assert sum(pairer.skipped.values()) == 2
