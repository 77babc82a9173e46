<!-- One pixel of the published 512-pixel arena is one millimetre. push_t.py adds the blocks. -->
<mujoco model="push_t">
  <include file="common.xml"/>
  <option gravity="0 0 0"/>
  <default>
    <geom friction="0.5" solref="0.01 1" rgba="0.6 0.6 0.6 1"/>
    <default class="block">
      <!-- Damping stands in for the table's friction: a block stops as soon as it is not pushed. -->
      <joint damping="10"/>
      <geom type="box" density="800"/>
    </default>
  </default>
  <worldbody>
    <camera name="camera" pos="0 0 4.02" fovy="7.324"/>
    <geom type="plane" size="0.4 0.4 1" contype="0" conaffinity="0" rgba="0.93 0.93 0.93 1"/>
    <geom type="box" pos="0.301 0 0" size="0.05 0.35 0.035"/>
    <geom type="box" pos="-0.301 0 0" size="0.05 0.35 0.035"/>
    <geom type="box" pos="0 0.301 0" size="0.35 0.05 0.035"/>
    <geom type="box" pos="0 -0.301 0" size="0.35 0.05 0.035"/>
    <body name="pusher">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="capsule" size="0.015" fromto="0 0 0 0 0 0.035" mass="2" rgba="0.13 0.13 0.16 1"/>
    </body>
  </worldbody>
  <actuator>
    <!-- The published PD law, as a servo: 40 mm a step at full action, with a lag of 0.05 s. -->
    <general joint="x" gainprm="16" biastype="affine" biasprm="0 0 -40"/>
    <general joint="y" gainprm="16" biastype="affine" biasprm="0 0 -40"/>
  </actuator>
</mujoco>
