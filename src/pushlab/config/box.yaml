box:
  size_m: null  # [length, width, height]; null measures it
