"""The serial ports: the locomotive's line, a GNSS receiver and a wheel sensor."""
