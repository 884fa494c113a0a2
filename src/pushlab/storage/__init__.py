"""Bags, recordings, tables, data sets and models on disk."""
