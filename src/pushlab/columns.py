"""The columns that each kind of table must have. More may follow them."""

MOTION_COLUMNS = ("x", "y", "z", "vx", "vy", "vz", "wx", "wy", "wz")
SAMPLE_COLUMNS = (*MOTION_COLUMNS, "move", "rotate", "push")
PUSH_COLUMNS = ("x0", "y0", "yaw0", "x1", "y1", "yaw1", "tip_x0", "tip_y0", "tip_x1", "tip_y1")
OBJECT_COLUMNS = ("t", "x", "y", "z", "qx", "qy", "qz", "qw")
MARKER_COLUMNS = ("t", "x", "y", "z")
PLANAR_COLUMNS = ("t", "x", "y", "yaw", "tip_x", "tip_y")

# What every push in a recording has, though a number may be NaN.
ROW_COLUMNS = (
    *(*PUSH_COLUMNS, "push", "label", "t0", "t1", "offset", "height_share", "angle", "face"),
    *("samples", "gap_s", "flips", "flag", "trial"),
)
TEXT_COLUMNS = ("label", "flag", "table_frame")  # of the pushes table
WHOLE_COLUMNS = ("push", "samples", "trial", "origin")
