"""Frames to the marker's centre, the table's plane and the box's pose."""
