# Model-labelled queries, never used to tune the grammar. The requests were written after its last change.
# A scene is a shipped model, with other objects if it lists them. Under `requests`, each answer has the queries that
# ask for just that to be brought to the goal, in any wording. All others should be refused.
scenes:
  - model: push_t
    requests:
      red block:
        - Please push the ruby T onto the goal
        - Can you slide the red one back to its place?
        - Red block, to its target please
        - I would like the red brick returned to its spot
        - Get the red T lined up with the goal
        - Move the red block to where it's meant to be
      blue block:
        - Shift the royal blue block to its goal
        - Will you push the blue T to the target for me?
        - The navy piece needs to be in its goal position
        - Put the blue block back in position
        - Push the blue block to the place in the picture
        - Sorry, I meant the blue one
      green block:
        - Slide the jade T home
        - Hey please move the green coloured piece
        - Could the green block be moved to its goal?
        - Bring the green block back to its correct spot
        - Push the green T so that it matches the goal
        - Sort out the green block
      orange block:
        - Put the orange T in its place now
        - I need you to move the orange brick to the target
        - Start moving the orange block to the goal
        - Arrange the orange block like in the photo
        - It would be great if you pushed the orange block to its goal
      purple block:
        - Steer the lavender block into its goal pose
        - Why don't you push the purple one to its target?
        - Return the purple T
        - Move the purple block to its target position as shown
        - Alright, purple block to the goal
      cyan block:
        - Push the aqua piece where it belongs
        - Can we move the sky blue block to the goal?
        - Get the cyan T moved
        - Align the turquoise block with its target
        - Push the cyan block right onto its goal
      yellow block:
        - Kindly slide the lemon yellow block to the goal
        - The yellow T has to go back to its place
        - Place the yellow block where the image shows
        - Go ahead and push the mustard block
        - See that the yellow block ends up at the goal
      pink block:
        - Move the pink T to the goal spot. Thank you!
        - Do you mind sliding the pink block to its place?
        - Drag the rosy piece to the target
        - Put the pink block how it is in the picture
        - I want the pink one in its place
      brown block:
        - Push the dark brown T all the way to the goal
        - Switch to the brown block
        - Could you get the brown block to its destination?
        - Move the chestnut brick to its intended position
        - brown block back in its place
    other_goals:
      - Push the red block forward
      - Slide the blue T two inches to the right
      - Move the green block to the corner
      - Push the orange block a bit
      - Turn the purple block 90 degrees
      - Move the cyan block away from the goal
      - Push the yellow block to the edge
      - Put the pink block next to the goal
      - Move the brown block to the middle of the table
      - Flip the red block
      - Push the blue block almost to the goal
      - Move the green block to the goal and back
      - Swap the red and blue blocks
      - Move the yellow block out of the way
      - Spin the pink T
    conditions_and_manners:
      - Push the red block after lunch
      - Move the blue block once I have left
      - If the table is clear, push the green block
      - Push the orange block to the goal tomorrow
      - Gently slide the purple T to the goal
      - Push the cyan block to the goal as fast as you can
      - Move the yellow block without touching the others
      - Push the pink block to the goal three times
      - On my signal, move the brown block
      - Push the red block for ten seconds
      - Move the blue block to the goal along the wall
      - Wait, then push the green block
    unrelated:
      - Push the red button
      - Move the blue chair to the goal
      - What is the capital of Peru?
      - the silver block
      - Green tea, please
      - Slide the drawer shut
      - Move the purpel block
      - Push the orange to the goal
    ambiguous:
      - Push the T to the goal
      - Move that one
      - The red or the pink block
      - Push the other block
      - Move the blue-green block
      - Put the blocks back
    not_requests:
      - The red block moved
      - I put the blue block back
      - Can I push the green block?
      - Did the orange block reach the goal?
      - Never move the purple block
      - The cyan block is in its place
      - We might move the yellow block
      - How would you push the pink block?
      - Thanks for moving the brown block
      - Is it safe to move the red block?
  - model: two_room
    requests:
      red ball:
        - Guide the scarlet ball to its target
        - Can you get the red dot to the goal?
        - Make the red sphere reach the goal
        - Walk the red ball to its goal
      blue ball:
        - Please roll the sapphire orb home
        - The blue dot needs to travel to its goal
        - Lead the blue ball to where it should be
        - Push the blue circle to the goal point
      green ball:
        - Move the emerald disc to the goal location
        - Green ball, go to the target
        - I'd like the green ball brought to its place
        - Drive the green agent to the spot in the image
      yellow ball:
        - Send the golden marble to the goal
        - Let the yellow ball go to its target
        - Would you steer the yellow one to its spot?
        - Route the yellow ball to the goal
    other_goals:
      - Roll the red ball into the left room
      - Move the blue ball up
      - Park the green ball in the doorway
      - Drive the yellow dot in a circle
      - Bounce the pink ball off the wall
      - Bring the brown ball here
    conditions_and_manners:
      - Roll the red ball to the goal at half speed
      - Move the blue ball as soon as the door opens
      - Steer the green ball to the goal by noon
      - Quietly move the yellow ball
    unrelated: [Kick the football, Move the red block to the goal, Open the door]
    ambiguous: [Roll the ball to the goal, Move a dot]
    not_requests: [The red ball rolls to the goal, "Where should the blue ball go?", Stop the green ball]
  - model: cube
    requests:
      red cube:
        - Place the crimson cube at its goal
        - Can you move the red box where it belongs?
        - Get the red cube onto its target
        - Grab the red cube and put it on the target
      purple cube:
        - Put the plum block in its proper position
        - The purple cube must be placed on the goal
        - Deliver the violet cube to the target
        - Please reposition the purple die
    other_goals: [Raise the red cube, Drop the blue cube, Hand me the green cube, Knock the pink cube over]
    not_requests: [Somebody moved the red cube, "Shall I put the blue cube back?"]
  - model: reacher
    requests:
      blue arm:
        - Get the blue arm into the pictured pose
        - Move the cobalt limb to match the photo
        - Could you bring the blue arm to its goal?
        - Adjust the blue arm to the target pose
      orange arm:
        - Make the orange arm look like the goal image
        - Swing the orange robotic arm into position
        - The orange arm should reach the target pose
        - Put the orange manipulator in the goal configuration
    other_goals: [Wave the blue arm, Rotate the red arm clockwise, Stretch the green arm out, Lower the pink arm]
    conditions_and_manners: [Move the blue arm smoothly, Move the red arm in a moment]
  - model: so101
    requests:
      red cube:
        - Pick up the red block and place it where it goes
        - Please carry the red cube to its place
        - Take the red cube and put it back
        - Could you return the red cube to its spot?
      bowl:
        - Put the bowl back where it belongs
        - Move the bowl to its place in the photo
      red cube, blue cube:
        - Put the red cube and the blue cube back
        - Can you move the red block and the blue block to their targets?
        - Move both the red cube and the blue cube
        - The red one and the blue one please
      everything:
        - Please tidy everything up
        - Put all the objects in their places
        - Could you tidy the table for me?
        - Set the table up as in the picture
        - Get everything back in place
        - Return every object to its spot
    other_goals:
      - Drop the green cube in the bowl
      - Stack the red cube on the green cube
      - Put everything in the bowl
      - Take the blue cube out of the bowl
      - Hold the red cube
      - Empty the bowl
      - Line up the cubes
      - Put the red cube between the bowl and the blue cube
      - Throw everything away
    conditions_and_manners:
      - Tidy the table when I am gone
      - Move the red cube before the blue cube
      - Carefully put the bowl back
      - Put everything back except the green cube
    ambiguous: [Put the cube back, Move two cubes, Move some of the objects]
    not_requests: [Everything is in place, I will tidy the table, "Is the table tidy?", Leave everything]
  - model: push_t
    objects: [bottle, red mug, white mug, stapler, cardboard box]
    requests:
      bottle:
        - Push the bottle to where it belongs
        - Would you put that bottle back?
        - Slide the plastic bottle to its place
      red mug:
        - Move the crimson mug to the goal
        - Put my red cup back in its spot
        - The red mug goes in its usual place
      white mug:
        - Return the white cup to its position
        - Can you slide the white mug home?
        - I want the white mug where the picture shows it
      stapler:
        - Put the stapler back please
        - Move the stapler to the target
        - Nudge the stapler back into place
      cardboard box:
        - Shove the box to its spot
        - Get the cardboard box to the goal
        - Scoot the cardboard box over to its place
    other_goals: [Open the box, Fill the red mug, Pass the stapler, Push the bottle towards me, Tip the bottle over]
    unrelated: [Move the bottle cap, Push the blue mug, Put the box cutter back]
    ambiguous: [Put the mug back, Move the cup to the goal]
    not_requests: [The bottle goes flat, "Whose stapler is this?"]
