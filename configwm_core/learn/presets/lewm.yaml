# Baseline: a ViT-Tiny that sees no query, trained from scratch together with paper_small's dynamics.
preset: paper_small
encoder: {kind: scratch}
dynamics: {learning_rate: 5.0e-4}
