# Model-labelled queries, written after the resolver was fixed and never used to tune it.
# Under `requests`, each object of a scene has the queries that should pick it. All others should be refused.
scenes:
  - objects: {noun: block}
    requests:
      red block:
        - Can you slide the red T over to the spot in the photo?
        - crimson piece to the goal
        - I need you to push the bright red block into place
        - Let's begin with the red one
        - Get the red brick where it's supposed to go
        - Red block. Goal position.
        - Work on the scarlet T-shaped piece
      blue block:
        - Push the navy blue block to the goal, please
        - The blue T needs to go to its target
        - Would you mind nudging the blue piece into position?
        - blue block next
        - Line up the sapphire block with the goal
        - Go ahead and shift the deep blue T
        - I'd like to see the blue block at its goal
      green block:
        - Move the grass green block to the goal pose
        - Please get the green tee into its spot
        - Your target is the green block
        - Slide the jade piece along
        - Put the green block just like in the goal image
        - Now push green
        - The green brick, as quickly as possible
      orange block:
        - Could you manoeuvre the orange T to the target?
        - Nudge the orangey block over
        - The orange piece should be pushed to the goal
        - Start pushing the orange block
        - Get going on the orange one
        - Turn the orange block to face the right way
        - orange t-block
      purple block:
        - Take the amethyst block to the goal
        - I want the purple piece put in place
        - Push the violet brick until it matches the picture
        - Next, the purple T
        - Can we get the purple block moved?
        - Inch the purple block toward the target
        - Settle the purple block on its mark
      cyan block:
        - Shove the aqua block into position
        - Please move the light blue piece
        - The turquoise T, to the goal
        - Get the cyan block aligned
        - Push the block that's cyan
        - Steer the teal T-shape to where it belongs
        - Cyan block is the task
      yellow block:
        - Slide the mustard yellow block to the target
        - Hey, push the yellow T
        - Put the gold piece at the goal
        - Make the yellow block end up in the goal pose
        - The yellow one please
        - Relocate the yellow brick for me
        - Give the yellow block a shove to the goal
      pink block:
        - Push the pink T-shaped block onto the target
        - Could you do the pink one now?
        - Ease the rose pink piece into place
        - The pink block has to reach the goal
        - Move the pale pink block
        - Let's get the pink brick positioned
        - pink T to target
      brown block:
        - Guide the brown block to its final position
        - Push the coffee-coloured T
        - I'd like the brown piece shifted to the goal
        - Bring the dark brown block into line
        - Okay, brown block
        - Propel the brown T to the goal
        - Place the brownish brick as shown
    unrelated:
      - How do I boil an egg?
      - Push the red wheelbarrow
      - the blue whale
      - Order more printer paper
      - Slide the grey block over
      - Good morning, robot
      - Move the green bucket to the goal
      - Yellow pages
      - Take the stairs
      - the checkered block
      - "???"
      - Brown rice for dinner
      - Block that number
      - Push the pink eraser
      - Set a timer for ten minutes
      - Move the orange cone
      - the white T
      - qwertyuiop
      - Purple rain
      - Push the cyan ball
    ambiguous:
      - Move a block to the goal
      - The T, please
      - Push the red and yellow blocks
      - Either the blue or the cyan one
      - The piece behind the green block
      - Push the pink block into the brown block
      - That thing over there
      - The greenish-yellow block
      - Move every piece
      - The block that isn't red
      - Push the smallest T
      - First the orange block, then the purple block
      - Same one as before
      - The block closest to the blue T
      - Push it
    not_requests:
      - Don't push the red one
      - Stop pushing the blue block
      - The green block must not move
      - Wait
      - Which one is the orange block?
      - Leave the purple T alone
      - I dropped the cyan block this morning
      - Stay clear of the yellow block
      - Never mind the pink block
      - The brown block looks worn
  - objects: {noun: ball}
    requests:
      red ball:
        - Take the red ball through the door to the goal
        - Move the ruby sphere
        - The red dot needs to get to the other room
        - Please roll the red marble over there
        - Get the scarlet ball to its destination
      blue ball:
        - Steer the navy dot to the target
        - Can the blue ball go to the goal?
        - Blue sphere to the marked spot
        - Bring the blue circle past the wall
        - I want to move the cobalt ball
      green ball:
        - Drive the lime ball to the goal
        - Navigate the green orb to the other side
        - the green agent
        - Let the green ball roll to the goal
        - Go with the emerald sphere
      orange ball:
        - Guide the tangerine ball home
        - Orange dot, go to your target
        - Please get the orange sphere across the room
        - Move the orange puck where the picture shows it
        - The orange ball is the one I mean
      purple ball:
        - Roll the lavender ball to the goal
        - Send the purple circle through the opening
        - Take the violet marble to the finish
        - Now the purple one
        - Help the purple ball reach its goal
      cyan ball:
        - Move the sky blue ball to the target
        - Could you steer the aqua dot over?
        - The teal sphere goes next door
        - Lead the cyan ball to the goal position
        - cyan orb please
      yellow ball:
        - Bring the lemon ball to its spot
        - Get the yellow disc into the left room
        - Yellow ball to the goal, quick
        - Direct the golden sphere to the target
        - I need the yellow dot moved
      pink ball:
        - Roll the hot pink ball along
        - Put the pink sphere at the goal
        - Make the pink dot go to the target
        - Walk the pink ball through the doorway
        - Select the pink ball
      brown ball:
        - Move the mocha ball to the goal
        - The brown sphere should travel to the target
        - Drive the brown circle across
        - Let's take the brown ball this time
        - Get the chocolate marble there
    unrelated:
      - Throw the tennis ball
      - Paint the wall blue
      - the green door
      - What's on television tonight?
      - Roll the black ball
      - Move the red cube to the goal
      - Connect the dots
      - A pink flamingo
      - Vacuum the living room
      - Roll the dice
    ambiguous:
      - Move the ball
      - The purple ball or the pink ball
      - Take the sphere to the goal
      - The dot following the red dot
      - Both the green and blue balls
      - Roll the fastest one
      - Push the yellow ball toward the cyan ball
      - Some ball in the right room
    not_requests:
      - Do not roll the orange ball
      - Pause the green ball
      - The red ball can stay there
      - Why is the blue ball moving?
      - My cat loves the yellow ball
  - objects: {noun: cube}
    requests:
      red cube:
        - Lift the crimson cube onto the target
        - Please pick the red box up and move it
        - Red block to the goal
        - Grab the cherry cube
        - Can you bring the red cube to the spot shown?
      blue cube:
        - Pick up the royal blue cube
        - Move the blue die to its place
        - The blue box should be put at the goal
        - Grip the blue block and lift it
        - I'd like the blue cube carried over
      green cube:
        - Place the forest green cube on its mark
        - Get the green box and set it at the target
        - Next is the green cube
        - Transport the green block carefully
        - Scoop up the green cube
      orange cube:
        - Carry the orange box to the goal position
        - Take the pumpkin orange cube
        - Orange cube, pick and place
        - Could you lift the orange block?
        - Move the cube that is orange
      purple cube:
        - Grab the plum cube and bring it over
        - Put the purple box in the goal location
        - The violet block needs to be relocated
        - Go get the purple cube
        - Set the purple cube down where the image has it
      cyan cube:
        - Lift the aqua cube
        - Pick up the light blue box for me
        - Move the cyan block to its target
        - Retrieve the turquoise cube
        - the cyan one
      yellow cube:
        - Grasp the gold cube and place it at the goal
        - Please shift the yellow box
        - Yellow cube goes on the target
        - Pluck the yellow block off the table
        - Bring me the yellow cube
      pink cube:
        - Pick the rosy cube
        - Take the pink box to the drop zone
        - I need the pink block at its goal
        - Let's move the pink cube now
        - Elevate the pink cube to the goal
      brown cube:
        - Put the chestnut cube in position
        - Grab the little brown box
        - The brown block is next
        - Move the brown cube to the place in the photo
        - Would you carry the brown cube across?
    unrelated:
      - Grab the red pen
      - Two sugar cubes, please
      - Lift the beige box
      - Check my email
      - the yellow duck
      - Put the kettle on
      - Pick a number
      - Move the blue sphere
      - Dance for me
      - Pick up the orange peel
    ambiguous:
      - Grab the cube
      - Put the green cube on top of the red one
      - Lift the nearest box
      - The cube beside the yellow cube
      - Pick up the pink and the purple cube
      - Any colour is fine
      - Move the second block
    not_requests:
      - Please do not grab the blue cube
      - Put off moving the green cube
      - Has the red cube been moved?
      - Avoid the purple box
      - The yellow cube belongs to Sam
  - objects: {noun: arm}
    requests:
      red arm:
        - Swing the scarlet arm to the goal
        - Get the red manipulator into the target pose
        - Red arm, match the picture
        - Please reposition the red robot arm
      blue arm:
        - Bend the blue arm to the goal angles
        - Move the dark blue reacher
        - I want the blue arm in the pose shown
        - Control the blue limb
      green arm:
        - Take the lime green arm to the target
        - The green arm needs to reach the goal
        - Rotate the green linkage into place
        - Articulate the green arm to the goal pose
      orange arm:
        - Put the orange arm in position
        - Could you swing the orange manipulator over?
        - orange arm to goal
        - Straighten the orange arm as in the image
      purple arm:
        - Drive the lilac arm to the goal configuration
        - Let's move the purple reacher
        - Make the purple arm look like the goal
        - Now the violet one
      cyan arm:
        - Bring the teal arm to its target
        - Pose the cyan robotic arm
        - Move the aqua arm to the goal, please
        - Have the cyan arm take the goal pose
      yellow arm:
        - Get the yellow arm to the goal position
        - Pivot the gold arm to the target
        - The yellow manipulator is up
        - Send the yellow arm to the pictured pose
      pink arm:
        - Guide the pink arm into the goal pose
        - Flex the pink arm to match
        - Use the pink arm
        - Can you position the fuchsia arm?
      brown arm:
        - Move the brown robot arm to the target
        - Swing the chocolate arm around
        - The brown arm should go to the goal
        - Align the brown limb with the goal
    unrelated:
      - Move the silver arm
      - A farewell to arms
      - Shake my hand
      - the green leg
      - Reboot the computer
    ambiguous:
      - Swing the arm to the goal
      - The pink arm and the red arm
      - Move the top arm
      - The arm crossing the yellow arm
      - Whichever arm you like
    not_requests:
      - Hold the blue arm still
      - Don't swing the green arm
      - The red arm squeaks
  - objects: [bottle, red mug, white mug, stapler, cardboard box]
    requests:
      bottle:
        - Push the bottle to the goal
        - Could you slide that bottle over?
        - Move the water bottle to its spot
        - The bottle goes where the photo shows
        - Gently nudge my bottle into place
      red mug:
        - Move the red cup to the target
        - Push the crimson mug
        - the red one
        - Put the red coffee mug back
        - I need the red mug over there
      white mug:
        - Slide the white mug to its place
        - Take the white cup to the goal
        - White mug next
        - Get the mug that is white into position
        - Please shift the white ceramic mug
      stapler:
        - Push the stapler across the desk
        - Stapler to the goal, please
        - Can you move the stapler?
        - Return the stapler to where it was
        - Let's do the stapler
      cardboard box:
        - Shove the cardboard box to the target
        - Move the box
        - Push the big cardboard box into place
        - The cardboard box needs to go to the goal
        - Drag the cardboard box over
    unrelated:
      - Push the laptop
      - Move the green mug
      - Where are my keys?
      - the red folder
      - Water the plants
    ambiguous:
      - Slide the mug over
      - Put the bottle in the box
      - The stapler or the bottle
      - The thing next to the stapler
      - Move the cups
    not_requests:
      - Don't knock the bottle over
      - The stapler is jammed
