"""What `show` draws and says, of one push or of all."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Sequence

import numpy as np
from matplotlib.figure import Figure

from pushlab.data import Dataset, row_count
from pushlab.errors import PushlabError
from pushlab.reporting import forecasts, oddities
from pushlab.reporting.findings import origin
from pushlab.reporting.forecasts import Forecast, distance_words
from pushlab.reporting.overview_plots import overview_figure
from pushlab.reporting.push_names import PushName, PushNames
from pushlab.reporting.push_plots import push_figure

if TYPE_CHECKING:
    from pushlab.learning.outcome.model import OutcomeModel


class Look(NamedTuple):
    figure: Figure
    lines: list[str]


class NamedModel(NamedTuple):
    name: str
    model: OutcomeModel


def at_push(dataset: Dataset, push: int, model: NamedModel | None) -> Look:
    """The data set is of one file."""
    numbers = dataset.pushes["push"]
    if push not in numbers:
        raise PushlabError(
            f"{dataset.files[0]} has no push {push}; its {len(numbers):,} pushes are numbered from "
            f"{numbers.min()} to {numbers.max()}, and without --push all are shown"
        )
    index = int((numbers == push).argmax())
    forecast = _forecast(dataset, model, [index])
    row, remarks = forecast.row(index), oddities.remarks(forecast, index)
    about = ", ".join(filter(None, [row.label, "simulated" * ("simulated" in dataset.sources)]))
    title = f"{PushName(dataset.files[0], push)}{f' ({about})' * bool(about)}"
    lines = [
        oddities.what_happened(forecast, index),
        *[f"{remarks[:1].upper()}{remarks[1:]}."] * bool(remarks),
        _predictor(forecast, model),
        *["The object's outline is not known; add --box, --cylinder or --shape."]
        * (forecast.rig_of(index)[0] is None and not np.isnan(row.x0)),
    ]
    figure = push_figure(forecast, index, dataset.read_tracks([push]), title, lines)
    return Look(figure, [title, *lines])


def at_all(dataset: Dataset, name: str, model: NamedModel | None, flags: Sequence[str]) -> Look:
    """`flags` go into the commands that show one push."""
    count = row_count(dataset.pushes)
    forecast = _forecast(dataset, model, list(range(count)))
    odd, names = oddities.oddest(forecast), PushNames(dataset)
    named = {row: names[dataset.pushes["push"][row]] for row in odd}
    several = len(dataset.files) > 1
    title = f"{name}: {count:,} {origin(dataset)}"
    first = [_predictor(forecast, model) + _usual_miss(forecast), "The oddest:"]
    items = {row: f"{each if several else f'push {each.push}'}: {odd[row]}" for row, each in named.items()}
    tags = {row: f"{Path(each.file).stem} " * several + str(each.push) for row, each in named.items()}
    commands = [f"  {named[row].command(flags)}" for row in odd]
    drawn = [*first, *(f"• {item}" for item in items.values()), f"To see one: {commands[0].strip()}"]
    printed = [line for pair in zip(items.values(), commands) for line in pair]
    figure = overview_figure(forecast, tags, title, drawn)
    return Look(figure, [title, *first, *(f"  {line}" for line in printed)])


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


def _usual_miss(forecast: Forecast) -> str:
    misses = forecast.misses[~np.isnan(forecast.misses[:, 0])]
    if not len(misses):
        return ""
    turns = misses[~np.isnan(misses[:, 1]), 1]
    turn_rad = float(np.median(turns)) if len(turns) else np.nan
    return f" The median miss is {distance_words(float(np.median(misses[:, 0])), turn_rad)}."
