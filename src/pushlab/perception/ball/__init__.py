"""The parts of the marker tracker: colour, outline and depth of a ball."""
