# Poses from an outside tracker: tracker:=blort, topic or tf.
bridge:
  frame_id: ""  # for poses that name no frame; empty is the camera's
  latency_s: 0.0  # taken off each stamp; `pushlab calibrate` estimates it
  origin_to_center_m: [0.0, 0.0, 0.0]  # the box's centre in the tracked frame
  drop_repeats: true  # BLORT sends an old pose under a new stamp when it is unsure
