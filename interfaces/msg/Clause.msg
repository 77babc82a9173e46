# One part of a task. Directions are those of the first camera's picture: the front is its lower edge.

# Where the goal image shows them, or the saved goal `goal`
string SHOWN="shown"
# With one reference
string ON="on"
string IN="in"
string NEXT_TO="next_to"
string LEFT_OF="left_of"
string RIGHT_OF="right_of"
string IN_FRONT_OF="in_front_of"
string BEHIND="behind"
# With two references
string BETWEEN="between"
# By `distance_m`
string LEFT="left"
string RIGHT="right"
string FRONT="front"
string BACK="back"
# By `angle_rad`
string TURN="turn"
# Places of the workspace
string MIDDLE="middle"
string FRONT_LEFT="front_left"
string FRONT_RIGHT="front_right"
string BACK_LEFT="back_left"
string BACK_RIGHT="back_right"
# At `pixel` or `position`
string AT="at"
# Several objects. A stack is named from the bottom, and a line from the left.
string SWAP="swap"
string STACK="stack"
string LINE_UP="line_up"

# A field that is empty or zero is not given.
string[] objects     # to be moved; none means everything
string relation      # one of the constants; by default SHOWN
string[] references  # the objects that the relation refers to
float64 distance_m
float64 angle_rad    # anticlockwise
float64[] pixel      # x and y in the uncropped frames of `camera`
string camera        # its name in the robot file; by default the first
float64[] position   # x, y and z in metres in the robot's base frame
string goal          # the name of a saved goal
bool then            # it begins once the clauses before it are done; otherwise it is to hold together with them
