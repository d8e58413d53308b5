"""How the unit talks to the locomotive and to dispatch."""
