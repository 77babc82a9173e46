# Paths are below the folder of clones. Marks are by EPISODE:FRAME and a camera, and are model-labelled.
# The encoder learns nothing of the episodes that are `unseen`.
droid_plate:  # both cameras are shifted between these episodes
  droid: [1, 2, 3]
  unseen: [1]
  elsewhere: {droid: [12, 13], lacks: [green block, red tape, yellow tape]}
  marks:
    "0:0 left": ["blue block=208,139", "green block=195,114", "red tape=178,122", "yellow tape=225,131"]
    "0:0 right": ["blue block=136,95", "green block=170,95", "red tape=158,89", "yellow tape=147,107"]
    "1:53 right": ["red tape=158,92,168,101"]  # in the hand's shadow
    "2:80 right": ["blue block=152,90,163,98"]
  seed: 41  # of the sheets, since those two frames were found on the usual ones
droid_stack:
  droid: [12, 13]
  unseen: [1]
  marks:
    "0:0 left": ["blue block=208,142", "red block=233,120", "yellow sponge=223,104"]
    "0:0 right": ["blue block=139,95", "red block=163,107", "yellow sponge=198,110"]
push_t:
  import: [real2sim-eval.github.io/files/concat-T.mp4]
  options: ["--crop=0.5,0,1,1"]
  marks:
    "0:0": ["robot=198,111", "pink t=334,189"]
    "0:103": ["robot=313,127,327,191", "pink t=290,205"]  # the rod is in front of the T, and has its colour
language_table:
  import:
    - interactive-language.github.io/video/line_2.mp4
    - interactive-language.github.io/video/colors_to_corners_0.mp4
    - interactive-language.github.io/video/colors_to_corners_1.mp4
  unseen: [4, 5]  # the third video
  marks:
    "0:0": ["yellow hexagon=249,76", "red star=313,59", "green circle=408,91", "blue triangle=473,81",
            "red circle=188,153", "yellow heart=301,143", "blue cube=477,152", "green star=411,217"]
    "2:0": ["yellow hexagon=406,143", "red star=308,101", "green circle=334,148", "blue triangle=249,93",
            "red circle=380,208", "yellow heart=365,58", "blue cube=199,175", "green star=420,75"]
    "4:0": ["yellow hexagon=429,60", "red star=322,68", "green circle=239,77", "blue triangle=296,122",
            "red circle=198,174", "yellow heart=441,183", "blue cube=441,115", "green star=372,155"]
button:
  import: [open_50]
  marks:
    "0:85": ["hand=315,305,445,479"]
