# The benchmark's robot: a small holonomic base on a table, under a fixed camera.
camera:
  topic: /camera/image_raw/compressed

commands:
  - topic: /cmd_vel
    type: Twist
    driver_timeout_s: 0.5
    channels:
      - {name: x, field: linear.x, unit: m/s, low: -0.3, high: 0.3}
      - {name: y, field: linear.y, unit: m/s, low: -0.3, high: 0.3}
