"""What the names in a folder of images say: which files are frames, their partners and times."""

from __future__ import annotations

import re
import statistics
from collections import Counter
from pathlib import Path
from typing import List, Tuple

from pushlab.errors import PushlabError

Stamped = List[Tuple[float, Path]]  # seconds and files, in order

RATE_HZ = 30.0  # of frames that are only numbered
_START_S = 1.0  # to ROS, a stamp of zero is no stamp
_NUMBER = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_EPOCH_S = (1e9, 4e9)  # the years 2001 to 2096
_MIN_STEP_NS = 1e6  # no counter takes such steps, and no camera smaller ones
_MAX_GAP_FRAMES = 1800  # a longer jump in a count says nothing more, and could outrun a ROS stamp


def frame_files(folder: Path, suffixes: tuple[str, ...]) -> tuple[list[Path], list[Path]]:
    """The images that are named in the commonest way, one for each name, and the other images."""
    images = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in suffixes and not path.name.startswith(".") and not path.is_dir()
    ]
    patterns = Counter(_pattern(path) for path in images if _NUMBER.search(path.stem))
    usual = min(patterns, key=lambda pattern: (-patterns[pattern], len(pattern)), default=None)
    frames: dict[str, Path] = {}
    for path in sorted(images, key=lambda path: suffixes.index(path.suffix.lower())):
        if usual in (None, _pattern(path)):
            frames.setdefault(path.stem, path)
    return list(frames.values()), sorted(set(images) - set(frames.values()))


def stamped(color: list[Path], depth: list[Path]) -> tuple[Stamped, Stamped]:
    """Give each file its time. Where names pair the files, those without a partner are left out."""
    colors, depths = ({_key(path): path for path in paths} for paths in (color, depth))
    keys, shared = sorted({*colors, *depths}), colors.keys() & depths.keys()
    stamps_s = _stated_stamps_s(keys)
    if stamps_s is None or 2 * len(shared) > min(len(colors), len(depths)):
        if not shared:
            raise PushlabError(
                f"no colour image has a depth image of its number, as with {color[0].name} and "
                f"{depth[0].name}; give the two files of a frame one name"
            )
        colors, depths = ({key: files[key] for key in shared} for files in (colors, depths))
    stamp_s = dict(zip(keys, stamps_s or _counted_stamps_s(keys)))
    return (
        sorted((stamp_s[key], path) for key, path in colors.items()),
        sorted((stamp_s[key], path) for key, path in depths.items()),
    )


def _pattern(path: Path) -> str:
    return _NUMBER.sub("#", path.stem)


def _key(path: Path) -> tuple[tuple[float, ...], str]:
    """A name's numbers, which rgb_7 and depth_007 share; or the name, if it has none."""
    numbers = tuple(float(n) if "." in n else int(n) for n in _NUMBER.findall(path.stem))
    return numbers, "" if numbers else path.stem


def _running_numbers(keys: list[tuple]) -> list[float] | None:
    """The last number of each name, if the names differ in no other."""
    if all(numbers for numbers, _ in keys) and len({numbers[:-1] for numbers, _ in keys}) == 1:
        return [numbers[-1] for numbers, _ in keys]
    return None


def _stated_stamps_s(keys: list[tuple]) -> list[float] | None:
    """The times that the names give, if they are stamps and not a count."""
    numbers = _running_numbers(keys)
    if numbers is None:
        return None
    step = _usual_step(numbers)
    for per_second in (10**9, 10**6, 10**3, 1):
        if _EPOCH_S[0] * per_second < numbers[0] <= numbers[-1] < _EPOCH_S[1] * per_second:
            return [number / per_second for number in numbers]
    per_second = 1 if isinstance(numbers[-1], float) else 10**9
    if (per_second == 1 or step >= _MIN_STEP_NS) and numbers[-1] < _EPOCH_S[1] * per_second:
        start_s = 0.0 if numbers[0] else _START_S
        return [start_s + number / per_second for number in numbers]
    return None


def _counted_stamps_s(keys: list[tuple]) -> list[float]:
    """One frame for each name. A count that skips some leaves their time empty."""
    numbers = _running_numbers(keys) or list(range(len(keys)))
    step, frames = _usual_step(numbers), [0]
    for before, number in zip(numbers, numbers[1:]):
        frames.append(frames[-1] + min(max(round((number - before) / step), 1), _MAX_GAP_FRAMES))
    return [_START_S + frame / RATE_HZ for frame in frames]


def _usual_step(numbers: list[float]) -> float:
    return statistics.median_low([b - a for a, b in zip(numbers, numbers[1:])] or [1])
