"""Recordings, tables, other people's formats and saved models."""
