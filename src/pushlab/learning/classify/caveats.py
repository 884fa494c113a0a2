"""What, besides the motion, could explain a classifier's score. Reports say it first."""

from __future__ import annotations

from typing import Iterator

import numpy as np

from pushlab.columns import TOUCH_PLACE
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.samples import Samples
from pushlab.motion.placement import Placement, contradiction

_FLAGGED_SHARE = 0.1  # of a label's pushes; fewer are slips of the hand
_SITTING_DROP = 0.05


def caveats(samples: Samples) -> list[str]:
    return [*_of_flags(samples), *_of_sittings(samples)]


def sitting_drop(accuracy: float, on_unseen_sittings: float | None) -> list[str]:
    if on_unseen_sittings is None or on_unseen_sittings > accuracy - _SITTING_DROP:
        return []
    return [
        f"On sittings that it has not seen the winner falls to {on_unseen_sittings:.1%}, so it has "
        "learnt something about the sittings."
    ]


def _of_flags(samples: Samples) -> Iterator[str]:
    if not set(TOUCH_PLACE) <= set(samples.table):
        return
    first = np.unique(samples.pushes, return_index=True)[1]
    touches = np.column_stack([samples.table[name][first] for name in TOUCH_PLACE])
    for kind, label in enumerate(samples.classes.names):
        own = touches[samples.kinds[first] == kind].tolist() if label in PROTOCOLS else []
        flagged = sum(bool(contradiction(label, Placement(0, *touch))) for touch in own)
        if flagged > _FLAGGED_SHARE * len(own):
            count = f"{flagged} of the {len(own)} {label} pushes are"
            yield (
                f"{f'Every {label} push is' if flagged == len(own) else count} flagged as touching "
                "where another label does, so the score is not of the labels as they are defined. "
                "'pushlab info' lists them."
            )


def _of_sittings(samples: Samples) -> Iterator[str]:
    """A label that has one sitting, and has it to itself, can be told by anything about that."""
    names, sittings = samples.classes.names, samples.sittings
    by_label = [set(np.unique(sittings[samples.kinds == kind])) for kind in range(len(names))]
    alone = [
        name
        for name, own in zip(names, by_label)
        if len(own) == 1 and sum(bool(own & other) for other in by_label) == 1
    ]
    if alone and len(names) > 1:
        who = "Each label has" if len(alone) == len(names) else f"Of {' and '.join(alone)} there is"
        yield (
            f"{who} one sitting, so whatever differed between sittings, such as speed or light, "
            "could explain the score. Record each label in two or more."
        )
