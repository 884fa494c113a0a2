"""Camera messages to frames, without ROS."""
