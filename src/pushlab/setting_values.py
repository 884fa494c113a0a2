"""From what a person typed to a setting's value. Each reader takes the value and its name."""

from __future__ import annotations

import math
import re
from typing import Any, Callable

from pushlab.errors import PushlabError

Reader = Callable[[Any, str], Any]

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


def text(value: Any, name: str) -> str:
    if type(value) not in (str, int):  # a frame may be named 0
        raise PushlabError(f"setting {name} must be text")
    return str(value)


def truth(value: Any, name: str) -> bool:
    if not isinstance(value, (int, str)) or str(value).lower() not in _TRUTHS:
        raise PushlabError(f"setting {name} must be true or false")
    return _TRUTHS[str(value).lower()]


def number(value: Any, name: str) -> float:
    if isinstance(value, (list, tuple, set, dict, bool, type(None))):
        raise PushlabError(f"setting {name} must be a number")
    typed = str(value).strip()
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", typed):
        raise PushlabError(
            f"setting {name} is {typed!r}, whose comma may group thousands or mark decimals; "
            f"write {typed.replace(',', '')} or {typed.replace(',', '.')}"
        )
    try:
        found = float(typed.replace(",", "."))
    except ValueError:
        found = math.nan
    if not math.isfinite(found):
        raise PushlabError(f"setting {name} must be a number in SI units, not {value!r}")
    return found


def numbers(value: Any, name: str) -> tuple[float, ...]:
    """From a list, or from text such as "0.18 0.12 0.06"."""
    if isinstance(value, str):
        # Commas separate in 40,80,80. In 0,18 and in 0,18 0,12 0,06 they mark decimals.
        commas_separate = value.count(",") > 1 and not re.search(r"[\s;]", value.strip())
        value = re.split(r",?\s+|\s*;\s*" + "|," * commas_separate, value.strip())
    items = value if isinstance(value, (list, tuple)) else [value]
    return tuple(number(each, name) for each in items)


def within(low: float, high: float) -> Reader:
    def read(value: Any, name: str) -> float:
        found = number(value, name)
        if not low <= found <= high:
            raise PushlabError(
                f"setting {name} must be {low:g} to {high:g} in SI units, not {found:g}"
            )
        return found

    return read


def count(most: int) -> Reader:
    def read(value: Any, name: str) -> int:
        found = number(value, name)
        if not (found.is_integer() and 0 <= found <= most):
            raise PushlabError(
                f"setting {name} must be a whole number from 0 to {most}, not {found:g}"
            )
        return int(found)

    return read


def one_of(*words: str) -> Reader:
    def read(value: Any, name: str) -> str:
        word = str(value).strip().lower().lstrip("+")
        if word not in words:
            raise PushlabError(f"setting {name} must be one of {', '.join(words)}, not {value!r}")
        return word

    return read


def frame_name(value: Any, name: str) -> str:
    """tf2 knows frames without the leading slash that older programs write."""
    return text(value, name).strip().lstrip("/")


def optional(reader: Reader) -> Reader:
    return lambda value, name: None if value is None else reader(value, name)
