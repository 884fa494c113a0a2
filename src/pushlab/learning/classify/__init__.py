"""Recognising a motion from its samples."""
