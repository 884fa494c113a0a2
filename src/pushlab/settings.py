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

MAX_FILE_BYTES = 1 << 20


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


class _Loader(yaml.SafeLoader):
    """Leaves numbers as text for _like, since YAML reads 010 as 8. Refuses a repeated key."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = {"<<"}  # merges can make a small file enormous
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value.lower() in seen:
                problem = "this key is repeated, or is not a plain name"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value.lower())
        return super().construct_mapping(node, deep)


for _tag in ("int", "float", "timestamp"):
    yaml.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.construct_scalar, _Loader)


def _read(path: Path) -> dict[str, Any]:
    from pushlab.textfile import read_text

    text = read_text(path, MAX_FILE_BYTES).expandtabs(2).replace("\N{NO-BREAK SPACE}", " ")
    try:
        document = yaml.load(text, _Loader) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PushlabError(
            f"{path} line {line}: {error.problem}; correct the YAML there"
        ) from error
    except (yaml.YAMLError, RecursionError, KeyError, TypeError) as error:
        raise PushlabError(f"{path} is not YAML text; give a settings file") from error
    if not isinstance(document, dict):
        raise PushlabError(f"{path} must hold sections, such as 'marker: {{color: red}}'")
    return dict(_flatten(document))


def _flatten(document: dict[str, Any]) -> Iterable[tuple[str, Any]]:
    for section, keys in document.items():
        if isinstance(keys, dict):
            yield from (
                (f"{section}.{key}".lower().replace("-", "_"), value) for key, value in keys.items()
            )
        elif keys is not None:
            yield str(section).lower(), keys


def _suggestion(name: str, names: list[str]) -> str:
    close = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    return f"did you mean {close[0]!r}?" if close else f"the sections are {', '.join(_defaults())}"


def _like(default: Any, value: Any, name: str) -> Any:
    """Give a value its default's type. A default of null stands for a number or a list of them."""
    if value is None and default is None:
        return None
    if isinstance(default, bool) and isinstance(value, str):
        value = {"true": True, "false": False, "1": True, "0": False}.get(value.lower(), value)
    if isinstance(default, (bool, str)):
        if type(value) is not type(default):
            kind = "true or false" if isinstance(default, bool) else "text"
            raise PushlabError(f"setting {name} must be {kind}")
        return value
    if isinstance(value, str) and not isinstance(default, (int, float)):
        words = re.split(r",?\s+|\s*;\s*" + "|," * _commas_separate(value), value.strip())
        value = words if len(words) > 1 else value
    if isinstance(value, (list, tuple)) and not isinstance(default, (int, float)):
        return [_number(each, name) for each in value]
    if isinstance(default, list):
        raise PushlabError(f"setting {name} must be a list, such as {default}")
    number = _number(value, name)
    if isinstance(default, int) and not number.is_integer():
        raise PushlabError(f"setting {name} must be a whole number, not {number}")
    return int(number) if isinstance(default, int) else number


def _commas_separate(text: str) -> bool:
    """As in 40,80,80. In 0,18 and in 0,18 0,12 0,06 they are decimal commas."""
    return text.count(",") > 1 and not re.search(r"[\s;]", text.strip())


def _number(value: Any, name: str) -> float:
    if isinstance(value, (list, tuple, set, dict, bool, type(None))):
        raise PushlabError(f"setting {name} must be a number")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", str(value).strip()):
        raise PushlabError(
            f"setting {name} is {value!r}, whose comma may group thousands or mark decimals; "
            f"write {value.replace(',', '')} or {value.replace(',', '.')}"
        )
    try:
        number = float(str(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise PushlabError(f"setting {name} must be a number in SI units, not {value!r}")
    return number
