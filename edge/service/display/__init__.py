"""The unit's own pages: the driver's, the set-up page and a portal's."""
