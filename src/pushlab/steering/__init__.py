"""Pushing the object to a goal.

Points are complex numbers, x + iy. Inside this package a pose is that of the object's own frame,
which has its origin at the centroid (learning/outcome/footings.py).
"""
