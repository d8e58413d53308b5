"""The version of rail-edge itself. Each stored or published format has a version of its own."""

__version__ = "0.2.0.dev0"
