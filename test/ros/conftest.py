import contextlib
import os

import pytest
from live import wait_until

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


@pytest.fixture
def hear(ros_master):
    """hear(topic, type) gives a list that fills with the topic's messages."""
    import rospy

    with contextlib.ExitStack() as stack:

        def subscribe(topic, kind):
            heard = []
            stack.callback(rospy.Subscriber(topic, kind, heard.append).unregister)
            return heard

        yield subscribe


@pytest.fixture
def speak(ros_master):
    """speak(topic, type) gives a publisher that a node is already listening to."""
    import rospy

    with contextlib.ExitStack() as stack:

        def advertise(topic, kind):
            publisher = rospy.Publisher(topic, kind, queue_size=5000, tcp_nodelay=True)
            stack.callback(publisher.unregister)
            wait_until(publisher.get_num_connections)
            return publisher

        yield advertise
