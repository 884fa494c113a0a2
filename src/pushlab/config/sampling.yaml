sampling:
  contact_m: 0.005  # the marker touches within this of the box; the tracks' noise is added
  window_s: null  # velocities are fitted over this long; null suits it to the rate and the noise
  max_gap_s: 0.15  # no velocity spans a longer hole; raised to 3.5 frames for a slow tracker
  min_speed_m_s: 0.001  # a slower box is at rest, however quiet its tracker
  box_delay_s: 0.0  # subtracted from the box's stamps; `pushlab calibrate` measures it
  box_offset_m: [0.0, 0.0, 0.0]  # added to the box's positions; `pushlab calibrate` measures it
