"""The geometry of what is pushed. Start at shape.py."""
