<!-- The SO-101 from boxes, with its published link lengths, masses and servo constants.
     At the zero pose the upper arm stands, and the forearm and the hand point along x. -->
<mujoco model="so101">
  <compiler angle="radian"/>
  <default>
    <joint axis="0 1 0" damping="0.6" frictionloss="0.052" armature="0.028"/>
    <position kp="17.8" forcerange="-3.35 3.35" inheritrange="1"/>
    <default class="link">
      <geom type="box" contype="0" conaffinity="1" rgba="0.93 0.93 0.95 1"/>
      <default class="servo">
        <geom rgba="0.1 0.1 0.11 1"/>
      </default>
    </default>
  </default>
  <worldbody>
    <body name="base" childclass="link">
      <geom pos="0.021 0 0.008" size="0.0435 0.0555 0.008"/>
      <geom pos="0.011 0 0.042" size="0.04 0.024 0.027"/>
      <body name="shoulder" pos="0.0388353 0 0.0624">
        <joint name="shoulder_pan" axis="0 0 -1" range="-1.91986 1.91986"/>
        <inertial pos="0.0308 0 0.0253" mass="0.1" diaginertia="8.4e-5 8.1e-5 2.4e-5"/>
        <geom pos="0.031 0 -0.004" size="0.018 0.025 0.042"/>
        <geom class="servo" pos="0.0304 0 0.042" size="0.0124 0.02 0.0227"/>
        <body name="upper_arm" pos="0.0303992 0 0.0542">
          <joint name="shoulder_lift" range="-1.74533 1.74533"/>
          <inertial pos="0.0084 0 0.0898" mass="0.103" diaginertia="1.4e-4 1.5e-4 4.1e-5"/>
          <geom pos="0 0 0.055" size="0.012 0.032 0.067"/>
          <geom class="servo" pos="0.0155 0 0.1126" size="0.0227 0.02 0.0124"/>
          <body name="lower_arm" pos="0.028 0 0.11257">
            <joint name="elbow_flex" range="-1.69 1.69"/>
            <inertial pos="0.0981 0 0.0032" mass="0.104" diaginertia="2.9e-5 1.6e-4 1.5e-4"/>
            <geom pos="0.053 0 0" size="0.065 0.031 0.012"/>
            <geom class="servo" pos="0.1224 0 0.0052" size="0.0227 0.02 0.0124"/>
            <body name="wrist" pos="0.1349 0 0.0052">
              <joint name="wrist_flex" range="-1.65806 1.65806"/>
              <inertial pos="0.0386 0.01 0" mass="0.079" diaginertia="2.5e-5 2.1e-5 3.7e-5"/>
              <geom pos="0.01 0.003 0" size="0.022 0.03 0.016"/>
              <geom class="servo" pos="0.043 0.012 0" size="0.019 0.0227 0.0124"/>
              <body name="gripper" pos="0.0611 -0.0001778 0" euler="0.0486795 0 0">
                <joint name="wrist_roll" axis="-1 0 0" range="-2.74385 2.84121"/>
                <inertial pos="0.0252 0 0" mass="0.087" diaginertia="3.5e-5 4.3e-5 2.8e-5"/>
                <geom pos="0.019 0 -0.011" size="0.019 0.024 0.024"/>
                <geom class="servo" pos="0.0234 0 0.0077" size="0.0124 0.0195 0.0227"/>
                <geom pos="0.056 0 -0.0215" size="0.02 0.0095 0.0085"/>
                <geom pos="0.083 0 -0.0152" size="0.009 0.0074 0.0054"/>
                <geom pos="0.0975 0 -0.0119" size="0.007 0.0058 0.004"/>
                <site name="tool" pos="0.0981274 -0.000218 -0.0079" euler="0 1.5707963 0" group="3"/>
                <body name="jaw" pos="0.0234 0 0.0202">
                  <joint name="gripper" axis="0 -1 0" range="-0.174533 1.74533"/>
                  <inertial pos="0.03 0 -0.0016" mass="0.012" diaginertia="1.9e-6 5.3e-6 6.6e-6"/>
                  <geom pos="0.009 0 0" size="0.019 0.023 0.0098"/>
                  <geom pos="0.047 0 -0.0015" size="0.021 0.008 0.0068"/>
                  <geom pos="0.0745 0 -0.0078" size="0.0075 0.0056 0.0045"/>
                </body>
              </body>
            </body>
          </body>
        </body>
      </body>
    </body>
  </worldbody>
  <actuator>
    <position name="shoulder_pan" joint="shoulder_pan"/>
    <position name="shoulder_lift" joint="shoulder_lift"/>
    <position name="elbow_flex" joint="elbow_flex"/>
    <position name="wrist_flex" joint="wrist_flex"/>
    <position name="wrist_roll" joint="wrist_roll"/>
    <position name="gripper" joint="gripper"/>
  </actuator>
</mujoco>
