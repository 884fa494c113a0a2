marker:
  radius_m: null  # null measures it
