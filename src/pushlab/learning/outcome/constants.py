"""The tuned numbers that a prediction depends on.

A model is saved with the values that it was fitted with, so changing one here changes no stored
model. Those that only steer the fitting stay beside the code that fits.
"""

from __future__ import annotations

from typing import NamedTuple

from pushlab.learning.outcome.parameters import SPREADS

# How far the first parameters typically stray from push to push, in spreads. They are the units
# of the correction's variances, and so matter most when pushes are few.
_DEVIATIONS = {
    "log_limit_radius": 0.5,
    "log_marker_friction": 0.6,
    "friction_center_x": 1.0,
    "friction_center_y": 1.0,
    "box_anisotropy_cos": 1.0,
    "box_anisotropy_sin": 1.0,
    "table_anisotropy_cos": 1.0,
    "table_anisotropy_sin": 1.0,
    "marker_offset_x_m": 0.15,
    "marker_offset_y_m": 0.15,
}


class Constants(NamedTuple):
    # The planar prior: see physics.py.
    spreads: tuple[float, ...] = tuple(SPREADS.values())  # each parameter's unit
    quartic_spread: float = 0.25  # and that of each term in quartic.py
    typical_marker_friction: float = 0.3  # before any data
    max_bulge: float = 1.4  # keeps the limit surface's compliance positive
    min_compliance: float = 0.1  # along the normal; below it a slipping contact would jam
    steps_per_gyration: float = 16.0  # steps of the marker for each radius of gyration
    step_order: float = 2.0  # a contact is found half way through a step; with 1, at its end
    max_steps: float = 2000.0  # bounds the time that a very long stroke takes
    catch_up: float = 4.0  # an overlap is worked off at this many times the marker's advance

    # The tipping prior: see tipping.py and rigid_body.py.
    steady_share: float = 0.4  # of the height that tips a box; above it the load shifts forward
    usual_speed_m_s: float = 0.06  # of a stroke that states none
    min_speed_m_s: float = 0.025  # any slower behaves alike, in more steps
    max_speed_m_s: float = 0.2  # keeps the marker's steps to 2 mm
    min_radius_m: float = 0.001  # a contact normal needs the marker's centre outside the box
    step_s: float = 0.01  # a box takes some tens of these to fall
    sweeps: float = 4.0  # of the contact solver in each step
    settling_steps: float = 80.0  # after the stroke, for the box to fall or rock back
    resting_lean: float = 0.02  # with less lean and speed than these, the box is at rest
    resting_speed_m_s: float = 1e-5**0.5
    fallen_lean: float = 1.15  # past this the fall is certain, and the simulation stops
    falling_lean: float = 0.95  # a box this near to its balance may go either way
    lean_scale: float = 0.06  # over which the chance of a fall rises

    # The correction: see correction.py.
    yaw_arm: float = 0.8  # makes a turn a length, in half-diagonals of the box
    jacobian_step: float = 0.7  # in spreads; long, to span the kink from sticking to slipping
    varied_steps_per_gyration: float = 8.0  # a Jacobian needs less precision than a motion
    deviations: tuple[float, ...] = tuple(_DEVIATIONS.values())
    drift_per_metre: float = 0.015  # a typical drift, for each metre pushed
    leaning_drift: float = 6.0  # a box that rocks is this much less predictable
    rocking_m: float = 0.02  # rocking to its balance unsettles a box as much as sliding this far
    saddle: float = 0.35  # a typical one's share of a pad's load, at the radius of gyration
    skew: float = 0.5  # a typical share of Sensitivity.skew
    tracker_m: float = 0.0003  # a typical error in measuring the box
    straight_rad: float = 0.02  # a smaller turn is to neither side
    # The correlation lengths of contexts.py. The first two are in half-diagonals of the box.
    place_length: float = 0.6  # a box feels the table over its whole base, so no finer
    contact_length: float = 0.45  # tells the ends of a face from its middle
    fine_angle_rad: float = 0.5  # in contexts without the place
    contact_angle_rad: float = 0.5  # of the stroke over a box; see OUTLINE_CONSTANTS
    path_angle_rad: float = 0.7  # of the stroke over the table
    broad_angle_rad: float = 0.8  # in contexts with the place, where pushes lie further apart

    # The prior has seen the pushes that size the intervals, which flatters few pushes most. So
    # the intervals of n pushes gain this over sqrt(n), as a share of themselves.
    few_pushes_widening: float = 1.8

    # Beyond the training pushes: see support.py. Each fade alone makes a novelty of 0.4.
    fade_place: float = 0.3  # in correlation lengths from the nearest place that was learnt
    fade_contact: float = 1.0  # and from the nearest contact
    fade_length: float = 0.3  # the log of a stroke's length over the longest learnt
    fade_speed: float = 0.7  # the log of its speed over the fastest, or under the slowest
    fade_size: float = 0.1  # the log of the box's size over the one learnt
    fade_radius_m: float = 0.01  # the marker's radius less the one learnt
    novel_widening: float = 2.0  # what the intervals gain, as a share of themselves
    novel_error_per_metre: float = 0.1  # and for each metre pushed
    coasting_m_s2: float = 2.5  # how fast a table of low friction stops the box


OUTLINE_CONSTANTS = Constants(
    # Its mass is more often off centre than a box's.
    spreads=tuple({**SPREADS, "friction_center_x": 0.2, "friction_center_y": 0.2}.values()),
    steady_share=0.6,  # a rigid body on a few feet turns less truly than the planar prior
    contact_angle_rad=1.25,  # a place is special for its form, whichever way it is come at
    few_pushes_widening=2.4,  # with the quartic, the prior follows its few pushes more closely
)
