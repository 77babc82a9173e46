<?xml version="1.0"?>
<!-- The SO-101's nominal kinematics, without shapes or masses. The joints' zeros and signs, base_link and
     gripper_frame_link are those of the published model (TheRobotStudio/SO-ARM100, so101_new_calib). -->
<robot name="so101">
  <link name="base_link"/>
  <link name="shoulder_link"/>
  <link name="upper_arm_link"/>
  <link name="lower_arm_link"/>
  <link name="wrist_link"/>
  <link name="gripper_link"/>
  <link name="jaw_link"/>
  <link name="gripper_frame_link"/>
  <joint name="shoulder_pan" type="revolute">
    <parent link="base_link"/>
    <child link="shoulder_link"/>
    <origin xyz="0.0388353 0 0.0624" rpy="0 0 0"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-1.91986" upper="1.91986" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="shoulder_lift" type="revolute">
    <parent link="shoulder_link"/>
    <child link="upper_arm_link"/>
    <origin xyz="0.0303992 0 0.0542" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.74533" upper="1.74533" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="elbow_flex" type="revolute">
    <parent link="upper_arm_link"/>
    <child link="lower_arm_link"/>
    <origin xyz="0.028 0 0.11257" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.69" upper="1.69" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="wrist_flex" type="revolute">
    <parent link="lower_arm_link"/>
    <child link="wrist_link"/>
    <origin xyz="0.1349 0 0.0052" rpy="0 0 0"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.65806" upper="1.65806" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="wrist_roll" type="revolute">
    <parent link="wrist_link"/>
    <child link="gripper_link"/>
    <origin xyz="0.0611 -0.0001778 0" rpy="0.0486795 0 0"/>
    <axis xyz="-1 0 0"/>
    <limit lower="-2.74385" upper="2.84121" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="gripper" type="revolute">
    <parent link="gripper_link"/>
    <child link="jaw_link"/>
    <origin xyz="0.0234 0 0.0202" rpy="0 0 0"/>
    <axis xyz="0 -1 0"/>
    <limit lower="-0.174533" upper="1.74533" effort="3.35" velocity="4.7"/>
  </joint>
  <joint name="gripper_frame_joint" type="fixed">
    <parent link="gripper_link"/>
    <child link="gripper_frame_link"/>
    <origin xyz="0.0981274 -0.000218 -0.0079" rpy="0 1.5707963 0"/>
  </joint>
</robot>
