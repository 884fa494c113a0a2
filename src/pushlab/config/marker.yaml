marker:
  color: green  # red, orange, yellow, green, cyan, blue, purple, magenta or pink
  hsv_low: null  # [hue 0-179, saturation 0-255, value 0-255]; with hsv_high it replaces color
  hsv_high: null  # a hue below hsv_low's wraps through red
  radius_m: null  # null measures it
