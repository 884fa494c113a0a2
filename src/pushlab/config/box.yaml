box:
  size_m: null  # [length, width, height]; null measures it
  pick: 0  # which box to track when several fit, counted from the front
  tracked: true  # false records the marker and the depth round it, with no box pose
