"""rail-edge from a program of one's own: `Cab`, `Portal` and `Detector`. docs/python.md has examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from edge.api.cab import Cab, SeenObject, Verdict
    from edge.api.detector import Box, Detector
    from edge.api.portal import Portal, TrainResult, WagonDefect, WagonResult
    from edge.core.errors import EdgeError, InputError

__all__ = [
    "Box",
    "Cab",
    "Detector",
    "EdgeError",
    "InputError",
    "Portal",
    "SeenObject",
    "TrainResult",
    "Verdict",
    "WagonDefect",
    "WagonResult",
]

_MODULES = {
    "Box": "api.detector",
    "Cab": "api.cab",
    "Detector": "api.detector",
    "EdgeError": "core.errors",
    "InputError": "core.errors",
    "Portal": "api.portal",
    "SeenObject": "api.cab",
    "TrainResult": "api.portal",
    "Verdict": "api.cab",
    "WagonDefect": "api.portal",
    "WagonResult": "api.portal",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        """Each is imported when it is first used, so that `import edge` is quick and changes nothing."""
        if name not in _MODULES:
            raise AttributeError(f"module 'edge' has no attribute {name!r}")
        return getattr(import_module(f"edge.{_MODULES[name]}"), name)
