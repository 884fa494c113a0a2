from dataclasses import replace

import numpy as np
import pytest
from supervised import AREA, Supervised, flat_pose

from pushlab import api
from pushlab.control import drawing
from pushlab.control.goals import checked_pose, planar_goal
from pushlab.control.sight import UNSEEN_S
from pushlab.control.tabletop import Tabletop
from pushlab.data import Rig, Tracks
from pushlab.errors import PushlabError
from pushlab.geometry import pose_matrix, wrap_angle
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.mesh import Mesh
from pushlab.simulation.objects import tee

GOAL = (0.12, 0.03, 0.5)


def assert_is_at(rig, goal):
    assert rig.pose[:2] == pytest.approx(goal[:2], abs=0.005)
    assert abs(wrap_angle(rig.pose[2] - goal[2])) < 0.05


def assert_is_safe(targets):
    targets = np.array(targets)
    assert (AREA[:2] <= targets[:, 1:3]).all() and (targets[:, 1:3] <= AREA[2:]).all()
    steps = np.diff(targets, axis=0)
    assert (np.linalg.norm(steps[:, 1:], axis=1) <= 0.1 * steps[:, 0]).all()


def is_still(targets):
    return len(targets) > 0 and not np.ptp(targets[:, 1:], axis=0).any()


def under_way(**options):
    rig = Supervised(**options)
    rig.send(*GOAL)
    assert not is_still(rig.run(0.5))
    return rig


def shifted(stream, *by):
    """Adds to the first columns of a stream's rows."""

    def alter(tracks):
        rows = getattr(tracks, stream).copy()
        rows[:, : len(by)] += by
        return replace(tracks, **{stream: rows})

    return alter


def test_targets_come_only_while_there_is_a_goal_and_a_new_goal_makes_no_jump():
    rig = Supervised()
    assert not len(rig.run(0.5))
    assert rig.supervisor.status == "ready for a goal"
    rig.send(0.0, 0.15, 0.0)
    rig.run(1)
    rig.send(*GOAL)
    assert rig.finish().arrived
    assert not len(rig.run(0.5))
    assert_is_at(rig, GOAL)
    assert_is_safe(rig.targets)


def test_a_tool_that_starts_above_the_object_comes_down_beside_it():
    rig = Supervised(tip=(0.02, 0.01, 0.2))
    rig.send(*GOAL)
    assert rig.run(0.1)[0, 1:] == pytest.approx((0.02, 0.01, 0.2), abs=2e-4)
    assert "down to" in rig.supervisor.status
    while "down to" in rig.supervisor.status:
        rig.step()
        assert not rig.truth.touching
    assert rig.finish().arrived
    assert_is_safe(rig.targets)
    assert np.array(rig.targets)[:, 3].min() > rig.rig.marker_radius_m


def test_an_arm_takes_no_goal_without_an_area():
    rig = Supervised({"area_m": None})
    with pytest.raises(PushlabError, match="area:="):
        rig.send(*GOAL)
    assert not len(rig.run(0.5))
    assert "area:=" in rig.supervisor.status


def test_an_arm_takes_no_goal_in_a_frame_that_is_not_level():
    rig = Supervised()
    rig.alter = lambda tracks: replace(tracks, table=np.array([[rig.now_s, 0, 0.1, 1, 0]]))
    rig.run(0.1)
    rig.send(*GOAL)
    assert "table_frame:=" in rig.finish().reason
    assert not rig.targets


def test_the_tool_does_not_dive_after_an_object_that_fell_off_the_table():
    rig = Supervised()
    rig.alter = shifted("object", 0, 0.5, 0, -0.7)
    rig.run(0.5)
    rig.send(*GOAL)
    assert "wholly outside the area" in rig.finish().reason
    assert not rig.targets


def test_a_tool_outside_the_area_is_left_alone():
    rig = Supervised(tip=(-0.31, 0, 0.02))
    rig.send(*GOAL)
    assert "outside the area" in rig.finish().reason
    assert not rig.targets


@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (lambda tracks: Tracks(marker=tracks.marker), "the object is not seen"),
        (lambda tracks: Tracks(object=tracks.object), "the marker is not seen"),
        (shifted("object", 0, np.nan), "the object is not seen"),
        (shifted("object", -2), "the object's stamps are 2.0 s old"),
        (shifted("marker", -0.4), "the marker's stamps are 0.4 s old"),
        (shifted("marker", 60), "the marker's stamps are 60.0 s ahead"),
    ],
)
def test_the_target_holds_while_a_body_is_unseen_and_then_goes_on(alter, words):
    rig = under_way()
    rig.alter = alter
    rig.run(UNSEEN_S - 1 / 30)
    assert is_still(rig.run(1))
    assert rig.supervisor.status.startswith(f"holding still: {words}")
    rig.alter = lambda tracks: tracks
    assert not is_still(rig.run(0.5))
    assert_is_safe(rig.targets)


def test_a_repeated_row_is_no_sighting_even_if_its_stamp_is_ahead():
    rig = under_way()
    last = shifted("object", 0.25)(rig.tracks[-1]).object
    rig.alter = lambda tracks: replace(tracks, object=last)
    rig.run(UNSEEN_S)
    assert is_still(rig.run(0.5))


def test_a_long_hold_ends_the_goal():
    rig = under_way(steering={"patience_s": 1})
    rig.alter = lambda tracks: Tracks()
    assert "after 1 s, the object is not seen" in rig.finish().reason


def test_a_lifted_object_stops_the_target_at_once_and_ends_the_goal_unless_it_was_a_glitch():
    rig = under_way()
    rig.alter = shifted("object", 0, 0, 0, 0.03)
    assert is_still(np.vstack([rig.targets[-1], rig.run(0.1)]))
    rig.alter = lambda tracks: tracks
    assert not is_still(rig.run(0.5))
    rig.alter = shifted("object", 0, 0, 0, 0.03)
    assert "30 mm above the table" in rig.finish().reason


@pytest.mark.parametrize("height_m", [0.07, 0.3])
def test_the_target_does_not_run_away_from_an_arm_that_does_not_follow(height_m):
    rig = Supervised({"patience_s": 1}, tip=(-0.15, 0, height_m))
    rig.hand = lambda target: None
    rig.send(*GOAL)
    assert "check that the arm follows" in rig.finish().reason
    assert np.linalg.norm(np.array(rig.targets)[:, 1:] - rig.sent, axis=1).max() < 0.05


@pytest.mark.parametrize("speed_m_s", [0.03, 0.12])
def test_a_person_who_follows_the_arrow_at_their_own_pace_arrives(speed_m_s):
    rig = Supervised(tip=(-0.15, 0, 0.1), is_arm=False)
    seen = [np.zeros(3)] * 6  # they react after 0.2 s

    def hand(_target):
        lines = drawing.lines(rig.supervisor, None)
        arrows = [np.diff(line.points, axis=0)[0] for line in lines if line.name == "guide"]
        seen.append(arrows[0] if arrows else np.zeros(3))
        arrow = seen.pop(0)
        return rig.sent + arrow * min(speed_m_s / max(np.linalg.norm(arrow), 1e-9), 2) / 30

    rig.hand = hand
    rig.send(*GOAL)
    assert rig.finish().arrived
    assert_is_at(rig, GOAL)
    assert not rig.targets


def test_a_model_serves_another_scan_of_the_object_in_another_frame(tmp_path):
    first = Supervised({"explore": 3}, shape=tee())
    with pytest.raises(PushlabError, match="nothing has been learnt"):
        first.supervisor.guide.learnt_model()
    first.send(0.03, 0.0, 0.2)
    assert first.finish().arrived
    api.save_model(first.supervisor.guide.learnt_model(), tmp_path / "model.json")
    model = api.load_model(tmp_path / "model.json")
    assert model.frame_id == "world"

    other = flat_pose(0.03, -0.02, 2.0, z=0.01)
    moved = tee().mesh.moved(other[:3, :3], other[:3, 3])
    second = Supervised(model=model, shape=moved)
    second.rig = replace(second.rig, shape=Mesh(moved.vertices, moved.triangles, is_scan=True))
    second.send(*GOAL)
    assert second.finish().arrived
    assert_is_at(second, GOAL)

    elsewhere = Supervised(model=model, shape=tee())
    elsewhere.rig = Rig(tee(), 0.012, "map")
    elsewhere.send(*GOAL)
    assert "learnt in the frame world" in elsewhere.finish().reason


@pytest.mark.parametrize(
    ("frame_id", "pose", "words"),
    [
        ("", (0, 0, 0, 0, 0, 0, 1), "names no frame"),
        ("world", (np.nan, 0, 0, 0, 0, 0, 1), "not finite"),
        ("world", (0, 0, 0, 0, 0, np.inf, 1), "not finite"),
        ("world", (0, 0, 0, 0, 0, 0, 0), "all zeros"),
    ],
)
def test_a_goal_that_leaves_something_unsaid_is_refused(frame_id, pose, words):
    with pytest.raises(PushlabError, match=words):
        checked_pose(frame_id, np.array(pose, float))


def test_a_goal_is_a_pose_of_the_object_or_an_arrow_on_the_table_and_never_tilted():
    top, on_end = Tabletop(load_settings()), pose_matrix([0, 0, 0, 0, 1, 0, 1])
    tracks = Tracks(np.array([[1.0, 0, 0, 0.09, 0, 1, 0, 1]]), np.array([[1.0, 0.2, 0, 0.02]]))
    top.add(tracks, Rig(Cuboid((0.18, 0.12, 0.06)), 0.01, "world"))
    turned = (0.1, 0.2, top.pose[2] + 0.3)
    assert planar_goal(flat_pose(0.1, 0.2, 0.3) @ on_end, top) == pytest.approx(turned)
    assert planar_goal(flat_pose(0.1, 0.2, 0.3), top) == pytest.approx((0.1, 0.2, 0.3))
    with pytest.raises(PushlabError, match="tilted"):
        planar_goal(pose_matrix([0, 0, 0, 1, 0, 0, 2]), top)


@pytest.mark.parametrize("area", ["0 0 1", "0 0 0 1", "0 0 600 400", "0 0 1 nan", "1"])
def test_an_area_that_is_none_is_refused(area):
    with pytest.raises(PushlabError, match="steering.area_m"):
        load_settings(None, {"steering.area_m": area})
