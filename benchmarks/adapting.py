"""Simulated: the centre of mass moves by a quarter of the object's length, and nobody tells the
pilot. It steers boxes, Ts, Ls and prisms to random goals, from poses with 1 mm and 0.4° of noise.
Its model is scored on strokes that it never saw, by how far the outline ends from its prediction.
"""

from __future__ import annotations

import argparse

import numpy as np
from common import aimed, planar_pose, print_table
from joblib import Parallel, delayed

import pushlab
from pushlab.columns import PUSH_COLUMNS
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig

FIRST_SEED = 9000  # the pilot was tuned on seeds below 1000
KINDS = (None, "tee", "ell", "prism")  # the first is a box
BEFORE, AFTER = 20, 10  # pushes
MOVED_SHARE = 0.25
TESTS = 40
NOISE = (0.001, 0.001, 0.007)


def steer(rig, pilot, pushes, rng):
    middle = rig.scene.middle()[:2]
    rig.place_box(*middle, 0.0)
    rig.put_marker(target := middle + (0.25, 0), pilot.height_m)
    pilot.pause()
    while pilot.pushes < pushes:
        if pilot.arrived or pilot.goal is None:
            pilot.goal = (*middle + rng.uniform(-0.1, 0.1, 2), rng.uniform(-np.pi, np.pi))
        truth = rig.follow(target, render=False).truth
        pose = rng.normal(planar_pose(truth.table_from_box), NOISE)
        target = pilot.step(pose, truth.marker_on_table[:2])


def unseen_pushes(rig, height_m, rng):
    """Strokes that go 4 cm in, from anywhere round the outline and up to 30° off its normal."""
    footprint, radius_m, rows = rig.scene.footprint, rig.scene.marker_radius_m, []
    while len(rows) < TESTS:
        face = rng.choice(
            len(footprint.vertices), p=footprint.lengths_m / footprint.lengths_m.sum()
        )
        touch = complex(*footprint.vertices[face] + rng.uniform(0.1, 0.9) * footprint.edges[face])
        way = footprint.inward[face] * np.exp(1j * rng.uniform(-0.5, 0.5))
        ends = touch - radius_m * footprint.inward[face] + way * np.array([-0.01, 0.04])
        ends = np.c_[ends.real, ends.imag]
        if footprint.distance_m(ends[0]) > radius_m + 0.005:
            place = rig.scene.middle()[:2]
            rig.place_box(*place, 0.0)
            *_, last = rig.stroke(*(ends + place), False, height_m, 0.1)
            rows.append(
                [*place, 0, *planar_pose(last.truth.table_from_box), *(ends + place).ravel()]
            )
    return dict(zip(PUSH_COLUMNS, np.array(rows).T))


def error_m(model, pushes, footprint):
    """The mean over the pushes of the RMS distance between the outline's points."""
    corners, predicted = footprint.vertices @ (1, 1j), pushlab.predict(model, pushes)
    placed = [
        (each["x1"] + 1j * each["y1"])[:, None] + np.outer(np.exp(1j * each["yaw1"]), corners)
        for each in (predicted, pushes)
    ]
    return np.sqrt((abs(placed[0] - placed[1]) ** 2).mean(axis=1)).mean()


def trial(seed):
    rng = np.random.default_rng(seed)
    # From one side of the centroid to the other, so that it stays well over every base.
    first, second = (np.array([side * MOVED_SHARE / 2, 0]) for side in rng.permutation([-1, 1]))
    rig = SimulatedRig(
        load_settings(),
        seed,
        arm=True,
        shape=KINDS[seed % len(KINDS)],
        scene_seed=seed,
        table_friction=rng.uniform(0.25, 0.7),
        marker_friction=rng.uniform(0.15, 0.7),
        mass_offset=tuple(first),
    )
    footprint = rig.scene.footprint
    pilot = pushlab.Pilot(shape=rig.scene.stance.shape, marker_radius=rig.scene.marker_radius_m)
    steer(rig, pilot, BEFORE, rng)
    model = pilot.model
    before_m = error_m(model, unseen_pushes(rig, pilot.height_m, rng), footprint)
    rig.move_mass(second)
    steer(rig, pilot, BEFORE + AFTER, rng)
    pushes = unseen_pushes(rig, pilot.height_m, rng)
    return before_m, error_m(model, pushes, footprint), error_m(pilot.model, pushes, footprint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    count = 2 if parser.parse_args().quick else 20
    errors_m = np.array(Parallel(2)(delayed(trial)(FIRST_SEED + each) for each in range(count)))
    ratios = errors_m[:, 2] / errors_m[:, 0]
    pooled = errors_m[:, 2].mean() / errors_m[:, 0].mean()
    print_table(
        f"The mean error of {count} models. Aim: back within 1.5x in {AFTER} pushes.",
        [
            f"After {BEFORE} pushes",
            "Once it has moved",
            f"{AFTER} pushes later",
            "Ratio",
            "Within 1.5x",
        ],
        [
            [
                *(f"{1000 * each:.1f} mm" for each in errors_m.mean(axis=0)),
                aimed(f"{pooled:.2f}", pooled <= 1.5),
                f"{(ratios <= 1.5).sum()} of {count}",
            ]
        ],
    )


if __name__ == "__main__":
    main()
