"""One stroke on a tracked box -> its row of the pushes table and its samples."""

from __future__ import annotations

from math import acos, atan2, nan, pi

import numpy as np

from pushlab.columns import ANGULAR, BOX_POSE, CONTACT, LINEAR, MARKER_VELOCITY, TOUCH, UP, PushRow
from pushlab.data import Push, Table
from pushlab.geometry import mean_rotation, transform_points, unrotated, wrap_angle
from pushlab.motion.encounter import BoxEncounter
from pushlab.motion.marker_path import Touch
from pushlab.motion.misfit import misfit
from pushlab.motion.placement import contradiction, placement
from pushlab.motion.sensor_columns import shared_columns, stroke_row
from pushlab.motion.series import LineFitter, Lines, hole_s, lengths
from pushlab.motion.strokes import EDGE_ROWS, StrokeRows, find_strokes, is_tilted
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.footprint import touch_from_upright
from pushlab.shapes.mesh import Mesh

_SUNK_M = 0.015  # the marker's centre this far inside a side is not touching it
_RUN_UP_M = 0.01
_CONTACT_WINDOW_S = 0.25


def box_pushes(encounter: BoxEncounter) -> list[Push]:
    strokes = find_strokes(encounter)
    # With a recipe that takes every frame, each goes to the nearest stroke.
    borders = [(one.halt + other.onset) // 2 for one, other in zip(strokes, strokes[1:])]
    shares = zip([0, *borders], [*borders, len(encounter.box.stamps)])
    return [_BoxPush(encounter, stroke).build(*share) for stroke, share in zip(strokes, shares)]


class _BoxPush:
    def __init__(self, encounter: BoxEncounter, stroke: StrokeRows) -> None:
        self._encounter, self._stroke = encounter, stroke
        table_from_body = mean_rotation(encounter.box.rotations[stroke.before])
        self._body_from_upright, self._shape = encounter.rules.shape.resting(table_from_body)
        self._table_from_upright = table_from_body @ self._body_from_upright
        self._center = encounter.box.positions[stroke.before].mean(0)
        self._yaw_rad = atan2(self._table_from_upright[1, 0], self._table_from_upright[0, 0])
        self._touch_s = self._first_touch_s()
        self._touch = self._first_touch()
        self._place = placement(
            (self._touch.position - self._center) @ self._table_from_upright,
            self._touch.velocity @ self._table_from_upright,
            self._shape,
            encounter.rules.marker_radius_m,
        )

    def build(self, start: int, stop: int) -> Push:
        samples = self._samples(start, stop) if self._encounter.rules.label else {}
        return Push(self._row(), samples)

    def _first_touch_s(self) -> float:
        """When the box starts to move, or sooner if its tracker is late in showing it."""
        encounter, stroke = self._encounter, self._stroke
        if (
            stroke.moved
            and (reached_s := encounter.reached_s(stroke.onset, stroke.onset)) is not None
        ):
            return reached_s
        sunk = encounter.gap_m[: stroke.onset + 1] < -0.001 - encounter.noise_m
        clear = np.flatnonzero(~sunk[stroke.before.start :])
        row = stroke.before.start + clear[-1] if len(clear) else stroke.onset
        return float(encounter.box.stamps[row])

    def _first_touch(self) -> Touch:
        marker, stamps = self._encounter.marker, self._encounter.box.stamps
        if marker.seen(np.array(self._touch_s)) or not len(rows := self._touching_rows()):
            return marker.touch(self._touch_s, pushes=self._stroke.moved)
        seen = marker.touch(stamps[rows[0]] + marker.period_s, approach_seen=False)
        then = int(stamps.searchsorted(self._touch_s))
        return seen._replace(position=self._carried(seen.position, seen.velocity, rows[0], then))

    def _touching_rows(self) -> np.ndarray:
        stroke = self._stroke
        touching = self._encounter.touching[stroke.onset : stroke.halt + 1]
        return stroke.onset + np.flatnonzero(touching & stroke.moved)

    def _carried(self, point: np.ndarray, heading: np.ndarray, seen: int, row: int) -> np.ndarray:
        """Where a hidden marker was at a row, had it kept its course and its touch on the box."""
        box = self._encounter.box
        in_body = (point - box.positions[seen]) @ box.rotations[seen]
        with_box = box.positions[row] + box.rotations[row] @ in_body - point
        return point + heading * (with_box @ heading) / max(heading @ heading, 1e-12)

    def _row(self) -> PushRow:
        encounter, stroke, place = self._encounter, self._stroke, self._place
        box = encounter.box
        center = box.positions[stroke.after].mean(0)
        final = mean_rotation(box.rotations[stroke.after]) @ self._body_from_upright
        turn = final @ self._table_from_upright.T
        tip0, tip1 = self._stroke_ends()
        span = slice(stroke.onset, max(stroke.halt, stroke.after.start))
        length, width, height = self._shape.size_m
        is_blind = stroke.moved and encounter.blindness.hides_yaw(stroke.onset, stroke.halt)
        is_box = isinstance(self._shape, Cuboid)
        centroid = encounter.rules.body.centroid @ self._body_from_upright
        start, end = self._center - self._table_from_upright @ centroid, center - final @ centroid
        row = stroke_row(
            tip0, tip1, encounter.origin_s + self._touch_s, encounter.source_stamps[stroke.halt]
        )
        return row._replace(
            x0=float(start[0]),
            y0=float(start[1]),
            yaw0=self._yaw_rad,
            x1=float(end[0]),
            y1=float(end[1]),
            yaw1=nan if is_blind else self._yaw_rad + self._turn_rad(turn),
            tilt=acos(min(max(turn[2, 2], -1), 1)),
            length=length if is_box else nan,
            width=width if is_box else nan,
            height=height,
            **dict(zip(UP, self._body_from_upright[:, 2].tolist())),
            offset=place.offset,
            height_share=place.height_share,
            angle=place.angle_rad,
            speed=float(lengths(self._touch.velocity)),
            face=place.face,
            gap_s=float(self._longest_hole_s(span)),
            flips=int(encounter.flipped[span.start : span.stop + 1].sum()),
            flag=contradiction(encounter.rules.label, place),
            misfit=misfit(encounter, stroke, self._shape.footprint),
        )

    def _stroke_ends(self) -> tuple[np.ndarray, np.ndarray]:
        encounter, stroke, tip0 = self._encounter, self._stroke, self._touch.position
        # The box may rock or fall on without the marker, so only frames in touch say how far.
        rows = np.append(stroke.onset, self._touching_rows())
        at_s = encounter.box.stamps[rows]
        path = encounter.marker.at(at_s)
        if not stroke.moved:  # the marker may be turning aside here, and a fitted line overshoots
            tip0 = path[0]
        farthest = (path @ self._touch.velocity).argmax()
        if lengths(path[farthest] - tip0) < _RUN_UP_M:
            # Over a millimetre or two, the stroke's direction would be all noise.
            heading = self._touch.velocity * (1, 1, 0)
            tip0 = tip0 - _RUN_UP_M * heading / max(lengths(heading), 1e-9)
        if self._ends_hidden(rows[-1]):
            return tip0, self._carried(path[-1], path[-1] - tip0, rows[-1], stroke.after.start)
        until_s = encounter.box.stamps[stroke.after.stop - 1]
        return tip0, encounter.marker.stroke_end(tip0, at_s[farthest], until_s)

    def _ends_hidden(self, last_touch: int) -> bool:
        """Whether the marker vanished while it was sliding the box, and the box slid on."""
        encounter, halt = self._encounter, self._stroke.halt
        vanished = last_touch < halt and not encounter.seen[last_touch + 1]
        return vanished and not is_tilted(encounter, self._stroke.onset, halt)

    def _turn_rad(self, turn: np.ndarray) -> float:
        """The part of a rotation that is about the vertical, with any whole turns counted."""
        box, stroke = self._encounter.box, self._stroke
        rough_rad = (box.state[stroke.halt, 5] - box.state[stroke.onset, 5]) / box.radius_m
        about_z_rad = atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        return about_z_rad + 2 * pi * round((rough_rad - about_z_rad) / (2 * pi))

    def _longest_hole_s(self, steps: slice) -> float:
        box = self._encounter.box
        box_hole_s = (np.diff(box.stamps)[steps] * box.holes[steps]).max(initial=0)
        marker_hole_s = self._encounter.marker.longest_hole_s(
            *box.stamps[[steps.start, steps.stop]]
        )
        return max(box_hole_s, marker_hole_s, self._unseen_end_s(steps))

    def _unseen_end_s(self, steps: slice) -> float:
        """How long the marker was seen without the box, if that cuts the push short."""
        box, marker = self._encounter.box, self._encounter.marker
        before_s = (box.stamps[0] - marker.stamps[0]) * (steps.start < EDGE_ROWS)
        after_s = (marker.stamps[-1] - box.stamps[-1]) * (steps.stop + EDGE_ROWS >= len(box.stamps))
        longest_s = max(before_s, after_s) * self._stroke.moved
        return longest_s * (
            longest_s > hole_s(box.period_s, self._encounter.rules.sampling.max_gap_s)
        )

    def _samples(self, start: int, stop: int) -> Table:
        encounter, box, recipe = self._encounter, self._encounter.box, self._encounter.rules.recipe
        rows, lines = (
            self._pushed_frames() if recipe.contact_only else self._all_frames(start, stop)
        )
        if not recipe.windowed:
            rows = rows[rows > box.start[rows]]
            lines = box.differences(rows)
        if not len(rows):
            return {}
        face_from_upright = touch_from_upright(self._place.inward)
        body_from_face = self._body_from_upright @ face_from_upright.T
        at_s, table_from_face = box.stamps[rows], box.rotations[rows] @ body_from_face
        tip_velocity = unrotated(table_from_face, encounter.marker.fitted(at_s, at_s[-1]).slope)
        turned_rad = (lines.value[:, 5] - box.state[self._stroke.before, 5].mean()) / box.radius_m
        place, box_yaw = self._place, wrap_angle(self._yaw_rad + turned_rad)
        origins = lines.value[:, :3] - box.rotations[rows] @ encounter.rules.body.centroid
        touch = place.offset, place.height_share, place.angle_rad, lengths(self._touch.velocity)
        return {
            **dict(zip(CONTACT, self._contacts(rows, face_from_upright).T)),
            **dict(zip(LINEAR, lines.slope[:, :3].T)),
            **dict(zip(ANGULAR, lines.slope[:, 3:].T / box.radius_m)),
            "t": encounter.source_stamps[rows],
            **dict(zip(BOX_POSE, (*origins[:, :2].T, box_yaw))),
            **dict(zip(MARKER_VELOCITY, tip_velocity.T)),
            "angle": np.arctan2(tip_velocity[:, 1], tip_velocity[:, 0]),
            **{name: np.full(len(rows), value) for name, value in zip(TOUCH, touch)},
            **shared_columns(encounter, at_s, self._touch_s),
        }

    def _pushed_frames(self) -> tuple[np.ndarray, Lines]:
        """The frames in which the marker moves the box. Windows hold none of the rest around."""
        encounter, box, stroke = self._encounter, self._encounter.box, self._stroke
        rows = np.arange(stroke.onset + 1, stroke.halt if stroke.moved else 0)
        lines = box.fitted(rows, stroke.onset + 1, stroke.halt)
        marker_in_upright = encounter.marker_in_body[rows] @ self._body_from_upright
        # A marker may be within a mesh's outline, under an overhang.
        solid = self._shape if isinstance(self._shape, Mesh) else self._shape.footprint
        outside_m = solid.distance_m(marker_in_upright)
        changed = (box.state[1:] != box.state[:-1]).any(1)  # without noise, a halt is exact
        moving = box.is_moving(lines) & changed[rows - 1] & changed[rows]
        keep = encounter.owns(box.stamps[rows])
        for reason, passes in (
            ("too few poses for a velocity", box.is_sound(lines)),
            ("turn cannot be seen", ~encounter.blindness.hides_velocity(rows, box.window_s)),
            ("marker hidden", encounter.seen[rows]),
            ("marker not touching", encounter.touching[rows]),
            ("marker inside the box", outside_m > -_SUNK_M - encounter.noise_m),
            ("box not moving above its noise", moving),
        ):
            encounter.skip(reason, (keep & ~passes).sum())
            keep &= passes
        return rows[keep], Lines(*(each[keep] for each in lines))

    def _all_frames(self, start: int, stop: int) -> tuple[np.ndarray, Lines]:
        encounter, box = self._encounter, self._encounter.box
        rows = start + np.flatnonzero(
            (encounter.owns(box.stamps) & encounter.seen & box.known)[start:stop]
        )
        rows = rows[~encounter.blindness.hides_velocity(rows, box.window_s)]
        return rows, Lines(*(each[rows] for each in box.centered))

    def _contacts(self, rows: np.ndarray, face_from_upright: np.ndarray) -> np.ndarray:
        encounter, box, recipe = self._encounter, self._encounter.box, self._encounter.rules.recipe
        points = encounter.marker_in_body[rows] @ self._body_from_upright
        if recipe.windowed:
            at_s, window_s = box.stamps[rows], min(box.window_s, _CONTACT_WINDOW_S)
            points = LineFitter(at_s, points).around(at_s, window_s, at_s[0], at_s[-1]).value
        points = self._shape.nearest(points)
        if recipe.box_frame:
            return points @ face_from_upright.T
        in_table = np.einsum("nij,nj->ni", box.rotations[rows], points @ self._body_from_upright.T)
        return transform_points(
            np.linalg.inv(encounter.table_from_source), in_table + box.positions[rows]
        )
