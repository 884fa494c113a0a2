<?xml version="1.0"?>
<!-- From a camera, a robot or motion capture to the box's pose and the marker's point, all under /pushlab.
     The arguments of camera.launch pass through. -->
<launch>
  <arg name="camera" default="kinect" doc="kinect, sim, bag, none, or a driver's preset"/>
  <arg name="tracker" default="builtin" doc="the source of the box's pose: builtin, blort, topic, tf or none"/>
  <arg name="box" default="" doc="the box's sides in metres, as 'L W H'"/>
  <arg name="shape" default="" doc="for any other object: a mesh, an outline, or scan"/>
  <arg name="height" default="" doc="an outline's height in metres"/>
  <arg name="cylinder" default="" doc="a can's diameter and height in metres, as 'D H'"/>
  <arg name="marker" default="color" doc="the source of the marker's place: color, topic or tf"/>
  <arg name="marker_topic" default="$(eval '/arm/tool_pose' if camera == 'sim' else '')" doc="for marker:=topic"/>
  <arg name="marker_frame" default="$(eval 'tool_tip' if camera == 'sim' else '')" doc="for marker:=tf"/>
  <arg name="marker_shape" default="" doc="ball, or rod for an upright one; told from the pushes when not given"/>
  <arg name="table_frame" default="" doc="the frame of the pushes, such as base_link; the marker's when not given"/>
  <arg name="up" default="" doc="x, y or z of that frame, where no camera measures the table"/>
  <arg name="marker_color" default="" doc="the marker's colour by name"/>
  <arg name="marker_radius" default="" doc="in metres; measured when not given"/>
  <arg name="config" default="" doc="a YAML file that overlays the default settings"/>
  <arg name="rviz" default="false" doc="open the ready RViz view"/>
  <arg name="pose_topic" default="/blort_tracker/detection_result" doc="for tracker:=blort or topic"/>
  <arg name="object" default="" doc="BLORT's name for the box, or its frame for tracker:=tf"/>
  <arg name="wrench_topic" default="/pushlab/wrench" doc="a force sensor's WrenchStamped topic"/>
  <arg name="label" default="free" doc="how the box is pushed"/>
  <arg name="seed" default="" doc="the simulator's seed; a new one each time when not given"/>
  <arg name="bag" default="" doc="the camera bag, for camera:=bag"/>
  <arg name="node" default="" doc="what takes the tracks: recorder, predictor or nothing"/>
  <arg name="steered" default="false" doc="also start the pilot, which the simulator then follows"/>

  <arg name="fixed_frame" value="$(eval table_frame or 'table')"/>
  <arg name="view" value="$(eval 'steer' if steered else 'pushlab')"/>
  <param name="~label" type="str" value="$(arg label)"/>
  <include file="$(dirname)/camera.launch" pass_all_args="true">
    <arg name="builtin" value="$(eval tracker == 'builtin')"/>
  </include>

  <group ns="/pushlab">
    <param name="~camera" type="str" value="$(arg camera)"/>
    <param name="~tracker" type="str" value="$(arg tracker)"/>
    <param name="~bag" type="str" value="$(arg bag)"/>
    <param name="~config" type="str" value="$(arg config)"/>
    <param name="~box" type="str" value="$(arg box)"/>
    <param name="~shape" type="str" value="$(arg shape)"/>
    <param name="~height" type="str" value="$(arg height)"/>
    <param name="~cylinder" type="str" value="$(arg cylinder)"/>
    <param name="~marker" type="str" value="$(arg marker)"/>
    <param name="~marker_topic" type="str" value="$(eval marker_topic and '/' + marker_topic.lstrip('/'))"/>
    <param name="~marker_frame" type="str" value="$(arg marker_frame)"/>
    <param name="~marker_shape" type="str" value="$(arg marker_shape)"/>
    <param name="~table_frame" type="str" value="$(arg table_frame)"/>
    <param name="~up" type="str" value="$(arg up)"/>
    <param name="~marker_color" type="str" value="$(arg marker_color)"/>
    <param name="~marker_radius" type="str" value="$(arg marker_radius)"/>
    <remap from="pose" to="$(arg pose_topic)"/>
    <remap from="wrench" to="$(arg wrench_topic)"/>

    <node unless="$(eval tracker in ('builtin', 'none'))"
          pkg="trainer" type="blort_bridge" name="blort_bridge" output="screen" required="true">
      <param name="object" type="str" value="$(arg object)"/>
      <param name="pose_topic" type="str" value="$(arg pose_topic)"/>
    </node>

    <node unless="$(eval marker == 'color')"
          pkg="trainer" type="marker_bridge" name="marker_bridge" output="screen" required="true"/>

    <node if="$(eval camera == 'sim')"
          pkg="trainer" type="simulator" name="simulator" output="screen" required="true">
      <param name="seed" type="str" value="$(arg seed)"/>
      <param name="listener" type="str" value="$(arg node)"/>
      <param name="steered" value="$(arg steered)"/>
    </node>

    <node if="$(eval node != '')"
          pkg="trainer" type="$(arg node)" name="$(arg node)" output="screen" required="true"/>

    <node if="$(arg steered)" pkg="trainer" type="pilot" name="pilot" output="screen" required="true"/>

    <node if="$(arg rviz)" pkg="rviz" type="rviz" name="rviz"
          args="-d '$(find trainer)/rviz/$(arg view).rviz' -f $(arg fixed_frame)"/>
  </group>
</launch>
