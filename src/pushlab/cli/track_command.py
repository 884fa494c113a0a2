"""pushlab track: a camera bag or a folder of images -> a recording."""

from __future__ import annotations

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Iterable, Iterator

from pushlab.cli import camera_options, options
from pushlab.cli.text import printable
from pushlab.counts import counted
from pushlab.errors import PushlabError
from pushlab.process import tune_process

if TYPE_CHECKING:
    from pushlab.data import Frame, Rig, Tracks
    from pushlab.perception.frame_tracker import FrameTracker
    from pushlab.reporting.video import Video
    from pushlab.storage.camera_bag import CameraBag

FRAMES_A_CHUNK = 30  # cutting pushes costs about the same for one frame as for thirty


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bag",
        type=Path,
        metavar="CAMERA",
        help="a bag of colour and depth, or a folder with rgb/, depth/ and cam_K.txt",
    )
    options.add_output(parser, "OUT.bag")
    options.add_label(parser)
    parser.add_argument(
        "--video", type=Path, metavar="F.mp4", help="also write the frames, with what was tracked"
    )
    camera_options.add_camera(parser)


def run(args: argparse.Namespace) -> None:
    tune_process()
    from pushlab.importing.beside_camera import joined
    from pushlab.importing.pose_bag import PoseBag
    from pushlab.reporting.video import check_video_name, writing_video
    from pushlab.storage.camera_bag import CameraBag
    from pushlab.storage.output import check_new, creating
    from pushlab.storage.recording.recorder import record

    settings = options.settings_from(args, {"marker.color": args.marker_color})
    choice = options.choice_from(args)
    settings = options.with_sources(settings, choice)
    check_new(args.output)
    if args.video:
        check_video_name(args.video, [args.bag, args.output])
    topics = camera_options.given_topics(args)
    damage: list[PushlabError] = []
    notes: list[str] = []
    with CameraBag(args.bag, settings, topics) as bag, ExitStack() as outputs:
        # The video is closed last, so that its failure cannot cost the recording.
        video = outputs.enter_context(writing_video(args.video)) if args.video else None
        staged = outputs.enter_context(creating(args.output))
        tracker = camera_options.frame_tracker(settings, bool(choice.box), bool(choice.marker))
        print(f"reading {bag.describe()}", flush=True)
        chunks = _chunks(bag, tracker, damage, video)
        if any(choice) or settings.table.frame_id:
            chunks = joined(chunks, PoseBag(bag.reader, choice, settings, notes), settings)
        summary = record(staged, chunks, bag.source, args.label, settings, bag.identifying_file)
        if damage and not summary.rows:
            raise damage[0]
    summary = summary._replace(path=args.output)
    if damage:
        raise PushlabError(f"{damage[0]}. What came before is in {summary}")
    for note in (*_notes(tracker), *bag.notes(), *notes, *summary.notices):
        print(printable(note))
    if summary.pushes and args.label is None:
        print("the pushes have no samples, as they have no label; add --label")
    if args.video:
        print(printable(f"{args.video}: {counted(tracker.frames, 'frame')}"))
    print(summary)


def _chunks(
    bag: CameraBag, tracker: FrameTracker, damage: list[PushlabError], video: Video | None
) -> Iterator[tuple[Tracks, Rig]]:
    """Ends at the first damage, which it adds to `damage`: what came before is worth keeping.

    Nonsense is not, so that is raised.
    """
    from pushlab.data import Tracks
    from pushlab.perception.guards import Guards, NonsenseError

    guards, parts = Guards(bag.settings), []
    try:
        for frame in _with_progress(bag):
            parts.append(tracker.update(frame))
            guards.add(frame, tracker.measured)
            if video:
                lost = tracker.box is not None and not len(parts[-1].object)
                video.add(frame.color_stamp_s, tracker.draw(frame), "object not found" * lost)
            if len(parts) == FRAMES_A_CHUNK:
                chunk, parts = Tracks.join(parts), []
                yield chunk, tracker.rig
    except NonsenseError:
        raise
    except PushlabError as error:
        damage.append(error)
    guards.finish()
    yield Tracks.join(parts), tracker.rig


def _with_progress(bag: CameraBag) -> Iterable[Frame]:
    if not sys.stderr.isatty():
        return bag.frames()
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(bag.frames(), "tracking", bag.expected_frames, console=console, transient=True)


def _notes(tracker: FrameTracker) -> Iterator[str]:
    if tracker.box and tracker.box.shape:
        others = "; box.pick chooses another" * (len(tracker.box.candidates) > 1)
        yield f"box: {tracker.box.description}{others}"
    if tracker.marker.radius_m is None and sum(tracker.marker_misses.values()) < tracker.frames:
        yield "marker: its radius could not be measured, so no push was cut; add --marker-radius"
    for name, misses in (("box", tracker.box_misses), ("marker", tracker.marker_misses)):
        for status, count in misses.most_common(2):
            yield f"{name}, in {count} of {counted(tracker.frames, 'frame')}: {status}"
