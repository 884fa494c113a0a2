"""ROS 1's bag container, read and written without ROS."""
