"""Whole rides with their speed: recording them on the unit, and reading them and any other recording."""
