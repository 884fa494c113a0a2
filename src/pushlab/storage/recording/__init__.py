"""Recordings: tracks, pushes and samples in a bag."""
