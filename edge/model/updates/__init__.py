"""Changing models while the service runs, and keeping the last good ones."""
