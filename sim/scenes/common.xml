<mujocoinclude>
  <compiler angle="radian"/>
  <option timestep="0.005" integrator="implicitfast"/>
  <statistic extent="1"/>
  <visual>
    <headlight ambient="0.45 0.45 0.45" diffuse="0.55 0.55 0.55" specular="0 0 0"/>
    <quality shadowsize="0" offsamples="4" numslices="16" numstacks="6" numquads="1"/>
    <map znear="0.3" zfar="10"/>
  </visual>
</mujocoinclude>
