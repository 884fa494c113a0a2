<?xml version="1.0"?>
<!-- collect.launch with label:=rotate. Its other arguments pass through too. -->
<launch>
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
  <arg name="output" default="" doc="the folder for the recording; ~/pushlab when not given"/>
  <arg name="pushes" default="" doc="exit after this many pushes; otherwise run until stopped"/>

  <include file="$(dirname)/collect.launch" pass_all_args="true">
    <arg name="label" value="rotate"/>
  </include>
</launch>
