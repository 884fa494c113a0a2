import os

import pytest

from pushlab.ros.master import private_master


@pytest.fixture(scope="session")
def ros_master():
    """The environment of a private master, on which this process is the node /pytest."""
    import rospy

    with private_master() as env:
        os.environ.pop("ROS_HOSTNAME", None)
        os.environ.update(env)
        rospy.init_node("pytest", argv=[], disable_signals=True)
        yield env
        rospy.signal_shutdown("the tests are over")
