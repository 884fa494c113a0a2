"""What `evaluate` says, for each task: in the terminal, as JSON and as HTML."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Sequence

import numpy as np

from pushlab import __version__
from pushlab.columns import SIDES, UP
from pushlab.data import Dataset, row_count
from pushlab.errors import PushlabError
from pushlab.learning.classify.ablation import Step
from pushlab.learning.classify.evaluation import Evaluation
from pushlab.learning.classify.scores import SavedMotionScore
from pushlab.reporting import plain_words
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
    from pushlab.reporting.worst import Worst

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

    def to_html(self, show_flags: Sequence[str] = ()) -> str:
        from pushlab.reporting.figures import evaluation_figures
        from pushlab.reporting.worst import Worst

        # Two sections draw bent pushes, whose paths take a pass over the recordings.
        dataset = replace(self.dataset, read_paths=functools.lru_cache(self.dataset.read_paths))
        evaluation, page, worst = self.evaluation, Page(self._title()), Worst(dataset, show_flags)
        page.cautions(cautions(evaluation))
        page.plainly("What was learnt", plain_words.motion_learnt(evaluation))
        page.tiles(self._tiles())
        page.plainly(
            "How far to trust it", plain_words.motion_trust(evaluation, _is_simulated(dataset))
        )
        page.heading("The data and the winner", setup_lines(evaluation))
        page.figures(evaluation_figures(evaluation, self._upright_shape()))
        test, predicted = evaluation.test, evaluation.winner.predicted
        answers = np.array([*test.classes.names, "no class"])[predicted]
        worst.add_mislabelled(page, test, predicted == test.kinds, answers)
        page.heading("The figures in full")
        page.findings(findings(evaluation))
        for grid in [*result_grids(evaluation), *self._ablation()]:
            page.grid(grid)
        _footer(page, dataset, [*self._notes(), *self._add_outcome(page, dataset, worst)])
        return page.text()

    def _title(self) -> str:
        return f"Results on {origin(self.dataset)}, {self.recipe} recipe"

    def _tiles(self) -> dict[str, str]:
        evaluation, (low, high) = self.evaluation, self.evaluation.interval
        return {
            "right, when tested": f"{evaluation.winner.accuracy:.1%}",
            "to expect on more pushes": f"{100 * low:.0f} to {high:.0%}",
            "by always giving one answer": f"{evaluation.majority:.1%}",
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

    def _add_outcome(self, page: Page, dataset: Dataset, worst: Worst) -> list[str]:
        """Add the outcome model's section, or return why not."""
        if row_count(self.dataset.pushes) < MIN_OUTCOME_PUSHES:
            return [f"Left out the outcome model: it needs {MIN_OUTCOME_PUSHES} recorded pushes."]
        try:
            report = OutcomeReport(dataset, self.evaluation.search.seed)
        except PushlabError as reason:
            return [f"Left out the outcome model: {reason}."]
        report.add_to(page, worst, "Also learnt: where a push leaves the object")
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

    def to_html(self, show_flags: Sequence[str] = ()) -> str:
        from pushlab.reporting.worst import Worst

        page = Page(self._title)
        self.add_to(page, Worst(self._dataset, show_flags), "What was learnt")
        _footer(page, self._dataset, _note_lines(self._dataset))
        return page.text()

    def add_to(self, page: Page, worst: Worst, title: str) -> None:
        from pushlab.reporting.outcome_report import outcome_figures

        evaluation, simulated = self._evaluation, _is_simulated(self._dataset)
        page.plainly(title, plain_words.outcome_learnt(evaluation))
        page.plainly("How far to trust it", plain_words.outcome_trust(evaluation, simulated))
        page.figures(outcome_figures(evaluation))
        worst.add_mispredicted(page, evaluation)
        page.heading("The predictions' figures in full", self._lines)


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

    def to_html(self, show_flags: Sequence[str] = ()) -> str:
        from pushlab.reporting.worst import Worst

        page, score = Page(self._title(), self.verdict.lines), self.verdict.score
        page.cautions(self.verdict.cautions)
        worst = Worst(self.dataset, show_flags)
        if isinstance(score, SavedMotionScore):
            worst.add_mislabelled(page, score.samples, score.right, score.answers)
        else:
            from pushlab.reporting.outcome_report import score_figures

            page.figures(score_figures(score))
            worst.add_mispredicted(page, score)
        _footer(page, self.dataset, _note_lines(self.dataset))
        return page.text()

    def _title(self) -> str:
        return f"Results on {origin(self.dataset)}, of a saved model"


def _sources(dataset: Dataset) -> dict[str, Any]:
    return {"sources": dataset.sources, "simulated": _is_simulated(dataset)}


def _is_simulated(dataset: Dataset) -> bool:
    return "simulated" in dataset.sources


def _note_lines(dataset: Dataset) -> list[str]:
    return [note.line for note in dataset.notes]


def _footer(page: Page, dataset: Dataset, lines: list[str]) -> None:
    names = [Path(file).name for file in dataset.files]
    more = f" and {len(names) - MAX_FILES_NAMED} more" * (len(names) > MAX_FILES_NAMED)
    page.heading("Notes")
    page.notes(
        [*lines, f"Made by Pushlab {__version__} from {', '.join(names[:MAX_FILES_NAMED])}{more}."]
    )
