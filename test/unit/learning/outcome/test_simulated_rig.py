import numpy as np
from outcome_pushes import simulated_pushes, true_pose

from pushlab.data import select_rows
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.results import measured_results
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.steering.suggestion import NEAR_M, NEAR_RAD, suggest


def test_following_suggestions_reaches_goals():
    with SimulatedRig(load_settings()) as rig:
        model = OutcomeModel.fit(simulated_pushes(rig, 30), rig.rig)
        for change in ((0.1, 0, 0), (0, 0, 0.78), (-0.05, 0.08, -0.7)):
            pose = np.array([*rig.scene.middle()[:2], 2.8])
            goal = pose + change
            rig.place_box(*pose)
            for _ in range(6):
                push = suggest(model, pose, goal)
                pose = true_pose(rig.stroke(push.start, push.end, False, push.height_m))[:3]
            assert np.hypot(*(goal - pose)[:2]) < NEAR_M
            assert np.cos(goal[2] - pose[2]) > np.cos(NEAR_RAD)


def test_results_on_a_tall_box_are_predicted_from_the_plan():
    with SimulatedRig(load_settings(), box_size_m=(0.07, 0.05, 0.16)) as rig:
        pushes = simulated_pushes(rig, 160)
        model = OutcomeModel.fit(select_rows(pushes, slice(60)), rig.rig)
    test = select_rows(pushes, slice(60, None))
    measured, predicted = measured_results(test), model.predict(test)["result"]
    assert np.mean(predicted == measured) > 0.85
    assert np.mean(predicted[measured == "toppled"] == "toppled") > 0.75
