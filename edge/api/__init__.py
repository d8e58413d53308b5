"""The Python interface, which `edge` exports."""
