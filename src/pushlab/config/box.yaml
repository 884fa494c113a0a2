box:
  size_m: null  # [length, width, height]; null measures it
  shape: null  # in its place, the path of a mesh or an outline; or scan, to build the shape
  height_m: null  # of an outline
  cylinder_m: null  # or [diameter, height], for a can or a puck
  pick: 0  # which box to track when several fit, counted from the front
  tracked: true  # false records the marker and the depth round it, with no box pose
