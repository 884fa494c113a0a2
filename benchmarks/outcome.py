"""Errors are in mm and degrees, on pushes that the model did not learn from.

- **Real pushes** are in five folds, dealt three times. The peer is Zhou et al.'s stored
  predictions. It was fitted on 20% of each set, with force and the true outline, and is scored on
  all of it, so the 20% column is the like-for-like one. The model's constants were tuned with these
  sets in view.
- **Real curved runs** are each left out in turn. A knock is told from the log alone. How a path is
  cut was chosen with these runs in view.
- **Free play** is simulated, with poses from the BLORT stand-in. The marker never lifts.
- **Beyond the training pushes**, a model learns from part of a set and predicts the rest. How
  fast the intervals widen there was chosen with the real sets in view.
- **The tall box** is simulated. Its inputs are all known before the touch, with poses from the
  stand-in, and the [result](prediction.md#what-it-predicts) is measured afterwards.
- **Speed** is wall time on every core, with the kernels loaded. The simulated pushes are 80,
  repeated about the table. Predictions are by the largest model, with intervals and chances.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import tempfile
import time
import timeit
from math import degrees
from pathlib import Path
from typing import Callable, Iterator, Sequence

import numpy as np
from common import aimed, planar_pose, print_table, recorded_pushes
from free_play import Play, free_play
from joblib import Parallel, delayed

import pushlab
from pushlab.cli.main import main as command
from pushlab.columns import END_POSE, PLAN_COLUMNS
from pushlab.data import Rig, Table, join_tables, row_count, select_rows
from pushlab.geometry import pose_matrix, table_from_source
from pushlab.labels import protocol
from pushlab.learning.outcome.evaluation import FOLDS, coverage, mean_errors
from pushlab.learning.outcome.model import OutcomeModel
from pushlab.learning.outcome.results import RESULTS, THRESHOLDS, measured_results
from pushlab.learning.outcome.strokes import between, planar
from pushlab.settings import Settings, load_settings
from pushlab.shapes.cuboid import Cuboid
from pushlab.shapes.files import load_shape
from pushlab.simulation.equipment import TALL_BOX_M, equip
from pushlab.simulation.pushes import draw_push
from pushlab.simulation.rig import BlortStandIn, SimulatedRig
from pushlab.storage.recording.recorder import record
from pushlab.storage.tables import read_table

BLOCKS_M = {
    "rect1": (0.09, 0.09, 0.013),
    "rect2": (0.08991, 0.11258, 0.013),
    "rect3": (0.13501, 0.08994, 0.013),
}
THICKNESS_M, PUSHER_RADIUS_M = 0.013, 0.00475
# Of our error over the peer's, by the share trained on and the outline.
AIMS = {("80%", "given"): 0.65, ("80%", "learnt"): 0.8, ("20%", "given"): 0.85}
CURVED_AIM = np.array([0.001, np.radians(1)])
BATCH_AIM_S = 0.3


def planned_pushes(settings: Settings, count: int, seed: int) -> Table:
    """Free pushes whose inputs are all fixed before the touch: the pose at rest, and the plan."""
    rng, tracker, rows = np.random.default_rng(seed), BlortStandIn(settings, seed), []
    with SimulatedRig(settings, seed) as rig:

        def measure() -> np.ndarray:
            ticks = list(rig.rest(0.3, render=False))
            poses = pose_matrix([tracker.measure(tick)[1:] for tick in ticks])
            return table_from_source(ticks[0].truth.plane) @ poses.mean(axis=0)

        for _ in range(count):
            placement, (start, end, speed_m_s, *_) = draw_push(rig.scene, protocol("free"), rng)
            rig.place_box(*placement)
            plan = (*planar_pose(measure()), *start[:2], *end[:2], start[2], speed_m_s)
            list(rig.stroke(start[:2], end[:2], False, start[2], speed_m_s))
            after = measure()
            rows.append((*plan, *planar_pose(after), np.arccos(min(after[2, 2], 1))))
    return dict(zip((*PLAN_COLUMNS, "tip_z0", "speed", *END_POSE, "tilt"), np.array(rows).T))


def real_rig(path: Path) -> Rig:
    block = path.stem.split("_")[-1]
    if block in BLOCKS_M:
        return Rig(Cuboid(BLOCKS_M[block]), PUSHER_RADIUS_M)
    return Rig(
        load_shape(path.parents[1] / "outlines" / f"{block}.csv", THICKNESS_M), PUSHER_RADIUS_M
    )


def score_real(path: Path, trained: str, outline: str, seeds: int) -> dict[str, Sequence[float]]:
    """Return our mean errors, the peer's, and the shares that our intervals held."""
    pushes, tested, predicted = read_table(path), [], []
    rig = real_rig(path) if outline == "given" else Rig(None, None)
    for seed in range(seeds):
        order = np.random.default_rng(seed).permutation(row_count(pushes))
        for fold in np.array_split(order, FOLDS):
            rest = np.setdiff1d(order, fold)
            train, test = (rest, fold) if trained == "80%" else (fold, rest)
            learnt = {name: pushes[name][train] for name in PLAN_COLUMNS + END_POSE}
            plans = {name: pushes[name][test] for name in PLAN_COLUMNS}
            tested.append(select_rows(pushes, test))
            predicted.append(OutcomeModel.fit(learnt, rig, seed).predict(plans))
    truth, ours = join_tables(tested), join_tables(predicted)
    peer = mean_errors({name: truth[f"peer_{name}"] for name in END_POSE}, truth)
    return {
        "ours": mean_errors(ours, truth),
        "peer": peer,
        "held": [*coverage(ours, truth).values()],
    }


def score_tall(seed: int, counts: Sequence[int], tested: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the measured results, and those predicted after each count of recorded pushes."""
    settings, _ = equip(load_settings(overrides={"box.size_m": TALL_BOX_M}), "free")
    pushes, rig = recorded_pushes(settings, max(counts), seed)
    test = planned_pushes(settings, tested, 1000 + seed)
    plans = {name: test[name] for name in (*PLAN_COLUMNS, "tip_z0", "speed")}
    models = [OutcomeModel.fit(select_rows(pushes, slice(count)), rig, seed) for count in counts]
    return measured_results(test), np.array([model.predict(plans)["result"] for model in models])


def real_paths() -> list[Path]:
    folder = Path(os.environ.get("PUSHLAB_DATA", ""), "pushes", "outcomes")
    return sorted(folder.glob("*.csv"), key=lambda path: ("rect" not in path.stem, path))


def real(quick: bool) -> None:
    paths = real_paths()
    if not paths:
        print("\nReal pushes are left out: PUSHLAB_DATA does not name the data's folder.")
        return
    paths = [paths[0], paths[-1]] if quick else paths
    jobs = [(p, *case) for p in paths for case in AIMS if "given" in case or "rect" not in p.stem]
    scored = Parallel(2)(delayed(score_real)(*job, 1 if quick else 3) for job in jobs)
    scores, rows = dict(zip(jobs, scored)), []
    for path in paths:
        own = {case: scores[(path, *case)] for case in AIMS if (path, *case) in scores}
        ratios = dict.fromkeys(AIMS, "")
        for case, score in own.items():
            over = np.divide(score["ours"], score["peer"])
            aim = np.inf if "rect" in path.stem else AIMS[case]
            ratios[case] = ", ".join(aimed(f"{each:.2f}", each <= aim) for each in over)
        held, first = np.array([score["held"] for score in own.values()]), own["80%", "given"]
        span = f"{100 * held.min():.0f} to {held.max():.0%}"
        errors = map(_error_text, (first["peer"], first["ours"]))
        in_range = held.min() >= 0.85 and held.max() <= 0.95
        rows.append([path.stem, *errors, *ratios.values(), aimed(span, in_range)])
    header = ["Set", "Peer", "Pushlab, 80%", "Ratio, 80%", "80%, outline learnt", "20%"]
    caption = (
        "Real pushes: the mean errors, and ours over the peer's by the share trained on. For all "
        "but the rectangles, the three ratios aim at 0.65, 0.8 and 0.85. The 90% intervals of x, y "
        "and yaw should hold 85 to 95% in each case."
    )
    print_table(caption, [*header, "Intervals hold"], rows)


def score_beyond(name: str, learnt: Table, rest: Table, rig: Rig) -> tuple[str, np.ndarray]:
    """Return the errors over the prior's, in position and yaw, and the least coverage."""
    model = OutcomeModel.fit(learnt, rig)
    ours, prior = (model.predict(rest, corrected) for corrected in (True, False))
    ratios = np.divide(mean_errors(ours, rest), mean_errors(prior, rest))
    return name, np.append(ratios, min(coverage(ours, rest).values()))


def beyond(quick: bool) -> None:
    settings, _ = equip(load_settings(), "free")
    simulated, rig = recorded_pushes(settings, 150 if quick else 400, 0)
    sets = {"simulated": (simulated, rig)}
    for path in real_paths()[: 1 if quick else None]:
        sets[path.stem] = read_table(path), real_rig(path)
    lengths_m = np.hypot(*(simulated[f"tip_{a}1"] - simulated[f"tip_{a}0"] for a in "xy"))
    short, long = (select_rows(simulated, rows) for rows in (lengths_m < 0.02, lengths_m >= 0.02))
    jobs = [("simulated, strokes under 2 cm", short, long, rig)]
    for name, (pushes, rig) in sets.items():
        for axis, sign in itertools.product(("x0", "y0"), (1, -1)):
            half = sign * (pushes[axis] - np.median(pushes[axis])) < 0
            halves = select_rows(pushes, half), select_rows(pushes, ~half)
            kind = "real boxes" if "rect" in name else "real outlines"
            kind = name if name == "simulated" else kind
            jobs.append((f"{kind}, each half of the table", *halves, rig))
        if name.endswith("rect1"):
            strokes = read_table(real_paths()[0].parents[1] / "short_strokes.csv")
            jobs.append(("real boxes, 1 cm strokes on one face", strokes, pushes, rig))
    scores = Parallel(2)(delayed(score_beyond)(*job) for job in jobs)
    rows = []
    for name in dict(scores):
        position, yaw, held = np.array([figures for each, figures in scores if each == name]).T
        rows.append([name, f"{position.max():.2f}, {yaw.max():.2f}", f"{held.min():.0%}"])
    header = ["Trained on", "Error over the prior's", "90% intervals hold"]
    print_table("Beyond the training pushes, in the worst set, half and axis:", header, rows)


def knock_free_stretches(log: Table) -> Iterator[slice]:
    """Rows over which the tip goes 5 cm, one from every centimetre.

    A knock is told from the log alone: for 40 ms the block goes 2.5 times as fast as the tip.
    """
    stamps, tip = log["t"], log["tip_x"] + 1j * log["tip_y"]
    block_m, tip_m = (abs(each[10:] - each[:-10]) for each in (log["x"] + 1j * log["y"], tip))
    knocks_s = stamps[5:-5][block_m > np.maximum(2.5 * tip_m, 0.004)]
    travel_m = np.append(0, abs(np.diff(tip)).cumsum())
    for from_m in np.arange(0, travel_m[-1] - 0.05, 0.01):
        first, last = travel_m.searchsorted([from_m, from_m + 0.05])
        if not ((knocks_s > stamps[first] - 0.1) & (knocks_s < stamps[last] + 0.1)).any():
            yield slice(first, last + 1)


def stretch_errors(model: OutcomeModel, log: Table) -> np.ndarray:
    """Return (stretches, 2, 2): along the path and along its chord, in metres and radians."""
    poses = np.column_stack([log[name] for name in ("x", "y", "yaw")])
    tips, misses = np.column_stack([log["tip_x"], log["tip_y"]]), []
    for rows in knock_free_stretches(log):
        paths = tips[rows], tips[rows][[0, -1]]
        ends = np.array([pushlab.rollout(model, poses[rows][0], path)[-1] for path in paths])
        misses.append(between(ends, poses[rows][-1]))
    return np.stack([abs(planar(np.array(misses))), abs(np.array(misses)[..., 2])], axis=-1)


def curved(quick: bool) -> None:
    logs = sorted(Path(os.environ.get("PUSHLAB_DATA", ""), "pushes", "curved").glob("*.csv"))
    if not logs:
        print("\nCurved runs are left out: PUSHLAB_DATA does not name the data's folder.")
        return
    rig = ["--box", *map(str, BLOCKS_M["rect1"]), "--marker-radius", str(PUSHER_RADIUS_M)]
    errors = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(None):
        bags = {log: f"{folder}/{log.stem}.bag" for log in logs}
        for log, bag in bags.items():
            command(["import", str(log), "--label", "free", "-o", bag, *rig])
        for log in logs:
            others = pushlab.load_data(bag for other, bag in bags.items() if other != log)
            errors[log.stem] = stretch_errors(pushlab.train(others, "outcome"), read_table(log))
    errors["all"] = np.concatenate(list(errors.values()))
    rows = [
        [name, len(each), *map(_error_text, (*np.median(each, 0), np.quantile(each[:, 0], 0.9, 0)))]
        for name, each in errors.items()
    ]
    rows[-1][2] = aimed(rows[-1][2], (np.median(errors["all"][:, 0], 0) <= CURVED_AIM).all())
    header = ["Left out", "Stretches", "Median", "Median by the chord", "90th percentile"]
    caption = "Real curved runs, after 5 cm without a knock. The median of all aims at 1 mm and 1°."
    print_table(caption, header, rows)


def play_errors(model: OutcomeModel, play: Play) -> np.ndarray:
    """Return (stretches, 2), over each 5 cm of the true path that moves the object 2 cm or more."""
    travel_m = np.append(0, np.linalg.norm(np.diff(play.tips, axis=0), axis=1).cumsum())
    cuts, misses = travel_m.searchsorted(np.arange(0, travel_m[-1], 0.05)), []
    for first, last in zip(cuts, cuts[1:]):
        if abs(planar(play.poses[last] - play.poses[first])) > 0.02:
            end = pushlab.rollout(model, play.poses[first], play.tips[first : last + 1])[-1]
            misses.append(between(end, play.poses[last]))
    return np.column_stack([abs(planar(np.array(misses))), abs(np.array(misses)[:, 2])])


def learnt_from(play: Play, settings: Settings) -> OutcomeModel:
    with tempfile.TemporaryDirectory() as folder:
        record(f"{folder}/play.bag", [(play.tracks, play.rig)], "simulated", "free", settings)
        return pushlab.train(pushlab.load_data(folder), "outcome")


def score_play(shape: str | None) -> list[str]:
    settings = load_settings(overrides={"simulation.shape": shape})
    test, row = free_play(settings, 60, 1), [shape or "box"]
    for knock_every_s in (0, 6):
        model = learnt_from(free_play(settings, 120, 0, knock_every_s), settings)
        errors = play_errors(model, test)
        row += map(_error_text, (np.median(errors, 0), errors.mean(0)))
    return row


def play(quick: bool) -> None:
    shapes = ["tee"] if quick else [None, "tee", "ell", "can", "mug", "lump"]
    rows = Parallel(2)(map(delayed(score_play), shapes))
    header = ["Object", "Median", "Mean", "Median, knocked every 6 s", "Mean"]
    title = "Learnt from two minutes of simulated free play, after 5 cm of other play:"
    print_table(title, header, rows)


def tall(quick: bool) -> None:
    seeds, counts, tested = (1, [100], 100) if quick else (4, [100, 500], 400)
    runs = Parallel(2)(delayed(score_tall)(seed, counts, tested) for seed in range(seeds))
    measured, predicted = (np.hstack(part) for part in zip(*runs))
    kinds = [measured == name for name in RESULTS]
    rows = [["share of pushes", "", *(f"{kind.mean():.0%}" for kind in kinds)]]
    for count, right in zip(counts, predicted == measured):
        recalls = (f"{right[kind].mean():.0%}" for kind in kinds)
        rows.append([f"right, learnt from {count}", f"{right.mean():.1%}", *recalls])
    title = f"Simulated tall box: the result of {len(measured):,} planned pushes ({THRESHOLDS})."
    print_table(title, ["", "All", *RESULTS], rows)


def speed(quick: bool) -> None:
    rows = []
    objects = {"flat box": {}, "tall box": {"box.size_m": TALL_BOX_M}}
    objects.update({kind: {"simulation.shape": kind} for kind in ("tee", "can", "lump")})
    for name, overrides in list(objects.items())[: 2 if quick else None]:
        settings, _ = equip(load_settings(overrides=overrides), "free")
        pushes, rig = recorded_pushes(settings, 40 if quick else 80, 0)
        many = select_rows(pushes, np.arange(10_000) % row_count(pushes))
        # Moved about the table, or the model would know them for repeats and do less work.
        for axis, shift_m in zip("xy", np.random.default_rng(0).uniform(-0.05, 0.05, (2, 10_000))):
            for column in (f"{axis}0", f"{axis}1", f"tip_{axis}0", f"tip_{axis}1"):
                many[column] += shift_m
        OutcomeModel.fit(pushes, rig)  # loads the kernels
        fits = []
        for count in (100, 1000, 10_000):
            started_s = time.perf_counter()
            model = OutcomeModel.fit(select_rows(many, slice(count)), rig)
            fits.append(f"{time.perf_counter() - started_s:.1f} s")
        rows.append([name, *prediction_times(model, many), *fits])
    for path in (each for each in real_paths() if "butter" in each.stem):
        pushes = read_table(path)
        many = select_rows(pushes, np.arange(10_000) % row_count(pushes))
        times = prediction_times(OutcomeModel.fit(pushes, real_rig(path)), many)
        rows.append(["real butterfly, 636 vertices", *times, "", "", ""])
    header = ["Object", "Predict 1", "Roll out 30 points", "Predict 10,000", "Train on 100"]
    title = f"Speed. A batch of 10,000 aims at {BATCH_AIM_S} s."
    print_table(title, [*header, "on 1,000", "on 10,000"], rows)


def prediction_times(model: OutcomeModel, many: Table) -> list[str]:
    ones = [select_rows(many, [row]) for row in range(40)]
    plans = np.column_stack([many[name][:40] for name in PLAN_COLUMNS])
    paths = [(plan[:3], np.linspace(plan[3:5], plan[5:], 30)) for plan in plans]
    one_s = np.mean([_seconds(model.predict, one) for one in ones])
    rollout_s = np.mean([_seconds(pushlab.rollout, model, *each) for each in paths])
    many_s = _seconds(model.predict, many)
    batch = aimed(f"{many_s:.2f} s", many_s <= BATCH_AIM_S)
    return [f"{1000 * one_s:.2f} ms", f"{1000 * rollout_s:.2f} ms", batch]


def _seconds(function: Callable[..., object], *arguments: object) -> float:
    return float(np.median(timeit.repeat(lambda: function(*arguments), number=1, repeat=3)))


def _error_text(errors: Sequence[float]) -> str:
    return f"{1000 * errors[0]:.2f}, {degrees(errors[1]):.2f}"


def main() -> None:
    parts = {part.__name__: part for part in (real, curved, play, beyond, tall, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", choices=parts)
    args = parser.parse_args()
    for name in [args.only] if args.only else parts:
        parts[name](args.quick)


if __name__ == "__main__":
    main()
