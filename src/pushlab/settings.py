"""Settings: the defaults in config/, overlaid by the user's YAML, overlaid by flags."""

from __future__ import annotations

import copy
import difflib
import functools
import math
import re
from pathlib import Path
from typing import Any, Dict, Iterable, Mapping

import yaml

from pushlab.errors import PushlabError

Settings = Dict[str, Dict[str, Any]]

MAX_FILE_BYTES = 1_000_000


def load_settings(
    path: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    stored: Settings | None = None,
) -> Settings:
    """Return {section: {key: value}}. Overrides are named "section.key"; None is not given.

    `stored` are a recording's settings. Those that still exist take the place of the defaults.
    """
    settings = copy.deepcopy(_defaults())
    names = [f"{section}.{key}" for section, keys in settings.items() for key in keys]
    given = {name: value for name, value in _flatten(stored or {}) if name in names}
    given.update(_read(Path(path).expanduser()) if path else {})
    given.update({name: value for name, value in (overrides or {}).items() if value is not None})
    for name, value in given.items():
        if name not in names:
            raise PushlabError(f"unknown setting {name!r}; {_suggestion(name, names)}")
        section, key = name.split(".")
        settings[section][key] = _like(settings[section][key], value, name)
    return settings


@functools.lru_cache(maxsize=None)
def _defaults() -> Settings:
    files = sorted((Path(__file__).parent / "config").glob("*.yaml"))
    return {file.stem: yaml.safe_load(file.read_bytes())[file.stem] for file in files}


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise PushlabError(f"{path} is over {MAX_FILE_BYTES} bytes; is it a settings file?")
    try:
        document = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise PushlabError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise PushlabError(f"{path} must hold sections, such as 'marker: {{color: red}}'")
    return dict(_flatten(document))


def _flatten(document: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for section, keys in document.items():
        if isinstance(keys, dict):
            yield from ((f"{section}.{key}".lower(), value) for key, value in keys.items())
        elif keys is not None:
            yield str(section).lower(), keys


def _suggestion(name: str, names: list[str]) -> str:
    close = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"the sections are {', '.join(_defaults())}"


def _like(default: Any, value: Any, name: str) -> Any:
    """Give a value its default's type. A default of null stands for a number or a list of them."""
    if value is None and default is None:
        return None
    if isinstance(default, (bool, str)):
        if type(value) is not type(default):
            kind = "true or false" if isinstance(default, bool) else "text"
            raise PushlabError(f"setting {name} must be {kind}")
        return value
    if isinstance(value, str) and not isinstance(default, (int, float)):
        words = re.split(r",?\s+|\s*;\s*", value.strip())
        value = words if len(words) > 1 else value
    if isinstance(value, (list, tuple)) and not isinstance(default, (int, float)):
        return [_number(each, name) for each in value]
    if isinstance(default, list):
        raise PushlabError(f"setting {name} must be a list, such as {default}")
    number = _number(value, name)
    if isinstance(default, int) and not number.is_integer():
        raise PushlabError(f"setting {name} must be a whole number, not {number}")
    return int(number) if isinstance(default, int) else number


def _number(value: Any, name: str) -> float:
    if type(value) in (list, dict, bool, type(None)):
        raise PushlabError(f"setting {name} must be a number")
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise PushlabError(f"setting {name} must be a number in SI units, not {value!r}")
    return number
