<!-- The link lengths, masses, damping, gear and elbow limit of DeepMind Control's reacher. -->
<mujoco model="reacher">
  <include file="common.xml"/>
  <option gravity="0 0 0">
    <flag contact="disable"/>
  </option>
  <default>
    <joint axis="0 0 1" damping="0.01"/>
    <motor gear="0.05"/>
  </default>
  <worldbody>
    <camera name="camera" pos="0 0 8" fovy="3.75"/>
    <geom type="plane" pos="0 0 -0.1" size="0.4 0.4 1" rgba="0.2 0.23 0.28 1"/>
    <geom type="cylinder" size="0.013 0.08" rgba="0.6 0.6 0.6 1"/>
    <body name="upper">
      <joint name="shoulder"/>
      <geom type="capsule" size="0.01" fromto="0 0 0 0.12 0 0"/>
      <body name="fore" pos="0.12 0 0">
        <joint name="elbow" range="-2.793 2.793"/>
        <geom type="capsule" size="0.01" fromto="0 0 0.002 0.12 0 0.002"/>
      </body>
    </body>
  </worldbody>
  <actuator>
    <motor joint="shoulder"/>
    <motor joint="elbow"/>
  </actuator>
</mujoco>
