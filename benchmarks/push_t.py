"""The published `gym-pusht`, unchanged, solved through the public API; a pixel is a millimetre. The
pilot is told the T's outline, the pusher's radius and the bounds of the actions. All else is learnt
from 20 random strokes. **Pushlab is given the state and the outline, while the published policies
see pixels**, so the rows are not like for like. Their figures are from LeRobot's model cards.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from common import aimed, print_table

import pushlab
from pushlab.columns import PUSH_COLUMNS

HOME = Path(__file__).resolve().parents[1] / ".build" / "push_t"
# They need Python 3.10. Their dependencies would replace this environment's OpenCV and NumPy.
PACKAGES = "gym-pusht==0.1.8 pymunk<7 gymnasium pygame farama-notifications cloudpickle"
PIXEL_M = 0.001
TEE_M = PIXEL_M * np.array(
    [(-60, 0), (60, 0), (60, 30), (15, 30), (15, 120), (-15, 120), (-15, 30), (-60, 30)]
)
PUSHER_RADIUS_M, AREA_M = 15 * PIXEL_M, (0, 0, 512 * PIXEL_M, 512 * PIXEL_M)
WITHIN = (0.002, 0.02)  # inside the 95% overlap that counts as success
STROKES, MODELS = 20, 10  # the seeds are shared among so many models, so that none is lucky
# The pilot was tuned on the seeds from 100,000 on, and these start at 0.
PUBLISHED = [
    ["Diffusion Policy", "206 demonstrations, of 125 steps on average", "65.4%", "", ""],
    ["VQ-BeT", "the same", "63.8%", "", ""],
]


def make_environment():
    if not HOME.exists():
        install = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", HOME]
        subprocess.run([*install, *PACKAGES.split()], stdout=sys.stderr, check=True)
    sys.path.append(str(HOME))
    import gym_pusht  # noqa: F401
    import gymnasium

    return gymnasium.make("gym_pusht/PushT-v0", obs_type="state")


def split(state):
    """The block's pose and the pusher's place."""
    return state[2:] * (PIXEL_M, PIXEL_M, 1), state[:2] * PIXEL_M


def random_push(environment, rng):
    """From 1 cm off a random point of the outline, at up to 35° to its normal, for 3 to 7 cm."""
    block = [256, 256, rng.uniform(-np.pi, np.pi)]
    (x, y, yaw), _ = split(environment.reset(options={"reset_to_state": [20, 20, *block]})[0])
    ring = shapely.geometry.polygon.orient(shapely.Polygon(TEE_M).buffer(PUSHER_RADIUS_M + 0.01))
    along_m = rng.uniform(0, ring.length - 1e-4) + np.array([0, 1e-4])
    points = shapely.get_coordinates(shapely.line_interpolate_point(ring.exterior, along_m))
    start, beside = x + 1j * y + np.exp(1j * yaw) * (points @ (1, 1j))
    heading_rad = np.angle(1j * (beside - start)) + rng.uniform(-0.6, 0.6)
    end = start + rng.uniform(0.03, 0.07) * np.exp(1j * heading_rad)
    pusher = [start.real / PIXEL_M, start.imag / PIXEL_M]
    state, _ = environment.reset(options={"reset_to_state": [*pusher, *block]})
    before, tip_before = split(state)
    for target in np.interp(range(1, 15), (0, 4), (start, end)):  # and then it comes to rest
        state, *_ = environment.step(np.array([target.real, target.imag]) / PIXEL_M)
    after, tip_after = split(state)
    return [*before, *after, *tip_before, *tip_after]


def learn(environment, seed, folder):
    rng = np.random.default_rng(seed)
    rows = [random_push(environment, rng) for _ in range(STROKES)]
    pushes, outline = folder / "pushes.csv", folder / "tee.csv"
    pd.DataFrame(rows, columns=PUSH_COLUMNS).to_csv(pushes, index=False)
    pd.DataFrame(TEE_M, columns=["x", "y"]).to_csv(outline, index=False)
    data = pushlab.load_data(pushes, shape=outline, height=0.03, marker_radius=PUSHER_RADIUS_M)
    return pushlab.train(data, "outcome")


def solve(environment, model, seed, steps_s):
    """Return the number of steps to success, or infinity."""
    state, info = environment.reset(seed=seed)
    goal = info["goal_pose"] * (PIXEL_M, PIXEL_M, 1)
    pilot = pushlab.Pilot(model, goal, AREA_M, within=WITHIN, speed=0.5, period=0.1)
    for step in range(1, environment.spec.max_episode_steps + 1):
        started_s = time.perf_counter()
        try:
            target = pilot.step(*split(state))
        except pushlab.Unreachable as error:
            print(f"seed {seed}: {error}", file=sys.stderr)
            break
        steps_s.append(time.perf_counter() - started_s)
        state, _, _, _, info = environment.step(target / PIXEL_M)
        if info["is_success"]:
            return step
    return np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    seeds = 20 if parser.parse_args().quick else 1000
    environment, steps_s = make_environment(), []
    with tempfile.TemporaryDirectory() as folder:
        models = [learn(environment, seed, Path(folder)) for seed in range(MODELS)]
    steps = np.array([solve(environment, models[n % MODELS], n, steps_s) for n in range(seeds)])
    solved = steps[np.isfinite(steps)]
    median_ms, slow_ms = 1000 * np.quantile(steps_s, (0.5, 0.99))
    share, median = len(solved) / seeds, np.median(steps)
    ours = [
        "Pushlab",
        f"{STROKES} random strokes",
        aimed(f"{share:.1%}", share >= 0.995),
        aimed(f"{median:.0f}, {solved.max():.0f}", median <= 62),
        aimed(f"{median_ms:.2f} ms, {slow_ms:.1f} ms", median_ms <= 2 and slow_ms <= 30),
    ]
    print_table(
        f"{seeds:,} seeds, shared among {MODELS} models. Aims: 99.5%, in a median of 62 steps; "
        "2 and 30 ms.",
        ["", "Learns from", "Solved", "Steps: median, most", "A step: median, 99th percentile"],
        [ours, *PUBLISHED],
    )


if __name__ == "__main__":
    main()
