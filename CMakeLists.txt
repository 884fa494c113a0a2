cmake_minimum_required(VERSION 3.10)
project(trainer)

# scripts/ serves the checkout alone; setup.py installs scripts/pushlab.
#catkin_lint: ignore uninstalled_script

find_package(catkin REQUIRED COMPONENTS
  actionlib_msgs
  dynamic_reconfigure
  geometry_msgs
  message_generation
  std_msgs
)

catkin_python_setup()

add_message_files(FILES Sample.msg)
add_action_files(FILES PushTo.action)
generate_messages(DEPENDENCIES actionlib_msgs geometry_msgs std_msgs)
generate_dynamic_reconfigure_options(cfg/Marker.cfg)

catkin_package(CATKIN_DEPENDS
  actionlib_msgs
  diagnostic_msgs
  dynamic_reconfigure
  geometry_msgs
  message_runtime
  nav_msgs
  rosgraph_msgs
  sensor_msgs
  std_msgs
  std_srvs
  tf2_msgs
  visualization_msgs
)

catkin_install_python(
  PROGRAMS
    nodes/bag_player
    nodes/blort_bridge
    nodes/box_tracker
    nodes/evaluate
    nodes/image_recorder
    nodes/kinect
    nodes/marker_bridge
    nodes/marker_tracker
    nodes/pilot
    nodes/predictor
    nodes/recorder
    nodes/simulator
  DESTINATION ${CATKIN_PACKAGE_BIN_DESTINATION}
)
# catkin leaves "env python3" in an installed node, which is the wrong Python in any shell that has
# not activated the venv. Like the nodes of the devel space, they get the Python of the build.
#catkin_lint: ignore_once env_var
install(CODE "
  file(GLOB nodes \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${CATKIN_PACKAGE_BIN_DESTINATION}/*\")
  execute_process(COMMAND sed -i \"1s|^#!.*python.*|#!${PYTHON_EXECUTABLE}|\" \${nodes})
")
install(DIRECTORY launch rviz src/pushlab/config DESTINATION ${CATKIN_PACKAGE_SHARE_DESTINATION})

if(CATKIN_ENABLE_TESTING)
  find_package(rostest REQUIRED)
  add_rostest(test/rostest/collect_arm.test)
  add_rostest(test/rostest/collect_move.test)
  add_rostest(test/rostest/collect_rotate.test)
  add_rostest(test/rostest/steer_goal.test)
  add_rostest(test/rostest/steer_safety.test)
endif()
