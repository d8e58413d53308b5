"""A video clip of each alarm."""
