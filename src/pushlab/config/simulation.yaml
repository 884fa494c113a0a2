simulation:
  box_size_m: [0.18, 0.12, 0.06]  # used when box.size_m is not given
  shape: null  # what stands on the table in its place: a file, or tee, ell, can, mug, prism or lump
  height_m: null  # of that file, if it is an outline
  textured: true  # false paints the object one colour
  marker_radius_m: 0.012  # used when marker.radius_m is not given
  box_mass_kg: 0.2
  mass_offset: [0.0, 0.0]  # its centre of mass from its centroid, in shares of its length and width
  table_friction: 0.5
  marker_friction: 0.3
  tremor_m: 0.0004  # RMS along each axis
  hand_scale: 1.0  # 0 leaves only the marker and its stick
  clutter: 0  # other things round the work area, which are only drawn
  obstacles: 0  # up to 6 blocks and cans, which collide
  scene_seed: 0  # textures, clutter and a shape's sizes; --seed changes only the pushes and the noise
  camera_distance_m: 0.9  # to the middle of the work area
  camera_elevation_rad: 0.785
  camera_roll_rad: 0.0
  camera_sway_m: 0.0  # above 0 the camera is held in a hand
  depth_delay_s: 0.012  # from the colour image to the depth image
  depth_sweep_period_s: 0.0  # above 0 that delay sweeps from -12 to 21 ms; a real Kinect takes 15 s
  depth_erosion_px: 0  # depth lost inside each outline; some real cameras lose 6 to 10
  blort_position_noise_m: 0.001  # the BLORT stand-in, along each axis
  blort_angle_noise_rad: 0.00698  # 0.4 degrees, about each axis
  blort_latency_s: 0.0  # how far its stamps trail the image
  arm: false  # a robot pushes, with an upright rod; marker:=tf or topic, and simulate --arm, set it
  arm_lag_s: 0.05  # the time constant with which its tool follows where it is sent
  calibration_error_m: [0.0, 0.0, 0.0]  # how far tf misplaces the camera, along base_link's axes
