"""What each entry means in the arrays that the box's kernels pass to each other."""

# A step, (UNKNOWNS,): the small change to a guessed box that the solver estimates.
TRANSLATION = 0  # x, y, z along the box's own axes, m
ROTATION = 3  # a rotation vector about the box's centre, in its own axes, rad
HALF_SIZE = 6  # the change in each of the three half sides, m
OFFSET_RIGHT, OFFSET_DOWN = 9, 10  # the change in the colour offset (color_offset.py), px
UNKNOWNS = 11

TRANSLATION_XYZ = slice(TRANSLATION, TRANSLATION + 3)
ROTATION_XYZ = slice(ROTATION, ROTATION + 3)
HALF_SIZE_XYZ = slice(HALF_SIZE, HALF_SIZE + 3)

# Normal equations H step = g are one array [H | g], (UNKNOWNS, UNKNOWNS + 1).
RHS = UNKNOWNS  # the column of g, the right-hand side

# Face points, (3, n) float32: one column for each depth reading on a face.
POINT_U, POINT_V = 0, 1  # where its ray meets the face, along the box's next two axes, m
POINT_HEIGHT = 2  # how far the reading lies outside the face's plane, m

# Faces, (3, FACE_FIELDS): for each axis, the face that the camera sees, or zeros if neither.
FACE_SIGN = 0  # +1 or -1: the end of the axis that it is on
FACE_START, FACE_STOP = 1, 2  # its face points are the columns start:stop
FACE_PX_PER_POINT = 3  # how many pixels each of them represents
FACE_FACING = 4  # the cosine between its normal and the line of sight
FACE_AREA_PX = 5
FACE_FIELDS = 6

# Face counts, (4, 3): for each axis's face, in pixels, where the readings lie after a step.
COUNT_INLIERS = 0  # on the face
COUNT_BEHIND = 1  # behind it: the camera sees through the box
COUNT_NEAR_MISSES = 2  # in front of it, but too close to be a hand
COUNT_AREA = 3  # the whole face, read or not

# Scan lines, (n, LINE_FIELDS): one row for each short line of pixels across an edge of the box.
# The first UNKNOWNS columns are the Jacobian: how far a step moves the edge along its outward
# normal in the image, in pixels. projection.py lays the lines, and edges.py fills in the peaks.
PEAKS = 3  # places kept on a line, since the strongest may be print and not the edge
PEAK_PX = UNKNOWNS  # PEAKS columns: how far outside the guessed edge each is, along the normal
PEAK_WEIGHT = PEAK_PX + PEAKS  # PEAKS columns: how far each is trusted, 0 (no peak) to 1
(
    LINE_COLUMN,  # the line's middle pixel
    LINE_ROW,
    LINE_RIGHT,  # its outward direction: one of these two is +1 or -1, and the other 0
    LINE_DOWN,
    LINE_EDGE_PX,  # where the guessed edge crosses it, outwards from the middle pixel
    LINE_COSINE,  # between the line and the edge's normal
    LINE_DEPTH_M,  # of the guessed edge
    LINE_EDGE,  # which of the box's EDGES it crosses
    # The rest describe the face at the line's inner end. A reading z, n pixels along the line, is
    # CAMERA_HEIGHT - z * (DESCENT + n * DESCENT_PER_PX) outside that face's plane.
    LINE_CAMERA_HEIGHT_M,
    LINE_DESCENT,
    LINE_DESCENT_PER_PX,
    LINE_FACING,
    LINE_FIELDS,
) = range(PEAK_WEIGHT + PEAKS, PEAK_WEIGHT + PEAKS + 13)

EDGES = 12  # of a cuboid; edges 4k to 4k + 3 run along axis k
