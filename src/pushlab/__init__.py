"""Pushlab: record pushes on a box and learn what they do."""

__version__ = "0.1.0"
