"""Load the pilot's kernels, or compile them, before a marker waits on its steps."""

from pushlab.steering.pilot import Pilot


def warm_up() -> None:
    """A few strokes at a box that stays put run every kernel."""
    wall = [(0.2, 0.2), (0.3, 0.2), (0.3, 0.3)]
    pilot = Pilot(goal=(0.05, 0, 0), speed=1, explore=1, box=(0.06, 0.06, 0.3), marker_radius=0.03)
    target = pilot.step((0, 0, 0), (-0.1, 0))
    pilot.obstacles = [wall]
    while pilot.pushes < 2:
        target = pilot.step((0, 0, 0), target)
