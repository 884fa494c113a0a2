"""An outcome model knows the pushes that it learnt from, also when they were tracked again."""

import numpy as np
from outcome_pushes import RIG, made_pushes

from pushlab.columns import PUSH_COLUMNS
from pushlab.learning.outcome.evaluation import score_saved
from pushlab.learning.outcome.model import OutcomeModel


def test_a_push_is_known_by_its_time_and_its_stroke():
    times = {"t0": 1000 + 3.0 * np.arange(12), "t1": 1001 + 3.0 * np.arange(12)}
    pushes = {**made_pushes(12), **times}
    model = OutcomeModel.fit(pushes, RIG)
    again = {**pushes, **{name: pushes[name] + 0.001 for name in PUSH_COLUMNS}}
    assert score_saved(model, again, RIG).seen == 12
    assert score_saved(model, {**made_pushes(12, seed=5), **times}, RIG).seen == 0
