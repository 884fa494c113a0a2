<?xml version="1.0"?>
<!-- Pushes the object to goals, and records every push. The arguments of tracks.launch pass through. -->
<launch>
  <arg name="model" default="" doc="an outcome model; without one, the pilot starts from the shape alone"/>
  <arg name="area" default="" doc="'x0 y0 x1 y1' in the table's frame, which no target leaves; an arm needs it"/>
  <arg name="speed" default="" doc="the cap on the target's speed in m/s; 0.1 when not given"/>
  <arg name="explore" default="" doc="pushes spent on learning before the first goal"/>
  <arg name="obstacles" default="" doc="false does not look for obstacles"/>
  <arg name="camera" default="kinect" doc="kinect, sim, bag, none, or a driver's preset"/>
  <arg name="tracker" default="builtin" doc="the source of the box's pose: builtin, blort, topic or tf"/>
  <arg name="marker" default="$(eval 'tf' if camera == 'sim' else 'color')" doc="color for a person; topic or tf for an arm"/>
  <arg name="table_frame" default="$(eval 'base_link' if camera == 'sim' and marker != 'color' else '')" doc="the frame of the area and the targets, such as base_link"/>
  <arg name="box" default="" doc="the box's sides in metres, as 'L W H'"/>
  <arg name="shape" default="" doc="for any other object: a mesh, an outline, or scan"/>
  <arg name="height" default="" doc="an outline's height in metres"/>
  <arg name="cylinder" default="" doc="a can's diameter and height in metres, as 'D H'"/>
  <arg name="config" default="" doc="a YAML file that overlays the default settings"/>
  <arg name="rviz" default="false" doc="open the ready RViz view"/>
  <arg name="output" default="" doc="the folder for the recording and saved models; ~/pushlab when not given"/>

  <param name="/pushlab/recorder/output" type="str" value="$(arg output)"/>
  <param name="/pushlab/recorder/pushes" type="str" value=""/>
  <param name="/pushlab/pilot/output" type="str" value="$(arg output)"/>
  <param name="/pushlab/pilot/model" type="str" value="$(arg model)"/>
  <param name="/pushlab/pilot/area" type="str" value="$(arg area)"/>
  <param name="/pushlab/pilot/speed" type="str" value="$(arg speed)"/>
  <param name="/pushlab/pilot/explore" type="str" value="$(arg explore)"/>
  <param name="/pushlab/pilot/obstacles" type="str" value="$(arg obstacles)"/>
  <include file="$(dirname)/tracks.launch" pass_all_args="true">
    <arg name="node" value="recorder"/>
    <arg name="steered" value="true"/>
  </include>
</launch>
