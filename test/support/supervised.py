"""A supervisor on the simulated rig, told the truth, with a clock that the test winds."""

import numpy as np

from pushlab.control.supervisor import PERIOD_S, Supervisor
from pushlab.data import Rig, Tracks
from pushlab.geometry import pose_matrix, pose_row
from pushlab.settings import load_settings
from pushlab.simulation.rig import SimulatedRig

AREA = (-0.3, -0.3, 0.3, 0.3)


def flat_pose(x, y, yaw, z=0.0):
    return pose_matrix([x, y, z, 0, 0, np.sin(yaw / 2), np.cos(yaw / 2)])


class Supervised:
    """`alter` may change each frame's tracks, and `hand` where the marker is sent."""

    def __init__(self, steering=None, tip=(-0.15, 0, 0.02), is_arm=True, model=None, **scene):
        values = {"area_m": AREA if is_arm else None, "explore": 0, **(steering or {})}
        self.settings = load_settings(None, {f"steering.{k}": v for k, v in values.items()})
        self.sim = SimulatedRig(self.settings, arm=is_arm, **scene)
        self.sim.place_box(0, 0, 0)
        self.sim.put_marker(tip[:2], tip[2])
        self.rig = Rig(self.sim.scene.shape, self.sim.scene.marker_radius_m, "world")
        self.now_s, self.sent = 0.0, np.array(tip, float)
        self.supervisor = Supervisor(self.settings, model, lambda: self.now_s, is_arm)
        self.alter, self.hand = (lambda tracks: tracks), (lambda target: target)
        self.tracks, self.targets = [], []  # the second holds rows of t, x, y, z
        self.run(0.1)

    def send(self, x, y, yaw):
        self.supervisor.begin(lambda: flat_pose(x, y, yaw))

    def step(self):
        self.truth = truth = self.sim.follow(self.sent[:2], self.sent[2], render=False).truth
        self.now_s = truth.depth_stamp_s
        pose = pose_row(truth.color_stamp_s, truth.table_from_box)
        marker = [truth.color_stamp_s, *truth.marker_on_table]
        self.tracks.append(self.alter(Tracks(pose[None], np.array([marker]))))
        self.supervisor.add(self.tracks[-1], self.rig)
        if (target := self.supervisor.step()) is not None:
            self.targets.append([self.supervisor.stamp_s, *target])
        if (sent := self.hand(target)) is not None:
            self.sent = sent

    def run(self, seconds):
        """Return the targets of that time."""
        first = len(self.targets)
        for _ in range(round(seconds / PERIOD_S)):
            self.step()
        return np.reshape(self.targets[first:], (-1, 4))

    def finish(self):
        until_s = self.now_s + 90
        while self.supervisor.has_goal:
            assert self.now_s < until_s, self.supervisor.status
            self.step()
        return self.supervisor.outcome

    @property
    def pose(self):
        pose = self.truth.table_from_box
        return np.array([*pose[:2, 3], np.arctan2(pose[1, 0], pose[0, 0])])
