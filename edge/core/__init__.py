"""Plain data that every other folder uses."""
