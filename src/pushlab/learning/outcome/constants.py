"""Every tuned number that a prediction depends on.

A model is saved with the values that it was fitted with, so changing one here changes no stored
model. Those that only steer the fitting stay beside the code that fits.
"""

from __future__ import annotations

from typing import NamedTuple

from pushlab.learning.outcome.physics import PARAMETERS


class Constants(NamedTuple):
    # The planar prior: see physics.py.
    spreads: tuple[float, ...] = tuple(PARAMETERS.values())  # each parameter's unit
    typical_grip: float = 0.3  # the marker's friction before any data
    max_bulge: float = 1.4  # keeps the limit surface's compliance positive
    min_compliance: float = 0.1  # along the normal; below it a slipping contact would jam
    steps_per_gyration: float = 16.0  # steps of the marker for each radius of gyration
    max_steps: float = 2000.0
    catch_up: float = 4.0  # an overlap is worked off at this many times the marker's advance

    # The tipping prior: see tipping.py and rigid_body.py.
    steady_share: float = 0.4  # of the height that tips a box; above it the load shifts forward
    usual_speed_m_s: float = 0.06  # of a stroke that states none
    speeds_m_s: tuple[float, ...] = (0.025, 0.2)  # any slower behaves alike, in more steps
    min_radius_m: float = 0.001  # a contact normal needs the marker's centre outside the box
    step_s: float = 0.01
    sweeps: float = 4.0  # of the contact solver in each step
    settling_steps: float = 80.0  # after the stroke, for the box to fall or rock back
    resting_lean: float = 0.02  # with less lean and speed than these, the box is at rest
    resting_speed_m_s: float = 1e-5**0.5
    fallen_lean: float = 1.15  # past this the fall is certain, and the simulation stops
    falling_lean: float = 0.95  # a box this near to its balance may go either way
    lean_scale: float = 0.06  # over which the chance of a fall rises

    # The correction: see effects.py.
    turn_arm: float = 0.8  # makes a turn a length, in half-diagonals of the box
    nudge: float = 0.7  # in spreads; a long step looks across the kink from sticking to slipping
    deviations: tuple[float, ...] = (0.5, 0.6, *[1.0] * 6, 0.15, 0.15)  # typical, in spreads
    drift_per_metre: float = 0.015
    leaning_drift: float = 6.0  # a box that rocks is this much less predictable
    rocking_m: float = 0.02  # rocking to its balance unsettles a box as much as sliding this far
    tracker_m: float = 0.0003
    straight_rad: float = 0.02  # a smaller turn is to neither side
    # The kernels' correlation lengths. Those of places are in half-diagonals of the box.
    place_length: float = 0.6
    contact_length: float = 0.45
    fine_angle_rad: float = 0.5
    path_angle_rad: float = 0.7
    broad_angle_rad: float = 0.8

    # Beyond the training pushes: see support.py.
    fade_place: float = 0.5  # in correlation lengths from the nearest place that was learnt
    fade_contact: float = 1.0  # and from the nearest contact
    fade_length: float = 0.3  # the log of a stroke's length over the longest learnt
    fade_speed: float = 0.7  # the log of its speed over the fastest, or under the slowest
    fade_size: float = 0.1  # the log of the box's size over the one learnt
    fade_radius_m: float = 0.01
    novel_widening: float = 1.5  # what the intervals gain, as a share of themselves
    novel_error_per_metre: float = 0.1  # and for each metre pushed
    coasting_m_s2: float = 2.5  # how fast a table of low friction stops the box
