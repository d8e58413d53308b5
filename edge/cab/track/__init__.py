"""Whether the track can be seen, and how far."""
