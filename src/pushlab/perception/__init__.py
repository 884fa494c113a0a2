"""Camera frames to marker point, table plane and box pose."""
