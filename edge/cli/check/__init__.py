"""`edge check`: tries each part of a unit as the service would use it."""
