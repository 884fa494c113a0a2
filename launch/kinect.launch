<?xml version="1.0"?>
<!-- Starts an RGB-D driver so that it gives depth registered to colour. -->
<launch>
  <arg name="driver" default="kinect" doc="kinect (our libfreenect node), freenect, openni, openni2, kinect2, azure or realsense"/>
  <arg name="device" default="0" doc="which Kinect our node opens, counting from 0"/>
  <arg name="config" default="" doc="a YAML file that overlays the default settings"/>

  <node unless="$(eval driver in ('freenect', 'openni', 'openni2', 'kinect2', 'azure', 'realsense'))"
        pkg="trainer" type="kinect" name="kinect" output="screen" required="true">
    <param name="driver" type="str" value="$(arg driver)"/>
    <param name="device" type="str" value="$(arg device)"/>
    <param name="config" type="str" value="$(arg config)"/>
  </node>

  <!-- These packages are optional, so each is looked up only when it is chosen. -->
  <include if="$(eval driver == 'freenect')" file="$(eval find('freenect_launch') + '/launch/freenect.launch')">
    <arg name="depth_registration" value="true"/>
  </include>
  <include if="$(eval driver == 'openni')" file="$(eval find('openni_launch') + '/launch/openni.launch')">
    <arg name="depth_registration" value="true"/>
  </include>
  <include if="$(eval driver == 'openni2')" file="$(eval find('openni2_launch') + '/launch/openni2.launch')">
    <arg name="depth_registration" value="true"/>
    <arg name="color_depth_synchronization" value="true"/>
  </include>
  <include if="$(eval driver == 'kinect2')" file="$(eval find('kinect2_bridge') + '/launch/kinect2_bridge.launch')">
    <arg name="publish_tf" value="true"/>
  </include>
  <include if="$(eval driver == 'azure')" file="$(eval find('azure_kinect_ros_driver') + '/launch/driver.launch')">
    <arg name="fps" value="30"/>
    <arg name="depth_mode" value="NFOV_UNBINNED"/>
    <arg name="color_resolution" value="720P"/>
  </include>
  <include if="$(eval driver == 'realsense')" file="$(eval find('realsense2_camera') + '/launch/rs_camera.launch')">
    <arg name="align_depth" value="true"/>
    <!-- A stream that lacks any one of the three runs at the camera's default, often 720p. -->
    <arg name="color_width" value="640"/>
    <arg name="color_height" value="480"/>
    <arg name="color_fps" value="30"/>
    <arg name="depth_width" value="640"/>
    <arg name="depth_height" value="480"/>
    <arg name="depth_fps" value="30"/>
  </include>
</launch>
