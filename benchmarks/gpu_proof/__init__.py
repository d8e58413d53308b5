"""The parts of `python -m benchmarks gpu`, which has to fit a short time on a machine that has little installed."""
