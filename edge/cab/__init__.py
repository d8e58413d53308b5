"""Cab mode: what is in the train's path."""
