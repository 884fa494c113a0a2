"""Pushlab from a notebook: tables in memory, parts of data sets, summaries and slips."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_samples import made_samples
from outcome_pushes import RADIUS_M, SIZE_M, made_pushes
from outline_pushes import ELL, tracks_of, weave
from scipy.spatial.transform import Rotation
from scripted_pushes import RIG, push_tracks, seen_from, session
from stored_pushes import make_recording

import pushlab
from pushlab import PushlabError, rigs
from pushlab.cli.main import main
from pushlab.data import Rig, Tracks
from pushlab.settings import load_settings
from pushlab.storage.recording.recorder import record

SIZES = {"box": SIZE_M, "marker_radius": RADIUS_M}
SAMPLES = pd.DataFrame(made_samples(pushes=6, frames=5))
PLAN = {"x0": 0, "y0": 0, "yaw0": 0, "tip_x0": -0.1, "tip_y0": 0, "tip_x1": -0.05, "tip_y1": 0}

FORMS = {
    "filtered and shuffled": lambda f: f[f.push != 3].sample(frac=1, random_state=0),
    "nullable": lambda f: f.convert_dtypes().assign(angle=f.angle.astype("Float64").shift()),
    "categorical": lambda f: f.astype({"push": "category", "move": "category"}),
    "truths": lambda f: f.astype({"move": bool, "rotate": "boolean"}),
    "single precision": lambda f: f.astype(np.float32),
    "text": lambda f: f.astype(str).assign(who="me", day=pd.Timestamp("2020-01-01")),
    "other spellings": lambda f: f.assign(x=1000 * f.x).rename(columns={"x": "X (mm)", "vx": "Vx"}),
    "whole labels": lambda f: f.assign(label=f.move).rename(columns={"angle": 7}),
    "blank labels": lambda f: f.assign(label=f.move.map({1: "move"}).astype("string")),
    "push as the index": lambda f: f.set_index("push"),
}


def assert_same(table, expected):
    assert set(table) == set(expected)
    for name, column in expected.items():
        assert table[name].dtype == column.dtype, name
        pd.testing.assert_series_equal(
            pd.Series(table[name]), pd.Series(column), rtol=1e-12, atol=0
        )


def recorded(path, tracks, rig=RIG, label="free"):
    record(path, [(each, rig) for each in tracks], "camera", label, load_settings())
    return pushlab.load_data(path)


@pytest.fixture(scope="module")
def pushes():
    return pd.DataFrame(made_pushes(30))


@pytest.fixture(scope="module")
def motion_model():
    return pushlab.train(SAMPLES, space=9)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recordings")
    for seed, label in enumerate(("move", "rotate")):
        recorded(folder / f"{label}.bag", [session(6, seed)], label=label)
    return pushlab.load_data(folder)


@pytest.mark.parametrize("form", FORMS)
def test_a_frame_is_read_as_its_csv_is(form, tmp_path, motion_model):
    frame = FORMS[form](SAMPLES)
    before = frame.copy()
    frame.to_csv(tmp_path / "a.csv", index=bool(frame.index.name))
    from_file, from_frame = pushlab.load_data(tmp_path / "a.csv"), pushlab.load_data(frame)
    assert_same(from_frame.samples, from_file.samples)
    assert len(from_frame.notes) == len(from_file.notes)
    assert_same(pushlab.predict(motion_model, frame), pushlab.predict(motion_model, from_file))
    pd.testing.assert_frame_equal(frame, before)


def test_lists_and_plain_numbers_serve_as_columns():
    columns = {**SAMPLES.to_dict("list"), "vz": 0}
    assert_same(pushlab.load_data(SAMPLES.to_dict()).samples, pushlab.load_data(SAMPLES).samples)
    assert_same(pushlab.load_data(columns).samples, pushlab.load_data(SAMPLES.assign(vz=0)).samples)


def test_a_table_of_pushes_takes_its_rig_from_keywords_or_columns(pushes, tmp_path):
    pushes.to_csv(tmp_path / "a.csv", index=False)
    expected = pushlab.train(pushlab.load_data(tmp_path / "a.csv", **SIZES))
    stated = pushes.assign(
        **dict(zip(("length", "width", "height"), SIZE_M)), marker_radius=RADIUS_M
    )
    for model in (pushlab.train(pushes, **SIZES), pushlab.train(stated)):
        assert model.rig == expected.rig
        answer = pushlab.predict(model, pushes.iloc[4])
        assert answer["x1"] == pytest.approx(pushlab.predict(expected, pushes)["x1"][4], abs=1e-6)
    assert pushlab.evaluate(pushes, model=model).seen == len(pushes)


def test_a_table_that_is_given_twice_counts_once(pushes):
    assert len(pushlab.load_data([pushes, pushes.copy()], pushes[:5] + 1).push_numbers) == 35


def test_pushes_are_selected_whole_however_they_are_named(data):
    frame, samples = data.to_pandas("pushes"), data.to_pandas("samples")
    fast = frame.speed > frame.speed.median()
    wanted = frame.push[fast].tolist()
    for selection in (
        *(wanted, set(wanted), frame.push[fast], fast, fast.to_numpy(), fast.astype("boolean")),
        *(fast[frame.speed.argsort()], frame[fast], frame[fast].set_index("push")),
        samples.push.isin(wanted) & ~samples.push.duplicated(),
        frame.groupby("push").speed.max()[::-1] > frame.speed.median(),
    ):
        some = data.select(selection)
        assert some.pushes["push"].tolist() == wanted
        assert some.samples["t"].tolist() == samples.t[samples.push.isin(wanted)].tolist()
    assert data.select(wanted[1]).to_pandas("tracks").push.unique().tolist() == wanted[1:2]


@given(st.floats(0.01, 0.7), st.integers(0, 2**40))
def test_no_split_parts_look_alikes_or_loses_a_label(share, seed):
    twins = SAMPLES.round(4).assign(push=SAMPLES.push + 100)
    data = pushlab.load_data(pd.concat([SAMPLES, twins]))
    train, test = data.split(share, seed)
    assert sorted([*train.push_numbers, *test.push_numbers]) == data.push_numbers.tolist()
    assert not set(train.push_numbers % 100) & set(test.push_numbers % 100)
    assert all(each.samples[flag].any() for each in (train, test) for flag in ("move", "rotate"))


def test_no_split_parts_repeated_pushes(pushes):
    train, test = pushlab.load_data(pd.concat([pushes, pushes.round(4)])).split(0.3)
    assert len(test.push_numbers) == 18
    assert not set(train.push_numbers % 30) & set(test.push_numbers % 30)


def test_parts_keep_their_shapes_and_paths_and_a_frame_says_that_it_lacks_them(tmp_path):
    plays = [tracks_of(*weave(ELL, 4, seed=n), 100.0 * n + 100) for n in range(3)]
    data = recorded(tmp_path / "play.bag", plays, Rig(ELL, 0.015))
    bent = set(data.read_paths())
    assert bent
    for part in data.split(0.4):
        assert set(part.read_paths()) == bent & set(part.push_numbers)
        assert all(shape.matches(ELL) for shape in rigs.pushes_of(part)[rigs.SHAPE])
    frame = data.to_pandas("pushes")
    assert set(frame.push[frame.bent == 1]) == bent
    assert frame.silhouette.str.startswith("shape ").all()


def test_tracks_run_from_each_pushs_start_to_its_end_in_the_tables_frame(tmp_path):
    tilted = seen_from(session(4), Rotation.from_rotvec([2.2, 0.1, 0.3]), (0.1, 0.2, 0.8))
    data = recorded(tmp_path / "a.bag", [tilted])
    tracks, pushes = data.to_pandas("tracks"), data.to_pandas("pushes").set_index("push")
    for name, within in (("x", 0.005), ("y", 0.005), ("yaw", 0.03)):
        ends = tracks.groupby("push")[name]
        assert ends.first().to_numpy() == pytest.approx(pushes[f"{name}0"].to_numpy(), abs=within)
        assert ends.last().to_numpy() == pytest.approx(pushes[f"{name}1"].to_numpy(), abs=within)
    assert tracks.z.mean() == pytest.approx(pushes.height.mean() / 2, abs=0.001)
    touching = tracks[tracks.t.isin(data.samples["t"])]
    assert len(touching) == len(data.samples["t"]) and touching.gap.abs().mean() < 0.003


def test_tracks_follow_the_marker_while_the_object_is_hidden(tmp_path):
    whole = push_tracks(seconds=2.0)
    middle_s = whole.object[:, 0].mean()
    seen = whole.object[abs(whole.object[:, 0] - middle_s) > 0.15]
    data = recorded(tmp_path / "a.bag", [Tracks(seen, whole.marker, table=whole.table)])
    tracks = data.to_pandas("tracks")
    hidden = tracks[abs(tracks.t - middle_s) < 0.1]
    assert len(hidden) > 3 and hidden.x.isna().all() and hidden.tip_x.notna().all()


def test_a_free_recording_needs_no_task(tmp_path, capsys):
    data = recorded(tmp_path / "free.bag", [session(12)])
    assert data.samples and pushlab.train(data).task == "outcome"
    assert main(["train", str(tmp_path), "-o", str(tmp_path / "model.json")]) == 0
    assert "an outcome model of 12 pushes" in capsys.readouterr().out
    make_recording(tmp_path / "move.bag")
    assert pushlab.api.task_for(pushlab.load_data(tmp_path, pool=True)) == "motion"


def test_every_result_has_a_short_summary(data, pushes, model, motion_model):
    evaluation = pushlab.evaluate(SAMPLES)
    summaries = {
        "12 pushes (6 move, 6 rotate)": data,
        "of 150 pushes": model,
        "on space 9": motion_model,
        f"12 unseen pushes: {evaluation.winner.accuracy:.1%}": evaluation,
        "on space": evaluation.winner,
        "cv_accuracy": evaluation.winner.candidate,
        "60 in 12 pushes": evaluation.samples,
        "holds, 100.0% right on 12": pushlab.evaluate(SAMPLES, model=motion_model),
        "12 unseen pushes: mean error": pushlab.evaluate(pushes[:12], **SIZES),
        "holds on 30 pushes": pushlab.evaluate(pushes, model=model),
    }
    for words, result in summaries.items():
        assert words in repr(result) and len(repr(result)) < 200


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ("train('a.bag')", "load_data first"),
        ("predict(model, ['a.csv'])", "load_data first"),
        ("predict(data, model)", "must be a model"),
        ("predict('model.json', PLAN)", "load_model"),
        ("evaluate(model, data)", "model=model"),
        ("evaluate(data, model)", "by keyword"),
        ("save_model('model.json', model)", "must be a model"),
        ("load_data(data)", "loaded already"),
        ("load_data(pushes, (0.1, 0.1, 0.1))", "as box="),
        ("train(pushes.to_numpy())", "named columns"),
        ("train(pd.DataFrame(pushes.to_numpy()))", "name its columns"),
        ("load_data(pushes.to_dict('records'))", "single rows"),
        ("load_data(pushes, pushes.assign(simulated=1))", "run it on table 1 or it on table 2"),
        ("train(pushes[:0])", "is empty"),
        ("predict(model, {})", "is empty"),
        ("train(pushes.drop(columns='x1'))", "no column x1"),
        ("train(pushes.shift()[::-1])", "at position 29: x0 is 'nan'"),
        ("train(pushes * 1000)", "millimetres"),
        ("train(pushes.assign(X0=0))", "two columns called x0"),
        ("train(SAMPLES.assign(move=2))", "0 or 1"),
        ("predict(model, {**PLAN, 'x0': [0, 0], 'y0': [0, 0, 0]})", "x0 has 2, y0 has 3"),
        ("predict(model, load_data(SAMPLES))", "needs pushes"),
        ("train(data, box=SIZE_M)", "give box= to load_data"),
        ("train(pushes, radius=0.01)", "no argument radius="),
        ("data.select([99])", "no push 99"),
        ("data.select([True, False])", "2 rows are not those"),
        ("data.select(data.samples['move'])", "add == 1"),
        ("data.select(data.to_pandas('samples').groupby('push').move.max())", "column move, not"),
        ("train(SAMPLES.drop(columns=['move', 'rotate']).assign(label='move'))", "get_dummies"),
        ("data.select([])", "holds no push"),
        ("data.split(20)", "between 0 and 1"),
        ("data.select([0, 6]).split()", "too few separate pushes"),
        ("load_data(pushes).to_pandas('tracks')", "only recordings"),
    ],
)
def test_a_slip_is_named_with_its_fix(call, words, data, model, pushes):
    functions = {name: getattr(pushlab, name) for name in pushlab.__all__}
    with pytest.raises(PushlabError, match=words):
        eval(call, {**globals(), **functions, "data": data, "model": model, "pushes": pushes})


def test_no_argument_of_the_wrong_type_gives_a_traceback(data, model, pushes, tmp_path):
    pose, nothing = (0, 0, 0), dict.fromkeys
    calls = [
        (pushlab.load_data, [pushes], nothing(["box", "cylinder", "shape", "height"])),
        (pushlab.load_data, [pushes], {"marker_radius": None, "pool": False}),
        (pushlab.train, [data, None, 0, None, None], {}),
        (pushlab.evaluate, [data, None, 0, model], {}),
        (pushlab.predict, [model, PLAN], {}),
        (pushlab.save_model, [model, tmp_path / "model.json"], {}),
        (pushlab.load_model, [tmp_path / "model.json", None], {}),
        (pushlab.rollout, [model, pose, [(-0.1, 0), (0, 0)]], {}),
        (pushlab.suggest, [model, pose, (0.1, 0, 0), None, ()], {}),
        (data.select, [[0]], {}),
        (data.split, [0.2, 0], {}),
        (data.to_pandas, ["pushes"], {}),
    ]
    for junk in (object(), -1.5, 1j, b"a", np.ones((2, 5)), [[1], [2, 3]], {"a": [[1], [2, 3]]}):
        for function, values, keywords in calls:
            slips = [([*values[:n], junk, *values[n + 1 :]], keywords) for n in range(len(values))]
            for wrong, named in slips + [(values, {**keywords, name: junk}) for name in keywords]:
                with pytest.raises(PushlabError) as error:
                    function(*wrong, **named)
                assert "\n" not in str(error.value)


def test_recordings_and_dicts_need_no_pandas(data, version_1_path):
    code = (
        f"import pushlab, sys; print(pushlab.load_data({data.files!r}).select([1]));"
        f"pushlab.predict(pushlab.load_model({str(version_1_path)!r}), {PLAN});"
        "assert 'pandas' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
