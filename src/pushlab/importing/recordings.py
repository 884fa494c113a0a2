"""Pushlab's own recordings as input. They say more than their poses: trials, sizes and drops."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import Any, Iterable

from pushlab.errors import PushlabError
from pushlab.importing.sources import Choice
from pushlab.settings import Settings, load_settings
from pushlab.storage.bag.records import is_bag
from pushlab.storage.recording.reader import Recording, read_outline

# The settings that decide which pushes some stored tracks give.
_SAMPLING = ("sampling.", "table.", "marker.shape", "box.tracked")


def as_recording(path: Path, settings: Settings, choice: Choice) -> Recording | None:
    """None if it is no whole recording, or if the user chooses or corrects its poses."""
    bridge = settings.bridge
    corrections = bridge.latency_s, *bridge.origin_to_center_m, *settings.marker.origin_to_center_m
    return None if any(choice) or any(corrections) else _outline(path)


def source_of(paths: Iterable[Path]) -> str:
    """Simulated pushes stay so marked, and never pass for real ones."""
    is_simulated = {path: _source(path) == "simulated" for path in paths}
    simulated = [path for path in is_simulated if is_simulated[path]]
    if 0 < len(simulated) < len(is_simulated):
        raise PushlabError(f"{simulated[0]} is simulated, and other files are not; import it apart")
    return "simulated" if simulated else "imported"


def _source(path: Path) -> str | None:
    recording = _outline(path)
    return recording.source if recording else None


def _outline(path: Path) -> Recording | None:
    if path.is_file() and is_bag(path):
        with suppress(PushlabError):  # its tracks may still be read, as anyone's
            return read_outline(path)
    return None


def shared_settings(paths: Iterable[Path], settings: Settings, choice: Choice) -> Settings | None:
    """The defaults, with the sampling that the files state, if all are recordings and agree."""
    stated = []
    for path in paths:
        if not (recording := as_recording(path, settings, choice)):
            return None
        stated.append(sampling_of(recording.settings))
    return load_settings().changed(stated[0]) if stated.count(stated[0]) == len(stated) else None


def sampling_of(settings: Settings) -> dict[str, Any]:
    return {name: each for name, each in settings.values().items() if name.startswith(_SAMPLING)}
