"""One stroke on a tracked box -> its row of the pushes table and its samples."""

from __future__ import annotations

from math import acos, atan2, pi
from typing import Any

import numpy as np

from pushlab.data import Push, Table
from pushlab.geometry import mean_rotation, transform_points, wrap_angle
from pushlab.motion import cuboid
from pushlab.motion.placement import contradiction, placement
from pushlab.motion.scene import BoxScene
from pushlab.motion.sensor_columns import named, shared_columns
from pushlab.motion.series import LineFitter, Lines, lengths
from pushlab.motion.strokes import Stroke, find_strokes

_SUNK_M = 0.015  # the marker's centre this far inside a side is not touching it
_RUN_UP_M = 0.01
_CONTACT_WINDOW_S = 0.25


def box_pushes(scene: BoxScene) -> list[Push]:
    strokes = find_strokes(scene)
    # With a recipe that takes every frame, each goes to the nearest stroke.
    borders = [(one.halt + other.onset) // 2 for one, other in zip(strokes, strokes[1:])]
    shares = zip([0, *borders], [*borders, len(scene.box.stamps)])
    return [_BoxPush(scene, stroke).build(*share) for stroke, share in zip(strokes, shares)]


class _BoxPush:
    def __init__(self, scene: BoxScene, stroke: Stroke) -> None:
        self._scene, self._stroke = scene, stroke
        table_from_body = mean_rotation(scene.box.rotations[stroke.before])
        self._body_from_upright = cuboid.body_from_upright(table_from_body)
        self._table_from_upright = table_from_body @ self._body_from_upright
        self._half_size_m = scene.rules.half_size_m @ np.abs(self._body_from_upright)
        self._center = scene.box.positions[stroke.before].mean(0)
        self._yaw_rad = atan2(self._table_from_upright[1, 0], self._table_from_upright[0, 0])
        self._touch_s = self._first_touch_s()
        self._touch = scene.marker.touch(self._touch_s)
        self._place = placement(
            (self._touch.position - self._center) @ self._table_from_upright,
            self._touch.velocity @ self._table_from_upright,
            self._half_size_m,
            scene.rules.marker_radius_m,
        )

    def build(self, start: int, stop: int) -> Push:
        samples = self._samples(start, stop) if self._scene.rules.label else {}
        return Push(self._row(), samples)

    def _first_touch_s(self) -> float:
        """When the box starts to move, or sooner if its tracker is late in showing it."""
        scene, stroke = self._scene, self._stroke
        sunk = scene.gap_m[: stroke.onset + 1] < -0.001 - scene.noise_m
        clear = np.flatnonzero(~sunk[stroke.before.start :])
        row = stroke.before.start + clear[-1] if len(clear) else stroke.onset
        return float(scene.box.stamps[row])

    def _row(self) -> dict[str, Any]:
        scene, stroke, box, place = self._scene, self._stroke, self._scene.box, self._place
        center = box.positions[stroke.after].mean(0)
        final = mean_rotation(box.rotations[stroke.after]) @ self._body_from_upright
        turn = final @ self._table_from_upright.T
        tip0, tip1 = self._stroke_ends()
        span = slice(stroke.onset, max(stroke.halt, stroke.after.start))
        values = {
            **named("x0 y0 yaw0", (*self._center[:2], self._yaw_rad)),
            **named("x1 y1 yaw1", (*center[:2], self._yaw_rad + self._turn_rad(turn))),
            **named("tip_x0 tip_y0 tip_z0", tip0),
            **named("tip_x1 tip_y1 tip_z1", tip1),
            "t0": scene.origin_s + self._touch_s,
            "t1": scene.source_stamps[stroke.halt],
            "tilt": acos(min(max(turn[2, 2], -1), 1)),
            **named("length width height", 2 * self._half_size_m),
            **named("offset height_share angle", place[1:]),
            "speed": lengths(self._touch.velocity),
            "gap_s": self._longest_hole_s(span),
        }
        return {
            **{name: float(value) for name, value in values.items()},
            "face": place.face,
            "flips": int(scene.flipped[span.start : span.stop + 1].sum()),
            "flag": contradiction(scene.rules.label, place),
        }

    def _stroke_ends(self) -> tuple[np.ndarray, np.ndarray]:
        scene, stroke, tip0 = self._scene, self._stroke, self._touch.position
        # The box may rock or fall on without the marker, so only frames in touch say how far.
        touching = np.flatnonzero(scene.touching[stroke.onset : stroke.halt + 1]) * stroke.moved
        at_s = scene.box.stamps[stroke.onset + np.append(0, touching)]
        path = scene.marker.at(at_s)
        if not stroke.moved:  # the marker may be turning aside here, and a fitted line overshoots
            tip0 = path[0]
        farthest = (path @ self._touch.velocity).argmax()
        if lengths(path[farthest] - tip0) < _RUN_UP_M:
            # Over a millimetre or two, the stroke's direction would be all noise.
            heading = self._touch.velocity * (1, 1, 0)
            tip0 = tip0 - _RUN_UP_M * heading / max(lengths(heading), 1e-9)
        until_s = scene.box.stamps[stroke.after.stop - 1]
        return tip0, scene.marker.stroke_end(tip0, at_s[farthest], until_s)

    def _turn_rad(self, turn: np.ndarray) -> float:
        """The part of a rotation that is about the vertical, with any whole turns counted."""
        box, stroke = self._scene.box, self._stroke
        rough_rad = (box.state[stroke.halt, 5] - box.state[stroke.onset, 5]) / box.radius_m
        about_z_rad = atan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1])
        return about_z_rad + 2 * pi * round((rough_rad - about_z_rad) / (2 * pi))

    def _longest_hole_s(self, steps: slice) -> float:
        box = self._scene.box
        box_hole_s = (np.diff(box.stamps)[steps] * box.holes[steps]).max(initial=0)
        marker_hole_s = self._scene.marker.longest_hole_s(*box.stamps[[steps.start, steps.stop]])
        return max(box_hole_s, marker_hole_s)

    def _samples(self, start: int, stop: int) -> Table:
        scene, box, recipe = self._scene, self._scene.box, self._scene.rules.recipe
        rows, lines = (
            self._pushed_frames() if recipe.contact_only else self._all_frames(start, stop)
        )
        if not recipe.windowed:
            rows = rows[rows > box.start[rows]]
            lines = box.differences(rows)
        if not len(rows):
            return {}
        body_from_face = self._body_from_upright @ cuboid.FACE_FROM_UPRIGHT[self._place.face].T
        at_s, table_from_face = box.stamps[rows], box.rotations[rows] @ body_from_face
        tip_velocity = cuboid.into_box(table_from_face, scene.marker.fitted(at_s, at_s[-1]).slope)
        turned_rad = (lines.value[:, 5] - box.state[self._stroke.before, 5].mean()) / box.radius_m
        touch = (*self._place[1:], lengths(self._touch.velocity))
        return {
            **named("x y z", self._contacts(rows, body_from_face).T),
            **named("vx vy vz", lines.slope[:, :3].T),
            **named("wx wy wz", lines.slope[:, 3:].T / box.radius_m),
            "t": scene.source_stamps[rows],
            **named("box_x box_y", lines.value[:, :2].T),
            "box_yaw": wrap_angle(self._yaw_rad + turned_rad),
            **named("tip_vx tip_vy tip_vz", tip_velocity.T),
            "angle": np.arctan2(tip_velocity[:, 1], tip_velocity[:, 0]),
            **named(
                "touch_offset touch_height touch_angle touch_speed",
                np.repeat(np.array(touch)[:, None], len(rows), 1),
            ),
            **shared_columns(scene, at_s, self._touch_s),
        }

    def _pushed_frames(self) -> tuple[np.ndarray, Lines]:
        """The frames in which the marker moves the box. Windows hold none of the rest around."""
        scene, box, stroke = self._scene, self._scene.box, self._stroke
        rows = np.arange(stroke.onset + 1, stroke.halt if stroke.moved else 0)
        lines = box.fitted(rows, stroke.onset + 1, stroke.halt)
        sides = np.abs(scene.marker_in_body[rows] @ self._body_from_upright) - self._half_size_m
        changed = (box.state[1:] != box.state[:-1]).any(1)  # without noise, a halt is exact
        moving = box.is_moving(lines) & changed[rows - 1] & changed[rows]
        keep = scene.owns(box.stamps[rows])
        for reason, passes in (
            ("too few poses for a velocity", box.is_sound(lines)),
            ("marker hidden", scene.seen[rows]),
            ("marker not touching", scene.touching[rows]),
            ("marker inside the box", sides[:, :2].max(1) > -_SUNK_M - scene.noise_m),
            ("box not moving above its noise", moving),
        ):
            scene.skip(reason, (keep & ~passes).sum())
            keep &= passes
        return rows[keep], Lines(*(each[keep] for each in lines))

    def _all_frames(self, start: int, stop: int) -> tuple[np.ndarray, Lines]:
        scene, box = self._scene, self._scene.box
        rows = start + np.flatnonzero((scene.owns(box.stamps) & scene.seen & box.known)[start:stop])
        return rows, Lines(*(each[rows] for each in box.centered))

    def _contacts(self, rows: np.ndarray, body_from_face: np.ndarray) -> np.ndarray:
        scene, box, recipe = self._scene, self._scene.box, self._scene.rules.recipe
        points = scene.marker_in_body[rows] @ body_from_face
        if recipe.windowed:
            at_s, window_s = box.stamps[rows], min(box.window_s, _CONTACT_WINDOW_S)
            points = LineFitter(at_s, points).around(at_s, window_s, at_s[0], at_s[-1]).value
        points = cuboid.surface_points(points, scene.rules.half_size_m @ np.abs(body_from_face))
        if recipe.box_frame:
            return points
        in_table = np.einsum("nij,nj->ni", box.rotations[rows], points @ body_from_face.T)
        return transform_points(
            np.linalg.inv(scene.table_from_source), in_table + box.positions[rows]
        )
