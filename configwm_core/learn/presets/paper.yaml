# ConfigWM with the published sizes and optimiser settings, which are this family's defaults. It needs a GPU.
family: paper
