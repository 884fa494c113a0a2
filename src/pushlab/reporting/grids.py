"""The result tables as text in cells, which the terminal and the HTML report both lay out."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from pushlab.learning.classify.ablation import Step
from pushlab.learning.classify.evaluation import Evaluation, Result
from pushlab.learning.classify.learners import LEARNERS, LINEAR_LEARNERS
from pushlab.learning.spaces import CONTACT_SPACES, SPACES

_SECTIONS = {False: "Recognise the motion", True: "Predict it beforehand"}


class Cell(NamedTuple):
    text: str
    accuracy: float | None = None
    winner: bool = False


class Row(NamedTuple):
    name: str
    detail: str = ""
    cells: Sequence[Cell] = ()  # a row with none heads a section


class Grid(NamedTuple):
    title: str
    corner: str
    groups: dict[str, list[str]]  # column headings, under their shared heading
    rows: list[Row]
    caption: str = ""


def result_grids(evaluation: Evaluation) -> list[Grid]:
    classes = evaluation.test.classes
    grids = [_main(evaluation)]
    if classes.can_be_joint:
        grids.append(_joint(evaluation))
    if classes.coupled and evaluation.result(CONTACT_SPACES[0], "knn"):
        grids.append(_coupled(evaluation))
    return grids


def ablation_grid(steps: Sequence[Step]) -> Grid:
    learners = steps[0].evaluation.search.method.learners
    groups = {
        "Samples": [""],
        "Test accuracy, %": ["majority", *_titles(learners)],
        "Winner": ["space", "learner", "%"],
    }
    rows = [Row(change, "", _step_cells(evaluation, learners)) for change, evaluation in steps]
    caption = (
        "Each row keeps the changes above it, and each learner its best space in cross-validation. "
        "As in the original, only AMP or SVM can win until the last row."
    )
    return Grid("What each change adds", "Recipe", groups, rows, caption)


def _step_cells(evaluation: Evaluation, learners: list[str]) -> list[Cell]:
    winner = evaluation.winner
    return [
        Cell(f"{len(evaluation.samples):,}"),
        Cell(f"{100 * evaluation.majority:.1f}"),
        *(_accuracy(evaluation.best(learners=[learner])) for learner in learners),
        Cell(winner.candidate.space),
        Cell(LEARNERS[winner.candidate.learner].title),
        _accuracy(winner),
    ]


def _main(evaluation: Evaluation) -> Grid:
    flags, learners = evaluation.test.classes.flags[1::-1], evaluation.search.method.learners
    groups = {f"Margin, {flag}": _titles(LINEAR_LEARNERS) for flag in flags}
    groups["Test accuracy, %"] = _titles(learners)
    cells = {
        space: [
            *(
                _margin(evaluation.result(space, by), flag)
                for flag in flags
                for by in LINEAR_LEARNERS
            ),
            *(_accuracy(evaluation.result(space, by), evaluation.winner) for by in learners),
        ]
        for space in evaluation.spaces
    }
    caption = (
        "AMP is the aggressive-margin perceptron. Each label has its own classifier, and a sample "
        "is right only if every label is."
    )
    return Grid("Feature spaces and learners", "Space", groups, _sectioned(cells), caption)


def _joint(evaluation: Evaluation) -> Grid:
    learners = evaluation.search.method.learners
    cells = {
        space: [_accuracy(evaluation.result(space, by, True), evaluation.winner) for by in learners]
        for space in evaluation.spaces
    }
    groups = {"Test accuracy, %": _titles(learners)}
    caption = "Each class is learnt against the rest, and the highest score answers."
    return Grid("Labels learnt jointly", "Space", groups, _sectioned(cells), caption)


def _coupled(evaluation: Evaluation) -> Grid:
    learners = ["knn", "amp"]
    rows = [
        Row(
            space,
            SPACES[space].description,
            [_accuracy(evaluation.result(space, by)) for by in learners],
        )
        for space in CONTACT_SPACES
    ]
    title = "Coupled motion, as in the original report's first table"
    return Grid(title, "Space", {"Test accuracy, %": _titles(learners)}, rows)


def _sectioned(cells: dict[str, list[Cell]]) -> list[Row]:
    rows = []
    for predicts, heading in _SECTIONS.items():
        names = [name for name in cells if SPACES[name].predicts == predicts]
        if names:
            rows += [Row(heading), *(Row(n, SPACES[n].description, cells[n]) for n in names)]
    return rows


def _titles(learners: Sequence[str]) -> list[str]:
    return [LEARNERS[name].title for name in learners]


def _accuracy(result: Result | None, winner: Result | None = None) -> Cell:
    if result is None:
        return Cell("-")
    wins = winner is not None and result.candidate.cell == winner.candidate.cell
    return Cell(f"{100 * result.accuracy:.1f}", result.accuracy, wins)


def _margin(result: Result | None, flag: str) -> Cell:
    if result is None:
        return Cell("-")
    return Cell(f"{result.margins[flag]:.1e}".replace("e-0", "e-").replace("e+0", "e"))
