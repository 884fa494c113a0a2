"""Labelled samples, checked and ready to learn from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Iterable

import numpy as np

from pushlab.columns import MOTION_COLUMNS
from pushlab.counts import counted
from pushlab.data import Table, row_count, select_rows
from pushlab.errors import PushlabError
from pushlab.labels import FLAGS
from pushlab.learning.classify.classes import Classes
from pushlab.learning.spaces import stack
from pushlab.notes import Note

MAX_VALUE = 1e9  # far beyond any SI figure here, and its square still fits a float32


@dataclass(frozen=True)
class Samples:
    table: Table
    classes: Classes
    kinds: np.ndarray  # each sample's class
    pushes: np.ndarray  # each sample's push
    groups: np.ndarray  # and its group, which no split parts: see groups.py
    notes: tuple[Note, ...] = ()

    def __len__(self) -> int:
        return len(self.kinds)

    def __repr__(self) -> str:
        labels = ", ".join(self.classes.names)
        return (
            f"<Samples of {labels}: {len(self):,} in {counted(self.push_count, 'push', spec=',')}>"
        )

    @property
    def push_count(self) -> int:
        return len(np.unique(self.pushes))

    @property
    def group_count(self) -> int:
        return len(np.unique(self.groups))

    @property
    def sittings(self) -> np.ndarray:
        return self.table.get("sitting", np.zeros(len(self), int))

    @property
    def independent_sittings(self) -> np.ndarray:
        """The sittings, with those that share a group taken as one."""
        from pushlab.learning.groups import joined

        return joined(self.sittings, self.groups)

    def select(self, rows: np.ndarray) -> Samples:
        columns = {name: getattr(self, name)[rows] for name in ("kinds", "pushes", "groups")}
        return replace(self, table=select_rows(self.table, rows), **columns)

    def per_class(self, groups: np.ndarray) -> np.ndarray:
        """Count the distinct groups, such as pushes, that each class occurs in."""
        kinds = range(len(self.classes.names))
        return np.array([len(np.unique(groups[self.kinds == kind])) for kind in kinds])


def labelled_samples(table: Table) -> Samples:
    """Check that a samples table has enough to learn from, and find its classes."""
    samples = any_labelled_samples(table)
    _check_counts(samples)
    return samples


def any_labelled_samples(table: Table) -> Samples:
    from pushlab.learning.groups import sample_groups  # SciPy, which predicting does without

    if not row_count(table):
        raise PushlabError(
            "there are no labelled samples; give recordings made with a label, or a samples CSV"
        )
    flags = _flags(table)
    bits, notes = stack(table, flags).astype(int), []
    keep = bits.any(axis=1)
    if not keep.all():
        notes.append(
            Note(f"skipped {counted(np.sum(~keep), 'sample', spec=',')} whose labels are all 0")
        )
    if "push" not in table:
        notes.append(Note("there is no push column, so each row counts as a push of its own"))
    pushes = table.get("push", np.arange(len(keep)))
    check_values({**table, "push": pushes}, ("push", *filter(table.__contains__, MOTION_COLUMNS)))
    classes, kinds = _classes(flags, bits[keep])
    table, pushes = select_rows(table, keep), pushes[keep]
    return Samples(table, classes, kinds, pushes, sample_groups(table, pushes, kinds), tuple(notes))


def check_values(table: Table, columns: Iterable[str], gaps: bool = False) -> None:
    """Refuse columns that hold text or absurd values, and NaN unless `gaps` are allowed."""
    for name in columns:
        column = np.asarray(table[name])
        if column.dtype.kind not in "biuf":
            raise PushlabError(f"column {name} holds text; it must hold numbers")
        limit = np.inf if name == "push" else MAX_VALUE
        bad = np.abs(column) >= limit if gaps else ~(np.abs(column) < limit)
        if bad.any():
            raise PushlabError(
                f"column {name} is {column[bad][0]} in sample {bad.argmax() + 1} "
                f"({bad.sum():,} in all); correct or remove those rows"
            )


def _flags(table: Table) -> tuple[str, ...]:
    for flag in filter(table.__contains__, FLAGS):
        if not np.isin(table[flag], (0, 1)).all():
            raise PushlabError(f"label column {flag} must hold only 0 and 1; correct the others")
    flags = tuple(flag for flag in FLAGS if flag in table and table[flag].any())
    if not flags:
        raise PushlabError(
            f"no sample has a label; set one of {', '.join(FLAGS)} to 1 in each row, "
            "or learn where the pushes leave the box with --task outcome"
        )
    return flags


def _classes(flags: tuple[str, ...], bits: np.ndarray) -> tuple[Classes, np.ndarray]:
    codes = bits @ 2 ** np.arange(len(flags))
    _, first, kinds = np.unique(codes, return_index=True, return_inverse=True)
    return Classes(flags, bits[first]), kinds


def _check_counts(samples: Samples) -> None:
    from pushlab.learning.groups import MIN_GROUPS

    names = samples.classes.names
    if len(names) < 2:
        raise PushlabError(
            f"every sample is labelled {names[0]}, so there is nothing to tell apart; "
            "add pushes with another label"
        )
    counts = zip(names, samples.per_class(samples.pushes), samples.per_class(samples.groups))
    for name, pushes, groups in counts:
        if groups < MIN_GROUPS:
            why = f" (its {pushes} are pieces of one stroke, or look alike)" * int(pushes > groups)
            raise PushlabError(
                f"too few pushes: {name} has {groups}{why} and each label needs at least "
                f"{MIN_GROUPS}; collect more (20 or more of each is a good start)"
            )
