"""What the nodes share: their base class, messages, the camera feed, heartbeats, and the set-up of DDS."""
