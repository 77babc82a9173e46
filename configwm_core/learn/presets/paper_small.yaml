# The same method at half the image size, with a smaller language model and a narrower transformer.
family: paper
image_size: 112
frames: 40000
encoder:
  language_model: HuggingFaceTB/SmolLM2-135M
  query_tokens: 8
  query_share: 0.5
  recompute: false
  steps: 3000
  batch: 128
  learning_rate: 3.0e-4
dynamics:
  state: 16
  channels: 32
  width: 64
  depth: 3
  heads: 2
  head_width: 32
  hidden: 256
  dropout: 0
  directions: 128
  steps: 2500
  batch: 128
  learning_rate: 1.0e-3
  warmup: 100
  decay: cosine
