"""The pictures of an evaluation."""

from __future__ import annotations

from typing import Any, Iterator

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import NullLocator, ScalarFormatter

from pushlab.columns import CONTACT
from pushlab.labels import PROTOCOLS
from pushlab.learning.classify.classes import Classes
from pushlab.learning.classify.evaluation import Evaluation, Result, learning_curve
from pushlab.learning.classify.samples import Samples
from pushlab.learning.spaces import SPACES, stack
from pushlab.learning.splits import thin
from pushlab.reporting.findings import describe
from pushlab.reporting.pictures import COLORS, GREY, MAX_POINTS, color_of, legend_above, new_axes
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape
from pushlab.shapes.spots import spots_round
from pushlab.sizes import Size

_BOUNDARY_STEPS = 160  # along each axis
_SPEEDS = ("linear speed{} (m/s)", "angular speed{} (rad/s)")
_PLANES = {  # the spaces that have two features, so that a boundary can be drawn in them
    "4": [name.format(", 1-norm") for name in _SPEEDS],
    "6": [name.format("") for name in _SPEEDS],
    "8": [name.format(", max-norm") for name in _SPEEDS],
    "twist": [
        "turning (rad: 0 only slides, π/2 only turns)",
        "tipping (rad: 0 stays level, π/2 only tips)",
    ],
}


def evaluation_figures(
    evaluation: Evaluation, upright: Shape | None
) -> Iterator[tuple[str, Figure]]:
    """Yield captions and figures, leaving out those whose columns the samples lack."""
    samples, winner = evaluation.samples, describe(evaluation.winner.candidate)
    shown = samples.select(thin(samples.kinds, MAX_POINTS, seed=0))
    yield f"Confusion matrix of the tested samples: {winner}.", _confusion(evaluation)
    yield from _boundaries(evaluation, shown)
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


def _scatter(axes: Any, points: np.ndarray, samples: Samples) -> None:
    order = np.random.default_rng(0).permutation(len(points))  # so that no class hides the others
    colors, size = list(map(color_of, samples.kinds[order])), np.clip(9000 / len(points), 6, 22)
    axes.scatter(*points[order].T, s=size, color=colors, alpha=0.7, linewidths=0)
    for kind, name in enumerate(samples.classes.names):
        axes.plot([], [], "o", color=color_of(kind), label=name)
    legend_above(axes, len(COLORS))


def _confusion(evaluation: Evaluation) -> Figure:
    counts, names = evaluation.confusion, evaluation.test.classes.names
    counts = counts if counts[:, -1].any() else counts[:, :-1]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = new_axes("answered", "true")
    edges = (np.arange(count + 1) - 0.5 for count in counts.shape[::-1])
    axes.pcolormesh(*edges, shares, cmap="Blues", vmin=-0.03, vmax=1.2)  # imshow is no vector
    axes.invert_yaxis()
    for (row, column), count in np.ndenumerate(counts):
        color = "white" if shares[row, column] > 0.6 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=color, size=12)
    axes.set(xticks=range(counts.shape[1]), xticklabels=[*names, "no class"][: counts.shape[1]])
    axes.set(yticks=range(len(names)), yticklabels=names, frame_on=False)
    axes.tick_params(length=0)
    return figure


def _boundaries(evaluation: Evaluation, shown: Samples) -> Iterator[tuple[str, Figure]]:
    winner, name = evaluation.winner, describe(evaluation.winner.candidate)
    if winner.candidate.space in _PLANES:
        yield f"The boundary of the winner, {name}.", _plane(shown, winner)
        return
    if len(shown.classes.names) == 2:
        caption = f"The winner, {name}, gives each sample a score; its boundary is the line at 0."
        yield caption, _scores(shown, winner)
    if other := evaluation.best(_PLANES):
        caption = (
            f"The winner's space is not a plane. This is the best boundary in one that is: "
            f"{describe(other.candidate)}, right for {other.accuracy:.1%}."
        )
        yield caption, _plane(shown, other)


def _scores(samples: Samples, result: Result) -> Figure:
    features = result.scaling.apply(SPACES[result.candidate.space].features(samples.table))
    support = samples.classes.support(result.scorer.scores(features), joint=False)
    scores, names = support[:, 1] - support[:, 0], samples.classes.names
    scores = scores.clip(*np.percentile(scores, (1, 99)))  # a glitch must not set the axis
    figure, axes = new_axes(f"score: {names[0]} below 0, {names[1]} above", "samples drawn")
    edges = np.histogram_bin_edges(np.append(scores, 0), 50)
    for kind, name in enumerate(names):
        counts = np.histogram(scores[samples.kinds == kind], edges)[0]
        axes.stairs(counts, edges, fill=True, color=color_of(kind), alpha=0.6, label=name)
    axes.axvline(0, color="black", linewidth=1, label="boundary")
    legend_above(axes, 3)
    return figure


def _plane(samples: Samples, result: Result) -> Figure:
    space = result.candidate.space
    points = SPACES[space].features(samples.table)
    figure, axes = new_axes(*_PLANES[space])
    ends = 1.15 * np.percentile(points, 99, axis=0)  # a glitch must not set them
    ends[ends < 1e-6] = 1.0  # as for the tilt in a planar log
    x, y = np.meshgrid(*(np.linspace(-0.02 * end, end, _BOUNDARY_STEPS) for end in ends))
    scores = result.scorer.scores(result.scaling.apply(np.column_stack([x.ravel(), y.ravel()])))
    for kind, lead in enumerate(_leads(samples.classes, scores, result.candidate.joint)):
        lead = lead.reshape(x.shape)
        if lead.max() > 0:
            axes.contourf(x, y, lead, [0, 2 * lead.max()], colors=color_of(kind), alpha=0.12)
        if lead.max() > 0 > lead.min():
            axes.contour(x, y, lead, [0], colors=GREY, linewidths=0.8)
    _scatter(axes, points, samples)
    axes.set(xlim=(x.min(), x.max()), ylim=(y.min(), y.max()))
    return figure


def _leads(classes: Classes, scores: np.ndarray, joint: bool) -> np.ndarray:
    """(classes, points), above 0 where a class is answered. Unlike answers, it has no steps."""
    if joint:
        support = classes.support(scores, joint).T
        return np.array([own - np.delete(support, n, 0).max(0) for n, own in enumerate(support)])
    flags = slice(len(classes.flags))
    return (classes.signs[:, None, flags] * scores[:, flags]).min(axis=2)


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
        axes.add_patch(Rectangle(-sides / 2, *sides, facecolor="#7b879414", edgecolor=GREY))


def _zones(upright: Shape, samples: Samples) -> Figure:
    footprint, spots = upright.footprint, spots_round(upright.footprint, 0.0)
    figure, axes = new_axes("x (mm)", "y (mm)")
    axes.fill(*1000 * footprint.vertices.T, facecolor="#7b879414", edgecolor=GREY)
    axes.plot(*1000 * footprint.centroid, "+", color="black")
    for kind, name in enumerate(samples.classes.names):
        if name in PROTOCOLS:
            places_mm = 1000 * spots.places[spots.are_within(PROTOCOLS[name].offset)]
            axes.scatter(*places_mm.T, s=14, color=color_of(kind), linewidths=0, label=name)
    axes.legend(frameon=False)
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def _curve(evaluation: Evaluation) -> Figure:
    curve = learning_curve(evaluation)
    mean, low, high = 100 * np.array([(np.mean(a), min(a), max(a)) for a in curve.values()]).T
    figure, axes = new_axes("pushes learnt from", "test accuracy (%)")
    axes.fill_between(list(curve), low, high, color=COLORS[0], alpha=0.15, linewidth=0)
    axes.plot(list(curve), mean, "o-", color=COLORS[0], label="winner")
    axes.axhline(100 * evaluation.majority, color=GREY, linestyle="--", label="majority class")
    axes.set(xscale="log", xticks=list(curve))
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_locator=NullLocator())
    axes.legend(frameon=False, loc="center right")
    return figure
