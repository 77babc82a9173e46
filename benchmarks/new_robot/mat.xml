<!-- The second scene. No setting was chosen on it. -->
<mujoco model="mat">
  <include file="common.xml"/>
  <asset>
    <texture name="table" type="2d" builtin="flat" width="512" height="512" rgb1="0.36 0.42 0.5"/>
    <material name="table" texture="table" texrepeat="2 1" specular="0.2"/>
    <material name="fence" rgba="0.5 0.36 0.24 1"/>
  </asset>
  <worldbody>
    <camera name="camera" pos="0.56 0.2 0.76" xyaxes="-0.336 0.942 0 -0.742 -0.265 0.616" fovy="38"/>
    <light directional="true" pos="-0.4 0.7 1" dir="0.4 -0.7 -1" diffuse="0.72 0.68 0.6" specular="0.15 0.15 0.15"/>
    <geom type="plane" size="1 1 1" euler="0 0 0.9" material="table"/>
    <body name="robot">
      <joint name="x" type="slide" axis="1 0 0"/>
      <joint name="y" type="slide" axis="0 1 0"/>
      <geom type="cylinder" size="0.02 0.011" pos="0 0 0.013" mass="1.5" rgba="0.92 0.92 0.9 1"/>
      <geom type="sphere" size="0.015" pos="0 0 0.026" mass="0" rgba="0.85 0.85 0.85 1"/>
    </body>
    <body name="green hook" pos="0 0 0.01">
      <freejoint/>
      <geom type="box" size="0.062 0.013 0.01" pos="0.014 -0.02 0" rgba="0.25 0.7 0.25 1"/>
      <geom type="box" size="0.013 0.024 0.01" pos="-0.035 0.017 0" rgba="0.25 0.7 0.25 1"/>
      <geom type="box" size="0.018 0.01 0.01" pos="-0.004 0.031 0" rgba="0.25 0.7 0.25 1"/>
    </body>
    <body name="orange paddle" pos="0 0 0.01">
      <freejoint/>
      <geom type="cylinder" size="0.038 0.01" pos="-0.016 0 0" rgba="0.95 0.5 0.12 1"/>
      <geom type="box" size="0.036 0.012 0.01" pos="0.052 0 0" rgba="0.95 0.5 0.12 1"/>
    </body>
    <body mocap="true" childclass="clutter">
      <geom type="cylinder" size="0.038 0.01" pos="-0.016 0 0" rgba="0.7 0.25 0.7 1"/>
      <geom type="box" size="0.036 0.012 0.01" pos="0.052 0 0" rgba="0.7 0.25 0.7 1"/>
    </body>
    <body mocap="true" childclass="clutter">
      <geom type="box" size="0.062 0.013 0.01" pos="0.014 -0.02 0" rgba="0.15 0.3 0.85 1"/>
      <geom type="box" size="0.013 0.024 0.01" pos="-0.035 0.017 0" rgba="0.15 0.3 0.85 1"/>
    </body>
    <body mocap="true" childclass="clutter"><geom type="ellipsoid" size="0.04 0.022 0.016" rgba="0.1 0.1 0.1 1"/></body>
    <body mocap="true" childclass="clutter"><geom type="box" size="0.025 0.025 0.014" rgba="0.2 0.75 0.8 1"/></body>
  </worldbody>
</mujoco>
