"""Choosing pushes that take the box to a goal."""
