"""The tracker of any rigid object. Start at tracker.py for the control flow.

The object:  model holds its field, a grid of signed distances, and its paint. mesh_field makes
             the field from a given shape, and lookup reads it.
Scanning:    scan runs ownership -> surfels -> fusion -> closing, and vessel for a mug or a cup.
             surface_nets makes the mesh.
Finding:     search runs parting -> things -> guesses -> finder.
             neck tells when a pusher touches a thing.
Following:   follower adds up depth_fit, resting and a key_frame's texture, leaves out what
             blindness says is noise, and asks evidence whether the result is true.
             trust weighs the readings of a scan.
             spin finds the turn of a mug or a can again after it was hidden.

A *pose* is camera_from_body, (4, 4). A *step*, (6,), is a translation and then a rotation vector,
in the body's axes, as in box/steps.py. Normal equations H step = g are one array [H | g], (6, 7).
"""
