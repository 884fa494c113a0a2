"""What `show` draws and says, of one push or of all."""

from __future__ import annotations

from string import ascii_uppercase
from typing import TYPE_CHECKING, Iterator, NamedTuple, Sequence

import numpy as np
from matplotlib.figure import Figure

from pushlab.columns import SILHOUETTE
from pushlab.counts import counted
from pushlab.data import Dataset, row_count
from pushlab.errors import PushlabError
from pushlab.reporting import forecasts, oddities
from pushlab.reporting.findings import origin
from pushlab.reporting.forecasts import Forecast, distance_words
from pushlab.reporting.overview_plots import overview_figure
from pushlab.reporting.push_names import PushName, name_of
from pushlab.reporting.push_plots import push_figure

if TYPE_CHECKING:
    from pushlab.learning.outcome.model import OutcomeModel


class Look(NamedTuple):
    figure: Figure
    lines: list[str]


class NamedModel(NamedTuple):
    name: str
    model: OutcomeModel


class _Odd(NamedTuple):
    row: int
    tag: str  # in the picture
    words: str
    command: str


def at_push(dataset: Dataset, push: int, model: NamedModel | None) -> Look:
    """The data set is of one file."""
    numbers = dataset.pushes["push"]
    if push not in numbers:
        are = counted(len(numbers), "push is", "pushes are", ",")
        known = f"its {are} numbered from {numbers.min()} to {numbers.max()}"
        raise PushlabError(
            f"{dataset.files[0]} has no push {push}; "
            f"{known if len(numbers) > 1 else f'its only push is {numbers[0]}'}, and without "
            "--push all are shown"
        )
    index = int((numbers == push).argmax())
    forecast = _forecast(dataset, model, [index])
    row, remarks = forecast.row(index), oddities.remarks(forecast, index)
    about = ", ".join(filter(None, [row.label, "simulated" * ("simulated" in dataset.sources)]))
    title = f"{PushName(dataset.files[0], push)}{f' ({about})' * bool(about)}"
    lines = [
        oddities.what_happened(forecast, index),
        *[f"{remarks[:1].upper()}{remarks[1:]}."] * bool(remarks),
        _predictor(forecast, model) + _range(forecast, index),
        *_outline_note(dataset, forecast, index, model),
    ]
    figure = push_figure(forecast, index, dataset.read_tracks([push]), title, lines)
    return Look(figure, [title, *lines])


def at_all(dataset: Dataset, name: str, model: NamedModel | None, flags: Sequence[str]) -> Look:
    """`flags` go into the commands that show one push."""
    count = row_count(dataset.pushes)
    forecast = _forecast(dataset, model, list(range(count)))
    odd = list(_odd_pushes(dataset, forecast, flags))
    kind = origin(dataset)
    title = f"{name}: {counted(count, kind.replace('pushes', 'push'), kind, ',')}"
    verdict = "The oddest:" if odd else "No push stands out; --push N shows one."
    first = [_predictor(forecast, model) + _usual_miss(forecast), verdict]
    drawn = [*first, *(f"  {each.words}" for each in odd)]
    drawn += [f"To see one: {each.command}" for each in odd[:1]]
    printed = (line for each in odd for line in (f"  {each.words}", f"    {each.command}"))
    figure = overview_figure(forecast, {each.row: each.tag for each in odd}, title, drawn)
    return Look(figure, [title, *first, *printed])


def _odd_pushes(dataset: Dataset, forecast: Forecast, flags: Sequence[str]) -> Iterator[_Odd]:
    """Numbers repeat between files, so those of several are tagged with letters."""
    for letter, (row, why) in zip(ascii_uppercase, oddities.oddest(forecast).items()):
        name = name_of(dataset, dataset.pushes["push"][row])
        if len(dataset.files) > 1:
            yield _Odd(row, letter, f"{letter}. {name}: {why}", name.command(flags))
        else:
            yield _Odd(row, str(name.push), f"push {name.push}: {why}", name.command(flags))


def _forecast(dataset: Dataset, model: NamedModel | None, rows: list[int]) -> Forecast:
    if model:
        return forecasts.by_model(dataset, model.model, rows)
    return forecasts.from_one_another(dataset, rows)


def _predictor(forecast: Forecast, given: NamedModel | None) -> str:
    models = list(filter(None, forecast.models))
    if not models:
        return f"No prediction: {forecast.reason}."
    some = f" Some have no prediction: {forecast.reason}." * bool(forecast.reason)
    if given:
        return f"Predicted by the model {given.name}.{some}"
    learnt = max(model.pushes for model in models)
    return f"Predicted from {learnt:,} of the other pushes, as no --model was given.{some}"


def _range(forecast: Forecast, index: int) -> str:
    if np.isnan(forecast.misses[index, 0]):
        return ""
    *margins_m, margin_rad = forecast.margins[index]
    if np.isnan(forecast.misses[index, 1]):
        margin_rad = np.nan
    elif margin_rad >= np.pi:
        return " It is a guess, since the path is long or unlike those learnt."
    return f" Its 90% range is ±{distance_words(max(margins_m), margin_rad)}."


def _outline_note(
    dataset: Dataset, forecast: Forecast, index: int, given: NamedModel | None
) -> list[str]:
    if dataset.rig.shape or SILHOUETTE in dataset.pushes or np.isnan(forecast.row(index).x0):
        return []
    source = "the model's" if given else "estimated from the pushes"
    known = source if forecast.models[index] else "not known"
    return [f"The outline is {known}; --box, --cylinder or --shape sets it."]


def _usual_miss(forecast: Forecast) -> str:
    misses = forecast.misses[~np.isnan(forecast.misses[:, 0])]
    if not len(misses):
        return ""
    turns = misses[~np.isnan(misses[:, 1]), 1]
    turn_rad = float(np.median(turns)) if len(turns) else np.nan
    return f" The median miss is {distance_words(float(np.median(misses[:, 0])), turn_rad)}."
