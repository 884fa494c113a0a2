"""Where the box's edges lie along the scan lines of measure.py, by depth and by colour."""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import kernel
from pushlab.perception.box.measure import (
    AHEAD,
    APPROACH,
    COLUMN,
    DEPTH,
    DOWN,
    EDGE,
    FACING,
    MIN_DEPTH_M,
    MIN_FACING,
    OFFSET,
    PEAKS,
    PLACE,
    RIGHT,
    ROW,
    SLANT,
    STRENGTH,
    TURN,
    UNKNOWNS,
)

BASELINE_M = 0.09  # from projector to lens, at most; it sets how wide a shadow can be
MIN_CONTRAST = 10.0  # grey levels, over two pixels
GOOD_CONTRAST = 40.0  # counts half as much as any


@kernel
def _pixel(line: np.ndarray, at: int) -> tuple[int, int]:
    return int(line[ROW] + at * line[DOWN]), int(line[COLUMN] + at * line[RIGHT])


@kernel
def _reading(depth_m: np.ndarray, row: int, column: int) -> float:
    """The depth; 0 for none. Past the image's border anything may hide the box, so it is near."""
    if 0 <= row < depth_m.shape[0] and 0 <= column < depth_m.shape[1]:
        return float(depth_m[row, column])
    return MIN_DEPTH_M


@kernel
def _in_shadow(depth_m: np.ndarray, fx: float, line: np.ndarray, at: int) -> bool:
    """Whether a pixel is a hole that something nearer than the edge casts along its row."""
    row, column = _pixel(line, at)
    for direction in (-1, 1):
        gap_px = 0
        while _reading(depth_m, row, column + direction * gap_px) == 0 and gap_px < 0.2 * fx:
            gap_px += 1
        z = _reading(depth_m, row, column + direction * gap_px)
        near = MIN_DEPTH_M < z < line[DEPTH] - 0.03
        if near and 0 < gap_px < 2 + BASELINE_M * fx * (1 / z - 1 / line[DEPTH]):
            return True
    return False


@kernel
def depth_edges(
    depth_m: np.ndarray,
    fx: float,
    lines: np.ndarray,
    tolerance_m: float,
    reach_px: int,
) -> int:
    """Find on each line where the face's plane ends and the depth falls away behind it.

    Returns how many lines contradict the guess, by finding no face or no end to it within reach.
    Where something nearer cuts the face off, the line says nothing.
    """
    contradictions = 0
    for line in lines:
        line[9] = line[10] = 0.0  # depth does not slip
        at, last, behind, strength = -2, -reach_px - 1, False, 0.0
        # Walk inwards until the face is met, then outwards until it ends.
        while at >= -reach_px and (last < -reach_px or at <= last + 2 * reach_px):
            row, column = _pixel(line, at)
            z = _reading(depth_m, row, column)
            height_m = line[AHEAD] - z * (line[APPROACH] + at * line[TURN])
            if z > 0 and height_m > tolerance_m:
                last, behind = -reach_px - 1, False
                break
            if z > 0 and height_m >= -tolerance_m:
                last = at
                if last >= reach_px:
                    break
            elif z > 0:
                behind = True
                if last >= -reach_px and height_m < -1.7 * tolerance_m:
                    strength = 1.0 if at - last <= 2 else 0.5
                    break
            at += 1 if last >= -reach_px else -1
        if last >= reach_px or (last < -reach_px and behind):
            contradictions += line[FACING] > 2 * MIN_FACING
        elif last >= -reach_px and not _in_shadow(depth_m, fx, line, last + 2):
            line[OFFSET] = (last + 0.5 - line[PLACE]) * line[SLANT]
            # A steep face's plane runs on close to whatever lies past its end.
            line[STRENGTH] = (strength if behind else 0.4) * min(line[FACING] / 0.3, 1.0)
    return contradictions


@kernel
def color_changes(
    color_bgr: np.ndarray, depth_m: np.ndarray, lines: np.ndarray, reach: int, pitch_px: int
) -> np.ndarray:
    """How fast the colour changes along each line; zero where something nearer hides the edge."""
    changes, end = np.zeros((len(lines), 2 * reach + 3)), (reach + 2) * pitch_px
    values, width = color_bgr.reshape(color_bgr.size), color_bgr.shape[1]
    for index, line in enumerate(lines):
        hidden, limit_m = False, 0.98 * line[DEPTH] - 0.012
        for at in (-3 * pitch_px, 0, 3 * pitch_px):
            row, column = _pixel(line, at)
            hidden |= 0 < _reading(depth_m, row, column) < limit_m
        for at in (-end, end):
            row, column = _pixel(line, at)
            hidden |= not (0 <= row < color_bgr.shape[0] and 0 <= column < color_bgr.shape[1])
        if hidden:
            continue
        row, column = _pixel(line, -end)
        at = 3 * (row * width + column)
        stride = 3 * pitch_px * (int(line[DOWN]) * width + int(line[RIGHT]))
        for n in range(changes.shape[1]):
            total = 0
            for k in range(at + n * stride, at + n * stride + 3):
                total += (np.int64(values[np.uint64(k + 2 * stride)]) - values[np.uint64(k)]) ** 2
            changes[index, n] = math.sqrt(total)
    return changes


@kernel
def vote_slip(lines: np.ndarray, changes: np.ndarray, pitch_px: int, slack_px: float) -> np.ndarray:
    """The step whose slip lays most edges on changes of colour: print fools one edge, not all."""
    bins = changes.shape[1]
    votes, slopes, middle = np.zeros((12, bins)), np.zeros((12, 2)), bins // 2
    for index, line in enumerate(lines):
        edge = int(line[EDGE])
        slopes[edge, 0], slopes[edge, 1] = line[9] / line[SLANT], line[10] / line[SLANT]
        for n in range(bins):
            votes[edge, n] += changes[index, n] / (changes[index, n] + GOOD_CONTRAST)
    best, best_right, best_down = -math.inf, 0, 0
    for right in range(2 - middle, middle - 1):
        for down in range(2 - middle, middle - 1):
            score = -0.01 * len(lines) * (right**2 + down**2) * (pitch_px / slack_px) ** 2
            for edge in range(12):
                place = middle + right * slopes[edge, 0] + down * slopes[edge, 1]
                score += votes[edge, min(max(int(place + 0.5), 0), bins - 1)]
            if score > best:
                best, best_right, best_down = score, right, down
    step = np.zeros(UNKNOWNS)
    step[9], step[10] = best_right * pitch_px, best_down * pitch_px
    return step


@kernel
def color_edges(
    lines: np.ndarray, changes: np.ndarray, pitch_px: int, step: np.ndarray, gain: float
) -> None:
    """Keep on each line the strongest peaks of change near where the step's slip puts the edge.

    `gain` is how much of a step in the box's pose shows at the colour image's instant.
    """
    middle = changes.shape[1] // 2
    for index, line in enumerate(lines):
        for k in range(6):
            line[k] *= gain
        near = int(
            middle + 0.5 + (step[9] * line[9] + step[10] * line[10]) / line[SLANT] / pitch_px
        )
        for n in range(max(near - 3, 2), min(near + 4, 2 * middle - 1)):
            before, peak, after = changes[index, n - 1], changes[index, n], changes[index, n + 1]
            if peak > MIN_CONTRAST and before < peak >= after:
                place = n - middle + (after - before) / (2 * (2 * peak - before - after))
                # Print next to an edge drags its peak, and shows as change on the flanks.
                flanks = (changes[index, n - 2] + changes[index, n + 2]) / (0.6 * peak)
                strength = peak / (peak + GOOD_CONTRAST) * (0.15 + 0.85 / (1 + flanks**4))
                _keep(line, (place * pitch_px - line[PLACE]) * line[SLANT], strength)


@kernel
def _keep(line: np.ndarray, offset_px: float, strength: float) -> None:
    """Put a peak in the place of the line's weakest, if it is stronger."""
    weakest = 0
    for peak in range(1, PEAKS):
        if line[STRENGTH + peak] < line[STRENGTH + weakest]:
            weakest = peak
    if strength > line[STRENGTH + weakest]:
        line[OFFSET + weakest], line[STRENGTH + weakest] = offset_px, strength
