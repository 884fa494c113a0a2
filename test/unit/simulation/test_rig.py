from itertools import groupby, islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pushlab.data import Camera
from pushlab.errors import PushlabError
from pushlab.geometry import pose_matrix, table_from_source, transform_points
from pushlab.labels import PROTOCOLS
from pushlab.perception.marker import MarkerTracker
from pushlab.settings import load_settings
from pushlab.simulation.equipment import TALL_BOX_M, equip
from pushlab.simulation.pushes import draw_push
from pushlab.simulation.rig import RATE_HZ, BlortStandIn, SimulatedRig
from pushlab.simulation.scene import Scene

SETTINGS = load_settings()
CLASSES = [label for label, protocol in PROTOCOLS.items() if protocol.flags]


def pushes(label, count, seed=0, **changes):
    with SimulatedRig(SETTINGS, seed, **changes) as rig:
        ticks = rig.session(label, count, render=False)
        return [list(push) for _, push in groupby(ticks, lambda tick: tick.truth.push)]


def moved(push):
    """How far the box went, and how far it turned about its own z."""
    change = np.linalg.inv(push[0].truth.table_from_box) @ push[-1].truth.table_from_box
    return np.linalg.norm(change[:3, 3]), abs(np.arctan2(change[1, 0], change[0, 0]))


@pytest.mark.parametrize("label", CLASSES)
def test_one_tall_box_serves_every_class(label):
    protocol, half_m = PROTOCOLS[label], np.array(TALL_BOX_M) / 2
    for push in pushes(label, 6, box_size_m=TALL_BOX_M):
        first = next(index for index, tick in enumerate(push) if tick.truth.touching)
        before = push[first - 1].truth
        shares = transform_points(np.linalg.inv(before.camera_from_box), before.marker) / half_m
        assert protocol.offset[0] - 0.05 <= abs(shares[:2]).min() <= protocol.offset[1] + 0.05
        assert protocol.height[0] <= (shares[2] + 1) / 2 <= protocol.height[1]
        assert (push[-1].truth.table_from_box[2, 2] < 0.1) == (label == "topple")
        assert first > 0.7 * RATE_HZ
        assert len(push) <= 4 * RATE_HZ
        assert not any(tick.truth.touching for tick in push[-10:])


def test_edge_pushes_turn_the_box_and_centre_pushes_do_not():
    turns = {label: [moved(push)[1] for push in pushes(label, 6)] for label in ("move", "rotate")}
    assert max(turns["move"]) < min(turns["rotate"])


def test_free_strokes_include_misses_and_a_miss_moves_nothing():
    made = pushes("free", 25)
    misses = [push for push in made if not any(tick.truth.touching for tick in push)]
    assert 0 < len(misses) < len(made) / 2
    assert max(moved(push)[0] for push in misses) < 0.0002


@given(
    st.integers(0, 2**32),
    st.sampled_from(CLASSES),
    st.sampled_from([(0.18, 0.12, 0.06), TALL_BOX_M]),
)
def test_only_the_contact_differs_between_classes(seed, label, size_m):
    scene = Scene.from_settings(SETTINGS, box_size_m=size_m)
    (place, stroke), (other_place, other) = (
        draw_push(scene, PROTOCOLS[each], np.random.default_rng(seed)) for each in ("move", label)
    )
    assert (place, stroke.speed_m_s) == (other_place, other.speed_m_s)
    assert 0.02 <= stroke.speed_m_s <= 0.10
    np.testing.assert_array_equal(stroke.stick, other.stick)
    lengths_m = [np.linalg.norm(each.end - each.start) for each in (stroke, other)]
    assert lengths_m[0] == pytest.approx(lengths_m[1])


def test_the_force_of_a_steady_push_is_the_tables_friction():
    (push,) = pushes("move", 1, box_mass_kg=0.4, table_friction=0.5, marker_friction=0.0)
    idle_n = np.mean([tick.wrench[0, 1:4] for tick in push[:9]], axis=0)
    forces_n = [tick.wrench[0, 1:4] - idle_n for tick in push if tick.truth.touching]
    assert np.linalg.norm(np.mean(forces_n, axis=0)) == pytest.approx(0.4 * 9.81 * 0.5, rel=0.1)


def test_a_stroke_is_given_in_the_frame_that_the_plane_defines():
    with SimulatedRig(SETTINGS, camera_roll_rad=0.2) as rig:
        rig.place_box(0.0, 0.6, 0.0)
        *_, last = rig.stroke((-0.122, 0.6), (-0.072, 0.6), render=False)
        table_from_box = table_from_source(last.truth.plane) @ last.truth.camera_from_box
        assert table_from_box[:3, 3] == pytest.approx((0.03, 0.6, 0.03), abs=0.0015)
        with pytest.raises(PushlabError, match="inside the box"):
            next(rig.stroke((0.03, 0.6), (0.1, 0.6), render=False))


@pytest.mark.parametrize(
    "changes", [{}, {"camera_sway_m": 0.03}, {"camera": Camera(320, 240, 270, 260, 150, 125)}]
)
def test_the_depth_image_agrees_with_the_truth(changes):
    with SimulatedRig(SETTINGS, hand_scale=0.0, **changes) as rig:
        *_, tick = rig.rest(0.2)
    camera, depth_m = tick.frame.camera, tick.frame.depth_m
    v, u = np.nonzero(depth_m)
    rays = np.stack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, np.ones(len(u))], 1)
    points = rays * depth_m[v, u, None]
    x, y, z = transform_points(np.linalg.inv(tick.truth.camera_from_box_at_depth), points).T
    lid = (abs(x) < 0.08) & (abs(y) < 0.05) & (z > 0)
    assert lid.sum() > 500
    assert z[lid].mean() == pytest.approx(0.03, abs=0.0003)
    assert tick.frame.depth_stamp_s - tick.frame.color_stamp_s == pytest.approx(0.012, abs=0.001)


def test_the_marker_is_tracked_to_two_millimetres_in_the_rendered_images():
    tracker = MarkerTracker(SETTINGS)
    with SimulatedRig(SETTINGS, clutter=5) as rig:
        seen = [(tracker.update(tick.frame), tick.truth) for tick in rig.session("rotate", 2)]
    errors_m = [each.center - truth.marker for each, truth in seen if each.center is not None]
    assert len(errors_m) > 0.9 * len(seen)
    assert np.sqrt(np.square(errors_m).sum(axis=1).mean()) < 0.002
    assert tracker.radius_m == pytest.approx(rig.rig.marker_radius_m, abs=0.0005)


def test_the_seed_decides_the_images():
    def last_frame(seed):
        with SimulatedRig(SETTINGS, seed) as rig:
            return list(islice(rig.session("move", None), 3))[-1].frame

    one, again, other = map(last_frame, (1, 1, 2))
    np.testing.assert_array_equal(one.depth_m, again.depth_m)
    np.testing.assert_array_equal(one.color_bgr, again.color_bgr)
    assert not np.array_equal(one.depth_m, other.depth_m)


def test_the_blort_stand_in_has_the_noise_and_latency_asked_for():
    wanted = {"simulation.blort_position_noise_m": 0.003, "simulation.blort_latency_s": 0.05}
    stand_in, tick = BlortStandIn(load_settings(None, wanted)), pushes("move", 1)[0][0]
    rows = np.array([stand_in.measure(tick) for _ in range(500)])
    errors = np.linalg.inv(tick.truth.camera_from_box) @ pose_matrix(rows[:, 1:])
    assert rows[0, 0] - tick.truth.color_stamp_s == pytest.approx(0.05)
    assert errors[:, :3, 3].std() == pytest.approx(0.003, rel=0.1)
    assert np.degrees(errors[:, 1, 0].std()) == pytest.approx(0.4, rel=0.1)


def test_topple_brings_a_tall_box_unless_the_user_chose_one():
    settings, notice = equip(SETTINGS, "topple")
    assert tuple(settings.box.size_m) == TALL_BOX_M
    assert "0.08 0.06 0.22" in notice
    settings, notice = equip(load_settings(None, {"box.size_m": [0.2, 0.1, 0.05]}), "topple")
    assert settings.box.size_m == (0.2, 0.1, 0.05)
    assert "will not fell it" in notice
    assert equip(SETTINGS, "move")[1] == ""


@pytest.mark.parametrize(
    "name, value",
    [("simulation.table_friction", -1), ("simulation.tremor_m", 0.4), ("box.size_m", [1, 1, 1])],
)
def test_settings_out_of_range_are_refused(name, value):
    with pytest.raises(PushlabError, match="must be"):
        SimulatedRig(load_settings(None, {name: value}))


def test_a_sweeping_depth_delay_runs_through_its_range_once_a_period():
    with SimulatedRig(SETTINGS, depth_sweep_period_s=2.0) as rig:
        ticks = list(rig.rest(4.0, render=False))
    stamps_s = np.array([(tick.truth.color_stamp_s, tick.truth.depth_stamp_s) for tick in ticks])
    delays_s = stamps_s[:, 1] - stamps_s[:, 0]
    assert (delays_s.min(), delays_s.max()) == pytest.approx((-0.012, 0.021), abs=0.001)
    assert (np.diff(delays_s) < -0.02).sum() == 2
    assert (np.diff(stamps_s, axis=0) > 0).all()
    assert (np.diff(np.concatenate([tick.wrench[:, 0] for tick in ticks])) > 0).all()
