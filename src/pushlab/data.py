"""The plain values that pass between the layers. Metres, radians and seconds throughout."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Callable, Dict, Iterable, Mapping, Sequence

import numpy as np

from pushlab.columns import PushRow
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.labels import FLAGS
from pushlab.notes import Note
from pushlab.shapes.shape import Shape

if TYPE_CHECKING:
    from pandas import DataFrame

Table = Dict[str, np.ndarray]  # named columns of equal length; a column not measured is absent

NEARBY_POINTS = 128

_NAMED_LABELS = 6  # in a summary; a table may have a label for every push

# Two measurements of one marker differ by less than the larger of these.
_SAME_RADIUS_M, _SAME_RADIUS_SHARE = 0.002, 0.15


@dataclass(frozen=True)
class Camera:
    """A pinhole camera without distortion. Its optical frame is x right, y down, z forward."""

    width: int = 640
    height: int = 480
    fx: float = 525.0
    fy: float = 525.0
    cx: float = 319.5
    cy: float = 239.5
    frame_id: str = "camera_rgb_optical_frame"

    def with_intrinsics(self, fx_fy_cx_cy: Sequence[float] | None) -> Camera:
        """None keeps its own."""
        if fx_fy_cx_cy is None:
            return self
        fx, fy, cx, cy = fx_fy_cx_cy
        return replace(self, fx=fx, fy=fy, cx=cx, cy=cy)


@dataclass(frozen=True)
class Frame:
    """A colour image and the registered depth image nearest to it in time, both C-contiguous."""

    camera: Camera
    color_bgr: np.ndarray  # (height, width, 3) uint8
    color_stamp_s: float
    depth_m: np.ndarray  # (height, width) float32 z; 0 is no reading
    depth_stamp_s: float


def _rows(width: int) -> Any:
    return field(default_factory=lambda: np.empty((0, width)))


@dataclass(frozen=True)
class Tracks:
    """Raw measurements in the source's frame: float64 rows, each stream on its own stamps."""

    object: np.ndarray = _rows(
        8
    )  # t, x, y, z, qx, qy, qz, qw of the object's frame; a box's is its centre
    marker: np.ndarray = _rows(4)  # t, x, y, z of the marker's centre
    wrench: np.ndarray = _rows(7)  # t, fx, fy, fz, tx, ty, tz as the sensor gave them
    table: np.ndarray = _rows(5)  # t, nx, ny, nz, d: n is up, and n.p + d the height of p
    nearby: np.ndarray = _rows(1 + 3 * NEARBY_POINTS)  # t, xyz round the marker, NaN-padded
    blind: np.ndarray = _rows(4)  # t of a pose, and the axis about which it could show no turn

    def streams(self) -> dict[str, np.ndarray]:
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @staticmethod
    def join(parts: Iterable[Tracks]) -> Tracks:
        streams = [part.streams() for part in (Tracks(), *parts)]
        return Tracks(**{name: np.concatenate([s[name] for s in streams]) for name in streams[0]})


@dataclass(frozen=True)
class Rig:
    """What was pushed with what. None is not known: not measured yet, or not tracked at all."""

    shape: Shape | None  # in the frame of the poses in Tracks.object
    marker_radius_m: float | None
    frame_id: str = ""

    def differences(self, other: Rig) -> set[str]:
        """Those of "shape", "marker" and "frame" that both rigs know, and that are not the same."""
        found = set()
        if self.shape and other.shape and not self.shape.matches(other.shape):
            found.add("shape")
        if self.marker_radius_m is not None and other.marker_radius_m is not None:
            apart_m = abs(self.marker_radius_m - other.marker_radius_m)
            if apart_m > max(_SAME_RADIUS_M, _SAME_RADIUS_SHARE * self.marker_radius_m):
                found.add("marker")
        if self.frame_id and other.frame_id and self.frame_id != other.frame_id:
            found.add("frame")
        return found


@dataclass(frozen=True)
class Push:
    """One finished push: its row of the pushes table, and its samples (there may be none)."""

    row: PushRow
    samples: Table


@dataclass(frozen=True, eq=False)
class PushPath:
    """Where the marker and the box really went in a bent push, in the table's frame."""

    stamps_s: np.ndarray  # (points,)
    marker: np.ndarray  # (points, 3)
    poses: np.ndarray  # (points, 3): x, y and yaw, which is not wrapped
    level: np.ndarray  # (points,) the box was seen, and did not lean
    sound: np.ndarray  # (points - 1,) on this leg the marker was seen, and alone moved the box

    def between(self, first: int, last: int) -> PushPath:
        at = slice(first, last + 1)
        sound = self.sound[first:last]
        return PushPath(self.stamps_s[at], self.marker[at], self.poses[at], self.level[at], sound)


def _no_tracks(pushes: Any) -> Table:
    return {}


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples and pushes pooled from files. `push` is unique across them, in both tables."""

    samples: Table
    pushes: Table
    rig: Rig  # as given, or else the first that the files state; it serves rows that state none
    sources: tuple[str, ...]  # of "simulated", "camera", "imported", "table"
    files: tuple[str, ...]  # indexed by the tables' `recording` column
    notes: tuple[Note, ...] = ()
    pooled: bool = False  # the user allows different boxes and frames together
    push_offsets: tuple[int, ...] = (0,)  # what was added to each file's own push numbers
    # What a table of numbers cannot hold, by `push`. Paths take a second look at the recordings.
    shapes: Mapping[int, Shape] = field(default_factory=dict)  # those that are no box
    read_paths: Callable[[], Mapping[int, PushPath]] = dict
    read_tracks: Callable[[Any], Table] = _no_tracks  # of the pushes with some numbers

    @property
    def push_numbers(self) -> np.ndarray:
        """Of the pushes in either table, ascending."""
        tables = (self.samples, self.pushes)
        return np.union1d(*(each.get("push", np.empty(0, int)) for each in tables))

    @property
    def has_classes(self) -> bool:
        """Whether any sample is of a label that a motion model can learn, which `free` is not."""
        return any(self.samples[flag].any() for flag in FLAGS if flag in self.samples)

    def select(self, pushes: Any) -> Dataset:
        """Keep some pushes, whole: by their numbers, by a mask of a table, or by rows of one."""
        from pushlab import subsets

        return subsets.only(self, subsets.chosen(self, pushes))

    def split(self, test_share: float = 0.2, seed: int = 0) -> tuple[Dataset, Dataset]:
        """Return those to train on and those to test on, with each label in both and no group."""
        from pushlab import subsets

        return subsets.split(self, test_share, seed)

    def to_pandas(self, what: str = "pushes") -> DataFrame:
        """A copy of the "pushes", the "samples" or the "tracks"."""
        from pushlab.storage.dataframes import dataframe

        return dataframe(self, what)

    def __repr__(self) -> str:
        labels = Counter(filter(None, self.pushes.get("label", ())))
        by_label = ", ".join(f"{n:,} {label:.20}" for label, n in labels.most_common(_NAMED_LABELS))
        radius_m = self.rig.marker_radius_m
        facts = (
            counted(len(self.push_numbers), "push", spec=",") + f" ({by_label})" * bool(labels),
            counted(row_count(self.samples), "sample", spec=","),
            self.rig.shape and f"shape {self.rig.shape}",
            radius_m is not None and f"marker radius {radius_m:g} m",
            " and ".join(self.sources),
            self.notes and counted(len(self.notes), "note"),
        )
        return f"<Dataset: {', '.join(str(each) for each in facts if each)}>"


def push_rows(pushes: Table) -> list[PushRow]:
    """The rows of a recording's pushes table."""
    columns = (pushes[name].tolist() for name in PushRow._fields if pushes)
    return [PushRow(*values) for values in zip(*columns)]


def row_count(table: Table) -> int:
    return len(next(iter(table.values()), ()))


def select_rows(table: Table, rows: np.ndarray | slice) -> Table:
    return {name: column[rows] for name, column in table.items()}


def join_tables(tables: Iterable[Table]) -> Table:
    """Stack tables, keeping the columns that all those with any rows have."""
    filled = [table for table in tables if row_count(table)]
    shared = [name for name in next(iter(filled), {}) if all(name in table for table in filled)]
    return {name: np.concatenate([table[name] for table in filled]) for name in shared}


def join_with_blanks(tables: Iterable[Table]) -> Table:
    """Stack tables, keeping every column. Where one lacks it, a number is NaN and text empty."""
    filled = [table for table in tables if row_count(table)]
    blanks = {
        name: np.array([""], object) if column.dtype.kind in "OU" else np.array([np.nan])
        for table in filled
        for name, column in table.items()
    }
    return join_tables(
        {name: table.get(name, blank.repeat(row_count(table))) for name, blank in blanks.items()}
        for table in filled
    )


def numeric_table(rows: Mapping[str, Any], names: Iterable[str]) -> Table:
    """Those of the named columns that a user's rows have. A plain number serves every row."""
    columns = {}
    for name in filter(rows.__contains__, names):
        try:
            columns[name] = np.asarray(rows[name], float).ravel()
        except (TypeError, ValueError) as error:
            raise PushlabError(f"{name} must be a number in each row; it holds text") from error
    lengths = {len(column) for column in columns.values()} - {1}
    if len(lengths) > 1:
        raise PushlabError(
            f"the columns differ in length ({', '.join(map(str, sorted(lengths)))}); "
            "give each one number, or one for each row"
        )
    count = lengths.pop() if lengths else 1
    return {n: each if len(each) == count else each.repeat(count) for n, each in columns.items()}
