"""The recording format, and the recorder that writes it."""

import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from foreign_bags import STRING, text, write_bag
from stored_pushes import RIG, START_S, frames, make_recording, one_push, some_pushes

from pushlab.data import Rig, Tracks, join_tables, row_count
from pushlab.errors import PushlabError
from pushlab.motion.recipes import ORIGINAL
from pushlab.motion.stream import derive
from pushlab.settings import load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.storage.bag.reader import BagReader
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import new_recording_path, read_recording
from pushlab.storage.recording.recorder import Recorder, record

VERSION_1 = Path(__file__).parent / "recording_v1.bag"
needs_ros = pytest.mark.skipif(not shutil.which("rosbag"), reason="ROS is not installed")


def test_everything_comes_back(tmp_path):
    tracks, settings = Tracks.join(some_pushes(3)), load_settings()
    record(tmp_path / "a.bag", ((each, RIG) for each in frames(tracks)), "camera", "move", settings)
    found = read_recording(tmp_path / "a.bag")
    assert (found.source, found.label, found.rig) == ("camera", "move", RIG)
    assert found.settings == settings
    np.testing.assert_array_equal(found.tracks.object, tracks.object)
    np.testing.assert_array_equal(found.tracks.marker, tracks.marker)
    samples = join_tables(push.samples for push in derive(tracks, RIG, "move", settings))
    assert set(found.samples) == set(samples)
    for name, column in samples.items():
        np.testing.assert_allclose(found.samples[name], column, rtol=0, atol=1e-9)
    assert found.pushes["push"].tolist() == [0, 1, 2]


def test_a_version_1_recording_opens_whole():
    found = read_recording(VERSION_1)
    assert (found.source, found.label) == ("simulated", "rotate")
    assert found.rig == Rig(Cuboid((0.18, 0.12, 0.06)), 0.012, "camera_rgb_optical_frame")
    assert {name: len(rows) for name, rows in found.tracks.streams().items()} == {
        "object": 148,
        "marker": 148,
        "wrench": 148,
        "table": 11,
        "nearby": 2,
        "blind": 0,
    }
    assert found.pushes["push"].tolist() == [0]  # the second was discarded
    assert len(found.trials[0].dropped_s) == 1
    assert found.samples["rotate"].tolist() == [1] * 23
    assert found.samples["wz"][0] == pytest.approx(0.23154465)
    assert row_count(load_dataset([VERSION_1], ORIGINAL).pushes) == 1


def test_a_version_2_recording_opens_whole():
    found = read_recording(VERSION_1.with_name("recording_v2.bag"))
    assert (found.version, found.rig.shape.is_scan, found.settings.box.is_scanned) == (
        2,
        True,
        True,
    )
    assert found.rig.shape.centroid == pytest.approx((0, 0.015, 0))
    assert (len(found.tracks.object), len(found.tracks.blind)) == (62, 3)
    assert [*found.pushes["offset"], *found.pushes["up_z"]] == pytest.approx([0.65, 1])
    assert found.samples["wz"] == pytest.approx([0.3] * 11)


def rewritten(path, change):
    """Copy the version 1 recording, changing its messages."""
    with BagReader(VERSION_1) as bag:
        messages = [change(each) for each in bag.messages()]
    return write_bag(
        path, [(m.time_s, m.topic, (m.type.replace("/", "/msg/"), m.md5), m.raw) for m in messages]
    )


def test_a_newer_format_is_refused(tmp_path):
    start = text(json.dumps({"event": "start", "format": 3}))
    path = write_bag(tmp_path / "a.bag", [(1, "/pushlab/recording", STRING, start)])
    with pytest.raises(PushlabError, match="version 3.*upgrade Pushlab"):
        read_recording(path)


def test_samples_of_another_layout_are_refused_by_version(tmp_path):
    def older(message):
        return message._replace(md5="0" * 32) if message.type == "trainer/Sample" else message

    with pytest.raises(PushlabError, match="not the trainer/Sample of format version 2"):
        read_recording(rewritten(tmp_path / "a.bag", older))


@pytest.mark.parametrize("topic", ["recording", "pushes", "samples", "box/pose"])
def test_a_damaged_recording_is_one_line(tmp_path, topic):
    def cut(message):
        return message._replace(raw=message.raw[:20]) if message.topic.endswith(topic) else message

    with pytest.raises(PushlabError, match="a.bag"):
        read_recording(rewritten(tmp_path / "a.bag", cut))


@pytest.mark.parametrize("change", [{"t1": np.nan}, {"push": -1}, {"push": 2**32}])
def test_a_push_without_a_time_or_a_possible_number_is_damage(tmp_path, change):
    def changed(message):
        if not message.topic.endswith("pushes"):
            return message
        return message._replace(raw=text(json.dumps({**json.loads(message.raw[4:]), **change})))

    with pytest.raises(PushlabError, match="a.bag is a damaged recording.*a push has"):
        read_recording(rewritten(tmp_path / "a.bag", changed))


def test_a_size_measured_late_loses_no_push(tmp_path):
    chunks = frames(Tracks.join(some_pushes(2)))
    late = ((each, RIG if row > 100 else Rig(None, None)) for row, each in enumerate(chunks))
    summary = record(tmp_path / "a.bag", late, "camera", "move", load_settings())
    assert summary.pushes == 2
    assert read_recording(summary.path).rig == RIG


def test_discarded_and_abandoned_pushes_stay_out_when_derived_again(tmp_path):
    first, second, third, fourth = some_pushes(4)
    with Recorder(tmp_path / "a.bag", "camera", "move", load_settings()) as recorder:
        recorder.add(Tracks.join([first, second]), RIG)
        assert recorder.discard_last().push == 1
        recorder.add(Tracks.join(list(frames(third))[:55]), RIG)
        recorder.abandon()
        recorder.add(fourth, RIG)
    stored, derived = load_dataset([tmp_path]), load_dataset([tmp_path], ORIGINAL)
    assert stored.pushes["push"].tolist() == derived.pushes["push"].tolist() == [0, 2]
    assert set(stored.samples["push"]) == set(derived.samples["push"]) == {0, 2}
    assert row_count(derived.samples) > row_count(stored.samples)


def test_time_jumping_back_keeps_the_order_of_arrival(tmp_path):
    runs = [one_push(seed=1), one_push(seed=2)]
    record(tmp_path / "a.bag", ((each, RIG) for each in runs), "camera", "move", load_settings())
    found = read_recording(tmp_path / "a.bag")
    np.testing.assert_array_equal(found.tracks.object, Tracks.join(runs).object)
    assert load_dataset([tmp_path], ORIGINAL).pushes["push"].tolist() == [0, 1]
    with BagReader(tmp_path / "a.bag") as bag:
        times_s = [each.time_s - START_S for each in bag.messages()]
    assert (times_s[0], times_s[-1]) == pytest.approx((0, 7.93), abs=0.05)


def test_another_box_in_one_run_is_noticed(tmp_path):
    other = replace(RIG, shape=Cuboid((0.1, 0.1, 0.06)))
    chunks = [(one_push(), RIG), (one_push(START_S + 4, rig=other), other)]
    assert record(tmp_path / "a.bag", chunks, "camera", "move", load_settings()).pushes == 2
    with pytest.raises(PushlabError, match="a.bag holds pushes on different boxes"):
        load_dataset([tmp_path])


@pytest.mark.parametrize("pushes", [0, 2])
def test_a_failing_source_keeps_what_it_gave(tmp_path, pushes):
    def source():
        yield from ((each, RIG) for each in some_pushes(pushes))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        record(tmp_path / "a.bag", source(), "camera", "move", load_settings())
    found = [row_count(read_recording(path).pushes) for path in tmp_path.iterdir()]
    assert found == ([pushes] if pushes else [])


def test_new_names_are_free(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now")
    new_recording_path(tmp_path, "move").touch()
    assert new_recording_path(tmp_path, "move").name == "move_now_2.bag"


def ros(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=60, check=True)
    assert not done.stderr  # a wrong md5 is only a warning
    return done.stdout


@needs_ros
def test_the_ros_tools_read_and_rewrite_a_recording(tmp_path):
    path = make_recording(tmp_path / "a.bag")
    before = read_recording(path)
    assert "trainer/Sample" in ros("rosbag", "info", path)
    echoed = ros("rostopic", "echo", "-b", path, "/pushlab/samples")
    assert echoed.count('label: "move"') == row_count(before.samples)
    for command in (["compress", "--lz4"], ["reindex", "--force"]):
        ros("rosbag", *command, "--quiet", path)
        after = read_recording(path)
        np.testing.assert_array_equal(after.samples["vx"], before.samples["vx"])
        np.testing.assert_array_equal(after.tracks.object, before.tracks.object)
