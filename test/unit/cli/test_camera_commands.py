import itertools
import re
import signal
from dataclasses import replace

import cv2
import numpy as np
import pytest
from camera_messages import image, picture, stream, write_bag

from pushlab.camera import sensor_messages
from pushlab.camera.topics import KINECT_TOPICS
from pushlab.cli.main import main
from pushlab.data import Tracks
from pushlab.guidance.stream_check import StreamCheck
from pushlab.perception.frame_tracker import FrameTracker
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig
from pushlab.storage.camera_bag import CameraBagWriter, read_frames
from pushlab.storage.recording.reader import read_recording

BGR, DEPTH_MM = picture()


@pytest.fixture(scope="module")
def ticks():
    with SimulatedRig(load_settings(), 1) as rig:
        return list(itertools.islice(rig.session("move", 1), 150))


def written(path, frames, simulated=True):
    with CameraBagWriter(path, simulated) as bag:
        for frame in frames:
            bag.write(frame)
    return str(path)


@pytest.fixture(scope="module")
def camera_bag(ticks, tmp_path_factory):
    path = tmp_path_factory.mktemp("camera") / "camera.bag"
    yield written(path, (tick.frame for tick in ticks))
    path.unlink()


def test_track_records_what_the_frame_tracker_sees(camera_bag, ticks, tmp_path):
    assert main(["track", camera_bag, "-o", str(tmp_path / "out.bag"), "--label", "move"]) == 0
    recording, tracker = read_recording(tmp_path / "out.bag"), FrameTracker(load_settings())
    expected = Tracks.join(map(tracker.update, read_frames(camera_bag, load_settings())))
    assert len(expected.object) >= 0.95 * len(ticks)
    np.testing.assert_allclose(recording.tracks.object, expected.object, rtol=0, atol=1e-6)
    np.testing.assert_allclose(recording.tracks.marker, expected.marker, rtol=0, atol=1e-6)
    assert recording.source == "simulated" and recording.samples["move"].sum() > 10


def test_track_draws_what_it_found_on_a_video(ticks, tmp_path, capfd):
    bag, video = written(tmp_path / "in.bag", (t.frame for t in ticks[:20])), tmp_path / "a.mp4"
    words = ["track", bag, "-o", str(tmp_path / "out.bag"), "--video"]
    assert main([*words, str(tmp_path / "a.avi")]) == 1 and "in .mp4" in capfd.readouterr().err
    assert main([*words, str(video)]) == 0 and not capfd.readouterr().err
    capture = cv2.VideoCapture(str(video))
    assert capture.get(cv2.CAP_PROP_FRAME_COUNT) == 20
    assert capture.get(cv2.CAP_PROP_FPS) == pytest.approx(30, abs=1)
    capture.set(cv2.CAP_PROP_POS_FRAMES, 19)
    added = capture.read()[1].astype(int) - ticks[19].frame.color_bgr
    assert (added[:-30, :, 1] - added[:-30, :, 0] > 60).sum() > 200  # the box's yellow edges


def test_track_writes_the_box_without_a_marker_or_a_label(ticks, tmp_path, capsys):
    bag = written(tmp_path / "in.bag", (tick.frame for tick in ticks[:20]), simulated=False)
    assert main(["track", bag, "-o", str(tmp_path / "out.bag"), "--marker-color", "purple"]) == 0
    recording = read_recording(tmp_path / "out.bag")
    tracks = recording.tracks
    assert recording.source == "camera"
    assert len(tracks.object) >= 15 and not len(tracks.marker)
    assert "marker, in 20 of 20 frames" in capsys.readouterr().out


def test_without_the_box_tracker_the_table_and_nearby_points_are_still_measured(ticks):
    tracker = FrameTracker(load_settings(None, {"box.tracked": False}))
    tracks = Tracks.join(tracker.update(tick.frame) for tick in ticks[:40])
    assert tracker.rig.shape is None and not len(tracks.object)
    assert len(tracks.table) == 40 and len(tracks.nearby) > 10


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([], "no camera topics"),
        ([("/rgb", image(BGR, "bgr8"))], "no depth images"),
        (stream(9, depth=lambda t: image(DEPTH_MM.astype("f4"), "32FC1", t)), "units"),
        (stream(99, depth=lambda t: image(DEPTH_MM, "16UC1", t, "depth_frame")), "unregistered"),
    ],
)
def test_track_refuses_a_useless_bag_in_one_line_and_leaves_no_file(
    messages, words, tmp_path, capsys
):
    bag = write_bag(tmp_path / "in.bag", messages)
    assert main(["track", str(bag), "-o", str(tmp_path / "out.bag")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line and list(tmp_path.iterdir()) == [bag]


def test_check_passes_a_good_rig_and_saves_the_picture(camera_bag, tmp_path, capsys):
    assert main(["check", camera_bag, "--picture", str(tmp_path / "seen.png")]) == 0
    out = capsys.readouterr().out
    subjects = ["color", "depth", "camera_info", "stamps", "images", "table", "box", "marker"]
    assert re.findall(r"^ok +(\w+)", out, re.M) == subjects and "30.0 Hz" in out
    assert cv2.imread(str(tmp_path / "seen.png")).shape == (480, 640, 3)


def test_check_replaces_its_own_picture_but_no_other(camera_bag, tmp_path):
    command = ["check", camera_bag, "--seconds", "1", "--picture", str(tmp_path / "seen.png")]
    assert main(command) == main(command) == 0
    cv2.imwrite(command[-1], DEPTH_MM)
    assert main(command) == 1
    assert np.array_equal(cv2.imread(command[-1], cv2.IMREAD_UNCHANGED), DEPTH_MM)


def test_track_leaves_nothing_when_it_is_terminated(camera_bag, tmp_path, monkeypatch):
    update = FrameTracker.update

    def terminated(tracker, frame):
        if tracker.frames == 80:
            signal.raise_signal(signal.SIGTERM)
        return update(tracker, frame)

    monkeypatch.setattr(FrameTracker, "update", terminated)
    with pytest.raises(SystemExit, match="143"):
        main(["track", camera_bag, "-o", str(tmp_path / "out.bag")])
    assert not list(tmp_path.iterdir())


def test_check_learns_a_colour_that_then_finds_the_marker(ticks, tmp_path, capsys):
    red = [replace(t.frame, color_bgr=t.frame.color_bgr[..., [0, 2, 1]]) for t in ticks[:30]]
    bag = written(tmp_path / "in.bag", red)
    assert main(["check", bag]) == 1
    assert re.search("FAIL marker.*--learn-color", capsys.readouterr().out)
    assert main(["check", bag, "--learn-color"]) == 0
    (tmp_path / "rig.yaml").write_text(re.search("marker: {.*}", capsys.readouterr().out)[0])
    assert main(["check", bag, "--config", str(tmp_path / "rig.yaml")]) == 0


def test_depth_that_only_claims_to_be_registered_is_named(ticks, tmp_path, capsys):
    moved = [replace(t.frame, depth_m=np.roll(t.frame.depth_m, 20, axis=1)) for t in ticks[:3]]
    bag = written(tmp_path / "in.bag", moved)
    assert main(["check", bag]) == 1
    assert re.search("FAIL images.*looks unregistered", capsys.readouterr().out)
    command = ["track", bag, "-o", str(tmp_path / "out.bag")]
    assert main(command) == 1 and not (tmp_path / "out.bag").exists()
    assert "looks unregistered" in capsys.readouterr().err
    (tmp_path / "rig.yaml").write_text("camera: {trust_registration: true}")
    assert main([*command, "--config", str(tmp_path / "rig.yaml")]) == 0


def halved(frame):
    camera = replace(frame.camera, width=320, height=240)
    color_bgr, depth_m = (image[::2, ::2].copy() for image in (frame.color_bgr, frame.depth_m))
    return replace(frame, camera=camera, color_bgr=color_bgr, depth_m=depth_m)


@pytest.mark.parametrize(
    ("spoil", "setting"),
    [
        (lambda frame: replace(frame, depth_m=4 * frame.depth_m), r"depth_scale, such as (0.25)"),
        (lambda frame: replace(frame, depth_m=10 * frame.depth_m), r"depth_scale, such as (0.1)"),
        (halved, r"intrinsics to (\[262.5, 262.5, 159.5, 119.5\])"),
    ],
)
def test_nonsense_stops_with_the_setting_that_mends_it(spoil, setting, ticks, tmp_path, capsys):
    bag, out = (
        written(tmp_path / "in.bag", (spoil(t.frame) for t in ticks[:20])),
        tmp_path / "o.bag",
    )
    assert main(["check", bag]) == 1
    assert re.search(f"FAIL.*{setting}", capsys.readouterr().out)
    assert main(["track", bag, "-o", str(out)]) == 1
    assert list(tmp_path.iterdir()) == [tmp_path / "in.bag"]
    name, value = re.search(rf"camera\.(?=(\w+)){setting}", capsys.readouterr().err).groups()
    (tmp_path / "rig.yaml").write_text(f"camera: {{{name}: {value}}}")
    assert main(["track", bag, "-o", str(out), "--config", str(tmp_path / "rig.yaml")]) == 0
    sides_m = re.search(r"box: (\S+) x (\S+) x (\S+) m", capsys.readouterr().out).groups()
    np.testing.assert_allclose(np.array(sides_m, float), (0.18, 0.12, 0.06), atol=0.004)


def findings(messages, advertised):
    check = StreamCheck(load_settings(), KINECT_TOPICS)
    roles = {topic: role for role, topic in KINECT_TOPICS.items()}
    for topic, packet, *arrived_s in messages:
        raw = sensor_messages.serialize(packet)
        check.add(roles[topic], packet.type, raw, (*arrived_s, packet.stamp_s)[0])
    return "\n".join(map(str, check.findings(advertised)))


def test_absent_silent_and_unregistered_are_told_apart():
    no_depth = [each for each in stream(9) if each[0] != KINECT_TOPICS["depth"]]
    own_frame = stream(9, depth=lambda t: image(DEPTH_MM, "16UC1", t, "camera_depth_optical_frame"))
    topics = KINECT_TOPICS.values()
    assert re.search("FAIL depth.*absent.*depth:=TOPIC", findings(no_depth, ()))
    assert re.search("FAIL depth.*silent.*depth_registration:=true", findings(no_depth, topics))
    assert re.search("FAIL.*unregistered.*depth_registration:=true", findings(own_frame, topics))


@pytest.mark.parametrize(
    ("messages", "pattern"),
    [
        ([*stream(9), *stream(9)], "ok +color.*30.0 Hz"),
        (stream(90, depth_late_s=5), "FAIL stamps.*after colour"),
        (stream(90, depth_late_s=0.5), "warn stamps.*depth_offset_s"),
        ([(*each[:2], each[1].stamp_s + 60) for each in stream(9)], "warn stamps.*60.0 s old"),
        ([m for i, m in enumerate(stream(60)) if i // 3 % 6 == 0], "warn color.*5.0 Hz"),
    ],
)
def test_check_judges_timing(messages, pattern):
    assert re.search(pattern, findings(messages, ()))
