<?xml version="1.0"?>
<!-- A source of images, and the trackers that read it. Include it outside any namespace. -->
<launch>
  <arg name="camera" default="kinect" doc="kinect, sim, bag, none, freenect, openni, openni2, kinect2, azure or realsense"/>
  <arg name="start_driver" default="true" doc="false takes the camera's topics from a driver that is running already"/>
  <arg name="bag" default="" doc="the camera bag, for camera:=bag"/>
  <arg name="rate" default="1" doc="how fast the bag is played"/>
  <arg name="builtin" default="true" doc="start the built-in box tracker"/>
  <arg name="marker" default="color" doc="color starts the tracker of a coloured ball"/>
  <arg name="config" default="" doc="a YAML file that overlays the default settings"/>
  <arg name="box" default="" doc="the box's sides in metres, as 'L W H'; measured when not given"/>
  <arg name="shape" default="" doc="for any other object: a mesh, an outline, or scan"/>
  <arg name="height" default="" doc="an outline's height in metres"/>
  <arg name="cylinder" default="" doc="a can's diameter and height in metres, as 'D H'"/>
  <arg name="marker_color" default="" doc="the marker's colour by name"/>
  <arg name="marker_radius" default="" doc="in metres; measured when not given"/>
  <arg name="color" default="" doc="the colour topic, in place of the camera's usual one"/>
  <arg name="depth" default="" doc="the depth topic, likewise"/>
  <arg name="camera_info" default="" doc="the CameraInfo topic, likewise"/>
  <arg name="points" default="" doc="an organised PointCloud2 topic, in place of the depth image"/>
  <arg name="images" default="false" doc="also record the camera's images, 46 MB a second from a Kinect"/>
  <arg name="output" default="" doc="the recordings' folder, for the images and for an earlier scan; ~/pushlab when not given"/>

  <!-- Colour, depth and CameraInfo. The simulator and the bag player use the last three too. -->
  <arg name="usual" value="$(eval {
    'kinect2': '/kinect2/qhd/image_color_rect /kinect2/qhd/image_depth_rect /kinect2/qhd/camera_info',
    'azure': '/rgb/image_raw /depth_to_rgb/image_raw /rgb/camera_info',
    'realsense': '/camera/color/image_raw /camera/aligned_depth_to_color/image_raw /camera/color/camera_info',
    }.get(camera, '/camera/rgb/image_rect_color /camera/depth_registered/hw_registered/image_rect_raw /camera/rgb/camera_info'))"/>
  <!-- With a bag, the topic arguments name topics in the bag. -->
  <arg name="live" value="$(eval camera != 'bag')"/>
  <arg name="color_in" value="$(eval '/' + (live and color or usual.split()[0]).lstrip('/'))"/>
  <arg name="depth_in" value="$(eval '/' + (live and (points or depth) or usual.split()[1]).lstrip('/'))"/>
  <arg name="info_in" value="$(eval '/' + (live and camera_info or usual.split()[2]).lstrip('/'))"/>
  <arg name="depth_role" value="$(eval 'points' if live and points else 'depth')"/>
  <param name="/pushlab/topics" type="yaml"
         value="{color: $(arg color_in), $(arg depth_role): $(arg depth_in), camera_info: $(arg info_in)}"/>

  <include if="$(eval start_driver and camera not in ('sim', 'bag', 'none'))" file="$(dirname)/kinect.launch">
    <arg name="driver" value="$(arg camera)"/>
    <arg name="config" value="$(arg config)"/>
  </include>

  <group ns="/pushlab">
    <param name="~camera" type="str" value="$(arg camera)"/>
    <param name="~find_topics" value="$(eval camera == 'none' and not (color or depth or camera_info or points or images))"/>
    <param name="~config" type="str" value="$(arg config)"/>
    <param name="~box" type="str" value="$(arg box)"/>
    <param name="~shape" type="str" value="$(arg shape)"/>
    <param name="~height" type="str" value="$(arg height)"/>
    <param name="~cylinder" type="str" value="$(arg cylinder)"/>
    <param name="~marker_color" type="str" value="$(arg marker_color)"/>
    <param name="~marker_radius" type="str" value="$(arg marker_radius)"/>

    <param if="$(eval camera in ('bag', 'sim'))" name="/use_sim_time" value="$(eval not live)"/>
    <node unless="$(arg live)" pkg="trainer" type="bag_player" name="bag_player" output="screen" required="true">
      <param name="bag" type="str" value="$(arg bag)"/>
      <param name="rate" type="str" value="$(arg rate)"/>
      <param name="color" type="str" value="$(arg color)"/>
      <param name="depth" type="str" value="$(arg depth)"/>
      <param name="camera_info" type="str" value="$(arg camera_info)"/>
      <param name="points" type="str" value="$(arg points)"/>
      <param name="trackers" value="$(eval 'marker_tracker ' * (marker == 'color') + 'box_tracker' * builtin)" type="str"/>
    </node>

    <remap from="color" to="$(arg color_in)"/>
    <remap from="$(arg depth_role)" to="$(arg depth_in)"/>
    <remap from="camera_info" to="$(arg info_in)"/>
    <node if="$(eval marker == 'color')"
          pkg="trainer" type="marker_tracker" name="marker_tracker" output="screen" required="true">
      <param name="find_table" value="$(eval not builtin)"/>
    </node>
    <node if="$(arg builtin)" pkg="trainer" type="box_tracker" name="box_tracker" output="screen" required="true">
      <param name="output" type="str" value="$(arg output)"/>
    </node>
    <node if="$(arg images)" pkg="trainer" type="image_recorder" name="image_recorder" output="screen">
      <param name="output" type="str" value="$(arg output)"/>
    </node>
  </group>
</launch>
