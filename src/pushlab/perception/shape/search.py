"""Searching the table for a known object: first, and after it was lost or is in doubt."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pushlab.perception.shape.finder import Match, find_in, judge
from pushlab.perception.shape.follower import Track
from pushlab.perception.shape.model import Model
from pushlab.perception.shape.parting import find_things, joined
from pushlab.perception.shape.things import Thing
from pushlab.perception.shape.view import View

HEADROOM_M = 0.03  # over the object's greatest height; what is higher is left out of a search
CLEARLY_BETTER = 0.15  # a lead in score that no noise gives


class Found(NamedTuple):
    thing: Thing
    match: Match


def things_for(view: View, model: Model) -> list[Thing]:
    return find_things(view, 2 * model.field.reach_m + HEADROOM_M)


def matches(view: View, model: Model, things: list[Thing], last: np.ndarray | None) -> list[Found]:
    """The things that are the object, frontmost first."""
    found: list[Found] = []
    for thing in joined(view, things, 2 * model.field.reach_m):
        match = (
            None
            if any(each.thing.holds(thing) for each in found)
            else find_in(view, model, thing, last)
        )
        if match:
            found.append(Found(thing, match))
    least = max((each.match.score for each in found), default=0.0) - CLEARLY_BETTER
    return sorted(
        (each for each in found if each.match.score > least), key=lambda each: each.thing.distance_m
    )


def better_match(
    view: View,
    model: Model,
    last: Track,
    followed: Track | None,
    bystanders: list[Thing],
    lead: float,
) -> Match | None:
    """An object put down near its last place can half fit the old pose. None unless one leads it.

    A twin that has stood by all along is not taken for it.
    """
    movers = [each for each in things_for(view, model) if not any(map(each.is_at, bystanders))]
    found = matches(view, model, movers, last.pose)
    if followed and not followed.jumped:
        found = [each for each in found if _could_follow(view, model, followed, each.match.pose)]
    if not found:
        return None
    best = max(found, key=lambda each: each.match.score)
    to_beat = judge(view, model, followed.pose, best.thing.points).score if followed else -np.inf
    return best.match if best.match.score > to_beat + lead else None


def _could_follow(view: View, model: Model, followed: Track, pose: np.ndarray) -> bool:
    """Without a break in its path, nothing lands on its head or somewhere else."""
    up = view.table.plane[:3]
    is_upright = (up @ followed.pose[:3, :3]) @ (up @ pose[:3, :3]) >= 0
    return bool(is_upright and math.dist(followed.pose[:3, 3], pose[:3, 3]) < model.field.reach_m)
