"""Pictures of pushes, from `show` and in the report."""

import base64
import html
import re
import shlex
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from made_samples import made_samples
from outcome_pushes import RADIUS_M, SIZE_M, made_pushes
from scripted_pushes import RIG, SETTINGS, push_tracks
from stored_pushes import make_recording

import pushlab
from pushlab.cli.main import main
from pushlab.data import select_rows
from pushlab.reporting import looks
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import write_table

VERSION_1 = Path(__file__).parents[1] / "storage/recording/recording_v1.bag"
ODD = 17


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_pushes(path, count=30, seed=0, odd=None):
    pushes = made_pushes(count, seed)
    if odd is not None:
        pushes["yaw1"][odd] += 0.7
    write_table(path, pushes)
    return pushes


def texts(svg):
    nodes = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(node.itertext()) for node in nodes]


def shown(words):
    assert main(["show", *shlex.split(words), "-o", "out.svg"]) == 0
    return texts(Path("out.svg").read_bytes())


def drawn(axes, label):
    return next(line for line in axes.lines if line.get_label() == label).get_xydata()


def test_a_push_is_drawn_where_and_as_fast_as_it_happened():
    tracks = push_tracks(speed=0.05, spin=0.2, offset=-0.5, yaw=np.pi / 2)
    wrench = np.zeros((len(tracks.object), 7))
    wrench[:, 0], wrench[30:60, 1] = tracks.object[:, 0], 2.0
    record("a.bag", [(replace(tracks, wrench=wrench), RIG)], "camera", "free", SETTINGS)
    data = pushlab.load_data("a.bag")
    above, gap, speed, turning, force = looks.at_push(data, 0, None).figure.axes
    before, after = (drawn(above, name)[:-1] for name in ("before", "after"))
    np.testing.assert_allclose(np.ptp(before, axis=0), (120, 180), atol=1)
    np.testing.assert_allclose(after.mean(0) - before.mean(0), (0, 50), atol=1)
    np.testing.assert_allclose(
        drawn(above, "first contact")[0] - before.mean(0), (30, -90), atol=1.5
    )
    halfway = [
        (gap, "marker", 0),
        (speed, "object", 50),
        (turning, "object", 11.5),
        (force, "marker", 2),
    ]
    for axes, whose, value in halfway:
        assert np.interp(0.5, *drawn(axes, whose).T) == pytest.approx(value, abs=0.3)


def test_the_overview_names_an_odd_push_with_a_command_that_shows_it(capsys):
    write_pushes("my pushes.csv", odd=ODD)
    picture = " ".join(shown("'my pushes.csv' --marker-radius 0.01"))
    words, command = capsys.readouterr().out.split("The oddest:\n")[1].splitlines()[:2]
    assert words.startswith(f"  push {ODD}: ended") and words.strip() in picture
    assert "--marker-radius 0.01" in command and main(shlex.split(command)[1:]) == 0
    own = texts(Path(f"push_{ODD}.svg").read_bytes())
    assert {"before", "after", "predicted", "first contact"} <= set(own)
    assert words.split("ended")[1] in " ".join(own) and "24 of the other pushes" in " ".join(own)


def test_a_given_model_makes_the_prediction():
    write_pushes("a.csv")
    write_pushes("b.csv", 2, seed=1)
    model = pushlab.train(pushlab.load_data("a.csv", box=SIZE_M))
    data = pushlab.load_data("b.csv")
    look = looks.at_push(data, 1, looks.NamedModel("m", model))
    predicted = pushlab.predict(model, data)
    middle_mm = drawn(look.figure.axes[0], "predicted")[:-1].mean(0)
    np.testing.assert_allclose(
        middle_mm / 1000, [predicted["x1"][1], predicted["y1"][1]], atol=1e-6
    )
    pushlab.save_model(model, "model.json")
    assert "by the model model.json" in " ".join(shown("b.csv --model model.json"))
    assert "it takes 5 other pushes" in " ".join(shown("b.csv --push 1"))


def test_a_folders_tables_are_predicted_together_only_if_known_to_be_of_one_object():
    Path("both").mkdir()
    write_pushes("both/a.csv", 4)
    write_pushes("both/b.csv", 4, seed=1)
    assert "No prediction: it takes 5 other pushes" in " ".join(shown("both"))
    rig = f"--box {' '.join(map(str, SIZE_M))} --marker-radius {RADIUS_M}"
    assert "from 7 of the other" in " ".join(shown(f"both {rig}"))


def test_a_folder_of_unlike_files_is_shown_as_its_refusal_advises(capsys):
    Path("both").mkdir()
    write_pushes("both/a.csv", 2)
    write_table("both/b.csv", {**made_pushes(2, 1), "simulated": np.ones(2, int)})
    assert main(["show", "both", "-o", "out.svg"]) == 1 and "--pool" in capsys.readouterr().err
    assert "push, counted through all the files" in shown("both --pool")


def test_a_lone_push_is_not_called_odd():
    write_pushes("a.csv", 1)
    words = " ".join(shown("a.csv"))
    assert "1 push from a table" in words and "No push stands out" in words
    assert "oddest" not in words


def test_a_recording_of_version_1_is_shown():
    assert {"before", "during", "speed (mm/s)"} <= set(shown(f"{VERSION_1} --push 0"))


def test_a_push_without_a_box_pose_shows_the_marker_alone():
    make_recording("a.bag")
    data = pushlab.load_data("a.bag")
    unseen = dict.fromkeys(("x0", "y0", "yaw0", "x1", "y1", "yaw1"), np.full(3, np.nan))
    tracks = {n: each for n, each in data.read_tracks([1]).items() if n.startswith(("t", "push"))}
    unseen["tip_x1"] = data.pushes["tip_x1"] + [0.02, 0, 0]
    data = replace(data, pushes={**data.pushes, **unseen}, read_tracks=lambda _: tracks)
    look = looks.at_push(data, 1, None)
    assert "The marker went 5" in look.lines[1] and "was not tracked" in look.lines[2]
    assert [axes.get_ylabel() for axes in look.figure.axes[1:]] == ["speed (mm/s)"]
    assert "where the median is" in looks.at_all(data, "a", None, ()).lines[3]


def test_a_turn_that_was_not_seen_is_neither_drawn_nor_missed():
    write_table("a.csv", {**made_pushes(12), "t0": np.arange(12.0), "label": np.full(12, 7)})
    data = pushlab.load_data("a.csv", box=SIZE_M)
    data = replace(data, pushes={**data.pushes, "yaw1": np.full(12, np.nan)})
    text = " ".join(looks.at_push(data, 1, None).lines)
    assert "push 1 (7)" in text and "mm from its prediction" in text and "°" not in text
    assert "miss (°)" not in [a.get_ylabel() for a in looks.at_all(data, "a", None, ()).figure.axes]


def test_a_bent_stroke_is_drawn_along_its_path():
    tracks = push_tracks(yaw=0.0, seconds=2.0)
    tracks.marker[:, 2] += 0.02 * np.sin(np.pi * np.clip((tracks.marker[:, 0] - 101) / 2, 0, 1))
    record("a.bag", [(tracks, RIG)], "camera", "free", SETTINGS)
    data = pushlab.load_data("a.bag")
    path = drawn(looks.at_push(data, 0, None).figure.axes[0], "marker, ring to disc")
    strokes = drawn(looks.at_all(data, "a", None, ()).figure.axes[0], "strokes, from the dot")[:-1]
    assert np.ptp(path[:, 1]) == pytest.approx(20, abs=2)
    assert np.ptp(strokes[:, 1]) == pytest.approx(20, abs=2)


@pytest.mark.parametrize("push", ["", "--push 0"])
def test_a_name_stays_text(push):
    name = "a$\\x^$<b>&\x07日.bag"
    make_recording(name, pushes=1)
    title = "a$\\x^$<b>&\\x07日.bag"
    assert any(each.startswith(title) for each in shown(f"{shlex.quote(name)} {push}"))


@pytest.mark.parametrize("form", ["svg", "pdf", "png"])
def test_a_picture_replaces_only_one_of_pushlabs(form, capsys):
    from matplotlib.figure import Figure

    write_pushes("a.csv", 2)
    Figure().savefig(f"mine.{form}")
    mine = Path(f"mine.{form}").read_bytes()
    words = ["show", "a.csv", "--push", "0", "-o"]
    assert main([*words, f"out.{form}"]) == main([*words, f"out.{form}"]) == 0
    assert Path(f"out.{form}").read_bytes()[:5] == mine[:5]
    assert main([*words, f"mine.{form}"]) == 1 and Path(f"mine.{form}").read_bytes() == mine
    assert "is not an earlier picture" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("a.csv -o out.jpg", "end it in .svg"),
        ("a.csv --push 2 -o out.svg", "numbered from 0 to 1"),
        (". --push 0 -o out.svg", "name one of them"),
        ("samples.csv -o out.svg", "no poses to draw"),
    ],
)
def test_a_mistake_gets_one_line(words, reason, capsys):
    write_pushes("a.csv", 2)
    write_table("samples.csv", made_samples())
    assert main(["show", *words.split()]) == 1 and not list(Path().glob("out*"))
    assert reason in capsys.readouterr().err


def report(*paths):
    assert main(["evaluate", *paths, "--html", "report.html"]) == 0
    return Path("report.html").read_text()


def test_the_report_draws_the_worst_push_and_numbers_it_as_its_file_does():
    write_pushes("a.csv", 20)
    write_pushes("b.csv", 20, seed=1, odd=ODD)
    page = report("a.csv", "b.csv")
    assert page.index("What was learnt") < page.index("How far to trust") < page.index("<figure")
    worst = page.split("predicted worst")[1].split("</figure>")[0]
    assert f"b.csv, push {ODD}: ended" in worst
    assert "predicted" in texts(base64.b64decode(re.search(r'base64,(.*?)"', worst)[1]))
    command = html.unescape(re.search("<code>(.*?)<", worst)[1])
    assert command == f"pushlab show b.csv --push {ODD} -o push_{ODD}_b.svg"


def test_the_report_names_a_mislabelled_push_before_the_grid():
    write_table("a.csv", made_samples())
    table = made_samples(seed=1)
    wrong = table["push"] == 5
    table["move"][wrong], table["rotate"][wrong] = table["rotate"][wrong], table["move"][wrong]
    write_table("b.csv", select_rows(table, table["push"] > 1))
    page = report("a.csv", "b.csv")
    order = ["can tell “move” and “rotate”", "How far", "b.csv, push 5: labelled", "Feature spaces"]
    assert sorted(order, key=page.index) == order and "wrong in 10 of 10 samples" in page


def test_the_report_draws_a_mislabelled_push_of_a_recording():
    make_recording("move.bag", pushes=5)
    make_recording("rotate.bag", "rotate", pushes=6, seed=1)
    assert main(["edit", "rotate.bag", "-o", "slip.bag", "--relabel", "4=move"]) == 0
    worst = report("move.bag", "slip.bag").split("labelled worst")[1].split("</figure>")[0]
    assert "slip.bag, push 4: labelled move, but taken for rotate" in worst
    assert "<img" in worst and "pushlab show slip.bag --push 4" in worst


def test_the_boundary_is_the_winners_where_its_space_is_a_plane():
    from pushlab.learning.classify.evaluation import evaluate
    from pushlab.reporting.figures import evaluation_figures
    from pushlab.reporting.findings import describe

    whole = evaluate(made_samples())
    for space, words in (("8", "The boundary of the winner, "), ("1", "The winner, ")):
        splits = [
            each._replace(results=[r for r in each.results if r.candidate.space == space])
            for each in whole.splits
        ]
        evaluation = replace(whole, splits=splits)
        caption, figure = list(evaluation_figures(evaluation, None))[1]
        assert caption.startswith(words + describe(evaluation.winner.candidate))
        assert ("max-norm" if space == "8" else "score") in figure.axes[0].get_xlabel()


def test_a_linear_boundary_is_drawn_straight():
    from pushlab.learning.classify.evaluation import evaluate
    from pushlab.reporting.figures import _plane

    evaluation = evaluate(made_samples(pushes=6, frames=5))
    results = evaluation.splits[0].results
    result = next(r for r in results if (r.candidate.space, r.candidate.learner) == ("6", "svm"))
    axes = _plane(evaluation.samples, result).axes[0]
    line = next(each for each in axes.collections if not len(each.get_facecolor()))
    points = axes.transLimits.transform(line.get_paths()[0].vertices)
    along, across = np.linalg.svd(points - points.mean(0), compute_uv=False)
    assert across < 1e-5 * along
