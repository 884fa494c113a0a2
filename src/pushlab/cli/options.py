"""Options that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pushlab.errors import PushlabError
from pushlab.labels import PROTOCOLS

if TYPE_CHECKING:
    from pushlab.importing.sources import Choice
    from pushlab.settings import Settings

_SETTING_FLAGS = {
    "box.size_m": "box",
    "box.shape": "shape",
    "box.height_m": "height",
    "box.cylinder_m": "cylinder",
    "marker.radius_m": "marker_radius",
    "marker.shape": "marker_shape",
    "table.frame_id": "table_frame",
    "table.up": "up",
}


def add_output(parser: argparse.ArgumentParser, metavar: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar)


def add_label(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--label", type=str.lower, choices=PROTOCOLS, required=required, help="how it was pushed"
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=count, default=0, help="the same seed gives the same result")


def add_rig(parser: argparse.ArgumentParser) -> None:
    """Add the object's flags, --marker-radius and --config, which settings_from reads."""
    add_object(parser)
    parser.add_argument("--marker-radius", type=float, metavar="R", help="in metres")
    parser.add_argument("--config", type=Path, metavar="FILE", help="YAML to overlay the defaults")


def add_object(parser: argparse.ArgumentParser) -> None:
    either = parser.add_mutually_exclusive_group()
    either.add_argument(
        "--box", type=float, nargs=3, metavar=("L", "W", "H"), help="the box's sides in metres"
    )
    either.add_argument(
        "--cylinder", type=float, nargs=2, metavar=("D", "H"), help="a can's diameter and height"
    )
    either.add_argument(
        "--shape",
        metavar="FILE",
        help="a mesh (OBJ, STL, PLY) or an outline (CSV of x,y); with a camera, 'scan' builds one",
    )
    parser.add_argument("--height", type=float, metavar="H", help="of an outline, in metres")


def add_geometry(parser: argparse.ArgumentParser) -> None:
    """Add --marker-shape and --up, which settings_from reads too."""
    parser.add_argument(
        "--marker-shape", choices=("ball", "rod"), help="a rod is upright, and logged at any height"
    )
    parser.add_argument(
        "--up", metavar="x|y|z", help="where no table is measured; --up=-y for down"
    )


def add_sources(parser: argparse.ArgumentParser, title: str) -> None:
    """Add the flags that choice_from reads, and those that say how to read such poses."""
    add_geometry(parser)
    parser.add_argument(
        "--table-frame", metavar="FRAME", help="the pushes' frame, such as base_link"
    )
    group = parser.add_argument_group(title)
    for body, meaning in (
        ("object", "the box's poses"),
        ("marker", "the marker's points or poses"),
    ):
        either = group.add_mutually_exclusive_group()
        either.add_argument(f"--{body}-topic", default="", metavar="TOPIC", help=meaning)
        either.add_argument(f"--{body}-frame", default="", metavar="FRAME", help="or its tf frame")
    for flag, metavar, meaning in (
        ("--wrench-topic", "TOPIC", "the force, as WrenchStamped"),
        ("--object-name", "NAME", "the box, if its topic carries several objects"),
    ):
        group.add_argument(flag, default="", metavar=metavar, help=meaning)
    group.add_argument(
        "--frame", dest="frame_id", default="", metavar="FRAME", help="of messages that name none"
    )


def choice_from(args: argparse.Namespace) -> Choice:
    from pushlab.importing.sources import Choice

    return Choice(*(getattr(args, name) for name in Choice._fields))


def setting_flags(args: argparse.Namespace) -> dict[str, Any]:
    """The settings that a command's flags gave."""
    flags = {name: getattr(args, flag, None) for name, flag in _SETTING_FLAGS.items()}
    return {name: value for name, value in flags.items() if value is not None}


def with_sources(settings: Settings, choice: Choice) -> Settings:
    """Settings for a camera beside which the chosen sources track, and measure no size."""
    if choice.marker and settings.marker.radius_m is None:
        raise PushlabError(
            f"{choice.marker} does not give the marker's size; add --marker-radius R"
        )
    if choice.box and settings.rig.shape is None:
        raise PushlabError(f"{choice.box} does not give the box's size; add --box L W H")
    if choice.marker and not settings.box.tracked:
        raise PushlabError("without the box's pose, the marker must be a coloured ball in view")
    return settings if choice.marker else settings.changed({"marker.shape": "ball"})


def settings_from(
    args: argparse.Namespace, more: dict[str, Any] | None = None, base: Settings | None = None
) -> Settings:
    from pushlab.settings import load_settings

    return load_settings(args.config, {**setting_flags(args), **(more or {})}, base)


def count(text: str) -> int:
    """A whole number from zero up, as an argparse type."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)
