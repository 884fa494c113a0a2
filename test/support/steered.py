"""A pilot at the simulated arm, told the true poses. Every target is checked against the rules."""

import numpy as np
import shapely

import pushlab
from pushlab.geometry import wrap_angle
from pushlab.settings import load_settings
from pushlab.simulation.rig import RATE_HZ, SimulatedRig

AREA = (-0.35, 0.3, 0.35, 0.9)
START = (0.0, 0.6, 0.0)
SPEED_M_S = 0.1


class Steered:
    def __init__(self, model=None, start=START, area=AREA, tip=(0.3, 0.4), scene=(), **options):
        self.rig = SimulatedRig(load_settings(), arm=True, **dict(scene))
        if model is None:
            radius_m = self.rig.scene.marker_radius_m
            options = {"shape": self.rig.scene.stance.shape, "marker_radius": radius_m, **options}
        self.area, self.pilot = area, pushlab.Pilot(model, area=area, **options)
        self.rig.place_box(*start)
        self.rig.put_marker(tip, self.pilot.height_m)
        self.target, self.truths = np.array(tip), [self.rig.follow(tip, render=False).truth]

    @property
    def pose(self):
        return planar(self.truths[-1])

    @property
    def seen(self):
        """The pose as tracked, and whether its yaw is seen."""
        return self.pose, True

    def step(self):
        pose, yaw_seen = self.seen
        target = self.pilot.step(pose, self.truths[-1].marker_on_table[:2], yaw_seen)
        assert np.linalg.norm(target - self.target) <= SPEED_M_S / RATE_HZ + 1e-6
        assert shapely.box(*self.area).intersects(shapely.Point(target))
        self.target = target
        self.truths.append(self.rig.follow(target, render=False).truth)

    def to(self, goal):
        """Return the true errors on arrival, in metres and radians."""
        self.pilot.goal = goal
        while not self.pilot.arrived:
            self.step()
        return np.hypot(*(self.pose - goal)[:2]), abs(wrap_angle(self.pose[2] - goal[2]))

    def outlines(self):
        corners = self.rig.scene.footprint.vertices @ (1, 1j)
        x, y, yaw = np.array([planar(each) for each in self.truths]).T
        points = (x + 1j * y)[:, None] + np.outer(np.exp(1j * yaw), corners)
        return shapely.polygons(np.stack([points.real, points.imag], axis=2))

    def markers(self):
        centres = shapely.points([each.marker_on_table[:2] for each in self.truths])
        return shapely.buffer(centres, self.rig.scene.marker_radius_m)


def planar(truth):
    pose = truth.table_from_box
    return np.array([*pose[:2, 3], np.arctan2(*pose[1::-1, 0])])


def is_there(errors):
    return errors[0] <= 0.005 and errors[1] <= 0.05
