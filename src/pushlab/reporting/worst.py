"""The pushes that a model got most wrong, named and drawn for a report."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np

from pushlab import rigs
from pushlab.counts import counted
from pushlab.data import Dataset
from pushlab.learning.classify.samples import Samples
from pushlab.reporting.forecasts import Forecast
from pushlab.reporting.html import Page
from pushlab.reporting.oddities import remarks
from pushlab.reporting.push_names import name_of
from pushlab.reporting.push_plots import small_figure

if TYPE_CHECKING:
    from pushlab.learning.outcome.evaluation import OutcomeScore

_MOST = 4


class Mistake(NamedTuple):
    push: int
    words: str


class Worst:
    def __init__(self, dataset: Dataset, flags: Sequence[str]) -> None:
        """`flags` go into the commands that show one push."""
        self._dataset, self._flags = dataset, flags

    def add_mislabelled(
        self, page: Page, samples: Samples, right: np.ndarray, answers: np.ndarray
    ) -> None:
        """`answers` are words, one for each sample."""
        mistakes = _mistakes(samples, right, answers)
        page.heading("The pushes labelled worst", [] if mistakes else ["No sample was mistaken."])
        numbers = self._dataset.pushes.get("push", np.empty(0))
        page.notes(
            f"{name_of(self._dataset, push)}: {words}."
            for push, words in mistakes
            if push not in numbers
        )
        if drawn := [each for each in mistakes if each.push in numbers]:
            forecast = Forecast.blank(rigs.pushes_of(self._dataset), self._dataset.rig)
            self._draw(page, forecast, {(numbers == push).argmax(): words for push, words in drawn})

    def add_mispredicted(self, page: Page, score: OutcomeScore) -> None:
        forecast = Forecast.scored(score)
        rows = forecast.worst_first()
        firsts = np.unique(score.tested["push"][rows], return_index=True)[1]  # of its stretches
        page.heading("The pushes predicted worst")
        if "--model" not in self._flags:
            page.notes(["The commands predict from one file's pushes, so their misses may differ."])
        self._draw(
            page,
            forecast,
            {row: self._part(forecast, row) for row in rows[np.sort(firsts)[:_MOST]]},
        )

    def _part(self, forecast: Forecast, index: int) -> str:
        """Which stretch of a bent push was scored, if not the whole."""
        row, pushes = forecast.row(index), self._dataset.pushes
        if rigs.PATH not in forecast.pushes or not forecast.pushes[rigs.PATH][index]:
            return ""
        touch_s = pushes["t0"][pushes["push"] == row.push][0]
        return f"from {row.t0 - touch_s:.1f} to {row.t1 - touch_s:.1f} s"

    def _draw(self, page: Page, forecast: Forecast, words_by_row: dict[int, str]) -> None:
        figures = []
        for row, words in words_by_row.items():
            name = name_of(self._dataset, forecast.row(row).push)
            caption = f"{name}: {'; '.join(filter(None, [words, remarks(forecast, row)]))}."
            figures.append((caption, small_figure(forecast, row), name.command(self._flags)))
        page.figures(figures)


def _mistakes(samples: Samples, right: np.ndarray, answers: np.ndarray) -> list[Mistake]:
    """By the share of a push's samples that were wrong, and then by their number."""
    pushes, push_of_row, counts = np.unique(samples.pushes, return_inverse=True, return_counts=True)
    wrongs = np.bincount(push_of_row, ~right).astype(int)
    mistakes = []
    for each in np.lexsort((-wrongs, -wrongs / counts))[: min(_MOST, np.count_nonzero(wrongs))]:
        rows = np.flatnonzero((push_of_row == each) & ~right)
        given, times = np.unique(answers[rows], return_counts=True)
        words = (
            f"labelled {samples.classes.names[samples.kinds[rows[0]]]}, but taken for "
            f"{given[times.argmax()]}; wrong in {wrongs[each]:,} of "
            f"{counted(counts[each], 'sample', spec=',')}"
        )
        mistakes.append(Mistake(int(pushes[each]), words))
    return mistakes
