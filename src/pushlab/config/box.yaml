box:
  size_m: null  # [length, width, height]; null measures it
  tracked: true  # false records the marker and the depth round it, with no box pose
