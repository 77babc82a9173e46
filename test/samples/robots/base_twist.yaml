# A wheeled base that takes geometry_msgs/Twist: Nav2 up to Jazzy, twist_mux, TurtleBot3 on Humble.
# The camera is fixed in the room and sees the base. docs/robot.md explains every key.
step_s: 0.1                         # how long one action lasts; the model learns at this step

camera:
  topic: /image_raw                 # usb_cam's default; /image_raw/compressed works too

commands:
  - topic: /cmd_vel
    type: Twist
    # Behind twist_mux, publish on one of its inputs and name its output:
    # obeyed_topic: /cmd_vel_out
    # The guard arms only once you state how soon the base stops by itself when commands end. Try it, wheels up.
    # driver_timeout_s: 0.5
    channels:
      - {name: forward, field: linear.x, unit: m/s, low: -0.2, high: 0.2, max_rate: 0.5}
      - {name: turn, field: angular.z, unit: rad/s, low: -1.0, high: 1.0, max_rate: 3.0}

odometry: /odom                     # only for the recorder's exploring mode
