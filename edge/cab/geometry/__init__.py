"""From pixels to metres: the camera's mounting, the ground and the corridor."""
