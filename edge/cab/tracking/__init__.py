"""Places what was found on the ground, follows it, and raises its alarm."""
