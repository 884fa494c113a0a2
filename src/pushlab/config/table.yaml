table:
  frame_id: ""  # pushes, models and strokes are in this frame's x and y; empty is the source's own
  up: null  # x, y, z, -x, -y or -z of that frame, where no table is measured; null guesses, and says so
