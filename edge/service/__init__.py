"""Puts a mode and the links together for `edge run`."""
