"""A model knows the pushes that it learnt from, also when they were tracked again."""

import numpy as np
import pytest
from made_samples import made_samples

import pushlab
from pushlab.columns import MOTION_COLUMNS

ORIGIN = 12_345_678_901


@pytest.fixture(scope="module")
def samples():
    table = made_samples(pushes=4)
    t = 1000 + 3 * table["push"] + np.arange(80) % 10 / 30
    place = {"box_x": 0.05 * (t - 1000), "box_y": 0.6 + 0.01 * table["push"]}
    return {**table, **place, "t": t, "origin": np.full(80, ORIGIN)}


@pytest.fixture(scope="module")
def saved(samples, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "motion.json"
    pushlab.save_model(pushlab.train(samples, space="2"), path)
    return pushlab.load_model(path)


@pytest.mark.parametrize(
    "changes, seen",
    [
        ({"box_x": 0.03}, 8),  # one camera bag, with another scan
        ({"origin": 1, "t": 0.033, "box_x": 0.002}, 8),  # the images of a live run
        ({"origin": 1, "box_x": 0.03}, 0),  # another run, whose clock starts alike
        ({"t": 1.5}, 0),  # other pushes of the same run
    ],
)
def test_a_push_that_was_tracked_again_is_known(samples, saved, changes, seen):
    changes = {**dict.fromkeys(MOTION_COLUMNS, 0.002), **changes}
    again = {name: column + changes.get(name, 0) for name, column in samples.items()}
    assert pushlab.evaluate(again, model=saved).seen == seen


def test_a_copy_without_stamps_is_known_by_its_values(samples, saved):
    bare = {name: samples[name] for name in (*MOTION_COLUMNS, "move", "rotate", "push")}
    assert pushlab.evaluate(bare, model=saved).seen == 8
