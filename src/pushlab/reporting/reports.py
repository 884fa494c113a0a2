"""What `evaluate` says, for each task: in the terminal, as JSON and as HTML."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from pushlab import __version__
from pushlab.columns import SIDES, UP
from pushlab.data import Dataset, row_count
from pushlab.errors import PushlabError
from pushlab.learning.classify.ablation import Step
from pushlab.learning.classify.evaluation import Evaluation
from pushlab.reporting.findings import cautions, findings, notes, origin, setup_lines
from pushlab.reporting.grids import Grid, ablation_grid, result_grids
from pushlab.reporting.html import Page
from pushlab.reporting.summary import evaluation_json, step_json
from pushlab.reporting.terminal import Terminal
from pushlab.rigs import pushes_of
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.shape import Shape

if TYPE_CHECKING:
    from pushlab.reporting.verdicts import Verdict

MAX_FILES_NAMED = 12
MIN_OUTCOME_PUSHES = 20  # fewer make too poor an outcome section to add unasked


@dataclass(frozen=True)
class MotionReport:
    dataset: Dataset
    recipe: str
    evaluation: Evaluation
    steps: Sequence[Step] = ()

    def show(self, last_lines: Sequence[str] = ()) -> None:
        terminal = Terminal()
        terminal.cautions(cautions(self.evaluation))
        terminal.heading(self._title(), setup_lines(self.evaluation))
        for grid in result_grids(self.evaluation):
            terminal.grid(grid)
        terminal.findings(findings(self.evaluation))
        for grid in self._ablation():
            terminal.grid(grid)
        terminal.notes([*self._notes(), *last_lines])

    def to_json(self) -> dict[str, Any]:
        steps = {"ablation": list(map(step_json, self.steps))} if self.steps else {}
        about = {"recipe": self.recipe, **_sources(self.dataset), "notes": self._notes()}
        first = {"task": "motion", "cautions": cautions(self.evaluation)}
        return {**first, **evaluation_json(self.evaluation), **about, **steps}

    def to_html(self) -> str:
        from pushlab.reporting.figures import evaluation_figures

        evaluation = self.evaluation
        page = Page(self._title(), setup_lines(evaluation))
        page.cautions(cautions(evaluation))
        page.tiles(self._tiles())
        page.findings(findings(evaluation))
        for grid in [*result_grids(evaluation), *self._ablation()]:
            page.grid(grid)
        page.heading("The data and the winner")
        page.figures(evaluation_figures(evaluation, self._upright_shape()))
        _footer(page, self.dataset, [*self._notes(), *self._add_outcome(page)])
        return page.text()

    def _title(self) -> str:
        return f"Results on {origin(self.dataset)}, {self.recipe} recipe"

    def _tiles(self) -> dict[str, str]:
        evaluation, (low, high) = self.evaluation, self.evaluation.interval
        return {
            "winner, when tested": f"{evaluation.winner.accuracy:.1%}",
            "its interval, by push": f"{100 * low:.0f} to {high:.0%}",
            "majority baseline": f"{evaluation.majority:.1%}",
            origin(self.dataset): f"{evaluation.samples.push_count:,}",
        }

    def _upright_shape(self) -> Shape | None:
        """The object as it stood, if the contact points are in its frame."""
        pushes, shape = self.dataset.pushes, self.dataset.rig.shape
        if self.recipe == "original":
            return None
        if all(name in pushes and np.isfinite(pushes[name]).all() for name in SIDES):
            length, width, height = (float(np.median(pushes[name])) for name in SIDES)
            return Cuboid((length, width, height))
        if shape and all(name in pushes and np.isfinite(pushes[name][0]) for name in UP):
            return shape.standing(np.array([pushes[name][0] for name in UP])).shape
        return shape

    def _ablation(self) -> list[Grid]:
        return [ablation_grid(self.steps)] if self.steps else []

    def _notes(self) -> list[str]:
        lines = [*_note_lines(self.dataset), *notes(self.evaluation)]
        if self.steps and "table" in self.dataset.sources:
            lines.append("CSV tables have no tracks, so only the changes to learning are shown.")
        return lines

    def _add_outcome(self, page: Page) -> list[str]:
        """Add the outcome model's section, or return why not."""
        if row_count(self.dataset.pushes) < MIN_OUTCOME_PUSHES:
            return [f"Left out the outcome model: it needs {MIN_OUTCOME_PUSHES} recorded pushes."]
        try:
            OutcomeReport(self.dataset, self.evaluation.search.seed).add_to(page)
        except PushlabError as reason:
            return [f"Left out the outcome model: {reason}."]
        return []


class OutcomeReport:
    def __init__(self, dataset: Dataset, seed: int) -> None:
        from pushlab.learning.outcome.evaluation import evaluate_outcome
        from pushlab.reporting.outcome_report import outcome_lines

        self._dataset = dataset
        self._evaluation = evaluate_outcome(pushes_of(dataset), dataset.rig, seed, dataset.pooled)
        self._lines = outcome_lines(self._evaluation)
        self._title = f"Results on {origin(dataset)}"

    def show(self, last_lines: Sequence[str] = ()) -> None:
        terminal = Terminal()
        terminal.heading(self._title, self._lines)
        terminal.notes([*_note_lines(self._dataset), *last_lines])

    def to_json(self) -> dict[str, Any]:
        return {**self._evaluation.to_json(), **_sources(self._dataset)}

    def to_html(self) -> str:
        page = Page(self._title)
        self.add_to(page)
        _footer(page, self._dataset, _note_lines(self._dataset))
        return page.text()

    def add_to(self, page: Page) -> None:
        from pushlab.reporting.outcome_report import outcome_figures

        page.heading("Where a push leaves the box", self._lines)
        page.figures(outcome_figures(self._evaluation))


@dataclass(frozen=True)
class SavedModelReport:
    dataset: Dataset
    verdict: Verdict

    def show(self, last_lines: Sequence[str] = ()) -> None:
        terminal = Terminal()
        terminal.cautions(self.verdict.cautions)
        terminal.heading(self._title(), self.verdict.lines)
        terminal.notes([*_note_lines(self.dataset), *last_lines])

    def to_json(self) -> dict[str, Any]:
        return {**self.verdict.figures, "cautions": self.verdict.cautions, **_sources(self.dataset)}

    def to_html(self) -> str:
        page = Page(self._title(), self.verdict.lines)
        page.cautions(self.verdict.cautions)
        page.figures(self.verdict.draw())
        _footer(page, self.dataset, _note_lines(self.dataset))
        return page.text()

    def _title(self) -> str:
        return f"Results on {origin(self.dataset)}, of a saved model"


def _sources(dataset: Dataset) -> dict[str, Any]:
    return {"sources": dataset.sources, "simulated": "simulated" in dataset.sources}


def _note_lines(dataset: Dataset) -> list[str]:
    return [note.line for note in dataset.notes]


def _footer(page: Page, dataset: Dataset, lines: list[str]) -> None:
    names = [Path(file).name for file in dataset.files]
    more = f" and {len(names) - MAX_FILES_NAMED} more" * (len(names) > MAX_FILES_NAMED)
    page.heading("Notes")
    page.notes(
        [*lines, f"Made by Pushlab {__version__} from {', '.join(names[:MAX_FILES_NAMED])}{more}."]
    )
