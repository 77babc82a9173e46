# Training settings for this world.
