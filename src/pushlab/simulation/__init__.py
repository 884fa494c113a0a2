"""The MuJoCo rig and its Kinect."""
