<?xml version="1.0"?>
<!-- Applies saved models to the live rig. The arguments of tracks.launch pass through. -->
<launch>
  <arg name="model" default="" doc="a model of either task"/>
  <arg name="motion_model" default="" doc="names the current motion"/>
  <arg name="outcome_model" default="" doc="predicts the box's pose as the marker approaches"/>
  <arg name="stroke" default="" doc="how far past the touch the marker is taken to go, in metres"/>
  <arg name="camera" default="kinect" doc="kinect, sim, bag, none, or a driver's preset"/>
  <arg name="tracker" default="builtin" doc="the source of the box's pose: builtin, blort, topic, tf or none"/>
  <arg name="marker" default="color" doc="the source of the marker's place: color, topic or tf"/>
  <arg name="table_frame" default="" doc="the frame of the pushes, such as base_link"/>
  <arg name="box" default="" doc="the box's sides in metres, as 'L W H'"/>
  <arg name="shape" default="" doc="for any other object: a mesh, an outline, or scan"/>
  <arg name="height" default="" doc="an outline's height in metres"/>
  <arg name="cylinder" default="" doc="a can's diameter and height in metres, as 'D H'"/>
  <arg name="config" default="" doc="a YAML file that overlays the default settings"/>
  <arg name="rviz" default="false" doc="open the ready RViz view"/>

  <param name="/pushlab/predictor/model" type="str" value="$(arg model)"/>
  <param name="/pushlab/predictor/motion_model" type="str" value="$(arg motion_model)"/>
  <param name="/pushlab/predictor/outcome_model" type="str" value="$(arg outcome_model)"/>
  <param name="/pushlab/predictor/stroke" type="str" value="$(arg stroke)"/>
  <include file="$(dirname)/tracks.launch" pass_all_args="true">
    <arg name="node" value="predictor"/>
  </include>
</launch>
