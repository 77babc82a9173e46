# Training settings for gym-pusht, whose rule of 95% coverage allows about 2 of its 512 pixels.
agent:
  push: {tolerance: 0.02}
