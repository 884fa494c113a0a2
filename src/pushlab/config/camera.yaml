camera:
  intrinsics: null  # [fx, fy, cx, cy] in pixels of the colour image; null reads CameraInfo
  depth_scale: 1.0  # multiplies depth, for a driver with wrong units: 0.25 for quarter millimetres
  depth_offset_s: 0.0  # added to depth's stamps, for a driver whose two clocks disagree
  trust_registration: false  # true takes depth as registered, whatever its labels and edges say
  trust_intrinsics: false  # true accepts a centre that suits another image size, as after a crop
