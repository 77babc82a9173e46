"""The compact model: positions and shapes from a small convolutional encoder."""
