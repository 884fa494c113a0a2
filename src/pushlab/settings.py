"""Settings: the defaults in config/, overlaid by the user's YAML, overlaid by flags."""

from __future__ import annotations

import difflib
import functools
import re
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Iterable, Mapping

import yaml

from pushlab.data import Rig
from pushlab.errors import PushlabError
from pushlab.setting_sections import (
    BoxSettings,
    BridgeSettings,
    CameraSettings,
    MarkerSettings,
    SamplingSettings,
    Section,
    SimulationSettings,
    SteeringSettings,
    TableSettings,
)

MAX_FILE_BYTES = 1 << 20

_OBJECT_KINDS = ("box.size_m", "box.shape", "box.cylinder_m")
OBJECT_KEYS = (*_OBJECT_KINDS, "box.height_m")


@dataclass(frozen=True)
class Settings:
    box: BoxSettings
    bridge: BridgeSettings
    camera: CameraSettings
    marker: MarkerSettings
    sampling: SamplingSettings
    simulation: SimulationSettings
    steering: SteeringSettings
    table: TableSettings

    @property
    def rig(self) -> Rig:
        """The object and the marker, as far as they are given."""
        return Rig(self.box.given_shape(), self.marker.radius_m)

    def changed(self, values: Mapping[str, Any]) -> Settings:
        """A checked copy with other values, each named "section.key"."""
        names = self.names()
        by_section: dict[str, dict[str, Any]] = {}
        for name, value in _replacing_object(values).items():
            if name not in names:
                raise PushlabError(f"unknown setting {name!r}; {_suggestion(name, names)}")
            section, key = name.split(".")
            by_section.setdefault(section, {})[key] = value
        sections = {name: replace(getattr(self, name), **keys) for name, keys in by_section.items()}
        return replace(self, **sections)

    def names(self) -> list[str]:
        return list(self.values())

    def values(self) -> dict[str, Any]:
        """By name, as `changed` takes them."""
        return dict(_flatten({section: vars(keys) for section, keys in vars(self).items()}))


def load_settings(
    path: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    base: Settings | None = None,
) -> Settings:
    """Overlay the defaults, or `base`. Overrides are named "section.key"; None is not given."""
    given = _read(Path(path).expanduser()) if path else {}
    flags = {name: value for name, value in (overrides or {}).items() if value is not None}
    return (base or _defaults()).changed({**given, **_replacing_object(flags)})


def _replacing_object(values: Mapping[str, Any]) -> Mapping[str, Any]:
    """A box, a shape or a cylinder takes the place of whichever was given before."""
    if all(values.get(name) is None for name in _OBJECT_KINDS):
        return values
    return {**dict.fromkeys(OBJECT_KEYS), **values}


def stored_settings(document: Mapping[str, Any]) -> Settings:
    """A recording's settings, with the defaults for any that it lacks.

    A retired key is passed over. So is a value that fails its check, which cannot have been used
    in making the recording.
    """
    settings = _defaults()
    names = settings.names()
    for section, keys in document.items():
        known = {name: value for name, value in _flatten({section: keys}) if name in names}
        # One by one, and then together for those that are valid only as a pair.
        for values in (*({name: value} for name, value in known.items()), known):
            with suppress(PushlabError):
                settings = settings.changed(values)
    return settings


@functools.lru_cache(maxsize=None)
def _defaults() -> Settings:
    sections: dict[str, Any] = {}
    for kind in Section.__subclasses__():
        file = Path(__file__).parent / "config" / f"{kind.section}.yaml"
        sections[kind.section] = kind(**yaml.safe_load(file.read_bytes())[kind.section])
    return Settings(**sections)


def _read(path: Path) -> dict[str, Any]:
    from pushlab.textfile import read_text

    text = read_text(path, MAX_FILE_BYTES).expandtabs(2).replace("\N{NO-BREAK SPACE}", " ")
    try:
        _refuse_pitfalls(yaml.compose(text, yaml.SafeLoader), set())
        document = yaml.safe_load(text) or {}
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise PushlabError(
            f"{path} line {line}: {error.problem}; correct the YAML there"
        ) from error
    except (yaml.YAMLError, RecursionError, KeyError, TypeError, ValueError) as error:
        raise PushlabError(f"{path} is not YAML text; give a settings file") from error
    if not isinstance(document, dict):
        raise PushlabError(f"{path} must hold sections, such as 'marker: {{color: red}}'")
    return {name: _beside(path, name, value) for name, value in _flatten(document)}


def _beside(path: Path, name: str, value: Any) -> Any:
    """A shape's file is named from the folder of the settings file, wherever a node runs."""
    if name.endswith(".shape") and isinstance(value, str) and Path(value).suffix:
        return str(path.parent / Path(value).expanduser())
    return value


def _refuse_pitfalls(node: Any, visited: set[int]) -> None:
    """YAML silently keeps only the last of a repeated key, and reads 010 as 8 and 1:30 as 90."""
    if node is None or id(node) in visited:  # an alias can lead back to its own anchor
        return
    visited.add(id(node))
    if isinstance(node, yaml.ScalarNode):
        if not node.style and re.fullmatch(r"[-+]?(0[\d_]{2,}|\d+(:[\d.]+)+)", node.value):
            problem = f"{node.value} is ambiguous as a number"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark)
        return
    children = node.value
    if isinstance(node, yaml.MappingNode):
        seen = {"<<"}  # merges can make a small file enormous
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode) or key.value.lower() in seen:
                problem = "this key is repeated, or is not a plain name"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(key.value.lower())
        children = [value for _, value in node.value]
    for child in children:
        _refuse_pitfalls(child, visited)


def _flatten(document: Mapping[str, Any]) -> Iterable[tuple[str, Any]]:
    for section, keys in document.items():
        if isinstance(keys, dict):
            yield from (
                (f"{section}.{key}".lower().replace("-", "_"), value) for key, value in keys.items()
            )
        elif keys is not None:
            yield str(section).lower(), keys


def _suggestion(name: str, names: list[str]) -> str:
    close = difflib.get_close_matches(name, names, n=1, cutoff=0.5)
    sections = ", ".join(each.name for each in fields(Settings))
    return f"did you mean {close[0]!r}?" if close else f"the sections are {sections}"
