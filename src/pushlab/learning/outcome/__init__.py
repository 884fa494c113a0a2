"""Predicting where a push leaves the box."""
