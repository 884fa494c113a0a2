from dataclasses import replace

import numpy as np
import pytest
from made_samples import made_samples
from outcome_pushes import RIG, plan
from scipy.spatial.transform import Rotation

import pushlab
from pushlab.data import Dataset, Rig
from pushlab.learning.live_predictor import NO_MOTION, STROKE_M, Forecaster, current_label
from pushlab.motion.live import LiveState

SOURCE_FROM_TABLE = np.eye(4)
SOURCE_FROM_TABLE[:3] = np.c_[Rotation.from_rotvec([2.3, 0.1, 0]).as_matrix(), [0, 0.1, 0.9]]
TABLE_FROM_SOURCE = np.linalg.inv(SOURCE_FROM_TABLE)


def state(model, marker, velocity):
    """The box stands at the table's origin, and the camera looks down at it."""
    table_from_box = np.eye(4)
    table_from_box[2, 3] = model.box_size_m[2] / 2
    return LiveState(
        1.0,
        SOURCE_FROM_TABLE,
        SOURCE_FROM_TABLE @ table_from_box,
        model.shape,
        (SOURCE_FROM_TABLE @ (*marker, 1))[:3],
        np.array(velocity),
    )


@pytest.mark.parametrize("x", [-0.17, -0.1])
def test_the_ghost_is_the_prediction_for_a_stroke_on_from_the_touch(model, x):
    ghost = Forecaster(model).update(state(model, (x, 0.03, 0.02), (0.05, 0, 0)), RIG)
    expected = model.predict(plan((x, 0.03), (-0.09 + STROKE_M, 0.03), tip_z0=0.02, speed=0.05))
    pose = TABLE_FROM_SOURCE @ ghost.source_from_box
    assert pose[:3, 3] == pytest.approx([expected["x1"][0], expected["y1"][0], 0.02], abs=1e-4)
    assert np.arctan2(pose[1, 0], pose[0, 0]) == pytest.approx(expected["yaw1"][0], abs=1e-3)
    assert ghost.result == "right"


@pytest.mark.parametrize(
    "marker, velocity",
    [
        ((-0.12, 0, 0.02), (-0.05, 0, 0)),
        ((-0.12, 0, 0.02), (0.002, 0, 0)),
        ((-0.12, 0.08, 0.02), (0.05, 0, 0)),
        ((-0.12, 0, 0.1), (0.05, 0, 0)),
        ((-0.4, 0, 0.02), (0.05, 0, 0)),
    ],
    ids=["leaving", "resting", "passing by", "passing over", "far off"],
)
def test_no_ghost_unless_the_marker_is_coming(model, marker, velocity):
    assert Forecaster(model).update(state(model, marker, velocity), RIG) is None


def test_the_ghost_stays_put_during_the_push_and_goes_with_the_box(model):
    forecaster, coming = Forecaster(model), state(model, (-0.12, 0, 0.02), (0.05, 0, 0))
    ghost = forecaster.update(coming, RIG)
    pushing = replace(state(model, (-0.09, 0.02, 0.02), (0.05, 0.02, 0)), touching=True)
    assert ghost and forecaster.update(pushing, RIG) is ghost
    assert forecaster.update(replace(coming, source_from_box=None), RIG) is None


def test_the_markers_measured_speed_and_radius_reach_the_model(model, monkeypatch):
    forecaster, plans, predict = Forecaster(model), [], type(model).predict
    monkeypatch.setattr(type(model), "predict", lambda m, row: plans.append(row) or predict(m, row))
    forecaster.update(state(model, (-0.13, 0, 0.02), (0.12, 0.05, 0)), Rig(None, 0.025))
    assert (plans[0]["speed"], plans[0]["marker_radius"]) == pytest.approx((0.13, 0.025))


def test_tracks_in_another_frame_than_the_models_are_refused(model):
    forecaster = Forecaster(replace(model, frame_id="camera"))
    with pytest.raises(pushlab.PushlabError, match="learnt in the frame camera"):
        forecaster.update(state(model, (-0.13, 0, 0.02), (0.05, 0, 0)), Rig(None, 0.01, "map"))


def test_a_box_about_to_fall_is_drawn_lying_down(tall_model):
    ghost = Forecaster(tall_model, 0.07).update(
        state(tall_model, (0, -0.08, 0.19), (0, 0.05, 0)), RIG
    )
    pose = TABLE_FROM_SOURCE @ ghost.source_from_box
    assert ghost.result == "toppled"
    assert pose[:3, 2] == pytest.approx([0, 1, 0], abs=0.1)
    assert pose[:3, 3] == pytest.approx([0, 0.14, 0.03], abs=0.02)


def test_the_label_is_the_motion_models_while_the_box_is_pushed():
    samples = made_samples()
    data = Dataset(
        {**samples, "recording": 0 * samples["push"]}, {}, Rig(None, None), ("table",), ("",)
    )
    motion_model, idle = pushlab.train(data, space="6"), LiveState(1.0, SOURCE_FROM_TABLE)
    rows = [{name: column[row].item() for name, column in samples.items()} for row in (0, -1)]
    rows.append({**rows[0], "wy": 0.5})
    labels = [current_label(motion_model, replace(idle, sample=row))[0] for row in (*rows, None)]
    assert labels == ["move", "rotate", "unknown", NO_MOTION]
