<!-- OGBench's 4 cm cube and its 25 x 60 cm workspace, under a gantry with a parallel gripper. -->
<mujoco model="cube">
  <include file="common.xml"/>
  <option cone="elliptic" impratio="10"/>
  <default>
    <geom type="box" solref="0.01 1"/>
    <default class="drawn">
      <geom contype="0" conaffinity="0" mass="0.5" rgba="0.62 0.62 0.65 1"/>
    </default>
    <default class="hand">
      <geom rgba="0.1 0.1 0.12 1" mass="0.1" condim="4" friction="1 0.01" conaffinity="0"/>
      <joint type="slide" range="0.012 0.045" damping="8"/>
    </default>
  </default>
  <worldbody>
    <camera name="camera" pos="1.15 0 1.08" xyaxes="0 1 0 -0.643 0 0.766" fovy="30"/>
    <geom type="plane" size="2 2 1" friction="0.6" rgba="0.92 0.92 0.92 1"/>
    <body name="bridge" gravcomp="1">
      <joint name="x" type="slide" axis="1 0 0" range="-0.16 0.16"/>
      <geom class="drawn" pos="-0.03 0 0.34" size="0.008 0.6 0.008"/>
      <body name="carriage" gravcomp="1">
        <joint name="y" type="slide" axis="0 1 0" range="-0.32 0.32"/>
        <geom class="drawn" pos="0 0 0.34" size="0.022 0.03 0.022" rgba="0.3 0.3 0.33 1"/>
        <body name="quill" gravcomp="1">
          <joint name="z" type="slide" axis="0 0 1" range="0.018 0.2"/>
          <geom class="drawn" pos="0 0 0.22" size="0.006 0.006 0.15"/>
          <body name="palm" gravcomp="1" childclass="hand">
            <joint name="yaw" type="hinge" axis="0 0 1" range="-0.9 0.9" damping="0" armature="0.005"/>
            <geom pos="0 0 0.06" size="0.012 0.04 0.01"/>
            <body name="left" gravcomp="1">
              <joint name="grip" axis="0 1 0"/>
              <geom pos="0 0.007 0.018" size="0.012 0.007 0.032"/>
            </body>
            <body name="right" gravcomp="1">
              <joint name="mirror" axis="0 -1 0"/>
              <geom pos="0 -0.007 0.018" size="0.012 0.007 0.032"/>
            </body>
          </body>
        </body>
      </body>
    </body>
    <body name="cube">
      <freejoint/>
      <geom size="0.02 0.02 0.02" mass="0.04" friction="0.6"/>
    </body>
  </worldbody>
  <equality>
    <joint joint1="grip" joint2="mirror" solref="0.01 1"/>
  </equality>
  <actuator>
    <!-- At full action a step is 5 cm or 0.3 rad. The grip integrates its action, so zero keeps hold. -->
    <general joint="x" gainprm="150" biastype="affine" biasprm="0 0 -150"/>
    <general joint="y" gainprm="120" biastype="affine" biasprm="0 0 -120"/>
    <general joint="z" gainprm="100" biastype="affine" biasprm="0 0 -100"/>
    <general joint="yaw" gainprm="3" biastype="affine" biasprm="0 0 -0.5"/>
    <general joint="grip" dyntype="integrator" actrange="-0.225 -0.06" gainprm="-240" biastype="affine"
             biasprm="0 -1200 0"/>
  </actuator>
</mujoco>
