"""Things that were seen to be round, so that one frame in which a can looks flat is outvoted.

A hand before a can hides its curve, and what is left may pass for a box's face.
"""

from __future__ import annotations

from typing import NamedTuple

from pushlab.perception.box.candidate import BoxCandidate
from pushlab.perception.box.finder import Found, overlap
from pushlab.perception.box.fit import Box

MAX_VOTES = 15  # so a box that is put in a can's place waits for at most this many frames
MAX_THINGS = 8  # the longest unseen are forgotten


class _Thing(NamedTuple):
    box: Box  # as last fitted
    votes: int  # frames in which it was round, less those in which it was flat


class RoundThings:
    def __init__(self) -> None:
        self._things: list[_Thing] = []

    def boxes_among(self, found: Found) -> list[BoxCandidate]:
        """Count a search's votes, and return those of its boxes that were not more often round."""
        for each in found.round_things:
            if not any(overlap(each.box, flat.box) for flat in found.boxes):
                self._vote(each.box, 1)
        return [each for each in found.boxes if self._vote(each.box, -1) <= 0]

    def _vote(self, box: Box, vote: int) -> int:
        """Return the votes, with this one, for the thing in a box's place."""
        earlier = max((each.votes for each in self._things if overlap(each.box, box)), default=0)
        votes = min(earlier + vote, MAX_VOTES)
        others = [each for each in self._things if not overlap(each.box, box)]
        self._things = [*others, _Thing(box, votes)][-MAX_THINGS:] if votes > 0 else others
        return votes
