"""A classifier of motion that can be saved, and used without scikit-learn or numba."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, ClassVar, Literal, Mapping

import numpy as np

from pushlab import units
from pushlab.columns import MOTION_COLUMNS, SIDES, VELOCITIES
from pushlab.data import Dataset, Table, numeric_table
from pushlab.errors import PushlabError
from pushlab.learning import fingerprints
from pushlab.learning.classify.classes import Classes
from pushlab.learning.classify.confidence import Envelope, chances, fitted_sharpness
from pushlab.learning.classify.samples import check_values, labelled_samples
from pushlab.learning.classify.scorers import Scaling, Scorer
from pushlab.learning.spaces import DEFAULT_SPACES, SPACES, checked_space_name
from pushlab.notes import Note

UNKNOWN = "unknown"

# What a space must gain in accuracy to be worth inputs that not every samples table has.
EXTRA_INPUT_COST = 0.01


@dataclass(frozen=True)
class MotionModel:
    space: str
    learner: str
    joint: bool
    columns: tuple[str, ...]  # those that `predict` needs
    classes: Classes
    scaling: Scaling
    scorer: Scorer
    cv_accuracy: float
    sharpness: float  # turns the scores into chances
    envelope: Envelope | None  # None if it learnt from no velocities, or does not look at motion
    fingerprints: np.ndarray  # of the pushes that it learnt from
    frame_id: str = ""  # in which their velocities were, if they named one
    cautions: tuple[str, ...] = ()  # about those pushes; they are not saved

    task: ClassVar[Literal["motion"]] = "motion"

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        seed: int = 0,
        space: str | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> MotionModel:
        """Choose by cross-validation and fit to all the samples.

        Unless a space is named, the choice is among DEFAULT_SPACES.
        """
        from pushlab.learning.classify.caveats import caveats
        from pushlab.learning.classify.selection import DEFAULT_METHOD, Search, usable_spaces
        from pushlab.learning.threads import in_threads

        samples = labelled_samples(dataset.samples)
        names = DEFAULT_SPACES if space is None else [checked_space_name(space)]
        search = Search(samples, DEFAULT_METHOD, seed)
        rows = in_threads(search.compare, usable_spaces(samples, names)[0], progress)
        chosen = max(
            (candidate for row in rows for candidate in row),
            key=lambda each: (each.cv_accuracy + EXTRA_INPUT_COST * each.basic, each.rank),
        )
        columns = SPACES[chosen.space].columns(samples.table)
        scaling, scorer = search.fit(chosen)
        sees_motion = _has_velocities(samples.table) and not SPACES[chosen.space].predicts
        return cls(
            *chosen.cell,
            columns=columns,
            classes=samples.classes,
            scaling=scaling,
            scorer=scorer,
            cv_accuracy=chosen.cv_accuracy,
            sharpness=fitted_sharpness(*search.unseen_support(chosen), samples.group_count),
            envelope=Envelope.fit(samples.table, samples.kinds) if sees_motion else None,
            fingerprints=fingerprints.of_samples(samples.table, samples.pushes, columns),
            frame_id=dataset.rig.frame_id,
            cautions=tuple(caveats(samples)),
        )

    def predict(self, table: Mapping[str, Any]) -> Table:
        """Return a 0/1 column for each label, `label` and `confidence`.

        Columns may be arrays or numbers. Motion unlike any class is `unknown`, with every flag 0.
        """
        inputs = self._inputs(table)
        support = self.classes.support(self.scores(inputs), self.joint)
        familiarity = np.ones(len(support))
        if self.envelope and _has_velocities(inputs):
            familiarity = self.envelope.familiarity(inputs)
        kinds, known = support.argmax(axis=1), familiarity >= 0.5
        return {
            **dict(zip(self.classes.flags, self.classes.bits[kinds].T * known)),
            "label": np.where(known, np.array(self.classes.names)[kinds], UNKNOWN),
            "confidence": chances(support, self.sharpness).max(axis=1) * familiarity,
        }

    def box_note(self, table: Mapping[str, Any]) -> Note | None:
        """Why some samples are unknown whatever their motion, if they are."""
        if not (self.envelope and self.envelope.other_box(self._inputs(table)).any()):
            return None
        return Note("the model was learnt on a box of another size, so it answers unknown")

    def __repr__(self) -> str:
        return (
            f"<MotionModel of {', '.join(self.classes.names)}: {self.learner} on space "
            f"{self.space}, {self.cv_accuracy:.1%} in cross-validation>"
        )

    def scores(self, inputs: Table) -> np.ndarray:
        return self.scorer.scores(self.scaling.apply(SPACES[self.space].features(inputs)))

    def _inputs(self, table: Mapping[str, Any]) -> Table:
        missing = [name for name in self.columns if name not in table]
        if missing:
            raise PushlabError(
                f"the model (space {self.space}) needs the columns {', '.join(missing)}; "
                "add them, or train with another --space"
            )
        inputs = numeric_table(table, dict.fromkeys((*self.columns, *MOTION_COLUMNS, *SIDES)))
        check_values(inputs, [name for name in self.columns if name in MOTION_COLUMNS])
        check_values(inputs, inputs, gaps=True)
        units.check_samples(inputs)
        return inputs


def _has_velocities(table: Table) -> bool:
    return all(name in table for name in VELOCITIES)
