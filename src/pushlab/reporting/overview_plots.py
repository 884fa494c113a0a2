"""All of a recording's pushes at a glance, with the oddest marked."""

from __future__ import annotations

from typing import Any, Iterator, Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pushlab.data import Table, row_count
from pushlab.geometry import wrap_angle
from pushlab.reporting.forecasts import Forecast
from pushlab.reporting.oddities import strokes_m
from pushlab.reporting.pictures import GREY, RED, color_of, labelled, legend_above, plain
from pushlab.reporting.push_plots import TABLE_AXES, headed, marker_path, stacked

_CROWD, _MOST_STROKES = 80, 300  # strokes that must be faint; any more are a blot
_MOST_VECTOR_DOTS = 1_000
_MOST_COLORS = 4  # the next is the red of the odd pushes
_TAG = {
    "textcoords": "offset points",
    "xytext": (5, -3),
    "color": RED,
    "weight": "bold",
    "size": 9,
    "bbox": {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.5},
}


def overview_figure(
    forecast: Forecast, odd: Mapping[int, str], title: str, lines: Sequence[str]
) -> Figure:
    """`odd` has a short tag for each row to mark."""
    panels = dict(_panels(forecast))
    figure = Figure(figsize=(11, 8.2), constrained_layout=True)
    left, right = figure.add_gridspec(1, 2)
    posed = bool(np.isfinite(forecast.pushes["x0"]).any())
    on_table, *on_object = map(figure.add_subplot, left.subgridspec(1 + posed, 1))
    _strokes(labelled(on_table, *TABLE_AXES), forecast.pushes, odd, on_object=False)
    legend_above(on_table, 5)
    if posed:
        _on_object(on_object[0], forecast, odd)
    counted = "push" + ", counted through all the files" * bool(
        np.ptp(forecast.pushes["recording"])
    )
    for axes, values in zip(stacked(figure, right, list(panels), counted), panels.values()):
        _by_push(axes, forecast, values, odd)
    headed(figure, title, lines)
    return figure


def _on_object(axes: Any, forecast: Forecast, odd: Mapping[int, str]) -> None:
    """A box may be pushed lying on any side, so each of those is drawn."""
    rows = np.unique(np.linspace(0, row_count(forecast.pushes) - 1, 20, dtype=int))
    for shape in filter(None, dict.fromkeys(forecast.rig_of(row)[0] for row in rows)):
        axes.fill(*1000 * shape.footprint.vertices.T, fill=False, edgecolor=GREY)
    labelled(axes, "x on the object, as it lay before each push (mm)", "y on the object (mm)")
    _strokes(axes, forecast.pushes, odd, on_object=True)


def _strokes(axes: Any, pushes: Table, odd: Mapping[int, str], on_object: bool) -> None:
    def path_mm(row: int) -> np.ndarray:
        places = marker_path(pushes, row) @ (1, 1j)
        if on_object:
            places -= complex(pushes["x0"][row], pushes["y0"][row])
            places *= np.exp(-1j * pushes["yaw0"][row])
        return 1000 * places

    shown = np.unique(np.linspace(0, row_count(pushes) - 1, _MOST_STROKES, dtype=int))
    for name, color, rows in _by_label(pushes):
        paths = [path_mm(row) for row in np.intersect1d(rows, shown)]
        _lines(
            axes,
            paths,
            color=color,
            linewidth=1,
            alpha=0.6 if len(shown) < _CROWD else 0.3,
            label=name,
        )
    _lines(axes, list(map(path_mm, odd)), color=RED, linewidth=1.8, label="oddest")
    for row, tag in odd.items():
        axes.annotate(plain(tag), (path_mm(row)[0].real, path_mm(row)[0].imag), **_TAG)
    axes.set_aspect("equal", adjustable="datalim")


def _lines(axes: Any, paths: list[np.ndarray], **style: Any) -> None:
    """One artist for all, with a dot at the start of each."""
    if paths:
        places = np.concatenate([np.append(each, np.nan) for each in paths])
        starts = np.cumsum([0, *(len(each) + 1 for each in paths[:-1])]).tolist()
        axes.plot(places.real, places.imag, marker="o", markersize=3, markevery=starts, **style)


def _by_label(pushes: Table) -> Iterator[tuple[str, str, np.ndarray]]:
    """The legend's words, the colour and the rows of each."""
    labels = pushes.get("label", np.full(row_count(pushes), "")).astype(str)
    names = np.unique(labels)
    if len(names) == 1 or len(names) > _MOST_COLORS:
        yield "strokes, from the dot", color_of(0), np.arange(len(labels))
        return
    for kind, name in enumerate(names):  # a legend hides what starts with an underscore
        yield f" {plain(name or 'no label')}", color_of(kind), np.flatnonzero(labels == name)


def _panels(forecast: Forecast) -> Iterator[tuple[str, np.ndarray]]:
    pushes = forecast.pushes
    turns = pushes["yaw1"] - pushes["yaw0"]
    panels = {
        "stroke (mm)": 1000 * strokes_m(pushes),
        "origin moved (mm)": 1000
        * np.hypot(pushes["x1"] - pushes["x0"], pushes["y1"] - pushes["y0"]),
        "turned (°)": np.degrees(turns if "t0" in pushes else wrap_angle(turns)),
        "miss (mm)": 1000 * forecast.misses[:, 0],
        "miss (°)": np.degrees(forecast.misses[:, 1]),
    }
    if np.isnan(pushes["x0"]).all() and "t0" in pushes:
        panels["lasted (s)"] = pushes["t1"] - pushes["t0"]
    return ((name, values) for name, values in panels.items() if np.isfinite(values).any())


def _by_push(axes: Any, forecast: Forecast, values: np.ndarray, odd: Mapping[int, str]) -> None:
    numbers, many = forecast.pushes["push"], len(values) > _MOST_VECTOR_DOTS
    axes.axhline(0, color=GREY, linewidth=0.6)
    for _, color, rows in _by_label(forecast.pushes):
        axes.plot(
            numbers[rows], values[rows], ".", color=color, ms=2 if many else 5, rasterized=many
        )
    axes.plot(numbers[list(odd)], values[list(odd)], "o", color=RED, markersize=5)
    for row, tag in odd.items():
        axes.annotate(plain(tag), (numbers[row], values[row]), **_TAG)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
