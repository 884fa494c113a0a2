"""Someone else's bag of poses, points and forces -> streams on one clock, in one frame."""

from __future__ import annotations

from pushlab.errors import PushlabError
from pushlab.importing import pose_messages, sources
from pushlab.importing.frames import unnamed_frame
from pushlab.importing.log import Log
from pushlab.importing.pose_filter import PoseFilter
from pushlab.importing.series import Series, read_frame, read_own_stream, read_poses, read_wrenches
from pushlab.importing.sources import Choice
from pushlab.importing.transform_tree import TransformTree
from pushlab.settings import Settings
from pushlab.storage.bag.base import Bag
from pushlab.storage.recording.track_codec import TRACK_TOPICS


class PoseBag:
    """What was assumed or skipped is added to `notes`."""

    def __init__(self, bag: Bag, given: Choice, settings: Settings, notes: list[str]) -> None:
        self.tree = TransformTree.of_bag(bag)
        self.choice = sources.checked(given, bag, self.tree)
        self._bag, self._settings, self._notes = bag, settings, notes

    def read_all(self) -> Log:
        """Find the box, the marker and the force, where they were not chosen, and read them."""
        self.choice = sources.completed(self.choice, self._bag, self.tree, self._notes)
        if self._bag.recovered:
            self._notes.append("it has no index, so it was read as far as it goes")
        return self._log({**self._series(), **self._seen_by_own_trackers()})

    def read_chosen(self, camera_frame: str = "") -> Log:
        """With a camera, its frame takes the place of the box's in every default."""
        return self._log(self._series(), camera_frame)

    def _log(self, found: dict[str, Series], camera_frame: str = "") -> Log:
        placed = [found[name] for name in ("object", "marker") if name in found]
        self._name_frames([found[name] for name in found if name != "wrench"], camera_frame)
        if "marker" in found:
            self._join_clocks(found)
        target = self._target(camera_frame or placed[0].frames[0])
        streams = {name: series.in_frame(target, self.tree) for name, series in found.items()}
        for series in found.values():
            skipped = (+series.skipped).items()
            self._notes += [f"skipped {count} on {series.source}: {why}" for why, count in skipped]
        return Log(streams, target)

    def _series(self) -> dict[str, Series]:
        choice, found = self.choice, {}
        if choice.box:
            found["object"] = self._box()
        if choice.marker:
            keep = PoseFilter.for_marker(self._settings)
            found["marker"] = self._body("marker", choice.marker_topic, choice.marker_frame, keep)
            if len(keep.names) > 1:
                raise PushlabError(
                    f"{choice.marker} tracks {list(keep.names)[:12]}, not one marker"
                )
        if choice.wrench_topic:
            found["wrench"] = read_wrenches(self._bag, choice.wrench_topic)
        return found

    def _seen_by_own_trackers(self) -> dict[str, Series]:
        """The table and the rest, if the bag has them."""
        # A blind axis has the stamp of its pose.
        latencies_s = {"table": 0.0, "nearby": 0.0, "blind": self._settings.bridge.latency_s}
        present = {(topic.name, topic.type) for topic in self._bag.topics.values()}
        return {
            stream: read_own_stream(self._bag, stream, latency_s)
            for stream, latency_s in latencies_s.items()
            if TRACK_TOPICS[stream] in present
        }

    def _box(self) -> Series:
        choice = self.choice
        keep = PoseFilter.for_box(self._settings, choice.object_name, self._is_from_blort())
        box = self._body("object", choice.object_topic, choice.object_frame, keep)
        names = list(keep.names)
        if names and (keep.name not in names or (len(names) > 1 and not choice.object_name)):
            raise PushlabError(f"{choice.box} tracks {names[:12]}; choose one with --object-name")
        if not box.rows.count:
            raise PushlabError(
                f"{choice.box} has no valid pose; choose another with --object-topic"
            )
        return box

    def _body(self, stream: str, topic: str, frame: str, keep: PoseFilter) -> Series:
        if topic:
            return read_poses(self._bag, topic, stream, keep)
        return read_frame(self.tree, frame, stream, keep, self._settings.table.frame_id)

    def _is_from_blort(self) -> bool:
        topic = self._bag.topics.get(self.choice.object_topic)
        return topic is not None and topic.md5 in pose_messages.BLORT_MD5S

    def _name_frames(self, placed: list[Series], camera_frame: str) -> None:
        """BLORT's unnamed frame is the camera's, like the marker's. Anyone else's is the map."""
        named = [frame for series in placed for frame in series.frames]
        likely = next(filter(None, [camera_frame, *named, self._settings.table.frame_id]), "")
        likely = likely if self._is_from_blort() else unnamed_frame(likely, self.tree)
        frame = self.choice.frame_id or self._settings.bridge.frame_id or likely
        for series in placed:
            if frame and "" in series.frames:
                series.frames[series.frames.index("")] = frame
                self._notes.append(
                    f"{series.source} names no frame, so {frame!r} is used; --frame sets it"
                )

    def _join_clocks(self, found: dict[str, Series]) -> None:
        for name, series in found.items():
            if name != "marker" and (ahead_s := series.put_on_clock_of(found["marker"])):
                self._notes.append(
                    f"{series.source} is {ahead_s:+.1f} s from the marker's clock, so it was "
                    "stamped again by its record times; replay bags with --clock and use_sim_time"
                )

    def _target(self, measured_in: str) -> str:
        """As stated, or the box's own frame unless that moves, which would pass for a push."""
        if self._settings.table.frame_id:
            return self._settings.table.frame_id
        is_fixed = self.tree.is_fixed(measured_in)
        target = measured_in if is_fixed else self.tree.ancestry(measured_in)[-1]
        if self.tree.frames:
            self._notes.append(f"the pushes are in frame {target!r}; --table-frame chooses another")
        return target
