import json
import re

import numpy as np
import pytest
from made_samples import made_samples

from pushlab.cli.main import main
from pushlab.columns import MOTION_COLUMNS
from pushlab.data import select_rows
from pushlab.storage.tables import read_table, write_table


@pytest.fixture
def csv(tmp_path):
    def write(table=None, name="samples.csv"):
        write_table(tmp_path / name, made_samples(frames=3) if table is None else table)
        return str(tmp_path / name)

    return write


def test_evaluate_prints_the_table_and_writes_json(csv, tmp_path, capsys):
    assert main(["evaluate", csv(), "--json", str(tmp_path / "out.json")]) == 0
    text, data = capsys.readouterr().out, json.loads((tmp_path / "out.json").read_text())
    results = {(row["space"], row["learner"]): row for row in data["results"]}
    assert {(str(n), by) for n in range(1, 10) for by in ("amp", "svm", "knn")} <= set(results)
    selected = data["selected"]
    assert results[selected["space"], selected["learner"]]["accuracy"] == selected["accuracy"] == 1
    assert results["6", "svm"]["margin_move"] == results["6", "svm"]["margin_rotate"] > 0
    assert data["majority"] == 0.5
    assert "move and rotate mirror" in text and "Left out force: the samples have no force" in text
    assert "…" not in text and max(map(len, text.splitlines())) <= 100


def test_the_original_recipe_splits_samples_and_tunes_nothing(csv, tmp_path):
    main(["evaluate", csv(), "--recipe", "original", "--json", str(tmp_path / "out.json")])
    data = json.loads((tmp_path / "out.json").read_text())
    assert sum(data["pushes"].values()) > 24  # some pushes are on both sides
    assert all(
        r["setting"] == {"C": 10, "rate": 1} for r in data["results"] if r["learner"] == "svm"
    )


def test_coupled_labels_add_the_joint_and_first_tables(csv, capsys):
    main(["evaluate", csv(made_samples(("move", "rotate", "both"), pushes=4, frames=3))])
    text = capsys.readouterr().out
    assert "learnt jointly" in text and "first table" in text and "3 folds rather than 10" in text


def test_the_html_report_stands_alone_and_keeps_text_as_text(csv, tmp_path, capsys):
    report = tmp_path / "[bold]report.html"
    assert main(["evaluate", csv(name="<script>&.csv"), "--html", str(report)]) == 0
    html = report.read_text()
    sources = re.findall(r'(?:src|href)="(.{18})', html)
    assert len(sources) >= 8 and set(sources) == {"data:image/svg+xml"}
    assert "<script" not in html and "&lt;script&gt;&amp;.csv" in html
    assert "[bold]report.html" in capsys.readouterr().out


def test_train_then_predict_answers_every_row_in_order(csv, tmp_path):
    model, out = str(tmp_path / "model"), tmp_path / "out.csv"
    new = select_rows(made_samples(seed=1), np.array([239, 0, 0, 130]))
    assert main(["train", csv(), "-o", model]) == 0
    unlabelled = csv({name: new[name] for name in MOTION_COLUMNS}, "new.csv")
    assert main(["predict", model, unlabelled, "-o", str(out)]) == 0
    answers = read_table(out)
    assert answers["label"].tolist() == ["rotate", "move", "move", "rotate"]
    assert answers["rotate"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate missing.csv", "missing.csv"),
        ("evaluate empty.csv", "empty"),
        ("evaluate one.csv", "another label"),
        ("evaluate few.csv", "too few pushes"),
        ("evaluate nan.csv", "wz"),
        ("evaluate samples.csv --config typo.yaml", "did you mean"),
        ("evaluate samples.csv --json samples.csv", "also an input"),
        ("evaluate samples.csv --json same --html same", "same file"),
        ("evaluate samples.csv --task outcome", "pushes"),
        ("train samples.csv -o samples.csv", "also an input"),
        ("train samples.csv -o model --space nine", "unknown feature space"),
        ("train samples.csv -o model --space force", "no force"),
        ("predict samples.csv samples.csv -o out.csv", "not a Pushlab model"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(
    csv, tmp_path, monkeypatch, capsys, words, message
):
    table = made_samples(frames=2)
    csv(table)
    csv(select_rows(table, table["move"] == 1), "one.csv")
    csv(select_rows(table, table["push"] > 10), "few.csv")
    csv({**table, "wz": np.where(table["push"] == 3, np.nan, table["wz"])}, "nan.csv")
    (tmp_path / "empty.csv").touch()
    (tmp_path / "typo.yaml").write_text("marker: {colour: red}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    monkeypatch.chdir(tmp_path)
    assert main(words.split()) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
