marker:
  color: green  # red, orange, yellow, green, cyan, blue, purple, magenta or pink
  hsv_low: null  # [hue 0-179, saturation 0-255, value 0-255]; with hsv_high it replaces color
  hsv_high: null  # a hue below hsv_low's wraps through red
  radius_m: null  # null measures it
  shape: null  # ball, or rod for an upright one; null takes a point that stays clear above for a rod
  origin_to_center_m: [0.0, 0.0, 0.0]  # the marker in the tracked frame, for marker:=topic or tf
