<!-- One pixel of the published 224-pixel arena is one millimetre. -->
<mujoco model="two_room">
  <include file="common.xml"/>
  <option gravity="0 0 0"/>
  <default>
    <geom type="box" condim="1" solref="0.01 1" solimp="0.98 0.99 0.001" rgba="0.05 0.05 0.05 1"/>
  </default>
  <worldbody>
    <camera name="camera" pos="0 0 4" fovy="3.208"/>
    <geom type="plane" pos="0 0 -0.04" size="0.2 0.2 1" rgba="0.95 0.95 0.95 1"/>
    <geom pos="0.1 0 0" size="0.002 0.102 0.008"/>
    <geom pos="-0.1 0 0" size="0.002 0.102 0.008"/>
    <geom pos="0 0.1 0" size="0.102 0.002 0.008"/>
    <geom pos="0 -0.1 0" size="0.102 0.002 0.008"/>
    <!-- The dividing wall, with a door 28 mm wide at y = 63 mm. -->
    <geom pos="0 0.0885 0" size="0.005 0.0115 0.008"/>
    <geom pos="0 -0.0255 0" size="0.005 0.0745 0.008"/>
    <body name="ball">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="sphere" size="0.007" mass="0.1"/>
    </body>
  </worldbody>
  <actuator>
    <!-- 5 mm a step at full action. -->
    <general joint="x" gainprm="0.5" biastype="affine" biasprm="0 0 -10"/>
    <general joint="y" gainprm="0.5" biastype="affine" biasprm="0 0 -10"/>
  </actuator>
</mujoco>
