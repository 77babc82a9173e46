# Baseline: paper_small's projector and dynamics on a frozen DINOv2 that sees no query.
preset: paper_small
encoder: {kind: frozen}
