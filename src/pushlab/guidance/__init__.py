"""Checks, coaching and progress for the person who collects."""
