<!-- What both scenes share: real friction, a holonomic base and a fence half a metre across. -->
<mujocoinclude>
  <compiler angle="radian"/>
  <option timestep="0.0025" integrator="implicitfast" cone="elliptic"/>
  <statistic extent="0.6" center="0 0 0"/>
  <visual>
    <global offwidth="640" offheight="480"/>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.15 0.15 0.15" specular="0 0 0"/>
    <quality shadowsize="512" offsamples="0" numslices="16" numstacks="6" numquads="1"/>
    <map znear="0.2" zfar="6" shadowclip="0.7"/>
  </visual>
  <default>
    <geom friction="0.5" solref="0.008 1" density="600"/>
    <default class="clutter"><geom contype="0" conaffinity="0"/></default>
  </default>
  <worldbody>
    <geom type="box" pos="0.28 0 0" size="0.024 0.304 0.02" material="fence"/>
    <geom type="box" pos="-0.28 0 0" size="0.024 0.304 0.02" material="fence"/>
    <geom type="box" pos="0 0.28 0" size="0.256 0.024 0.02" material="fence"/>
    <geom type="box" pos="0 -0.28 0" size="0.256 0.024 0.02" material="fence"/>
  </worldbody>
  <actuator>
    <velocity joint="x" kv="30" forcerange="-6 6"/>
    <velocity joint="y" kv="30" forcerange="-6 6"/>
  </actuator>
</mujocoinclude>
