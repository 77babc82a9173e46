# Example node parameters: ros2 launch configwm_ros plan.launch.py params:=THIS_FILE. docs/ros.md lists them all.
/**/planner:
  ros__parameters:
    aliases:
      brick: red block              # your own word for an object
    agent:
      timeout_s: 30.0
    trace:                          # the last runs, with their pictures: see docs/traces.md
      max_mb: 200.0                 # or 'enabled: false' to store none

/**/sim:
  ros__parameters:
    offset: 50                      # goals twice as far away
