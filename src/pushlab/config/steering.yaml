steering:
  area_m: null  # [x0, y0, x1, y1] in the table's frame; no target leaves it, and an arm needs one
  speed_m_s: 0.1  # no target moves faster
  explore: null  # pushes spent on learning before the first goal; null is a few without a model
  within_m: 0.005  # how near to the goal counts as there
  within_rad: 0.05
  height_m: null  # of the marker's centre above the table; null lets the pilot choose
  obstacles: true  # false does not look for them, nor wait for the camera
  patience_s: 10.0  # a goal is given up once the target has been held still for so long
