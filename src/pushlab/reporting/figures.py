"""The pictures of an evaluation."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator, ScalarFormatter

from pushlab.columns import CONTACT
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.evaluation import Evaluation, Result, learning_curve
from pushlab.learning.classify.samples import Samples
from pushlab.learning.spaces import NORM_SPACE, SPACES, stack
from pushlab.learning.splits import thin
from pushlab.reporting.findings import describe
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape
from pushlab.shapes.spots import spots_round
from pushlab.sizes import Size

COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9")  # colour-blind safe
MAX_POINTS = 3_000
_SIZE_INCHES = (5.2, 3.9)
_GREY = "#7b8794"


def evaluation_figures(
    evaluation: Evaluation, upright: Shape | None
) -> Iterator[tuple[str, Figure]]:
    """Yield captions and figures, leaving out those whose columns the samples lack."""
    samples, winner = evaluation.samples, describe(evaluation.winner.candidate)
    shown = samples.select(thin(samples.kinds, MAX_POINTS, seed=0))
    yield f"Confusion matrix of the tested samples: {winner}.", _confusion(evaluation)
    if linear := evaluation.result(NORM_SPACE, "svm"):
        caption = f"Velocity norms, and the boundary of the {describe(linear.candidate)}."
        yield caption, _norms(shown, linear)
    if all(name in samples.table for name in CONTACT):
        box_size_m = upright.size_m if isinstance(upright, Cuboid) else None
        box = " on the box, drawn both ways round" if box_size_m else ""
        caption = f"Contact points{box}. Crosses are the winner's mistakes."
        yield caption, _contacts(shown, evaluation, box_size_m)
    if upright and not isinstance(upright, Cuboid):
        yield (
            f"The {upright} from above, and where each label touches it.",
            _zones(upright, samples),
        )
    if evaluation.search.method.by_push:
        yield (
            "The winner's learning curve: mean and range of three draws.",
            _curve(evaluation),
        )


def new_axes(x_label: str, y_label: str) -> tuple[Figure, Any]:
    figure = Figure(figsize=_SIZE_INCHES, constrained_layout=True)
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label)
    for side, spine in axes.spines.items():
        spine.set(color=_GREY, visible=side in ("left", "bottom"))
    return figure, axes


def _scatter(axes: Any, points: np.ndarray, samples: Samples) -> None:
    order = np.random.default_rng(0).permutation(len(points))  # so that no class hides the others
    colors, size = list(map(_color, samples.kinds[order])), np.clip(9000 / len(points), 6, 22)
    axes.scatter(*points[order].T, s=size, color=colors, alpha=0.7, linewidths=0)
    for kind, name in enumerate(samples.classes.names):
        axes.plot([], [], "o", color=_color(kind), label=name)
    above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1.0), "ncol": len(COLORS)}
    axes.legend(frameon=False, handlelength=1, handletextpad=0.3, columnspacing=1, **above)


def _color(kind: int) -> str:
    return COLORS[kind % len(COLORS)]


def _confusion(evaluation: Evaluation) -> Figure:
    counts, names = evaluation.confusion, evaluation.test.classes.names
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = new_axes("answered", "true")
    axes.imshow(shares, cmap="Blues", vmin=-0.03, vmax=1.2, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=12)
    axes.set(xticks=range(counts.shape[1]), xticklabels=[*names, "no class"][: counts.shape[1]])
    axes.set(yticks=range(len(names)), yticklabels=names, frame_on=False)
    axes.tick_params(length=0)
    return figure


def _norms(samples: Samples, result: Result) -> Figure:
    norms = SPACES[NORM_SPACE].features(samples.table)
    figure, axes = new_axes("linear speed (m/s)", "angular speed (rad/s)")
    ends = np.maximum(1.15 * np.percentile(norms, 99, axis=0), 1e-6)  # a glitch must not set them
    x, y = np.meshgrid(*(np.linspace(-0.02 * end, end, 300) for end in ends))
    scores = result.scorer.scores(result.scaling.apply(np.column_stack([x.ravel(), y.ravel()])))
    kinds = samples.classes.decide(scores, joint=False).reshape(x.shape)
    for kind in range(len(samples.classes.names)):
        if (kinds == kind).any():
            axes.contourf(x, y, kinds == kind, [0.5, 1.5], colors=_color(kind), alpha=0.12)
        if np.ptp(kinds) and (kinds == kind).any():
            axes.contour(x, y, kinds == kind, [0.5], colors=_GREY, linewidths=0.8)
    _scatter(axes, norms, samples)
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    return figure


def _contacts(samples: Samples, evaluation: Evaluation, box_size_m: Size | None) -> Figure:
    """Recordings turn the touched face to -x, so they are drawn facing it; others from above."""
    points_mm = 1000 * stack(samples.table, CONTACT)
    facing = np.percentile(points_mm[:, 0], 95) < 0 and np.ptp(points_mm[:, 2]) > 1
    view, name = ([1, 2], "facing the touched side") if facing else ([0, 1], "from above")
    figure, axes = new_axes(f"{CONTACT[view[0]]} (mm), {name}", f"{CONTACT[view[1]]} (mm)")
    if box_size_m:
        _outline(axes, 1000 * np.array(box_size_m), view)
    _scatter(axes, points_mm[:, view], samples)
    wrong = evaluation.winner.predicted != evaluation.test.kinds
    wrong_mm = 1000 * stack(evaluation.test.table, CONTACT)[wrong][:MAX_POINTS]
    axes.scatter(*wrong_mm[:, view].T, marker="x", color="black", s=16, linewidths=0.8)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def _outline(axes: Any, size_mm: np.ndarray, view: list[int]) -> None:
    """Both ways round, since either the long or the short side may be the touched one."""
    for sides in size_mm[view], size_mm[[1, 0, 2]][view]:
        axes.add_patch(Rectangle(-sides / 2, *sides, facecolor="#7b879414", edgecolor=_GREY))


def _zones(upright: Shape, samples: Samples) -> Figure:
    footprint, spots = upright.footprint, spots_round(upright.footprint, 0.0)
    figure, axes = new_axes("x (mm)", "y (mm)")
    axes.fill(*1000 * footprint.vertices.T, facecolor="#7b879414", edgecolor=_GREY)
    axes.plot(*1000 * footprint.centroid, "+", color="black")
    for kind, name in enumerate(samples.classes.names):
        if name in PROTOCOLS:
            places_mm = 1000 * spots.places[spots.are_within(PROTOCOLS[name].offset)]
            axes.scatter(*places_mm.T, s=14, color=_color(kind), linewidths=0, label=name)
    axes.legend(frameon=False)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def _curve(evaluation: Evaluation) -> Figure:
    curve = learning_curve(evaluation)
    mean, low, high = 100 * np.array([(np.mean(a), min(a), max(a)) for a in curve.values()]).T
    figure, axes = new_axes("pushes learnt from", "test accuracy (%)")
    axes.fill_between(list(curve), low, high, color=COLORS[0], alpha=0.15, linewidth=0)
    axes.plot(list(curve), mean, "o-", color=COLORS[0], label="winner")
    axes.axhline(100 * evaluation.majority, color=_GREY, linestyle="--", label="majority class")
    axes.set(xscale="log", xticks=list(curve))
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    axes.legend(frameon=False, loc="center right")
    return figure
