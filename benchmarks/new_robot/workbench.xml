<!-- The scene that the tutorial's settings were chosen on. -->
<mujoco model="workbench">
  <include file="common.xml"/>
  <asset>
    <texture name="table" type="2d" builtin="flat" width="512" height="512" rgb1="0.72 0.56 0.38"/>
    <material name="table" texture="table" specular="0.1"/>
    <material name="fence" rgba="0.55 0.56 0.58 1"/>
    <mesh name="wedge" vertex="0.085 0 -0.01  -0.0425 0.04 -0.01  -0.0425 -0.04 -0.01
                               0.085 0 0.01   -0.0425 0.04 0.01   -0.0425 -0.04 0.01"/>
  </asset>
  <worldbody>
    <camera name="camera" pos="0.08 -0.52 0.8" xyaxes="0.988 0.152 0 -0.127 0.826 0.549" fovy="37"/>
    <light directional="true" pos="0.8 0.3 1" dir="-0.8 -0.3 -1" diffuse="0.7 0.7 0.7" specular="0.1 0.1 0.1"/>
    <geom type="plane" size="0.8 0.8 1" material="table"/>
    <body name="robot">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="cylinder" size="0.018 0.014" pos="0 0 0.016" mass="1" rgba="0.12 0.12 0.13 1"/>
      <geom type="cylinder" size="0.011 0.002" pos="0 0 0.032" mass="0" rgba="0.3 0.3 0.32 1"/>
    </body>
    <body name="red bracket" pos="0 0 0.01">
      <freejoint/>
      <geom type="box" size="0.06 0.016 0.01" pos="0.015 -0.016 0" rgba="0.8 0.16 0.12 1"/>
      <geom type="box" size="0.016 0.03 0.01" pos="-0.029 0.03 0" rgba="0.8 0.16 0.12 1"/>
    </body>
    <body name="blue wedge" pos="0 0 0.01">
      <freejoint/>
      <geom type="mesh" mesh="wedge" rgba="0.15 0.35 0.75 1"/>
    </body>
    <body mocap="true" childclass="clutter">
      <geom type="box" size="0.06 0.016 0.01" pos="0.015 -0.016 0" rgba="0.2 0.62 0.3 1"/>
      <geom type="box" size="0.016 0.03 0.01" pos="-0.029 0.03 0" rgba="0.2 0.62 0.3 1"/>
    </body>
    <body mocap="true" childclass="clutter"><geom type="mesh" mesh="wedge" rgba="0.9 0.8 0.2 1"/></body>
    <body mocap="true" childclass="clutter"><geom type="sphere" size="0.025" rgba="0.95 0.95 0.92 1"/></body>
    <body mocap="true" childclass="clutter"><geom type="box" size="0.04 0.025 0.012" rgba="0.58 0.3 0.7 1"/></body>
  </worldbody>
</mujoco>
