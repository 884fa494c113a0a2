import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from made_samples import made_samples

import pushlab
from pushlab.data import Dataset, Rig
from pushlab.errors import PushlabError
from pushlab.learning.classify.model import MotionModel
from pushlab.learning.spaces import BASIC_COLUMNS
from pushlab.storage.models import read_model

THREE = ("move", "rotate", "both")
VERSION_1 = sorted((Path(__file__).parent / "models_v1").glob("*.json"))


def dataset(table):
    return Dataset(table, {}, Rig(None, None), ("table",), ())


@pytest.fixture(scope="module")
def model():
    return MotionModel.fit(dataset(made_samples(THREE)))


def test_labels_new_pushes_from_the_basic_columns_alone(model):
    new = made_samples(THREE, seed=1)
    answers = model.predict({name: new[name] for name in BASIC_COLUMNS})
    assert np.mean(answers["label"] == np.repeat(THREE, 120)) > 0.97
    assert np.array_equal(answers["move"], answers["label"] != "rotate")


def test_takes_more_inputs_when_a_label_needs_them():
    table = made_samples(("move", "slide"))
    table.update(
        {name: np.random.default_rng(0).permutation(table[name]) for name in BASIC_COLUMNS}
    )
    assert "angle" in MotionModel.fit(dataset(table)).columns


def test_answers_one_sample_given_as_numbers_and_none_at_all(model):
    row = {name: float(column[0]) for name, column in made_samples().items()}
    assert model.predict(row)["label"].tolist() == ["move"]
    assert model.predict(dict.fromkeys(BASIC_COLUMNS, np.empty(0)))["label"].tolist() == []


def test_a_saved_model_answers_alike(model, tmp_path):
    pushlab.save_model(model, tmp_path / "model.json")
    new = made_samples(THREE, seed=2, noise=10)
    np.testing.assert_equal(
        pushlab.load_model(tmp_path / "model.json").predict(new), model.predict(new)
    )


@pytest.mark.parametrize("path", VERSION_1, ids=lambda path: path.stem)
def test_version_1_models_still_answer(path):
    model = pushlab.load_model(path)
    rows = [
        [-0.09, 0.001, -0.02, 0.05, 0, 0, 0, 0.01, -0.01],
        [-0.09, 0.054, -0.02, 0.0, 0.03, 0, 0.01, 0, -0.42],
        [-0.09, -0.024, -0.02, -0.045, 0, 0, 0, 0.02, 0.27],
    ]
    answers = model.predict(dict(zip(BASIC_COLUMNS, np.transpose(rows))))
    assert tuple(answers["label"]) == THREE


def test_using_a_model_loads_neither_scikit_learn_nor_numba():
    code = "import sys, pushlab.learning.classify.saving; "
    code += "print({'sklearn', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize(
    "change",
    [
        {"space": "none"},
        {"columns": ["x"]},
        {"classes": [[1, 0]]},
        {"flags": ["move"]},
        {"scaling": {"mean": [0], "scale": [0]}},
        {"scorer": {"linear": {"weights": [[1, 2]]}}},
        {"scorer": {"linear": {"weights": "text"}}},
        {"scorer": None},
        {"sharpness": None},
        {"envelope": {"low_rad": [0]}},
    ],
    ids=str,
)
def test_a_damaged_model_is_refused(model, change, tmp_path):
    pushlab.save_model(model, path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    path.write_text(json.dumps({**document, "model": {**document["model"], **change}}))
    with pytest.raises(PushlabError, match="damaged"):
        pushlab.load_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Pushlab model"),
        (b"\x80\x04K\x01.", "not a Pushlab model"),  # a pickle
        (b"[" * 100_000, "not a Pushlab model"),
        (json.dumps({"format": "pushlab-model", "version": 3}).encode(), "version 3"),
        (json.dumps({"format": "pushlab-model", "version": 1}).encode(), "damaged"),
    ],
    ids=["empty", "pickle", "nested", "newer", "hollow"],
)
def test_other_files_are_not_models(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(PushlabError, match=message):
        read_model(tmp_path / "model")


def test_missing_and_unusable_inputs_are_named(model):
    with pytest.raises(PushlabError, match="needs the columns"):
        model.predict({"t": np.zeros(2)})
    with pytest.raises(PushlabError, match="is nan"):
        model.predict(dict.fromkeys(BASIC_COLUMNS, np.nan))
