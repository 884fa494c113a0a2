"""From flat patches to rough boxes standing on the table."""

from __future__ import annotations

import itertools
import math
from typing import Iterator, NamedTuple

import cv2
import numpy as np

from pushlab.perception.box.fit import Box
from pushlab.perception.box.patches import Patch
from pushlab.sizes import Size

MIN_POINTS = 40  # a smaller group is too little of a box to fit
MAX_GROUPS, MAX_JOINED = 24, 8  # each block costs a fit, so these bound a cluttered frame's time
MAX_PATCH_POINTS = 600  # enough to bound a block; more only cost time
POINTS_PER_STRAY = 100  # one in this many at each end is ignored, or noise would stretch a block
MIN_HALF_M = 0.002  # a block made of one face has no thickness

# A block's side may miss a given one by a length plus a share. Wider bounds cost more fits.
SIDE_ERROR_M, SIDE_ERROR_SHARE = 0.012, 0.1
MIN_HIDDEN_M = 0.012  # with more of a side hidden, the box is tried against each end of the block

# Which patches are one box. Looser bounds merge a box with its neighbours; tighter ones split it.
PARALLEL_COSINE, SAME_PLANE_M = 0.97, 0.005  # two parts of one face
SQUARE_COSINE, SAME_TOP_M = 0.35, 0.02  # two faces that meet at an edge
HAND_WIDTH_M, SAME_HEIGHT_M = 0.12, 0.005  # two blocks with a hand between them

MIN_SIDE_SHARE = 0.15  # of the top's points; a smaller side face's normal is too noisy for the yaw
ALIGNED_COSINE = 0.8  # of four times the angle: edges within 9 degrees of parallel or square


class Block(NamedTuple):
    """The bounds of some patches, along axes turned about the table's z. The bottom is at 0."""

    axes: np.ndarray  # 2 x 2, one per column
    low_m: np.ndarray
    high_m: np.ndarray
    height_m: float
    joined: bool  # across a gap, which may be a hand or the space between two boxes

    def bounding_sphere(self, camera_from_table: np.ndarray) -> tuple[np.ndarray, float]:
        """The centre, in the camera's frame, and radius of the sphere round the block."""
        box = self.as_seen(camera_from_table, 0.0)
        return box.camera_from_box[:3, 3], math.hypot(*box.half_m)

    def as_seen(self, camera_from_table: np.ndarray, floor_m: float) -> Box:
        size_m = np.append(self.high_m - self.low_m, self.height_m - floor_m)
        return self._box((0.0, 0.0), size_m, camera_from_table)

    def with_size(
        self, size_m: Size, camera_from_table: np.ndarray, floor_m: float
    ) -> Iterator[Box]:
        """Every box of this size that the block may be a part of."""
        seen_m = np.append(self.high_m - self.low_m, self.height_m - floor_m)
        for sides in sorted(set(itertools.permutations(size_m))):
            sides_m = np.array(sides)
            allowed_m, hidden_m = SIDE_ERROR_M + SIDE_ERROR_SHARE * sides_m, sides_m - seen_m
            if hidden_m[2] < allowed_m[2] and (hidden_m > -allowed_m).all():
                yield from self._against_each_end(sides_m, hidden_m, camera_from_table)

    def with_rough_size(
        self, size_m: Size, error_m: float, camera_from_table: np.ndarray, floor_m: float
    ) -> Iterator[Box]:
        """The same for a size that may be wrong: a side within `error_m` of it is as seen."""
        seen_m = np.append(self.high_m - self.low_m, self.height_m - floor_m)
        choices = set()
        for sides_m in itertools.permutations(size_m):
            hidden_m = sides_m - seen_m
            if hidden_m[2] < error_m and (hidden_m > -error_m).all():
                choices.add(tuple(np.where(hidden_m < error_m, seen_m, sides_m)))
        for sides in sorted(choices):
            yield from self._against_each_end(np.array(sides), sides - seen_m, camera_from_table)

    def _against_each_end(
        self, sides_m: np.ndarray, hidden_m: np.ndarray, camera_from_table: np.ndarray
    ) -> Iterator[Box]:
        shifts = [(-gap / 2, gap / 2) if gap > MIN_HIDDEN_M else (0.0,) for gap in hidden_m[:2]]
        for shift_m in itertools.product(*shifts):
            yield self._box(shift_m, sides_m, camera_from_table)

    def _box(
        self, shift_m: tuple[float, ...], size_m: np.ndarray, camera_from_table: np.ndarray
    ) -> Box:
        table_from_box = np.eye(4)
        table_from_box[:2, :2] = self.axes
        table_from_box[:2, 3] = self.axes @ ((self.low_m + self.high_m) / 2 + shift_m)
        table_from_box[2, 3] = self.height_m - size_m[2] / 2
        return Box(camera_from_table @ table_from_box, np.maximum(size_m / 2, MIN_HALF_M))


def find_blocks(patches: list[Patch]) -> list[Block]:
    """Return a block for each set of patches that may be one box's faces, largest first."""
    groups = {_with_mates(patches, seed) for seed in range(len(patches))}
    kept: list[frozenset[int]] = []
    for group in sorted(groups, key=lambda group: (-_points(patches, group), min(group))):
        if len(kept) == MAX_GROUPS or _points(patches, group) < MIN_POINTS:
            break
        if not any(group < larger for larger in kept):
            kept.append(group)
    blocks = [_block([patches[n] for n in sorted(group)], False) for group in kept]
    pairs = [
        first | second
        for (first, one), (second, other) in itertools.combinations(zip(kept, blocks), 2)
        if _may_join(one, other)
    ]
    joined = [_block([patches[n] for n in sorted(pair)], True) for pair in pairs[:MAX_JOINED]]
    return blocks + joined


def _points(patches: list[Patch], group: frozenset[int]) -> int:
    return sum(len(patches[n].points) for n in group)


def _with_mates(patches: list[Patch], seed: int) -> frozenset[int]:
    mates = [n for n in patches[seed].neighbors if _same_box(patches[seed], patches[n])]
    return frozenset([seed, *mates])


def _same_box(one: Patch, other: Patch) -> bool:
    """Whether two touching patches are one face, or meet as a box's faces do."""
    cosine = one.normal.dot(other.normal)
    if cosine > PARALLEL_COSINE:
        return abs((other.center - one.center).dot(one.normal)) < SAME_PLANE_M
    if abs(cosine) >= SQUARE_COSINE or abs(one.top_m - other.top_m) >= SAME_TOP_M:
        return False
    apart_m = other.center - one.center
    return bool(apart_m.dot(one.normal) < 0 < apart_m.dot(other.normal))  # the edge is convex


def _may_join(one: Block, other: Block) -> bool:
    if abs(one.height_m - other.height_m) > SAME_HEIGHT_M:
        return False
    apart_m = math.dist(*(each.axes @ (each.low_m + each.high_m) / 2 for each in (one, other)))
    return apart_m < HAND_WIDTH_M + sum(max(each.high_m - each.low_m) / 2 for each in (one, other))


def _outline_yaw(points_xy: np.ndarray) -> float:
    """The direction that most of the outline runs along or across; a hand may cut off a corner.

    Multiplying the angles of the convex hull's edges by four makes square edges agree. The result
    is the mean, weighted by length, of the longest set that agrees. `points_xy` is (n, 2).
    """
    hull = cv2.convexHull(points_xy.astype(np.float32))[:, 0] @ np.array([1, 1j])
    edges = hull - np.roll(hull, 1)
    turns = np.exp(4j * np.angle(edges))
    weights = np.abs(edges) * ((turns[:, None] * turns.conj()).real > ALIGNED_COSINE)
    return float(np.angle(weights[np.argmax(weights.sum(axis=1))] @ turns) / 4)


def _block(patches: list[Patch], joined: bool) -> Block:
    points = np.concatenate(
        [patch.points[:: 1 + len(patch.points) // MAX_PATCH_POINTS] for patch in patches]
    )
    largest_first = sorted(patches, key=lambda patch: -len(patch.points))
    top = next((patch for patch in largest_first if patch.is_level), None)
    side = next((patch for patch in largest_first if not patch.is_level), None)
    if side and (not top or len(side.points) > MIN_SIDE_SHARE * len(top.points)):
        yaw = math.atan2(side.normal[1], side.normal[0])
    else:
        yaw = _outline_yaw(points[:, :2])
    axes = np.array([[math.cos(yaw), -math.sin(yaw)], [math.sin(yaw), math.cos(yaw)]])
    along_m, strays = np.sort(points[:, :2] @ axes, axis=0), len(points) // POINTS_PER_STRAY
    height_m = top.top_m if top else max(patch.top_m for patch in patches)
    return Block(axes, along_m[strays], along_m[-1 - strays], height_m, joined)
