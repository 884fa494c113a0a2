"""One push, from above and over time."""

from __future__ import annotations

import textwrap
from typing import Any, Iterator, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from pushlab.columns import BENT, PushRow
from pushlab.data import Table
from pushlab.learning.outcome.results import TOPPLED_RAD
from pushlab.motion.series import LineFitter, lengths
from pushlab.reporting.forecasts import Forecast
from pushlab.reporting.pictures import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    labelled,
    legend_above,
    new_axes,
    plain,
)
from pushlab.rigs import PATH
from pushlab.shapes.footprint import Footprint

TABLE_AXES = ("x on the table (mm)", "y on the table (mm)")

_BETWEEN = 5  # outlines drawn between the first and the last
_LEVEL_RAD = np.radians(10)  # past this lean, the footprint is not what is seen from above
_TOUCHING_M, _TOUCH_STEPS = 0.001, 200
_SPEED_WINDOW_S = 0.2
_HOLE_PERIODS = 3.5  # no line is drawn across a longer silence
_HEADROOM, _LEAST_REACH = 2.5, 20  # an axis ends at this many times the push's own peak, or here
_LETTERS_PER_INCH = 12


def push_figure(
    forecast: Forecast, index: int, tracks: Table, title: str, lines: Sequence[str]
) -> Figure:
    """`tracks` are as Dataset.read_tracks gives them; with none it is seen only from above."""
    row = forecast.row(index)
    panels = dict(_panels(tracks, row)) if tracks else {}
    figure = Figure(figsize=(11 if panels else 7, 6.4), constrained_layout=True)
    left, *right = figure.add_gridspec(1, 2 if panels else 1)
    _from_above(labelled(figure.add_subplot(left), *TABLE_AXES), forecast, index, tracks)
    if panels:
        column = stacked(
            figure, right[0], list(panels), "time from the touch (s); the push is shaded"
        )
        for axes, curves in zip(column, panels.values()):
            _over_time(axes, tracks["t"] - row.t0, curves, row.t1 - row.t0)
    headed(figure, title, lines)
    return figure


def small_figure(forecast: Forecast, index: int) -> Figure:
    figure, axes = new_axes(*TABLE_AXES)
    _from_above(axes, forecast, index, {})
    return figure


def stacked(figure: Figure, place: Any, y_labels: list[str], x_label: str) -> list[Any]:
    """Axes under one another, which share their x."""
    column = place.subgridspec(len(y_labels), 1).subplots(sharex=True, squeeze=False)[:, 0]
    for axes, y_label in zip(column, y_labels):
        labelled(axes, x_label * (axes is column[-1]), y_label)
    figure.align_ylabels(column)
    return list(column)


def headed(figure: Figure, title: str, lines: Sequence[str]) -> None:
    width = int(_LETTERS_PER_INCH * figure.get_figwidth())
    wrap = textwrap.TextWrapper(width, break_on_hyphens=False).wrap
    wrapped = (plain(each) for line in (title, *lines) for each in wrap(line))
    figure.suptitle("\n".join(wrapped), x=0.01, ha="left", size=10, linespacing=1.4)


def placed_mm(points: np.ndarray, pose: Sequence[float] | np.ndarray) -> np.ndarray:
    """(2, n) on the table, from (n, 2) in the frame of an object at x, y and yaw."""
    x, y, yaw = pose
    places = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * yaw) + complex(x, y)
    return 1000 * np.array([places.real, places.imag])


def marker_path(pushes: Table, index: int) -> np.ndarray:
    """(n, 2) a bent push's real path, or else its stroke's two ends."""
    if PATH in pushes and pushes[PATH][index]:
        return pushes[PATH][index].marker[:, :2]
    return np.array([[pushes[f"tip_{axis}{end}"][index] for axis in "xy"] for end in "01"])


def _from_above(axes: Any, forecast: Forecast, index: int, tracks: Table) -> None:
    row, (shape, radius_m) = forecast.row(index), forecast.rig_of(index)
    footprint, path = shape.footprint if shape else None, marker_path(forecast.pushes, index)
    if not np.isnan(row.x0):
        _object(axes, footprint, row, _poses_between(forecast.pushes, index, tracks))
    if forecast.models[index] and not forecast.topples[index]:
        _pose(axes, footprint, forecast.poses[index], "predicted", color=ORANGE, linestyle="--")
    if footprint and not np.isnan(row.x0):
        contact_mm = _contact_mm(footprint, row, path, radius_m)
        axes.plot(*contact_mm, "o", color=RED, markersize=6, zorder=5, label="first contact")
    if tracks:
        tips = np.column_stack([tracks["tip_x"], tracks["tip_y"]])
        axes.plot(*1000 * tips.T, ":", color=GREEN, linewidth=1, label="approach, retreat")
        during = tips[(tracks["t"] > row.t0) & (tracks["t"] < row.t1)]
        path = np.vstack([path[0], during]) if np.isfinite(during).any() else path
    is_chord = BENT in forecast.pushes and forecast.pushes[BENT][index] == 1
    _marker(axes, path, radius_m, "ends of a bent path" if is_chord else "marker, ring to disc")
    axes.set_aspect("equal", adjustable="datalim")
    if not np.isnan(row.x0):
        axes.plot([], [], ".-", color=GREY, label="centre, heading")
    legend_above(axes, 3)


def _object(axes: Any, footprint: Footprint | None, row: PushRow, between: np.ndarray) -> None:
    _pose(axes, footprint, (row.x0, row.y0, row.yaw0), "before", color=GREY, filled=True)
    for number, pose in enumerate(between):
        if footprint:
            style = {"fill": False, "edgecolor": BLUE, "alpha": 0.3, "linewidth": 0.7}
            axes.fill(*placed_mm(footprint.vertices, pose), label="during" * (not number), **style)
    if row.tilt > TOPPLED_RAD:
        axes.plot(1000 * row.x1, 1000 * row.y1, "X", color=BLUE, ms=11, label="after: toppled")
    else:
        yaw = row.yaw0 if np.isnan(row.yaw1) else row.yaw1
        _pose(axes, footprint, (row.x1, row.y1, yaw), "after", color=BLUE, filled=True)


def _pose(
    axes: Any,
    footprint: Footprint | None,
    pose: Any,
    name: str,
    filled: bool = False,
    **style: Any,
) -> None:
    """An outline, and a line from its centroid along its x, which shows a can's turn too."""
    centroid, arm_m = (footprint.centroid, footprint.gyration_m / 2) if footprint else (0, 0.02)
    pointer_mm = placed_mm(centroid + np.array([[0, 0], [arm_m, 0]]), pose)
    axes.plot(*pointer_mm, marker="o", markevery=[0], markersize=3, lw=1, **style)
    if footprint:
        outline_mm = placed_mm(np.vstack([footprint.vertices, footprint.vertices[:1]]), pose)
        axes.plot(*outline_mm, lw=1.6, **style)
        if filled:
            axes.fill(*outline_mm, color=style["color"], alpha=0.1, lw=0)
    axes.lines[-1].set_label(name)


def _poses_between(pushes: Table, index: int, tracks: Table) -> np.ndarray:
    """Spread evenly in time."""
    if "x" in tracks:
        during = (tracks["t"] > pushes["t0"][index]) & (tracks["t"] < pushes["t1"][index])
        poses = np.column_stack([tracks[name] for name in ("x", "y", "yaw")])
        poses = poses[during & (tracks["tilt"] < _LEVEL_RAD)]
    elif PATH in pushes and (path := pushes[PATH][index]):
        poses = path.poses[path.level]
    else:
        return np.empty((0, 3))
    return poses[np.unique(np.linspace(0, len(poses), _BETWEEN + 2, dtype=int)[1:-1])[: len(poses)]]


def _contact_mm(footprint: Footprint, row: PushRow, path: np.ndarray, radius_m: float) -> Any:
    """Where the path first meets the object as it lay, or comes nearest. It may start far off."""
    steps = np.linspace(0, len(path) - 1, _TOUCH_STEPS * len(path))
    places = np.interp(steps, np.arange(len(path)), path[:, 0] + 1j * path[:, 1])
    places = (places - complex(row.x0, row.y0)) * np.exp(-1j * row.yaw0)
    nearest = footprint.nearest(np.column_stack([places.real, places.imag]))
    first = np.maximum(nearest.distance_m, radius_m + _TOUCHING_M).argmin()
    return placed_mm(nearest.point[[first]], (row.x0, row.y0, row.yaw0))


def _marker(axes: Any, path: np.ndarray, radius_m: float, name: str) -> None:
    """Its line, a ring of its own size at the start, and a disc at the end."""
    axes.plot(*1000 * path.T, color=GREEN, linewidth=2, label=name, zorder=4)
    start, *_, end = 1000 * path[np.isfinite(path[:, 0])]
    axes.add_patch(Circle(start, 1000 * radius_m, color=GREEN, fill=False, zorder=4))
    axes.add_patch(Circle(end, 1000 * radius_m, color=GREEN, alpha=0.4, zorder=4))


def _panels(tracks: Table, row: PushRow) -> Iterator[tuple[str, dict[str, np.ndarray]]]:
    """Each axis's name and its curves, by whose they are."""
    speeds = {"marker": 1000 * lengths(_rates(tracks, "tip_x", "tip_y"))}
    if "x" in tracks:
        yield "gap, marker to\nobject (mm)", {"marker": 1000 * tracks["gap"]}
        speeds["object"] = 1000 * lengths(_rates(tracks, "x", "y"))
    yield "speed (mm/s)", speeds
    if "x" in tracks and not np.isnan(row.yaw1):
        yield "turning (°/s)", {"object": np.degrees(_rates(tracks, "yaw")[:, 0])}
    if "x" in tracks and (tracks["tilt"] > _LEVEL_RAD).any():
        yield "lean (°)", {"object": np.degrees(tracks["tilt"])}
    if "force_n" in tracks:
        yield "force (N)", {"marker": tracks["force_n"]}


def _rates(tracks: Table, *names: str) -> np.ndarray:
    """(rows, names) slopes of moving lines; NaN where nothing was seen."""
    values = np.column_stack([tracks[name] for name in names])
    seen, rates = np.isfinite(values[:, 0]), np.full(values.shape, np.nan)
    at_s = tracks["t"][seen] - tracks["t"][0]
    if len(at_s) > 1:
        window_s = max(_SPEED_WINDOW_S, _HOLE_PERIODS * float(np.median(np.diff(at_s))))
        lines = LineFitter(at_s, values[seen]).around(at_s, window_s, at_s[0], at_s[-1])
        rates[seen] = np.where(lines.rows[:, None] > 1, lines.slope, np.nan)
    return rates


def _over_time(axes: Any, at_s: np.ndarray, curves: dict[str, np.ndarray], halt_s: float) -> None:
    steps_s = np.diff(at_s, prepend=at_s[0])
    holes = np.flatnonzero(steps_s > max(_HOLE_PERIODS * np.median(steps_s), _SPEED_WINDOW_S / 2))
    axes.axvspan(0, halt_s, color=GREY, alpha=0.12, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    for name, values in curves.items():
        broken = (np.insert(each, holes, np.nan) for each in (at_s, values))
        axes.plot(*broken, color=GREEN if name == "marker" else BLUE, linewidth=1.3, label=name)
    during = np.concatenate([each[(at_s >= 0) & (at_s <= halt_s)] for each in curves.values()])
    reach = max(_HEADROOM * np.fmax.reduce(abs(during), initial=0), _LEAST_REACH)
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, -reach), min(high, reach))  # a quick retreat must not flatten the push
    if len(curves) > 1:
        legend_above(axes, len(curves))
