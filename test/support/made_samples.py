"""Samples tables made from a formula, for tests and benchmarks that need no simulator."""

import numpy as np

from pushlab.labels import FLAGS, PROTOCOLS

HALF_WIDTH_M = 0.06


def made_samples(labels=("move", "rotate"), pushes=12, frames=10, seed=0, noise=1.0):
    """`pushes` of each label, each within its protocol's bands and turning with its offset."""
    random = np.random.default_rng(seed)
    protocols = [PROTOCOLS[label] for label in labels for _ in range(pushes)]

    def per_push(low, high):
        return np.repeat(random.uniform(low, high, len(protocols)), frames)

    def within(band):
        return per_push(*np.transpose([getattr(each, band) for each in protocols]))

    def noisy(values, size):
        return values + random.normal(0, size * noise, len(protocols) * frames)

    offset = within("offset") * np.sign(per_push(-1, 1))
    height, angle = within("height"), within("angle_rad") * np.sign(per_push(-1, 1))
    speed, heading = per_push(0.02, 0.1), per_push(-np.pi, np.pi)
    box_speed = speed * np.cos(angle) / (1 + offset**2)
    table = {
        "x": noisy(-0.09, 0.0005),
        "y": noisy(offset * HALF_WIDTH_M, 0.001),
        "z": noisy((height - 0.5) * 0.1, 0.001),
        "vx": noisy(box_speed * np.cos(heading), 0.002),
        "vy": noisy(box_speed * np.sin(heading), 0.002),
        "vz": noisy(0, 0.002),
        "wx": noisy(0, 0.02),
        "wy": noisy(10 * speed * (height > 0.7), 0.02),
        "wz": noisy(-15 * box_speed * offset, 0.02),
    }
    flags = {flag: np.repeat([int(flag in p.flags) for p in protocols], frames) for flag in FLAGS}
    marker = {
        "tip_vx": noisy(speed * np.cos(angle), 0.002),
        "tip_vy": noisy(speed * np.sin(angle), 0.002),
        "tip_vz": noisy(0, 0.002),
        "angle": noisy(angle, 0.03),
    }
    return {**table, **flags, "push": np.repeat(np.arange(len(protocols)), frames), **marker}


def with_random_labels(table, seed):
    """Deal the pushes' labels out again at random, a push at a time."""
    _, first_rows, push_of_row = np.unique(table["push"], return_index=True, return_inverse=True)
    rows = np.random.default_rng(seed).permutation(first_rows)[push_of_row]
    return {**table, **{flag: table[flag][rows] for flag in FLAGS if flag in table}}
