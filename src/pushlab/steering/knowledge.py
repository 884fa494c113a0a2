"""All that the pilot knows of the object, kept up to date a little at each step."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from pushlab import rigs
from pushlab.data import PushPath
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.untrained import untrained
from pushlab.shapes.shape import Shape
from pushlab.steering.body import Body
from pushlab.steering.clearance import Pose
from pushlab.steering.learner import Learner
from pushlab.steering.repertoire import Repertoire, doubts_of, lines_of, repertoire_of

_MOST_REFINEMENTS = 4  # after each push


class Knowledge:
    """Without a model, the shape and the radius are needed. With one, they replace its own."""

    def __init__(
        self,
        model: OutcomeModel | None,
        shape: Shape | None,
        up: rigs.Vector,
        marker_radius_m: float | None,
        exploring_pushes: int,
    ) -> None:
        self.pushes, self._exploring_pushes = 0, exploring_pushes
        self.rng = np.random.default_rng(0)
        self._has_model, self._marker_radius_m = model is not None, marker_radius_m
        self._pose = Pose(0j, 0.0)
        self.repertoire: Repertoire
        self._chores: Iterator[None] = iter(())
        self.learner = Learner(model or self._untrained(shape, up))
        self.reshape(shape, up)

    @property
    def to_explore(self) -> int:
        return max(self._exploring_pushes - self.pushes, 0)

    def model(self) -> OutcomeModel:
        while self.catch_up():
            pass
        return self.learner.model(self.body)

    def reshape(self, shape: Shape | None, up: rigs.Vector) -> None:
        model = self.learner.given if self._has_model else self._untrained(shape, up)
        self.learner.reshape(model)
        self.body = Body(model, shape if self._has_model else None, up, self._marker_radius_m)
        self._lines = lines_of(self.body, model.tipping)
        self._doubt()
        self._predict()

    def learn(self, path: PushPath, pose: Pose) -> None:
        """Leaves the work to `catch_up`."""
        self._pose = pose
        self.learner.add(path)
        self._chores = self._learning()

    def catch_up(self) -> bool:
        """Do one piece of the work, of some milliseconds. Return whether there was any."""
        return next(self._chores, False) is None

    def _learning(self) -> Iterator[None]:
        self.learner.watch(self.body)
        for _ in range(_MOST_REFINEMENTS):
            is_settled = self.learner.refine(self.body)
            yield
            if is_settled:
                break
        self.learner.close_older(self.body)
        self._predict()
        yield
        self._doubt()
        self.repertoire = self.repertoire._replace(doubts_m=self._doubts_m)
        yield

    def _predict(self) -> None:
        prior = self.learner.prior
        self.repertoire = repertoire_of(self._lines, self.body, prior, self._pose, self._doubts_m)

    def _doubt(self) -> None:
        prior, draws = self.learner.prior, self.learner.draws()
        self._doubts_m = doubts_of(self._lines, self.body, prior, draws, self._pose)

    def _untrained(self, shape: Shape | None, up: rigs.Vector) -> OutcomeModel:
        assert shape is not None and self._marker_radius_m is not None
        return untrained(shape, up, self._marker_radius_m)
