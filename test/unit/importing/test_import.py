"""Other people's logs and bags."""

import json

import foreign_bags as kinds
import numpy as np
import pytest
from foreign_bags import POINT, POSE_STAMPED, TF, series, write_bag
from import_runs import BOX, MARKER, PUSH, assert_one_true_push, assert_refused, imported
from stored_pushes import SPEED_M_S, START_S, one_push, planar_rows, write_planar_csv

from pushlab.cli.main import main
from pushlab.geometry import pose_matrix, quaternion, transform_points
from pushlab.motion.recipes import ORIGINAL
from pushlab.storage.dataset import load_dataset
from pushlab.storage.recording.reader import read_recording
from pushlab.storage.tables import read_table


@pytest.fixture(autouse=True)
def in_tmp(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def mit_arrays():
    rows = planar_rows(PUSH)
    wrench = np.column_stack([rows[:, 0], np.tile([1.0, 2.0, 3.0], (len(rows), 1))])
    return {"object_pose": rows[:, :4], "tip_pose": rows[:, [0, 4, 5, 3]], "ft_wrench": wrench}


def test_mit_json(tmp_path):
    (tmp_path / "a.JSON").write_text(json.dumps(mit_arrays(), default=np.ndarray.tolist))
    recording = imported("a.JSON")
    assert_one_true_push(recording)
    np.testing.assert_array_equal(recording.tracks.object, PUSH.object)
    assert recording.tracks.wrench[0, 1:].tolist() == [1, 2, 0, 0, 0, 3]


def test_mit_hdf5_and_only_its_own_data(tmp_path, capsys):
    h5py = pytest.importorskip("h5py")
    with h5py.File("a.h5", "w") as file, h5py.File("links.h5", "w") as links:
        file.update(mit_arrays())
        links.update({name: h5py.ExternalLink("a.h5", name) for name in file})
    assert_refused(capsys, tmp_path, "not an MIT push log", "links.h5")
    assert_one_true_push(imported("a.h5"))


def test_files_whose_stamps_overlap_or_restart_keep_their_own():
    starts_s = [0.0, 0.0, 3.5, START_S, 7.0]
    logs = [one_push(start_s, seed=seed) for seed, start_s in enumerate(starts_s)]
    files = [write_planar_csv(f"{n}.csv", planar_rows(log)) for n, log in enumerate(logs)]
    recording = imported(*files, files[0])
    stamps_s = np.concatenate([log.object[:, 0] for log in logs])
    np.testing.assert_allclose(recording.tracks.object[:, 0], stamps_s, rtol=0, atol=1e-6)
    for pushes in (recording.pushes, load_dataset(["out.bag"], ORIGINAL).pushes):
        np.testing.assert_allclose(pushes["t0"] - starts_s, 1, atol=0.07)


@pytest.mark.parametrize(
    "scale, shift, words",
    [
        ([1, 1000, 1000, 1, 1000, 1000], 0, "millimetres"),
        ([1, 1, 1, 57.3, 1, 1], 0, "degrees"),
        ([1000, 1, 1, 1, 1, 1], 0, "do not look like seconds"),
        ([1, np.nan, 1, 1, 1, 1], 0, "no finite row"),
    ],
)
def test_one_bad_file_leaves_no_recording(tmp_path, capsys, scale, shift, words):
    rows = planar_rows(one_push(0.0, offset=0.9))
    files = write_planar_csv("a.csv", rows), write_planar_csv("b.csv", rows * scale + shift)
    assert_refused(capsys, tmp_path, words, *files)


def test_without_contact_the_tracks_are_kept_and_the_reason_given(capsys):
    recording = imported(write_planar_csv("a.csv", planar_rows(PUSH) - [0, 0, 0, 0, 0.2, 0]))
    assert len(recording.tracks.marker) == len(PUSH.marker) and not recording.pushes
    assert "came within 0.300 m" in capsys.readouterr().out


@pytest.mark.parametrize("kind", kinds.POSE_KINDS, ids=lambda kind: kind[0])
def test_every_pose_layout_imports(kind):
    wrench = series("/force", kinds.WRENCH, PUSH.object[:, :7], "sensor")
    recording = imported(write_bag("a.bag", series("/box", kind, PUSH.object) + MARKER + wrench))
    assert_one_true_push(recording)
    np.testing.assert_array_equal(recording.tracks.wrench, PUSH.object[:, :7])


@pytest.mark.parametrize(
    "more, flags, words",
    [
        (series("/other", POSE_STAMPED, PUSH.object), [], "add --object-topic /box or /other"),
        ([], ["--marker-topic", "absent"], "choose /ball or /box"),
        (
            [(1, "/text", kinds.STRING, kinds.text("x"))],
            ["--object-topic", "/text"],
            "/text is std_msgs/String",
        ),
        (series("/ball", POINT, PUSH.marker, "lost"), [], "no transform joins that to 'map'"),
    ],
)
def test_a_bag_that_is_unclear_names_the_fix(tmp_path, capsys, more, flags, words):
    assert_refused(capsys, tmp_path, words, write_bag("a.bag", BOX + MARKER + more), *flags)


def test_two_blort_objects_are_never_interleaved(tmp_path, capsys):
    can = series("/result", kinds.BLORT, PUSH.object + np.eye(8)[2], name="Can")
    write_bag("a.bag", can + series("/result", kinds.BLORT, PUSH.object) + MARKER)
    assert_refused(capsys, tmp_path, "['Can', 'Box']; choose one with --object-name", "a.bag")
    assert_one_true_push(imported("a.bag", "--object-name", "Box"))


def test_frames_are_joined_through_static_and_moving_transforms():
    t = PUSH.object[:, 0] - START_S

    def head(t):
        return np.column_stack(
            [0.02 * t, 0 * t, 1 + 0 * t, 0 * t, 0 * t, np.sin(t / 9), np.cos(t / 9)]
        )

    mount = [0.1, 0.2, 0.3, 0.5, 0.5, 0.5, 0.5]
    poses = np.linalg.inv(pose_matrix(head(t))) @ pose_matrix(PUSH.object[:, 1:])
    box = np.column_stack([t + START_S, poses[:, :3, 3], quaternion(poses[:, :3, :3])])
    marker = transform_points(np.linalg.inv(pose_matrix(mount)), PUSH.marker[:, 1:])
    sent_s = np.arange(-0.05, 3.5, 0.1)  # between the poses' stamps, and ending before them
    messages = (
        series("/tf", TF, np.column_stack([sent_s + START_S, head(sent_s)]), "/map", "head")
        + series("/tf_static", TF, [[1.0, *mount]], "map", "/mount")
        + series("/box", POSE_STAMPED, box, "/head")
        + series("/ball", POINT, np.column_stack([t + START_S, marker]), "mount")
    )
    recording = imported(write_bag("a.bag", messages, "LZ4"))
    assert recording.rig.frame_id == "map"
    np.testing.assert_allclose(recording.tracks.object[:103], PUSH.object[:103], 0, 1e-6)
    assert recording.tracks.object[-1, 0] < START_S + 3.51  # nothing is extrapolated far
    np.testing.assert_allclose(recording.tracks.marker, PUSH.marker, 0, 1e-9)


@pytest.mark.parametrize("kind", [kinds.POSE, kinds.BLORT], ids=["unstamped", "wall stamps"])
@pytest.mark.parametrize("rate", [1.0, 0.25])
def test_mixed_clocks_give_the_same_samples_at_any_playback_rate(capsys, kind, rate):
    def wall(stamp_s):
        return START_S + 3e8 + (stamp_s - START_S) / rate

    box = np.column_stack([wall(PUSH.object[:, 0]), PUSH.object[:, 1:]])
    replayed = series("/box", kind, box) + series("/ball", POINT, PUSH.marker, recorded=wall)
    samples = imported(write_bag("a.bag", replayed)).samples
    assert "s from the marker's clock" in capsys.readouterr().out
    expected = imported(write_bag("b.bag", BOX + MARKER), output="live.bag").samples
    for name in ("t", "x", "vx", "wz"):
        np.testing.assert_allclose(samples[name], expected[name], rtol=0, atol=1e-5)


def test_no_sample_comes_from_a_pose_that_blort_did_not_have():
    box = PUSH.object.copy()
    box[5, 1] = np.nan
    box[46:56, 1:] = box[45, 1:]
    box[86:, 1] += 0.08
    box = np.delete(box, np.s_[56:86], axis=0)
    samples = imported(write_bag("a.bag", series("/box", kinds.BLORT, box) + MARKER)).samples
    assert samples["t"].max() <= PUSH.object[45, 0]
    np.testing.assert_allclose(samples["vx"], SPEED_M_S, atol=0.005)


def test_a_definition_in_a_bag_is_never_read():
    assert_one_true_push(imported(write_bag("a.bag", BOX + MARKER, definition="1/0 ) not a type")))


@pytest.mark.parametrize("height_m", [0.05, 0.15])
def test_a_point_high_on_a_rod_touches_the_box_and_is_kept_as_measured(height_m):
    tip = np.column_stack([PUSH.marker + [0, 0, 0, height_m], PUSH.object[:, 4:]])
    recording = imported(write_bag("a.bag", BOX + series("/tip", POSE_STAMPED, tip, "")))
    assert_one_true_push(recording)
    np.testing.assert_allclose(recording.tracks.marker, tip[:, :4], rtol=0, atol=1e-6)
    assert main(["edit", "out.bag", "--derive", "-o", "again.bag"]) == 0
    assert_one_true_push(read_recording("again.bag"))


def test_a_planar_log_with_nan_rows_and_negative_stamps_is_imported(capsys):
    rows = planar_rows(one_push(-1.5))
    rows[40, 1:4] = rows[80, 4:] = np.nan
    recording = imported(write_planar_csv("a.csv", rows))
    assert_one_true_push(recording)
    assert len(recording.tracks.object) == len(recording.tracks.marker) == len(rows) - 1
    assert recording.tracks.object[0, 0] == pytest.approx(0.5)
    notes = capsys.readouterr().out
    assert "skipped 1 row of the box" in notes and "2 s was added" in notes


@pytest.mark.parametrize(
    "order", [np.random.default_rng(0).permutation(120), np.arange(120)[::-1], np.r_[45:120, :45]]
)
def test_no_order_of_the_rows_changes_a_sample(order):
    rows = planar_rows(PUSH)
    expected = imported(write_planar_csv("a.csv", rows)).samples
    samples = imported(write_planar_csv("b.csv", rows[order]), output="b.bag").samples
    np.testing.assert_array_equal(samples["vx"], expected["vx"])


@pytest.mark.parametrize("offset", [0.0, 0.9])
def test_record_times_that_loop_with_the_stamps(offset):
    again = one_push(offset=offset)
    second = series("/box", POSE_STAMPED, again.object) + series("/ball", POINT, again.marker)
    samples = imported(write_bag("a.bag", BOX + MARKER + second)).samples
    np.testing.assert_allclose(samples["wz"], -0.5 * offset * samples["push"], atol=0.01)
    assert main(["export", "out.bag", "-o", "out.csv"]) == 0
    assert set(read_table("out.csv")["push"]) == {0, 1}


def test_a_recording_without_samples_exports_the_header_alone(tmp_path, capsys):
    imported(write_planar_csv("a.csv", planar_rows(PUSH)[:25]))
    assert main(["export", "out.bag", "-o", "out.csv"]) == 0
    assert (tmp_path / "out.csv").read_text() == "x,y,z,vx,vy,vz,wx,wy,wz,move,rotate,push\n"
    assert "hold no samples" in capsys.readouterr().err


@pytest.mark.parametrize("name, travel_m", [("Test_st_1", 0.170), ("Test_st_4", 0.212)])
def test_the_real_bags(real_data, name, travel_m):
    rig = "--box 0.098 0.098 0.013 --marker-radius 0.00475 --wrench-topic /netft_data"
    recording = imported(real_data / f"pushes/bags/{name}.bag", *rig.split())
    box, pushes = recording.tracks.object, recording.pushes
    assert np.linalg.norm(box[-1, 1:4] - box[0, 1:4]) == pytest.approx(travel_m, abs=0.002)
    reach_m = np.hypot(pushes["tip_x0"] - pushes["x0"], pushes["tip_y0"] - pushes["y0"])
    assert reach_m == pytest.approx([0.053], abs=0.002)
    assert "force_n" in recording.samples


def test_the_real_planar_logs(real_data):
    rig = ["--box", "0.09", "0.09", "0.013", "--marker-radius", "0.00475"]
    files = sorted((real_data / "pushes/timeseries").glob("*t=0.000.json"))
    recording = imported(real_data / "pushes/centre", *files, *rig)
    assert recording.pushes["trial"].tolist() == list(range(4 + len(files)))
    places = [float(file.name.split("_s=")[1][:5]) for file in files]
    offsets = np.abs([0] * 4 + [2 * place - 1 for place in places])
    np.testing.assert_allclose(np.abs(recording.pushes["offset"]), offsets, atol=0.07)
