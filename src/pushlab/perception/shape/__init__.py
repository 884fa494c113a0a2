"""The tracker of any rigid object. Start at tracker.py for the control flow.

The object:  field holds it as a grid of signed distances, which mesh_field makes from a given
             shape and scan builds from the frames, with fusion. surface_nets turns that into a mesh.
Finding:     things -> finder, which tells like poses apart by paint
Following:   follower adds up depth_fit, texture and resting, less what blindness says is noise,
             and asks evidence whether the result is true.

A *step*, (6,), is a translation and then a rotation vector, in the body's axes, as in
box/steps.py. Normal equations H step = g are one array [H | g], (6, 7).
"""
