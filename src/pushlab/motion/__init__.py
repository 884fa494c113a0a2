"""Tracks to contact, velocities, pushes and samples."""
