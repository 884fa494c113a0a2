"""Where the box's edges lie along the scan lines of projection.py, by depth and by colour.

`lines` is always (n, LINE_FIELDS), and what is found is written into its peaks (layout.py). A place
`at` on a line counts pixels outwards from the line's middle.
"""

from __future__ import annotations

import math

import numpy as np

from pushlab.jit import inner_kernel, kernel
from pushlab.perception.box.erosion import DIRECTIONS
from pushlab.perception.box.layout import (
    EDGES,
    LINE_CAMERA_HEIGHT_M,
    LINE_COLUMN,
    LINE_COSINE,
    LINE_DEPTH_M,
    LINE_DESCENT,
    LINE_DESCENT_PER_PX,
    LINE_DOWN,
    LINE_EDGE,
    LINE_EDGE_PX,
    LINE_FACING,
    LINE_RIGHT,
    LINE_ROW,
    OFFSET_DOWN,
    OFFSET_RIGHT,
    PEAK_PX,
    PEAK_WEIGHT,
    PEAKS,
    ROTATION,
    TRANSLATION,
    UNKNOWNS,
)
from pushlab.perception.box.projection import MIN_DEPTH_M, MIN_FACING
from pushlab.perception.frame_arrays import Intrinsics

# Shadows: holes where something nearer blocks the projector. They are not the end of a face.
BASELINE_M = 0.09  # from projector to lens, at most; it sets how wide a shadow can be
MAX_SHADOW_RAD = 0.2  # bounds the walk across a hole
MIN_CASTER_GAP_M = 0.03  # what is less far in front of the edge may be the box itself
SHADOW_MARGIN_PX = 2  # a shadow's ends are ragged

# Depth edges.
EDGE_BLUR_PX = 2  # depth is unreliable this near an edge, on either side
DROP_TOLERANCES = 1.7  # a reading less far behind the face may be noise, so the walk goes on
GAPPED_EDGE_WEIGHT = 0.5  # the drop comes only after a gap, in which the true end may lie
HOLE_EDGE_WEIGHT = 0.4  # the face ends in a hole, with nothing read behind it
FULL_EDGE_FACING = 0.3  # a steeper face's plane runs on close to whatever lies past its end
MIN_CONTRADICTING_FACING = 2 * MIN_FACING  # a steeper face is read too poorly to refute a guess

# Colour edges. A sample is one stride along a line.
OCCLUDER_SHARE, OCCLUDER_GAP_M = 0.98, 0.012  # nearer than share * depth - gap is not the box
OCCLUDER_SAMPLES = 3  # how far to each side an occluder's own edge would disturb the box's
MIN_CONTRAST = 10.0  # grey levels over two samples; fainter peaks are taken for noise
HALF_WEIGHT_CONTRAST = 40.0  # weights saturate above this, so bold print cannot outvote an edge
OFFSET_PENALTY = 0.01  # votes per line that an offset costs, at the search's standard deviation
PEAK_SEARCH_SAMPLES = 3  # to each side of the expected place; further off lies more print
FLANK_SHARE = 0.6  # flanks that sum to this share of a peak cost it half of what it can lose
MIN_FLANKED_WEIGHT = 0.15  # a peak among print may still be the edge
EDGE_WIDTH_SAMPLES = 3  # contrast this far from a place belongs to another edge
INNER_EDGE_COST = 0.5  # of that other edge's contrast, if it lies further out in the same hole


@inner_kernel
def _pixel(line: np.ndarray, at: int) -> tuple[int, int]:
    """The row and column of a place on a line."""
    row, column = line[LINE_ROW] + at * line[LINE_DOWN], line[LINE_COLUMN] + at * line[LINE_RIGHT]
    return int(row), int(column)


@inner_kernel
def _direction(line: np.ndarray) -> int:
    """Which way a line runs outwards: 0 to 3 for right, left, down and up."""
    return int(2 * abs(line[LINE_DOWN])) + int(line[LINE_RIGHT] + line[LINE_DOWN] < 0)


@inner_kernel
def _reading(depth_m: np.ndarray, row: int, column: int) -> float:
    """The depth; 0 for none. Past the image's border anything may hide the box, so it is near."""
    if 0 <= row < depth_m.shape[0] and 0 <= column < depth_m.shape[1]:
        return float(depth_m[row, column])
    return MIN_DEPTH_M


@inner_kernel
def _over_table_m(
    depth_m: np.ndarray, intrinsics: Intrinsics, plane: np.ndarray, line: np.ndarray, at: int
) -> float:
    """The height of the reading at a place on a line."""
    (fx, fy, cx, cy), (row, column) = intrinsics, _pixel(line, at)
    rise = plane[0] * (column - cx) / fx + plane[1] * (row - cy) / fy + plane[2]
    return float(_reading(depth_m, row, column) * rise + plane[3])


@inner_kernel
def _hole_px(depth_m: np.ndarray, line: np.ndarray, last_on_face: int, most_px: float) -> int:
    """How far a hole reaches beyond a face's end, up to `most_px`."""
    for beyond_px in range(1, int(most_px) + 2):
        row, column = _pixel(line, last_on_face + beyond_px)
        if _reading(depth_m, row, column) > 0:
            return beyond_px - 1
    return int(most_px) + 1


@inner_kernel
def _in_shadow(depth_m: np.ndarray, fx: float, line: np.ndarray, at: int) -> bool:
    """Whether a pixel is a hole that something nearer than the edge casts along its row.

    A thing at depth z casts a shadow baseline * fx * (1 / z - 1 / edge's depth) pixels wide.
    """
    row, column = _pixel(line, at)
    edge_m, max_gap_px = line[LINE_DEPTH_M], MAX_SHADOW_RAD * fx
    for direction in (-1, 1):
        gap_px = 0
        while _reading(depth_m, row, column + direction * gap_px) == 0 and gap_px < max_gap_px:
            gap_px += 1
        z = _reading(depth_m, row, column + direction * gap_px)
        nearer = MIN_DEPTH_M < z < edge_m - MIN_CASTER_GAP_M
        if nearer and 0 < gap_px < SHADOW_MARGIN_PX + BASELINE_M * fx * (1 / z - 1 / edge_m):
            return True
    return False


@kernel
def find_depth_edges(
    depth_m: np.ndarray,
    intrinsics: Intrinsics,
    plane: np.ndarray,
    lines: np.ndarray,
    tolerance_m: float,
    search_px: int,
    erosions_px: np.ndarray,
) -> int:
    """Give each line one peak, where the face's plane ends and the depth falls away behind it.

    A reading within `tolerance_m` of the plane is on the face. Where something nearer cuts the face
    off, the line says nothing. Returns how many lines contradict the guess, by finding no face or
    no end to it within `search_px`. A face that ends in a hole goes on into it, by as much as
    `erosions_px`, (DIRECTIONS,), says that the camera loses.
    """
    contradictions, fx = 0, intrinsics[0]
    for line in lines:
        line[OFFSET_RIGHT] = line[OFFSET_DOWN] = 0.0  # the colour offset does not move depth
        eroded_px = erosions_px[_direction(line)] / line[LINE_COSINE]
        no_face, walk_px = -search_px - int(eroded_px) - 1, 2 * (search_px + int(eroded_px))
        at, last_on_face, saw_behind, weight = -EDGE_BLUR_PX, no_face, False, 0.0
        # Walk inwards until the face is met, then outwards until it ends.
        while at > no_face and (last_on_face == no_face or at <= last_on_face + walk_px):
            row, column = _pixel(line, at)
            z = _reading(depth_m, row, column)
            descent = line[LINE_DESCENT] + at * line[LINE_DESCENT_PER_PX]
            height_m = line[LINE_CAMERA_HEIGHT_M] - z * descent
            if z > 0 and height_m > tolerance_m:  # hidden
                last_on_face, saw_behind = no_face, False
                break
            if z > 0 and height_m >= -tolerance_m:
                last_on_face = at
                if last_on_face >= search_px:
                    break
            elif z > 0:
                saw_behind = True
                if last_on_face != no_face and height_m < -DROP_TOLERANCES * tolerance_m:
                    weight = 1.0 if at - last_on_face <= EDGE_BLUR_PX else GAPPED_EDGE_WEIGHT
                    break
            at += -1 if last_on_face == no_face else 1
        met_face = last_on_face != no_face
        if eroded_px and not met_face:  # a thin face may be eroded whole
            row, column = _pixel(line, -EDGE_BLUR_PX)
            saw_behind &= _reading(depth_m, row, column) > 0
        if last_on_face >= search_px:  # the table runs on from a face's foot, close to its plane
            raised = _over_table_m(depth_m, intrinsics, plane, line, last_on_face) > tolerance_m
            contradictions += raised and line[LINE_FACING] > MIN_CONTRADICTING_FACING
        elif not met_face and saw_behind:
            contradictions += line[LINE_FACING] > MIN_CONTRADICTING_FACING
        elif met_face and not _in_shadow(depth_m, fx, line, last_on_face + EDGE_BLUR_PX):
            trust = min(line[LINE_FACING] / FULL_EDGE_FACING, 1.0)
            end_px = last_on_face + 0.5
            if eroded_px:
                end_px += min(eroded_px, _hole_px(depth_m, line, last_on_face, eroded_px))
            line[PEAK_PX] = (end_px - line[LINE_EDGE_PX]) * line[LINE_COSINE]
            line[PEAK_WEIGHT] = (weight if saw_behind else HOLE_EDGE_WEIGHT) * trust
    return contradictions


@kernel
def color_contrasts(
    color_bgr: np.ndarray,
    depth_m: np.ndarray,
    lines: np.ndarray,
    search_samples: int,
    stride_px: int,
) -> np.ndarray:
    """The central difference |bgr[k + 1] - bgr[k - 1]| at each sample k along each line.

    Returns (n, 2 * search_samples + 3), with the line's middle in the middle column. A row is zero
    if something nearer hides the edge, or if the line leaves the image.
    """
    contrasts = np.zeros((len(lines), 2 * search_samples + 3))
    end_px = (search_samples + 2) * stride_px
    values, width = color_bgr.reshape(color_bgr.size), color_bgr.shape[1]
    for index, line in enumerate(lines):
        hidden, occluder_m = False, OCCLUDER_SHARE * line[LINE_DEPTH_M] - OCCLUDER_GAP_M
        for at in (-OCCLUDER_SAMPLES * stride_px, 0, OCCLUDER_SAMPLES * stride_px):
            row, column = _pixel(line, at)
            hidden |= 0 < _reading(depth_m, row, column) < occluder_m
        for at in (-end_px, end_px):
            row, column = _pixel(line, at)
            hidden |= not (0 <= row < color_bgr.shape[0] and 0 <= column < color_bgr.shape[1])
        if hidden:
            continue
        # Index the flat image, at three bytes a pixel.
        row, column = _pixel(line, -end_px)
        start = 3 * (row * width + column)
        stride = 3 * stride_px * (int(line[LINE_DOWN]) * width + int(line[LINE_RIGHT]))
        for n in range(contrasts.shape[1]):
            total = 0
            for k in range(start + n * stride, start + n * stride + 3):
                total += (np.int64(values[np.uint64(k + 2 * stride)]) - values[np.uint64(k)]) ** 2
            contrasts[index, n] = math.sqrt(total)
    return contrasts


@kernel
def vote_erosion(
    depth_m: np.ndarray, lines: np.ndarray, contrasts: np.ndarray, widths_px: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return votes, (DIRECTIONS, widths), and how many lines cast them, (DIRECTIONS,).

    `lines` have their depth edges, found with no erosion, and `contrasts` a stride of one. A line
    that ends in a hole votes for each width by the contrast where that width would put the edge.
    Print lies inside the outline, so contrast further out in the hole counts against a width.
    """
    votes, voters = np.zeros((DIRECTIONS, len(widths_px))), np.zeros(DIRECTIONS)
    samples, at_width = contrasts.shape[1], np.zeros(len(widths_px))
    for index, line in enumerate(lines):
        cosine = line[LINE_COSINE]
        last_on_face = math.floor(line[PEAK_PX] / cosine + line[LINE_EDGE_PX])
        hole_px = _hole_px(depth_m, line, last_on_face, widths_px[-1] / cosine)
        if line[PEAK_WEIGHT] == 0 or hole_px <= EDGE_BLUR_PX:
            continue
        voters[_direction(line)] += 1
        for n, width_px in enumerate(widths_px):
            sample = samples // 2 + last_on_face + math.floor(min(width_px / cosine, hole_px) + 1)
            at_width[n] = contrasts[index, min(max(sample, 0), samples - 1)]
        full_vote, outer = at_width.max() + MIN_CONTRAST, 0.0
        for n in range(len(widths_px) - 1, -1, -1):
            beyond = n + EDGE_WIDTH_SAMPLES
            if beyond < len(widths_px) and widths_px[n] / cosine + EDGE_WIDTH_SAMPLES <= hole_px:
                outer = max(outer, at_width[beyond])
            votes[_direction(line), n] += (at_width[n] - INNER_EDGE_COST * outer) / full_vote
    return votes, voters


@kernel
def vote_color_offset(
    lines: np.ndarray, contrasts: np.ndarray, stride_px: int, std_px: float
) -> np.ndarray:
    """Return a step, (11,), with only the colour offset that lays most edges on contrast.

    Print fools one edge, but not all. Each line votes c / (c + HALF_WEIGHT_CONTRAST) for each of
    its samples. Every offset of whole samples is tried, and scores the votes where it puts the
    edges, less OFFSET_PENALTY * lines * (offset / std_px)^2.
    """
    samples = contrasts.shape[1]
    votes, middle = np.zeros((EDGES, samples)), samples // 2
    # How far along its lines an edge moves, for each unit of offset.
    per_right, per_down = np.zeros(EDGES), np.zeros(EDGES)
    for index, line in enumerate(lines):
        edge = int(line[LINE_EDGE])
        per_right[edge] = line[OFFSET_RIGHT] / line[LINE_COSINE]
        per_down[edge] = line[OFFSET_DOWN] / line[LINE_COSINE]
        for n in range(samples):
            votes[edge, n] += contrasts[index, n] / (contrasts[index, n] + HALF_WEIGHT_CONTRAST)
    best_score, best_right, best_down = -math.inf, 0, 0
    for right in range(2 - middle, middle - 1):
        for down in range(2 - middle, middle - 1):
            score = -OFFSET_PENALTY * len(lines) * (right**2 + down**2) * (stride_px / std_px) ** 2
            for edge in range(EDGES):
                sample = middle + right * per_right[edge] + down * per_down[edge]
                score += votes[edge, min(max(int(sample + 0.5), 0), samples - 1)]
            if score > best_score:
                best_score, best_right, best_down = score, right, down
    step = np.zeros(UNKNOWNS)
    step[OFFSET_RIGHT], step[OFFSET_DOWN] = best_right * stride_px, best_down * stride_px
    return step


@kernel
def find_color_edges(
    lines: np.ndarray, contrasts: np.ndarray, stride_px: int, step: np.ndarray, pose_share: float
) -> None:
    """Give each line its best peaks of contrast near where the step's colour offset puts the edge.

    A peak is placed between samples by a parabola through three. `pose_share` is how much of a step
    in the box's pose shows at the colour image's instant, and scales that part of the Jacobian.
    """
    middle = contrasts.shape[1] // 2
    for index, line in enumerate(lines):
        for k in range(3):
            line[TRANSLATION + k] *= pose_share
            line[ROTATION + k] *= pose_share
        offset_px = step[OFFSET_RIGHT] * line[OFFSET_RIGHT] + step[OFFSET_DOWN] * line[OFFSET_DOWN]
        expected = int(middle + 0.5 + offset_px / line[LINE_COSINE] / stride_px)
        start = max(expected - PEAK_SEARCH_SAMPLES, 2)
        stop = min(expected + PEAK_SEARCH_SAMPLES + 1, 2 * middle - 1)
        for n in range(start, stop):
            before, after = contrasts[index, n - 1], contrasts[index, n + 1]
            peak = contrasts[index, n]
            if peak > MIN_CONTRAST and before < peak >= after:
                sample = n - middle + (after - before) / (2 * (2 * peak - before - after))
                # Print next to an edge drags its peak, and shows as contrast on the flanks.
                flanks = (contrasts[index, n - 2] + contrasts[index, n + 2]) / (FLANK_SHARE * peak)
                isolation = MIN_FLANKED_WEIGHT + (1 - MIN_FLANKED_WEIGHT) / (1 + flanks**4)
                weight = peak / (peak + HALF_WEIGHT_CONTRAST) * isolation
                peak_px = (sample * stride_px - line[LINE_EDGE_PX]) * line[LINE_COSINE]
                _keep_peak(line, peak_px, weight)


@inner_kernel
def _keep_peak(line: np.ndarray, peak_px: float, weight: float) -> None:
    """Put a peak in the place of the line's weakest, if it has more weight."""
    weakest = 0
    for peak in range(1, PEAKS):
        if line[PEAK_WEIGHT + peak] < line[PEAK_WEIGHT + weakest]:
            weakest = peak
    if weight > line[PEAK_WEIGHT + weakest]:
        line[PEAK_PX + weakest], line[PEAK_WEIGHT + weakest] = peak_px, weight
