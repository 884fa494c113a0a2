"""Options that several commands share."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pushlab.labels import PROTOCOLS

if TYPE_CHECKING:
    from pushlab.settings import Settings


def add_output(parser: argparse.ArgumentParser, metavar: str) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=metavar)


def add_label(parser: argparse.ArgumentParser, required: bool = False) -> None:
    parser.add_argument(
        "--label", type=str.lower, choices=PROTOCOLS, required=required, help="how it was pushed"
    )


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--seed", type=count, default=0, help="the same seed gives the same result")


def add_rig(parser: argparse.ArgumentParser) -> None:
    """Add --box, --marker-radius and --config, which settings_from reads."""
    parser.add_argument(
        "--box", type=float, nargs=3, metavar=("L", "W", "H"), help="the box's sides in metres"
    )
    parser.add_argument("--marker-radius", type=float, metavar="R", help="in metres")
    parser.add_argument("--config", type=Path, metavar="FILE", help="YAML to overlay the defaults")


def settings_from(args: argparse.Namespace, more: dict[str, Any] | None = None) -> Settings:
    from pushlab.settings import load_settings

    flags = {"box.size_m": args.box, "marker.radius_m": args.marker_radius}
    return load_settings(args.config, {**flags, **(more or {})})


def count(text: str) -> int:
    """A whole number from zero up, as an argparse type."""
    if int(text) < 0:
        raise ValueError(text)
    return int(text)
